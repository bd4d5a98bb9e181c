#include "solve/solver.h"

#include <math.h>

#include "fit/why.h"
#include "solve/bound.h"
#include "solve/buffers.h"
#include "solve/claims.h"
#include "solve/static_launch.h"
#include "solve/static_pool.h"
#include "solve/waiting.h"

/* The packer's budget: enough to search a small problem well, and linear in a large one. */
enum {
    BASE_EFFORT = 5 * 1000 * 1000,
    EFFORT_PER_POD = 20,
};

static int compare_unschedulable(const void *a, const void *b)
{
    return object_compare(&((const struct unschedulable *)a)->pod->meta,
                          &((const struct unschedulable *)b)->pod->meta);
}

static void list_unschedulable(struct plan *plan, struct world *world, const struct batch *batch,
                               struct arena *arena)
{
    const char *reason =
        batch->waiting.count ? why_unschedulable(world, batch->group, arena) : NULL;

    VEC_EACH(pod, &batch->waiting)
        vec_push_in(arena, &plan->unschedulable,
                    (struct unschedulable){*pod, why_with_volumes(world, *pod, reason, arena)});
}

/* Only files have such pods: a cluster does not mark a gated pod as unschedulable. */
static void list_gated(struct plan *plan, const struct snapshot *snapshot, struct arena *arena)
{
    VEC_EACH(object, &snapshot->objects[KIND_POD]) {
        const struct pod *pod = (const struct pod *)*object;

        if (pod->extras->gate && pod->unschedulable && pod_is_active(pod))
            vec_push_in(arena, &plan->unschedulable,
                        (struct unschedulable){pod, why_gated(pod, arena)});
    }
}

/* By pool, then the dearest first. */
static int compare_claims(const void *left, const void *right)
{
    const struct planned_claim *a = left;
    const struct planned_claim *b = right;

    if (a->pool != b->pool)
        return object_compare(&a->pool->meta, &b->pool->meta);
    if (a->price != b->price)
        return COMPARE(b->price, a->price);
    if (!a->pods.count || !b->pods.count)
        return a->pods.count != b->pods.count ? COMPARE(b->pods.count, a->pods.count)
                                              : COMPARE(b->buffered, a->buffered);
    return object_compare(&a->pods.items[0]->meta, &b->pods.items[0]->meta);
}

static void list_claims(struct plan *plan, const struct round *round, struct arena *arena)
{
    plan->claims.items = claims_of_round(round, INFINITY, arena);
    plan->claims.count = plan->claims.capacity = round->planned.count;
    vec_sort(&plan->claims, compare_claims);
    VEC_EACH(claim, &plan->claims)
        plan->launch_cost += claim->price;
    VEC_EACH(site, &round->planned)
        plan->spot_prices_assumed |= backing_spot_price_is_assumed((*site)->backing);
}

static void list_placements(struct plan *plan, const struct world *world, struct arena *arena)
{
    VEC_EACH(site, &world->sites)
        if ((*site)->guests.count)
            vec_push_in(arena, &plan->placements,
                        (struct placement){(*site)->host,
                                           latest_guests(*site, (*site)->guests.count, arena)});
}

struct fit_options solver_fit_options(const struct solve_options *options)
{
    return (struct fit_options){options->ignore_preferences, options->min_values_best_effort,
                                options->ignore_headroom, options->node_cost, options->profiles};
}

static struct plan *plan_pods(const struct snapshot *snapshot, const struct solve_options *options,
                              struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct plan *plan = ARENA_NEW(arena, struct plan);
    struct pod_vector pods = pods_waiting(snapshot, &scratch);
    uint32_t real = pods.count;

    plan->buffers = buffers_add_pods(snapshot, &pods, &scratch, arena);
    list_gated(plan, snapshot, arena);
    if (!pods.count)
        return plan;

    struct fit_options fit = solver_fit_options(options);
    struct group **groups = ARENA_ARRAY(&scratch, struct group *, pods.count);
    struct world *world = world_new(snapshot, &fit, pods.items, pods.count, groups, &scratch);
    struct replica_index replicas = replicas_index(world);
    struct round_request request = {
        .pods = pods.items,
        .groups = groups,
        .count = real,
        .replicas = options->huddle_replicas ? NULL : &replicas,
        .effort = BASE_EFFORT + (uint64_t)EFFORT_PER_POD * real,
    };
    struct round *round = round_run(world, &request, &scratch);

    list_placements(plan, world, arena);
    VEC_EACH(batch, &round->batches)
        list_unschedulable(plan, world, *batch, arena);
    VEC_EACH(batch, &round->refused)
        list_unschedulable(plan, world, *batch, arena);
    vec_sort(&plan->unschedulable, compare_unschedulable);
    if (pods.count > real) {
        const struct round *spare = buffers_place(
            round, (struct round_request){pods.items + real, groups + real, pods.count - real},
            &scratch);

        buffers_explain(spare, arena);
        VEC_EACH(site, &spare->planned)
            vec_push_in(&scratch, &round->planned, *site);
    }
    list_claims(plan, round, arena);
    plan->lower_bound = bound_for_guests(world, &round->planned);
    return plan;
}

/* Static pools come first, so that pods see their new claims as nodes that are on their way. */
struct plan *solver_plan(const struct snapshot *snapshot, const struct solve_options *options,
                         struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct static_supply supply = {snapshot, solver_fit_options(options), &scratch};
    struct plan statics = {0};

    static_launch(&statics, &supply, arena);

    const struct snapshot *foreseen = static_foresee(
        snapshot, statics.statics, statics.claims.items, statics.claims.count, arena);
    struct plan *plan = plan_pods(foreseen, options, arena);

    static_merge(plan, &statics, foreseen, arena);
    return plan;
}
