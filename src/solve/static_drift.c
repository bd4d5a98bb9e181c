/* Drift in a static pool: one new node for one old, whether or not its pods fit there. */
#include <math.h>

#include "solve/search.h"
#include "solve/static_pool.h"

static bool is_shrinking(const struct search *search, const struct node_pool *pool)
{
    VEC_EACH(step, &search->statics)
        if (step->pool == pool)
            return step->nodes > pool->replicas;
    return false;
}

/* The nodes that the pool lacks have first call on its limit. */
static bool has_room(const struct search *search, const struct node_pool *pool)
{
    struct static_count count = static_count_of(search->snapshot, pool);

    return static_room(pool, count) - static_shortfall(pool, count) >
           search_ledger(search, pool)->taken;
}

bool replace_static(struct search *search, struct candidate *candidate)
{
    const struct node_pool *pool = candidate->pool;
    struct planned_claim claim;
    struct trial trial;

    if (is_shrinking(search, pool)) {
        candidate->outcomes[METHOD_DRIFT] = "it waits until its pool is down to spec.replicas";
        return false;
    }

    const char *obstacle = has_room(search, pool)
                               ? static_supply_take(&search->supply, pool, &claim, search->arena)
                               : "limits.nodes allows no node beside it";

    if (obstacle) {
        search_note(search, candidate, METHOD_DRIFT, "its pool cannot launch a replacement: %s",
                    obstacle);
        candidate->stuck[METHOD_DRIFT] = true;
        return false;
    }
    trial_skip(&trial, search, candidate);
    trial.replacement_cost = claim.price;

    struct disruption command = trial_command(&trial, REASON_DRIFTED, INFINITY);

    vec_push_in(search->arena, &command.replacements, claim);
    candidate->outcomes[METHOD_DRIFT] = "it goes now, with 1 replacement";
    trial_adopt(&trial, &command);
    return true;
}
