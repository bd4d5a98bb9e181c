/* What the solver decides. A plan lives in an arena and borrows from its snapshot. */
#pragma once

#include "model/buffer.h"
#include "model/catalog.h"
#include "model/pool.h"
#include "state/snapshot.h"

#define MAX_ALTERNATIVES 60

struct pod_list {
    const struct pod *const *items; /* in object_compare order */
    uint32_t count;
};

/* A node to launch. Whatever satisfies `requirements` holds all its pods and its DaemonSets. */
struct planned_claim {
    const struct node_pool *pool;

    /* The pool's, narrowed by the pods', by the topology that they rely on, and to the instance
     * types below. */
    struct requirements requirements;

    /* Keys of `requirements` that no provider sets: the claim must carry an allowed value of
     * each as a label. */
    struct atoms custom_keys;
    bool min_values_relaxed;

    const struct instance_type *type; /* the preferred one */
    const struct offering *offering;
    double price; /* dollars per hour, as expected */
    struct {
        const struct instance_type *const *items; /* cheapest first, without `type` */
        uint32_t count;
    } alternatives;

    struct pod_list pods;
    uint32_t buffered; /* how many pods of CapacityBuffers it has room for besides */
    struct seats seats;
    struct resources requests; /* the pods', and the least that any type's DaemonSets take */
    struct resources used;     /* the pods', and what the DaemonSets of `type` take */
};

/* Pods that have room on a node that exists or is on its way. */
struct placement {
    const struct host *host;
    struct pod_list pods;
};

struct unschedulable {
    const struct pod *pod;
    const char *reason;
};

/* What brings a static pool to its replicas. */
struct static_step {
    const struct node_pool *pool;
    uint32_t nodes;                   /* its claims that are not leaving */
    uint32_t launches;                /* among the plan's claims */
    VEC(const struct host *) removed; /* first to go first */
    double savings;                   /* by those, in dollars per hour */
    const char *obstacle;             /* NULL, or why that will not do it */
};

struct static_steps {
    struct static_step *items;
    uint32_t count;
    uint32_t capacity;
};

/* Where the room for one CapacityBuffer's pods is. */
struct buffer_account {
    const struct capacity_buffer *buffer;
    const struct pod_template *template; /* NULL if it is missing */
    struct buffer_size size;
    uint32_t ready;           /* on initialized nodes */
    uint32_t starting;        /* on nodes that are on their way */
    uint32_t launching;       /* on the plan's claims */
    const char *why_unplaced; /* NULL unless that leaves some */
};

struct buffer_accounts {
    struct buffer_account *items;
    uint32_t count;
};

struct plan {
    VEC(struct planned_claim) claims;
    VEC(struct placement) placements;
    VEC(struct unschedulable) unschedulable;
    struct buffer_accounts buffers;

    double launch_cost; /* of `claims`, in dollars per hour */
    double lower_bound; /* no set of new nodes holds the same pods for less */
    bool spot_prices_assumed;
    struct static_steps statics;
};
