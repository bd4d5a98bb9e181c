#include "solve/fleet_bound.h"

#include "base/map.h"
#include "solve/bound.h"
#include "solve/waiting.h"

struct census {
    struct candidacy *candidacy;
    struct arena *arena;
    struct map *elsewhere; /* the pods that a disruption moves to a node that is not elastic */
    struct pod_vector pods;
    double fixed_price;
};

/* Whether tenon chooses the node, and knows its price. */
static bool is_elastic(const struct census *census, const struct host *host)
{
    const struct node_pool *pool = candidacy_pool(census->candidacy, host);

    return pool && !pool->is_static && candidacy_offering(census->candidacy, host);
}

static void add_pods(struct census *census, struct pod_list pods)
{
    VEC_EACH(pod, &pods)
        if (pod_is_reschedulable(*pod) && !map_get_bytes(census->elsewhere, pod, sizeof(*pod)))
            vec_push_in(census->arena, &census->pods, *pod);
}

static void note_departures(struct census *census, const struct disruption *command)
{
    VEC_EACH(placement, &command->placements)
        if (!is_elastic(census, placement->host))
            VEC_EACH(pod, &placement->pods)
                map_entry_for(census->elsewhere, pod, sizeof(*pod))->value = census;
}

static void add_host(struct census *census, const struct host *host)
{
    const struct offering *offering = candidacy_offering(census->candidacy, host);

    if (is_elastic(census, host))
        add_pods(census, (struct pod_list){host->pods.items, host->pods.count});
    else if (offering && candidacy_pool(census->candidacy, host))
        census->fixed_price += offering->price;
}

static void add_plan(struct census *census, const struct plan *plan)
{
    VEC_EACH(placement, &plan->placements)
        if (is_elastic(census, placement->host))
            add_pods(census, placement->pods);
    VEC_EACH(claim, &plan->claims) {
        if (claim->pool->is_static)
            census->fixed_price += claim->price;
        else
            add_pods(census, claim->pods);
    }
    VEC_EACH(step, &plan->statics)
        census->fixed_price -= step->savings;
}

double fleet_bound(const struct snapshot *snapshot, const struct solve_options *options,
                   const struct plan *plan, const struct disruption_plan *disruptions,
                   struct candidacy *candidacy)
{
    SCOPED_ARENA(arena);
    struct census census = {candidacy, &arena, map_new_in(&arena)};
    struct fit_options fit = solver_fit_options(options);

    VEC_EACH(command, &disruptions->commands)
        note_departures(&census, command);
    VEC_EACH(host, &snapshot->hosts)
        if (!host_is_leaving(*host))
            add_host(&census, *host);
    add_plan(&census, plan);
    if (!census.pods.count)
        return MAX(census.fixed_price, 0);
    fit.node_cost = 0;

    /* Without the nodes, no pool is kept from launching by its limits. */
    struct snapshot bare = *snapshot;

    bare.hosts.count = 0;

    struct group **groups = ARENA_ARRAY(&arena, struct group *, census.pods.count);
    struct world *world =
        world_new(&bare, &fit, census.pods.items, census.pods.count, groups, &arena);
    uint32_t *counts = ARENA_ARRAY(&arena, uint32_t, world->groups.count);

    for (uint32_t i = 0; i < census.pods.count; i++)
        counts[groups[i]->index]++;
    return MAX(census.fixed_price, 0) + bound_for_counts(world, counts);
}
