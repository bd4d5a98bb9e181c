#include "solve/held.h"

static bool is_held(struct candidacy *candidacy, const struct host *host, enum adopted_hold hold)
{
    return host_is_held(host, candidacy_pool(candidacy, host), hold);
}

static struct held_pool *entry_of(const struct held_back *held, const struct node_pool *pool)
{
    VEC_EACH(entry, &held->pools)
        if (entry->pool == pool)
            return entry;
    return NULL;
}

static int by_name(const void *a, const void *b)
{
    return object_compare(&((const struct held_pool *)a)->pool->meta,
                          &((const struct held_pool *)b)->pool->meta);
}

static void count_nodes(struct held_back *held, const struct snapshot *snapshot,
                        struct candidacy *candidacy, enum adopted_hold hold, struct arena *arena)
{
    VEC_EACH(host, &snapshot->hosts) {
        if (!is_held(candidacy, *host, hold) ||
            !candidacy_allows(candidacy, *host, METHOD_CONSOLIDATION))
            continue;

        const struct node_pool *pool = candidacy_pool(candidacy, *host);

        if (!entry_of(held, pool))
            vec_push_in(arena, &held->pools, (struct held_pool){pool});
        entry_of(held, pool)->nodes++;
    }
    vec_sort(&held->pools, by_name);
}

/* A command's nodes share its saving by their prices. */
static void count_savings(struct held_back *held, const struct disruption *command,
                          struct candidacy *candidacy, const struct disruption_options *options)
{
    VEC_EACH(host, &command->hosts) {
        struct held_pool *entry = entry_of(held, candidacy_pool(candidacy, *host));
        const struct offering *offering = candidacy_offering(candidacy, *host);

        if (!entry || !offering || !is_held(candidacy, *host, options->hold_adopted))
            continue;
        entry->removed++;
        if (command->price > 0)
            entry->savings +=
                command->savings * (offering->price + options->solve.node_cost) / command->price;
    }
}

static bool any_is_adopted(const struct snapshot *snapshot)
{
    VEC_EACH(host, &snapshot->hosts)
        if ((*host)->claim && claim_is_adopted((*host)->claim))
            return true;
    return false;
}

struct held_back held_back_find(const struct snapshot *snapshot,
                                const struct disruption_options *options, struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct held_back held = {0};

    if (options->hold_adopted == HOLD_NONE || !any_is_adopted(snapshot))
        return held;

    struct candidacy *candidacy = candidacy_new(snapshot, &scratch);

    candidacy_widen_budgets(candidacy);
    count_nodes(&held, snapshot, candidacy, options->hold_adopted, arena);
    if (!held.pools.count)
        return held;

    struct disruption_options unheld = *options;

    unheld.hold_adopted = HOLD_NONE;
    unheld.wide_budgets = true;
    unheld.turn = unheld.paces.count = unheld.spared.count = unheld.recheck.count = 0;

    const struct disruption_plan *plan = disruption_plan(snapshot, &unheld, &scratch);

    VEC_EACH(command, &plan->commands)
        if (command->reason == REASON_UNDERUTILIZED)
            count_savings(&held, command, candidacy, options);
    return held;
}

void held_back_mark(struct disruption_plan *plan, struct candidacy *candidacy,
                    enum adopted_hold hold)
{
    VEC_EACH(command, &plan->commands)
        VEC_EACH(host, &command->hosts)
            command->held_back |=
                command->reason == REASON_UNDERUTILIZED && is_held(candidacy, *host, hold);
}
