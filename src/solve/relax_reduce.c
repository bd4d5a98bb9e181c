#include "solve/relax_reduce.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "fit/axes.h"

enum {
    MOST_ROWS = 128,
    EXACT = 0,
    FINEST_STEPS = 16, /* size classes per doubling */
    COARSEST_LEVEL = 9,
};

struct ranked_box {
    double price;
    uint32_t index;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked_box *a = left;
    const struct ranked_box *b = right;

    return a->price != b->price ? COMPARE(a->price, b->price) : COMPARE(a->index, b->index);
}

/* A kept box that serves as well as this one, which is no cheaper than any of them. Twins, such
 * as one type in several zones, become one box that takes the goods of both. */
static uint32_t keep_box(struct reduced *reduced, const struct relax_box *box, uint32_t axis_count,
                         struct arena *arena)
{
    for (uint32_t i = reduced->boxes.count; i-- > 0;) {
        struct relax_box *kept = &reduced->boxes.items[i];

        if (!vector_within(box->room, kept->room, axis_count))
            continue;
        if (kept->price == box->price && vector_within(kept->room, box->room, axis_count))
            kept->lanes |= box->lanes;
        if (!(box->lanes & ~kept->lanes))
            return i;
    }
    vec_push_in(arena, &reduced->boxes, *box);
    return reduced->boxes.count - 1;
}

static void reduce_boxes(struct reduced *reduced, const struct relaxation *problem,
                         struct arena *arena)
{
    uint32_t count = problem->boxes.count;
    struct ranked_box *order = ARENA_ARRAY(arena, struct ranked_box, count);
    bool sorted = true;

    for (uint32_t i = 0; i < count; i++) {
        order[i] = (struct ranked_box){problem->boxes.items[i].price, i};
        sorted &= !i || order[i - 1].price <= order[i].price;
    }
    if (!sorted)
        sort_array(order, count, sizeof(*order), compare_ranked);
    reduced->box_of = ARENA_ARRAY(arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        reduced->box_of[order[i].index] =
            keep_box(reduced, &problem->boxes.items[order[i].index], problem->axis_count, arena);
}

/* Lanes that the same boxes take get the same name. */
static void name_lanes(const struct reduced *reduced, uint64_t names[64])
{
    memset(names, 0, 64 * sizeof(*names));
    for (uint32_t i = 0; i < reduced->boxes.count; i++)
        for (uint64_t lanes = reduced->boxes.items[i].lanes; lanes; lanes &= lanes - 1)
            names[__builtin_ctzll(lanes)] = hash_mix(names[__builtin_ctzll(lanes)], i);
}

/* Each level halves the number of size classes. */
static int64_t size_class(int64_t need, int level)
{
    int exponent = 0;

    if (level == EXACT || !need)
        return need;

    double fraction = frexp((double)need, &exponent);

    return 1 +
           ((exponent * FINEST_STEPS + (int)((fraction - 0.5) * 2 * FINEST_STEPS)) >> (level - 1));
}

static void add_to_row(struct relax_row *row, const struct relax_good *good, uint32_t axis_count)
{
    double share = good->count / (row->count + good->count);

    for (uint32_t i = 0; i < axis_count; i++) {
        row->need[i] += ((double)good->need[i] - row->need[i]) * share;
        row->least[i] = row->count > 0 ? MIN(row->least[i], good->need[i]) : good->need[i];
    }
    row->count += good->count;
    row->lanes |= UINT64_C(1) << good->lane;
}

/* Returns false if this level makes too many rows. At the coarsest, the extra goods share one. */
static bool cluster(struct reduced *reduced, const struct relaxation *problem,
                    const uint64_t lane_names[64], int level, struct arena *arena)
{
    uint32_t axis_count = problem->axis_count;
    CLEANUP(map_done) struct map rows = {0};
    int64_t *key = ARENA_ARRAY(arena, int64_t, axis_count + 1);

    reduced->rows.count = 0;
    VEC_EACH(good, &problem->goods) {
        for (uint32_t i = 0; i < axis_count; i++)
            key[i] = size_class(good->need[i], level);
        key[axis_count] = (int64_t)lane_names[good->lane];

        struct map_entry *entry = map_entry_for(&rows, key, (axis_count + 1) * sizeof(*key));

        if (!entry->value && reduced->rows.count < MOST_ROWS)
            reduced->rows.items[reduced->rows.count++] = (struct relax_row){
                ARENA_ARRAY(arena, double, axis_count), ARENA_ARRAY(arena, int64_t, axis_count)};
        else if (!entry->value && level < COARSEST_LEVEL)
            return false;
        if (!entry->value)
            entry->value = &vec_last(&reduced->rows);
        add_to_row(entry->value, good, axis_count);
    }
    return true;
}

struct reduced relax_reduce(const struct relaxation *problem, struct arena *arena)
{
    struct reduced reduced = {.rows.items = ARENA_ARRAY(arena, struct relax_row, MOST_ROWS)};
    uint64_t lane_names[64];
    int level = EXACT;

    reduce_boxes(&reduced, problem, arena);
    name_lanes(&reduced, lane_names);
    while (!cluster(&reduced, problem, lane_names, level, arena))
        level++;
    return reduced;
}
