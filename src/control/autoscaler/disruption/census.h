/* How many of a controller's pods are Ready. */
#pragma once

#include "base/map.h"
#include "state/state.h"

struct headcount {
    uint32_t ready;
    uint32_t unready;
    uint32_t unplaced; /* of the unready, those without a node */
};

/* Set `state` and `arena`. The first question visits every pod, and later ones use that count. */
struct census {
    const struct state *state;
    struct arena *arena;
    struct map *counts;
};

/* Pods that are being deleted do not count. */
struct headcount census_count(struct census *census, const char *owner_uid);

/* A controller whose pods were displaced, and its counts before that. */
struct workload {
    const char *uid;
    const char *name; /* "Kind namespace/name" */
    uint32_t ready;
    uint32_t unplaced;
};

struct workloads {
    struct workload *items;
    uint32_t count;
    uint32_t capacity;
};

/* Whether it has fewer Ready pods than before, and some that are not Ready. One that is short but
 * has none of those may just have been scaled down, or have finished. */
bool workload_is_ailing(const struct workload *workload, struct census *census);
