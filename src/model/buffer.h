/* CapacityBuffers: room to keep for pods that do not exist, and the templates that shape them. */
#pragma once

#include "model/pod.h"

#define MAX_BUFFER_PODS 10000      /* of one buffer */
#define MAX_ALL_BUFFER_PODS 100000 /* of them all */

#define STRATEGY_ACTIVE_CAPACITY "buffer.x-k8s.io/active-capacity"

/* A PodTemplate, or a workload that a buffer may scale with. */
struct pod_template {
    struct object meta;
    int64_t generation;
    int32_t replicas;      /* a workload's */
    const struct pod *pod; /* without volume claims; NULL if it is `invalid` */
    const char *invalid;
};

struct capacity_buffer {
    struct object meta;
    int64_t generation;
    const struct owner *owner; /* of its pods */
    enum kind template_kind;
    const char *template_name;
    int32_t replicas;   /* negative if unset */
    int32_t percentage; /* likewise */
    struct resources limits;
    const char *strategy;
    const char *invalid; /* NULL, or why it keeps no room, naming the field */

    struct conditions conditions;
    struct buffer_status {
        int64_t replicas;            /* negative if unset */
        int64_t template_generation; /* likewise */
        const char *template_name;   /* these two are NULL if unset */
        const char *strategy;
    } status;
};

/* How many pods a buffer comes to, or why it keeps no room. */
struct buffer_size {
    uint32_t pods;
    const char *reason;  /* of its ReadyForProvisioning condition */
    const char *problem; /* NULL if it is ready */
    bool too_large;
};

/* `template` is NULL if it is missing. `*total` is the running count over all buffers. */
struct buffer_size buffer_measure(const struct capacity_buffer *buffer,
                                  const struct pod_template *template, uint32_t *total,
                                  struct arena *arena);

/* The kind of template that a scalableRef of group `apps` names. */
MUST_CHECK bool buffer_scalable_kind(const char *name, enum kind *out);
