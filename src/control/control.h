/* What the controllers of one role share: a cluster, the picture of it, and ways to speak. */
#pragma once

#include "kube/events.h"
#include "sync/writer.h"

struct control {
    struct platform *platform;
    struct kube_cluster *cluster;
    struct state *state;
    struct cluster_sync *sync;
    struct writer *writer;
    struct kube_recorder *recorder;
    struct metrics *metrics; /* may be NULL */
    bool owns_state;         /* and `sync` */
};

/* Starts with an empty state that follows nothing. Both take the recorder. */
void control_init(struct control *control, struct kube_cluster *cluster, struct interner *interner,
                  struct metrics *metrics, struct kube_recorder *recorder);

/* Borrows another role's state and informers. Its own writes go through `cluster`. */
void control_init_shared(struct control *control, struct kube_cluster *cluster,
                         struct cluster_sync *sync, struct metrics *metrics,
                         struct kube_recorder *recorder);
void control_done(struct control *control);

int64_t control_now_ms(const struct control *control);

/* Record an Event about a cached object. */
void control_event(const struct control *control, const void *object, const char *reason,
                   const char *message);
void control_warning(const struct control *control, const void *object, const char *reason,
                     const char *message);

/* Takes in an object that was read from the server. False if it cannot be decoded. */
MUST_CHECK bool control_learn(const struct control *control, enum kind kind,
                              const struct json *json, struct error *err);

/* Asks the server for the pods that are bound to a node, as kube_call. */
struct operation *control_list_pods(const struct control *control, const char *node_name,
                                    kube_reply_fn *done, void *context);

/* Advice to log beside a failed request, or NULL. */
const char *control_hint(const struct error *err);
