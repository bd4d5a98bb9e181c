/* The kinds of node worth opening for a packer's pods, and what each pod is worth. */
#include <math.h>

#include "fit/memo.h"
#include "solve/packer.h"
#include "solve/relax.h"

enum {
    MOST_BINS = 2048, /* shared among the lanes; each gets at least the few below */
    FEWEST_PER_LANE = 12,
};

/* Every axis counts for a little, so that filling notices one that is about to run out. */
#define LEAST_SHARE 0.02

/* A pod that the relaxation lets ride free must still be worth picking up. */
#define LEAST_VALUE 0.01

struct builder {
    struct packer *packer;
    int32_t weight;
    enum flexibility flexibility;
    struct map *known;
    struct arena *scratch;
};

static bool custom_labels_suit(struct requirements node, struct requirements pod)
{
    VEC_EACH(wanted, &pod)
        if (!requirement_implies(requirements_find(node, wanted->key), wanted))
            return false;
    return true;
}

static const uint64_t *lanes_admitted(const struct packer *packer, const struct backing *backing,
                                      struct requirements custom)
{
    uint64_t *lanes = bitset_new(packer->arena, bitset_words(packer->lanes.count));

    for (uint32_t lane = 0; lane < packer->lanes.count; lane++) {
        const struct choice_match *match =
            &packer->lanes.items[lane]->matches[backing->menu->index];

        if (match->options && backing_within(backing, match->options) &&
            custom_labels_suit(custom, match->custom))
            bitset_add(lanes, lane);
    }
    return lanes;
}

/* Adds the bin that a node of this lane with this much on it would be launched as. */
static void add_bin(struct builder *builder, const struct choice *lane, struct menu *menu,
                    const int64_t *need, bool reserved)
{
    struct packer *packer = builder->packer;
    const struct choice_match *match = &lane->matches[menu->index];
    struct backing_request request = {menu, match->options, need, builder->flexibility, !reserved};
    const struct backing *backing = backing_find(&request, packer->world->arena);
    SCOPED_BUF(key);

    if (!backing)
        return;
    memo_add_number(&key, menu->index);
    memo_add_requirements(&key, match->custom);
    buf_add(&key, backing->support.items, backing->support.count * sizeof(uint32_t));

    void **slot = memo_slot(builder->known, &key);

    if (*slot)
        return;
    *slot = packer;
    vec_push_in(
        packer->arena, &packer->bins,
        (struct bin){
            .backing = backing,
            .room = tokens_extend_room(&packer->tokens, backing->room, packer->world->axes.count),
            .lanes = lanes_admitted(packer, backing, match->custom),
            .price = backing->price + NODE_EPSILON,
            .yield = INFINITY,
        });
}

static bool outdoes(const struct menu *menu, const struct option *a, const struct option *b)
{
    return a->rank == b->rank && vector_within(b->room, a->room, menu->context->axes->count) &&
           vector_within(a->charge, b->charge, menu->limits.count);
}

/* One bin for each option that no cheaper one outdoes. */
static void add_lane_bins(struct builder *builder, const struct choice *lane, struct menu *menu,
                          const int64_t *least)
{
    VEC(const struct option *) front = {0};
    uint32_t quota = MAX(MOST_BINS / builder->packer->lanes.count, FEWEST_PER_LANE);

    BITSET_EACH(index, lane->matches[menu->index].options, menu->words) {
        const struct option *option = &menu->options.items[index];
        bool wanted = vector_within(least, option->room, menu->context->axes->count) &&
                      (!option->stock || *option->stock > 0);

        for (uint32_t i = front.count; wanted && i-- > 0;)
            wanted = !outdoes(menu, front.items[i], option);
        if (wanted)
            vec_push_in(builder->scratch, &front, option);
    }
    for (uint32_t i = 0; i < front.count; i += (front.count + quota - 1) / quota)
        add_bin(builder, lane, menu, front.items[i]->room, front.items[i]->rank == RANK_RESERVED);
}

static bool serves(const struct builder *builder, const struct choice *lane,
                   const struct menu *menu)
{
    return menu->pool->weight == builder->weight && lane->matches[menu->index].options;
}

/* On each axis, the least that a pod of each lane needs. */
static int64_t **least_needs(const struct packer *packer, struct arena *arena)
{
    int64_t **least = ARENA_ARRAY(arena, int64_t *, packer->lanes.count);

    VEC_EACH(item, &packer->shapes) {
        const struct shape *shape = *item;

        if (!least[shape->lane])
            least[shape->lane] =
                arena_copy(arena, shape->need, packer->axis_count, sizeof(int64_t));
        for (uint32_t i = 0; i < packer->axis_count; i++)
            least[shape->lane][i] = MIN(least[shape->lane][i], shape->need[i]);
    }
    return least;
}

static bool holds(const struct packer *packer, const struct bin *bin, const struct shape *shape)
{
    return bitset_has(bin->lanes, shape->lane) &&
           vector_within(shape->need, bin->room, packer->axis_count);
}

static bool has_bin(const struct packer *packer, const struct shape *shape)
{
    for (uint32_t i = packer->bins.count; i-- > 0;)
        if (holds(packer, &packer->bins.items[i], shape))
            return true;
    return false;
}

/* What a pod would pay on nodes with only its own kind; infinite if no bin holds it. */
static double price_alone(const struct packer *packer, const struct shape *shape)
{
    double least = INFINITY;

    VEC_EACH(bin, &packer->bins) {
        double largest = 0;

        if (!holds(packer, bin, shape))
            continue;
        for (uint32_t i = 0; i < packer->axis_count; i++) {
            double part = shape->size[i] / (double)MAX(bin->room[i], 1);

            largest = MAX(largest, part);
        }
        least = MIN(least, largest * bin->price);
    }
    return least;
}

static void add_bins(struct builder *builder)
{
    struct packer *packer = builder->packer;
    int64_t **least = least_needs(packer, builder->scratch);

    for (uint32_t lane = 0; lane < packer->lanes.count; lane++)
        VEC_EACH(menu, &packer->world->menus)
            if (serves(builder, packer->lanes.items[lane], *menu))
                add_lane_bins(builder, packer->lanes.items[lane], *menu, least[lane]);

    /* A pod may fit the room that several types have in common, and yet no single type's bin. */
    VEC_EACH(shape, &packer->shapes) {
        const struct choice *lane = packer->lanes.items[(*shape)->lane];

        if (has_bin(packer, *shape))
            continue;
        VEC_EACH(menu, &packer->world->menus)
            if (serves(builder, lane, *menu))
                add_bin(builder, lane, *menu, (*shape)->need, true);
    }
}

static int compare_bins(const void *left, const void *right)
{
    const struct bin *a = left;
    const struct bin *b = right;

    if (a->price != b->price)
        return COMPARE(a->price, b->price);
    if (a->backing->menu != b->backing->menu)
        return COMPARE(a->backing->menu->index, b->backing->menu->index);
    return COMPARE(a->serial, b->serial);
}

/* A reservation runs out, so it must not set what pods are worth. A group does too, but a
 * catalog of groups has nothing else that could. */
static bool sets_prices(const struct bin *bin)
{
    const struct option *option = backing_option(bin->backing);

    return !option->stock || option->offering->group;
}

static void value_shapes(struct packer *packer, struct arena *scratch)
{
    struct relaxation problem = {.axis_count = packer->axis_count};

    VEC_EACH(shape, &packer->shapes)
        if ((*shape)->left)
            vec_push_in(scratch, &problem.goods,
                        (struct relax_good){(*shape)->need, (*shape)->lane % 64, (*shape)->left});
    VEC_EACH(bin, &packer->bins) {
        struct relax_box box = {bin->room, bin->price};

        for (uint32_t word = 0; word < bitset_words(packer->lanes.count); word++)
            box.lanes |= bin->lanes[word];
        if (sets_prices(bin))
            vec_push_in(scratch, &problem.boxes, box);
    }
    packer->bound = relax_solve(&problem, scratch);

    const struct relax_good *good = problem.goods.items;
    const struct relax_box *box = problem.boxes.items;

    VEC_EACH(item, &packer->shapes) {
        struct shape *shape = *item;

        if (shape->left) {
            shape->value =
                good->value < 0 ? shape->value : fmax(good->value, shape->value * LEAST_VALUE);
            good++;
        }
    }
    VEC_EACH(bin, &packer->bins) {
        bin->shares = ARENA_ARRAY(packer->arena, double, packer->axis_count);
        for (uint32_t i = 0; i < packer->axis_count; i++)
            bin->shares[i] = LEAST_SHARE + (sets_prices(bin) ? box->shares[i] : 0);
        if (sets_prices(bin))
            bin->yield = (box++)->yield;
    }
}

void bins_create(struct packer *packer, int32_t weight, enum flexibility flexibility)
{
    SCOPED_ARENA(scratch);
    struct builder builder = {packer, weight, flexibility, map_new_in(&scratch), &scratch};

    add_bins(&builder);
    for (uint32_t i = 0; i < packer->bins.count; i++)
        packer->bins.items[i].serial = i;
    vec_sort(&packer->bins, compare_bins);
    VEC_EACH(shape, &packer->shapes) {
        (*shape)->value = (*shape)->alone = price_alone(packer, *shape);
        if (isinf((*shape)->value))
            lots_abandon(packer, *shape);
    }
    if (packer->pods_left)
        value_shapes(packer, &scratch);
}
