/* Empties a node: evicts its pods in waves, then waits for its volumes to detach.
 *
 * It works on whichever cluster its `control` is for, which must follow DRAIN_KINDS. All that it
 * remembers is pacing, so a new drain carries on where an old one stopped. The owner keeps new pods
 * off the node first. */
#pragma once

#include "control/evictor.h"

#define DRAIN_KINDS                                                                        \
    (KIND_BIT(KIND_POD) | KIND_BIT(KIND_DISRUPTION_BUDGET) | KIND_BIT(KIND_VOLUME_CLAIM) | \
     KIND_BIT(KIND_VOLUME_ATTACHMENT))

#define DRAIN_STAYS INT32_MAX

struct drain;

/* All is borrowed for the drain's life. */
struct drain_options {
    const struct control *control;
    const struct log *log;
    struct evictor *evictor;

    /* Lower waves go first, and each waits for the one before. DRAIN_STAYS leaves a pod alone. */
    int32_t (*wave)(void *context, const struct pod *pod, int64_t now_ms);

    /* False holds up the pod's wave without evicting it. */
    bool (*may_evict)(void *context, const struct pod *pod, int64_t now_ms);

    /* Optional. Hears how each eviction ended. */
    void (*evicted)(void *context, const struct kube_reply *reply);

    /* Asks for another drain_step soon. */
    void (*wake)(void *context);
    void *context;

    /* The scheduler may still bind a pod that it chose before the node was closed to it. */
    int64_t minimum_ms;
};

enum drain_phase {
    DRAIN_PODS,
    DRAIN_VOLUMES,
    DRAIN_DONE,
    DRAIN_DONE_WITH_VOLUMES, /* the deadline passed while some were attached */
};

struct drain_progress {
    enum drain_phase phase;
    uint32_t waiting; /* pods or volumes */
    bool blocked;     /* a pod of the current wave may not be evicted, or was refused */
    int64_t next_ms;  /* when to step again at the latest */
};

struct drain *drain_new(const struct drain_options *options, const char *node_name);

/* Accepts NULL. */
void drain_free(struct drain *drain);

/* Does what is due, which changes the state. `deadline_ms` may be NEVER_MS; otherwise each pod is
 * deleted, whatever protects it, in time to finish by then. */
struct drain_progress drain_step(struct drain *drain, int64_t deadline_ms);
