/* Within the extenders: one of them, and a question put to it. */
#pragma once

#include "codec/scheduler/config.h"
#include "control/scheduler/extenders.h"
#include "control/scheduler/extenders/originals.h"
#include "net/pace.h"

struct extender {
    const struct extender_config *config;
    struct kube_cluster *cluster;
    char *name;                      /* for messages: its host and port */
    struct buf ca, certificate, key; /* from files */
    int64_t read_at_ms;
    struct token_bucket warnings;
};

struct extenders {
    struct extender *items;
    uint32_t count;
    struct originals *originals;
};

/* Call extender_done even if it fails. */
MUST_CHECK bool extender_init(struct extender *extender, struct kube_cluster *cluster,
                              const struct extender_config *config, struct error *err);
void extender_done(struct extender *extender);

/* Whether the pod asks for something that it manages, if it names anything. */
bool extender_wants(const struct extender *extender, const struct pod *pod);

/* Has either the JSON of a reply with status 200, or an error. */
typedef void extender_reply_fn(void *context, const struct json *reply, const struct error *err);

/* Posts `body`, unless the cluster's write gate is shut. */
struct operation *extender_ask(struct extender *extender, const char *verb, const struct buf *body,
                               extender_reply_fn *done, void *context);

/* Names the extender in an error that is passed on. */
void extender_blame(const struct extender *extender, const char *verb, struct error *err);

/* Logs, now and then, an error that is not. */
void extender_overlook(struct extender *extender, const char *verb, const struct error *err);

/* Appends {"Pod":..., which opens a question. Fails if the pod's original is not at hand. */
MUST_CHECK bool question_open(struct buf *body, const struct originals *originals,
                              const struct pod *pod, struct error *err);

/* Reads a member whatever the case of its key, as Go does. `*out` is NULL if it is absent or null.
 * Fails if it has another type, or if `object` is neither an object nor null. */
MUST_CHECK bool reply_get(const struct json *object, const char *key, enum json_type type,
                          const struct json **out, struct error *err);

/* Fails with the reply's Error, if it has one. */
MUST_CHECK bool reply_check(const struct json *reply, struct error *err);
