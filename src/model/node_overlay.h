/* NodeOverlays: corrections to the prices and the extended resources in a pool's catalog. */
#pragma once

#include "base/vec.h"
#include "model/catalog.h"
#include "model/pool.h"

#define MAX_NODE_OVERLAYS 2000

#define ANNOTATION_PRICE_OVERLAY "karpenter.sh/price-overlay-applied"
#define ANNOTATION_CAPACITY_OVERLAY "karpenter.sh/capacity-overlay-applied"

struct node_overlay {
    struct object meta;
    int64_t generation;
    struct conditions conditions;
    struct requirements requirements;
    int32_t weight;

    /* The new price is the old one times `factor`, plus `addend`, and not below zero. */
    bool reprices;
    double factor;
    double addend;
    struct resources capacity;

    const char *invalid; /* NULL, or why it is left out, naming the field */
};

struct node_overlays {
    const struct node_overlay **items;
    uint32_t count;
    uint32_t capacity;
};

/* Why an overlay is left out, as its ValidationSucceeded condition says it. */
struct overlay_refusal {
    const struct node_overlay *overlay;
    const char *reason;
    const char *message;
};

struct overlay_ruling {
    struct node_overlays accepted; /* in order of precedence */
    VEC(struct overlay_refusal) refused;
};

struct pool_catalog {
    const struct node_pool *pool;
    const struct catalog *catalog;
};

/* Sorts `overlays`, and refuses each that is invalid or that, in any of the pools, would change
 * what another of its weight changes. */
struct overlay_ruling node_overlays_judge(struct node_overlays overlays,
                                          const struct pool_catalog *pools, uint32_t pool_count,
                                          struct arena *arena);

/* The catalog as the pool sees it under the `accepted` overlays; a new reference. It is `catalog`
 * itself if none of them bears on it. */
const struct catalog *node_overlays_apply(struct node_overlays accepted,
                                          const struct node_pool *pool,
                                          const struct catalog *catalog);

/* Gives a machine the resources in `added`. Huge pages come out of its allocatable memory. Doing
 * it again changes nothing. */
void machine_add_resources(struct resources *capacity, struct resources *allocatable,
                           struct resources added, struct arena *arena);
