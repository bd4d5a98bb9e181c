/* The cluster at one moment, with tenon's own unconfirmed writes included.
 *
 * A snapshot pins all that it refers to, so any thread may read it. It is taken and freed on
 * the loop's thread. */
#pragma once

#include "state/host.h"

struct object_list {
    const struct object *const *items; /* in object_compare order */
    uint32_t count;
};

/* The feature gates that change what the cluster's objects mean. Zeroed, they are the defaults. */
struct gates {
    bool static_capacity;
    bool no_reserved_capacity;
};

struct snapshot {
    int64_t now_ms;
    struct {
        const struct host *const *items; /* by host_name, with numbers in order */
        uint32_t count;
    } hosts;

    /* KIND_POD lists only the pods that have no node and are not terminal. KIND_NODE and
     * KIND_NODE_CLAIM are empty: see `hosts`. */
    struct object_list objects[KIND_COUNT];
    struct object_list pool_catalogs; /* those that NodeOverlays have changed, by pool */
    struct gates gates;
};

struct state;

/* For every later snapshot. */
void state_set_gates(struct state *state, struct gates gates);

struct snapshot *snapshot_take(struct state *state, int64_t now_ms);
void snapshot_free(struct snapshot *snapshot);

/* The kind's struct, or NULL. */
const void *snapshot_find(const struct snapshot *snapshot, enum kind kind,
                          const struct atom *namespace, const char *name);

/* What a class offers to the pool of this name, which may be NULL, with the NodeOverlays applied.
 * NULL if the class has no catalog. */
const struct catalog *snapshot_catalog(const struct snapshot *snapshot, const char *pool,
                                       const char *class_key);
