/* The parts of why_not_pool. Each why_ function appends the reason for one kind of failure. */
#pragma once

#include "fit/why.h"

struct pool_inquiry {
    struct buf *out;
    struct world *world;
    struct demand *demand;
    struct menu *menu;
    struct arena *arena;
};

/* The values that `options` have for the label. */
struct requirement inquiry_values_among(const struct pool_inquiry *inquiry, const uint64_t *options,
                                        const struct atom *key);

/* Those of `options` that have room for the pod. */
uint64_t *inquiry_large_enough(const struct pool_inquiry *inquiry, const uint64_t *options);

/* For a choice that leaves the pool no option. */
void why_labels(const struct pool_inquiry *inquiry, const struct choice *choice);

/* For `options` that are all too small. */
void why_size(const struct pool_inquiry *inquiry, const uint64_t *options);

/* For a pod that would get `unlimited` if the pool had no limits. */
void why_limits(const struct pool_inquiry *inquiry, const struct backing *unlimited,
                const uint64_t *options);
