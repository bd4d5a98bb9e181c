/* What static pools launch: the cheapest node that each allows, whatever pods there are. */
#pragma once

#include "fit/world.h"
#include "solve/plan.h"

#define MOST_STATIC_LAUNCHES 5000 /* for one pool in one plan */

/* Set the first three members. Claims that come from one supply share its reservations. */
struct static_supply {
    const struct snapshot *snapshot;
    struct fit_options options;
    struct arena *scratch;
    struct world *world;
};

/* Plans one more claim, in `arena`. Returns NULL, or why the pool can launch none. It does not look
 * at spec.replicas. */
const char *static_supply_take(struct static_supply *supply, const struct node_pool *pool,
                               struct planned_claim *out, struct arena *arena);

/* Adds to `plan` a step for each static pool, and the claims that those pools lack. */
void static_launch(struct plan *plan, struct static_supply *supply, struct arena *arena);

/* Puts the claims of `statics` before those of `plan`, which was made for `foreseen`, and gives
 * them the pods that it placed on their hosts. */
void static_merge(struct plan *plan, const struct plan *statics, const struct snapshot *foreseen,
                  struct arena *arena);
