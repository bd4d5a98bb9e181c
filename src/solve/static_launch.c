#include "solve/static_launch.h"

#include <assert.h>
#include <math.h>

#include "fit/fit.h"
#include "model/names.h"
#include "solve/claims.h"
#include "solve/static_pool.h"

static struct world *world_of(struct static_supply *supply)
{
    struct fit_options options = supply->options;

    options.static_pools = options.ignore_headroom = true;
    if (!supply->world)
        supply->world = world_new(supply->snapshot, &options, NULL, 0, NULL, supply->scratch);
    return supply->world;
}

static const struct backing *cheapest(struct world *world, struct menu *menu,
                                      const struct choice *choice, const int64_t *need)
{
    struct backing_request request = {menu, choice->matches[menu->index].options, need};

    return request.options
               ? backing_find_best(request, world_least_flexibility(world), world->arena)
               : NULL;
}

/* Pods can count on a claim that has not launched only for what it promises. So it promises what
 * they most often select on, and the labels that it would have to pick a value for anyway. */
static const struct choice *pin_labels(struct world *world, const struct choice *choice,
                                       const struct backing *backing)
{
    static const struct atom *const keys[] = {KNOWN(LABEL_OS), KNOWN(LABEL_ARCH)};
    const struct menu *menu = backing->menu;
    struct requirements custom =
        requirements_intersect(world->arena, menu->custom, *backing_option(backing)->cell);
    VEC(struct label) pins = {0};

    for (size_t i = 0; i < LENGTH(keys); i++) {
        const struct atom *value = menu_column(menu, keys[i])[backing->support.items[0]];

        if (value && catalog_decides(menu->catalog, keys[i]))
            vec_push_in(world->arena, &pins, (struct label){keys[i], value});
    }
    VEC_EACH(requirement, &custom)
        if (requirement->count && !requirement->complement)
            vec_push_in(world->arena, &pins,
                        (struct label){requirement->key, requirement->items[0]});
    return pins.count ? choice_pin(world, choice, pins.items, pins.count) : choice;
}

/* NULL if there is no such node. It has room for a pod beside its DaemonSets, if any type has. */
static struct site *plan_site(struct world *world, struct menu *menu)
{
    static const struct toleration everything = {.effect = EFFECT_ANY};
    const struct choice *choice =
        choice_for(world, &(struct choice_spec){.tolerations = {&everything, 1}});
    int64_t *need = axes_vector(&world->axes, world->arena);
    const struct backing *backing = NULL;

    for (int64_t least = 1; least >= 0 && !backing; least--) {
        need[AXIS_PODS] = need[AXIS_CPU] = need[AXIS_MEMORY] = least;
        backing = cheapest(world, menu, choice, need);
    }
    if (!backing)
        return NULL;

    const struct choice *pinned = pin_labels(world, choice, backing);
    const struct backing *narrower = cheapest(world, menu, pinned, need);
    bool pins = narrower && narrower->flexibility == backing->flexibility;
    struct site *site = planned_site_new(world, pins ? narrower : backing);

    site->used = need;
    planned_site_adopt(world, site, pins ? pinned : choice, site->backing);
    return site;
}

/* Plans up to `wanted` sites into `round`. Returns NULL, or why there are fewer. */
static const char *plan_sites(struct round *round, const struct node_pool *pool, int64_t wanted,
                              struct arena *arena)
{
    struct world *world = round->world;
    struct menu *menu = NULL;

    VEC_EACH(idle, &world->idle_pools)
        if (idle->pool == pool)
            return arena_strdup(arena, idle->reason);
    VEC_EACH(item, &world->menus)
        if ((*item)->pool == pool)
            menu = *item;
    assert(menu);
    while (round->planned.count < wanted) {
        struct site *site = plan_site(world, menu);

        if (!site)
            return "no offering that meets its requirements is available";
        vec_push_in(world->arena, &round->planned, site);
    }
    return NULL;
}

/* The types are chosen with the DaemonSets in mind, and a node is wanted even if they overflow. */
static struct planned_claim *claims_of(const struct round *round, struct arena *arena)
{
    struct planned_claim *claims = claims_of_round(round, INFINITY, arena);

    for (uint32_t i = 0; i < round->planned.count; i++)
        claims[i].requests = (struct resources){0};
    return claims;
}

const char *static_supply_take(struct static_supply *supply, const struct node_pool *pool,
                               struct planned_claim *out, struct arena *arena)
{
    struct round round = {world_of(supply)};
    const char *obstacle = plan_sites(&round, pool, 1, arena);

    if (!obstacle)
        *out = *claims_of(&round, arena);
    return obstacle;
}

static void fill_pool(struct plan *plan, struct static_step *step, struct static_supply *supply,
                      struct arena *arena)
{
    struct static_count count = static_count_of(supply->snapshot, step->pool);
    int64_t shortfall = static_shortfall(step->pool, count);
    int64_t allowed = MIN(shortfall, static_room(step->pool, count));

    if (allowed < shortfall)
        step->obstacle = "limits.nodes allows no more, counting the nodes that are leaving";
    if (allowed > MOST_STATIC_LAUNCHES)
        step->obstacle = arena_printf(arena, "one plan launches at most %d of a pool's nodes",
                                      MOST_STATIC_LAUNCHES);
    if (!allowed)
        return;

    struct round round = {world_of(supply)};
    const char *obstacle =
        plan_sites(&round, step->pool, MIN(allowed, MOST_STATIC_LAUNCHES), arena);
    const struct planned_claim *claims = claims_of(&round, arena);

    if (obstacle)
        step->obstacle = obstacle;
    step->launches = round.planned.count;
    for (uint32_t i = 0; i < step->launches; i++) {
        vec_push_in(arena, &plan->claims, claims[i]);
        plan->launch_cost += claims[i].price;
        plan->spot_prices_assumed |= backing_spot_price_is_assumed(round.planned.items[i]->backing);
    }
}

void static_launch(struct plan *plan, struct static_supply *supply, struct arena *arena)
{
    plan->statics = static_survey(supply->snapshot, arena);
    VEC_EACH(step, &plan->statics)
        if (!step->obstacle)
            fill_pool(plan, step, supply, arena);
}

static void seat_pods(struct planned_claim *claim, struct pod_list pods, struct arena *arena)
{
    struct seat_vector seats = {0};

    VEC_EACH(pod, &pods) {
        seats_entry(&seats, pod_seat_key(*pod), arena)->count++;
        claim->used = resources_add(arena, claim->used, (*pod)->class->requests);
    }
    claim->pods = pods;
    claim->seats = (struct seats){seats.items, seats.count};
}

void static_merge(struct plan *plan, const struct plan *statics, const struct snapshot *foreseen,
                  struct arena *arena)
{
    uint32_t count = statics->claims.count;
    struct plan merged = {0};
    CLEANUP(map_done) struct map by_host = {0};
    uint32_t kept = 0;

    plan->statics = statics->statics;
    if (!count)
        return;
    VEC_EACH(claim, &statics->claims)
        vec_push_in(arena, &merged.claims, *claim);
    VEC_EACH(claim, &plan->claims)
        vec_push_in(arena, &merged.claims, *claim);
    plan->claims = merged.claims;
    for (uint32_t i = 0; i < count; i++)
        map_put(&by_host, host_name(foreseen->hosts.items[foreseen->hosts.count - count + i]),
                &plan->claims.items[i]);
    VEC_EACH(placement, &plan->placements) {
        struct planned_claim *claim = map_get(&by_host, host_name(placement->host));

        if (claim)
            seat_pods(claim, placement->pods, arena);
        else
            plan->placements.items[kept++] = *placement;
    }
    plan->placements.count = kept;
    plan->launch_cost += statics->launch_cost;
    plan->lower_bound += statics->launch_cost;
    plan->spot_prices_assumed |= statics->spot_prices_assumed;
}
