/* What a pass has asked for: gathered while it runs, then boiled down to text and sent in order. */
#pragma once

#include "base/list.h"
#include "control/clusterapi/pass.h"

/* An edit, creation or deletion, in the pass's arena. */
struct capi_wish {
    enum write_verb verb;      /* VERB_PATCH for an edit */
    const struct json *before; /* NULL for a creation */
    struct json *after;        /* NULL for a deletion */
    bool if_unchanged;         /* of a deletion */
};

/* One request. A thousand keys may wait for the rate limit at once, so it holds no JSON tree. */
struct capi_step {
    enum write_verb verb;
    const char *api_version, *kind, *namespace, *name, *uid;
    const char *version; /* the resourceVersion, which follows the plan's earlier patches */
    const char *body;    /* NULL for a deletion */
    bool own;
    bool if_unchanged; /* of a deletion; a patch always is */
    bool dispensable;  /* the status of an object that the next step lets go */
};

struct capi_note {
    const char *reason;
    const char *message;
};

struct capi_plan {
    struct arena arena;
    VEC(struct capi_step) steps;
    VEC(struct capi_note) events;
    uint32_t next;
};

struct capi_secret {
    char *name;
    enum capi_outcome outcome;
    char *text; /* the Secret, or why it cannot be read */
};

/* A task's memory. */
struct capi_work {
    struct capi *capi;
    const struct capi_controller *row;
    void *memory; /* the controller's */

    /* While a pass runs. */
    VEC(struct capi_wish) wishes;
    const struct json *checkpoint; /* the own object, as far as wishes cover it */

    struct capi_plan plan;
    struct list_link sending; /* while the plan is under way */
    VEC(struct capi_secret) secrets;
    struct error *failure;
    uint64_t sent;   /* the fingerprint of the latest plan, if it held only patches and succeeded */
    uint32_t rounds; /* plans since the key was last at rest */
};

/* Turns the wishes of a pass that has ended into steps. */
void capi_plan_make(struct capi_pass *pass);
void capi_plan_clear(struct capi_plan *plan);

/* Starts on the Secrets that are asked for, or else on the plan. False if there is nothing to send.
 */
bool capi_plan_send(struct task *task);
void capi_secrets_clear(struct capi_work *work);

void capi_record(const struct capi *capi, enum capi_kind kind, const char *key, const char *uid,
                 bool warning, struct capi_note note);
