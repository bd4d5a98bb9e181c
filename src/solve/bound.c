#include "solve/bound.h"

#include "fit/demand.h"
#include "solve/relax.h"
#include "solve/tokens.h"

struct population {
    struct demand *demand;
    uint32_t count;
    struct token_rules rules;
};

struct bounding {
    struct world *world;
    struct arena *arena;
    bool skip_reserved;
    struct tokens tokens;
    struct relaxation problem;
    struct map *lanes;
    uint64_t **option_lanes; /* for each menu's options */
};

static void admit(struct bounding *bounding, const struct choice *choice, uint32_t lane)
{
    VEC_EACH(menu, &bounding->world->menus) {
        const uint64_t *options = choice->matches[(*menu)->index].options;

        if (options)
            BITSET_EACH(option, options, (*menu)->words)
                bounding->option_lanes[(*menu)->index][option] |= UINT64_C(1) << lane;
    }
}

/* Past 64, lanes are shared, which only lets pods go on more kinds of node. */
static uint32_t lane_of(struct bounding *bounding, struct demand *demand)
{
    uint32_t next = map_count(bounding->lanes) % 64;

    demand_list_choices(bounding->world, demand);

    struct map_entry *entry = map_entry_for(bounding->lanes, demand->choices.items,
                                            demand->choices.count * sizeof(void *));

    if (!entry->value) {
        entry->value = arena_copy(bounding->arena, &next, 1, sizeof(next));
        VEC_EACH(choice, &demand->choices)
            admit(bounding, *choice, next);
    }
    return *(uint32_t *)entry->value;
}

static void add_goods(struct bounding *bounding, const uint32_t *counts)
{
    struct world *world = bounding->world;
    struct population *groups =
        ARENA_ARRAY(bounding->arena, struct population, world->groups.count);

    for (uint32_t i = 0; i < world->groups.count; i++) {
        groups[i].count = counts[i];
        if (groups[i].count) {
            groups[i].demand = group_least_demand(world, world->groups.items[i]);
            groups[i].rules =
                tokens_add(&bounding->tokens, groups[i].demand, NULL, groups[i].count, true);
        }
    }
    tokens_choose_scarce(&bounding->tokens);
    for (uint32_t i = 0; i < world->groups.count; i++) {
        if (!groups[i].count)
            continue;

        const int64_t *need = tokens_extend_need(&bounding->tokens, world->groups.items[i]->need,
                                                 world->axes.count, groups[i].rules);

        vec_push_in(
            bounding->arena, &bounding->problem.goods,
            (struct relax_good){need, lane_of(bounding, groups[i].demand), groups[i].count});
    }
}

static void add_boxes(struct bounding *bounding, const struct menu *menu)
{
    for (uint32_t i = 0; i < menu->options.count; i++) {
        const struct option *option = &menu->options.items[i];
        struct relax_box box = {.price = option->price,
                                .lanes = bounding->option_lanes[menu->index][i]};

        if (!box.lanes || (option->rank == RANK_RESERVED &&
                           (bounding->skip_reserved || menu->context->ignore_reservations)))
            continue;
        box.room = tokens_extend_room(&bounding->tokens, option->room, bounding->world->axes.count);
        vec_push_in(bounding->arena, &bounding->problem.boxes, box);
    }
}

/* Returns the bound, and leaves each group's value in the goods. */
static double solve(struct bounding *bounding, const uint32_t *counts)
{
    struct world *world = bounding->world;
    struct arena *arena = bounding->arena;

    tokens_init(&bounding->tokens, arena);
    bounding->lanes = map_new_in(arena);
    bounding->option_lanes = ARENA_ARRAY(arena, uint64_t *, world->menus.count);
    VEC_EACH(menu, &world->menus)
        bounding->option_lanes[(*menu)->index] =
            ARENA_ARRAY(arena, uint64_t, (*menu)->options.count);
    add_goods(bounding, counts);
    VEC_EACH(menu, &world->menus)
        add_boxes(bounding, *menu);
    bounding->problem.axis_count = world->axes.count + bounding->tokens.scarce_limits.count;
    return relax_solve(&bounding->problem, arena);
}

double bound_for_counts(struct world *world, const uint32_t *counts)
{
    SCOPED_ARENA(arena);

    /* Rounding in the sums must not lift it above a plan that meets it exactly. */
    return solve(&(struct bounding){world, &arena}, counts) * (1 - 1e-9);
}

double bound_for_guests(struct world *world, const struct site_list *sites)
{
    SCOPED_ARENA(arena);
    uint32_t *counts = ARENA_ARRAY(&arena, uint32_t, world->groups.count);

    VEC_EACH(site, sites)
        VEC_EACH(guest, &(*site)->guests)
            counts[guest->group->index]++;
    return sites->count ? bound_for_counts(world, counts) : 0;
}

double *bound_values(struct world *world, const uint32_t *counts, struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct bounding bounding = {world, &scratch, .skip_reserved = true};
    double *values = ARENA_ARRAY(arena, double, world->groups.count);
    uint32_t good = 0;

    solve(&bounding, counts);
    for (uint32_t i = 0; i < world->groups.count; i++) {
        if (counts[i]) {
            values[i] = MAX(bounding.problem.goods.items[good].value, 0);
            good++;
        }
    }
    return values;
}
