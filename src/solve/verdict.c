/* Whether a consolidation that could be made should be. */
#include "solve/search.h"

#define BALANCED_SCORE 0.5

static bool launches_spot(const struct trial *trial)
{
    VEC_EACH(site, &trial->round->planned)
        if (backing_option((*site)->backing)->rank == RANK_SPOT)
            return true;
    return false;
}

static bool is_spot_to_spot(const struct trial *trial)
{
    VEC_EACH(candidate, &trial->candidates)
        if (!(*candidate)->spot)
            return false;
    return launches_spot(trial);
}

/* A Balanced pool weighs its share of the saving against its share of the upheaval. */
static const char *balance_objection(struct trial *trial)
{
    double saved = 1 - trial->replacement_cost / trial->price;

    VEC_EACH(first, &trial->candidates) {
        const struct node_pool *pool = (*first)->pool;
        const struct ledger *ledger = search_ledger(trial->search, pool);
        double price = 0;
        double upheaval = 0;

        if (pool->disruption.policy != POLICY_BALANCED ||
            (first > trial->candidates.items && first[-1]->pool == pool))
            continue;
        VEC_EACH(candidate, &trial->candidates) {
            if ((*candidate)->pool == pool) {
                price += (*candidate)->price;
                upheaval += host_disruption_cost((*candidate)->host);
            }
        }

        double score = saved * price / ledger->price / (upheaval / ledger->disruption_cost);

        if (!(score >= BALANCED_SCORE))
            return arena_printf(&trial->arena,
                                "the saving is not worth the disruption: it scores %.2f under the "
                                "Balanced policy of pool %s, which needs %.1f",
                                score, pool->meta.name, BALANCED_SCORE);
    }
    return NULL;
}

static const char *saving_objection(struct trial *trial)
{
    double least = trial->search->options->min_saving;
    double saved = 1 - trial->replacement_cost / trial->price;

    if (!(saved > 1e-6))
        return "no cheaper replacement";
    if (saved < least)
        return arena_printf(&trial->arena,
                            "a replacement would save %.1f%%, less than the minimum of %g%%",
                            saved * 100, least * 100);
    if (trial->round->planned.count && saved - trial_stranded_cost(trial) / trial->price < least)
        return "a cheaper replacement exists, but only packed more tightly than the scheduler "
               "would pack it";
    return NULL;
}

/* What must hold whichever of their alternatives the replacements launch as. */
static const char *claims_objection(struct trial *trial, const struct disruption *command)
{
    VEC_EACH(claim, &command->replacements) {
        if (claim->min_values_relaxed && !trial->search->options->solve.min_values_best_effort)
            return "too few cheaper instance types are left for the pool's minValues";
        if (is_spot_to_spot(trial) && trial->candidates.count == 1 &&
            claim->alternatives.count + 1 < SPOT_TYPES)
            return arena_printf(&trial->arena,
                                "replacing one spot node with another needs %d cheaper instance "
                                "types, and there are %u",
                                SPOT_TYPES, claim->alternatives.count + 1);
    }
    return NULL;
}

const char *trial_objection(struct trial *trial, struct disruption *command)
{
    const struct disruption_options *options = trial->search->options;
    const char *objection = trial_failure(trial);

    if (objection)
        return objection;
    if (is_spot_to_spot(trial) && !options->spot_to_spot)
        return "replacing spot nodes with spot nodes needs the feature gate "
               "SpotToSpotConsolidation";

    const struct pod *huddled = options->solve.huddle_replicas ? NULL : trial_loses_spread(trial);

    if (huddled)
        return arena_printf(&trial->arena, "pod %s and its replicas would be left on one node",
                            object_key(&trial->arena, &huddled->meta));
    objection = saving_objection(trial);
    if (!objection)
        objection = balance_objection(trial);
    if (objection)
        return objection;

    /* Even the dearest alternatives keep half of the minimum saving. */
    double most = trial->price * (1 - options->min_saving / 2) * (1 - 1e-9);

    *command = trial_command(trial, REASON_UNDERUTILIZED,
                             trial->replacement_cost > 0 ? most / trial->replacement_cost : 0);
    return claims_objection(trial, command);
}
