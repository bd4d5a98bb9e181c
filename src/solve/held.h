/* What consolidation leaves undone, because it may not yet take the nodes that Karpenter launched.
 */
#pragma once

#include "solve/disruption.h"

struct held_pool {
    const struct node_pool *pool;
    uint32_t nodes;   /* that nothing else keeps from being candidates */
    uint32_t removed; /* those of them that a search would take away */
    double savings;   /* in dollars per hour */
};

struct held_back {
    VEC(struct held_pool) pools; /* by name; only those that have such nodes */
};

/* Searches as if nothing were held, and as if the budgets let all nodes go at once, unless they
 * never allow any. It costs little if `options` hold no node. It may run on any thread. */
struct held_back held_back_find(const struct snapshot *snapshot,
                                const struct disruption_options *options, struct arena *arena);

/* Sets `held_back` on those of the plan's commands that a run under `hold` would not start. */
void held_back_mark(struct disruption_plan *plan, struct candidacy *candidacy,
                    enum adopted_hold hold);
