/* What only the scheduler's scores, and metrics, read of pods and nodes. Both are interned, and
 * neither is part of a pod's class: pods that differ only here are alike to the autoscaler. */
#pragma once

#include "model/interner.h"
#include "model/resources.h"

/* Requests in which a container that states no CPU counts as 100m, and no memory as 200Mi. */
struct padded_requests {
    int64_t cpu_milli;
    int64_t memory_bytes;
};

struct image {
    const struct atom *name; /* with a tag or a digest, for a pod's */
    int64_t size_bytes;      /* 0 for a pod's */
};

struct makeup {
    struct shared shared;

    /* A pod's. They differ only in that the first overlooks pod-level requests, as in
     * kube-scheduler 1.34. */
    struct padded_requests arriving; /* while it is being placed */
    struct padded_requests resident; /* once it is on a node */

    /* A pod has one for each container, init containers too. A node has one for each
     * name of each image that it holds. */
    struct {
        const struct image *items;
        uint32_t count;
    } images;

    struct resources limits; /* a pod's, combined as its requests are */
};

/* The one equal to `draft`, which is only borrowed, with a new reference. */
RETURNS_NONNULL const struct makeup *makeup_intern(struct interner *interner,
                                                   const struct makeup *draft);

/* Frees one that nobody holds; for its pool. */
void makeup_destroy(void *makeup);
