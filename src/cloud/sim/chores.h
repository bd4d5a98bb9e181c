/* Writes that the simulation owes the API server, each at its time, a few at once.
 *
 * A key has one chore at most. Chores are planned afresh from each version of an object and carry
 * that version as a precondition, so one that has been overtaken is simply dropped. Other failures
 * are tried again. */
#pragma once

#include "kube/call.h"

struct chores;

/* All but `resource` is copied. */
struct chore_plan {
    struct kube_request request; /* a write, without selectors, query, lane or timeout */
    int64_t at_ms;               /* of platform_now_ms; NEVER_MS drops the key's chore */
    bool create_if_missing;      /* the patch is a whole object */
};

/* Chores go through `client`, and wait while `leader`'s gate on writes is shut. */
struct chores *chores_new(struct kube_cluster *client, const struct kube_cluster *leader);
void chores_free(struct chores *chores);

/* Replaces the key's chore. */
void chores_plan(struct chores *chores, const char *key, const struct chore_plan *plan);
void chores_drop(struct chores *chores, const char *key);

/* While paused, chores gather and none starts. */
void chores_pause(struct chores *chores, bool paused);

/* A request about this version of `object`, from which it borrows. */
struct kube_request chore_request(enum kube_verb verb, const struct kube_resource *resource,
                                  const struct json *object);
