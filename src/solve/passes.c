/* Greedy passes that learn from each other: a shape that ended up on poor nodes is worth more in
 * the next pass, and so is packed earlier. */
#include <math.h>

#include "solve/packer.h"

enum {
    MOST_PASSES = 24
};

struct result {
    struct loads loads;
    double price;
    uint32_t pods_left;
};

double shape_tilted(const struct shape *shape, double tilt)
{
    int exponent = 0;
    /* A piecewise linear logarithm, which every C library computes alike. */
    double size = 2 * frexp(shape->worth, &exponent) + exponent;

    return shape->worth * fmax(1 + tilt * (size + 8), 0.1);
}

/* When limits leave pods out, what counts is how much of them a node uses up. */
static double share_of_limits(const struct bin *bin)
{
    const struct menu *menu = bin->backing->menu;
    double share = 0;

    for (uint32_t i = 0; i < menu->limits.count; i++)
        share = fmax(share, (double)bin->backing->charge[i] / (double)MAX(menu->allowance[i], 1));
    return share;
}

static void prepare(struct packer *packer, int pass, bool short_of_room)
{
    static const double tilts[] = {0.02, 0.08, 0.005, 0.25};

    VEC_EACH(shape, &packer->shapes)
        if ((*shape)->left)
            (*shape)->appeal = shape_tilted(*shape, tilts[(size_t)pass % LENGTH(tilts)]);
    VEC_EACH(bin, &packer->bins)
        bin->cost = short_of_room && pass % 2
                        ? share_of_limits(bin) + 0.05 * bin->price / (packer->bound + bin->price)
                        : bin->price;
}

static void correct_worth(struct packer *packer, const struct loads *loads)
{
    double price = loads_price(loads);
    double worth = 0;

    VEC_EACH(shape, &packer->shapes)
        (*shape)->paid = (*shape)->packed = 0;
    VEC_EACH(load, loads) {
        double held = 0;

        VEC_EACH(part, load)
            held += part->lot->shape->worth * part->count;
        VEC_EACH(part, load) {
            part->lot->shape->paid += load->bin->price / held * part->count;
            part->lot->shape->packed += part->count;
        }
        worth += held;
    }
    VEC_EACH(item, &packer->shapes) {
        struct shape *shape = *item;

        if (shape->packed > 0)
            shape->worth *= 0.5 + 0.5 * fmin(shape->paid / shape->packed * worth / price, 2);
    }
}

/* A pod that needs a node nearly to itself is cheap only while others are left to share it, so it
 * must go before they are gone. */
static double first_worth(const struct packer *packer, const struct shape *shape)
{
    double regret = fmax(0, shape->alone - shape->value);

    for (uint32_t i = packer->world->axes.count; i < packer->axis_count; i++)
        if (shape->need[i])
            return shape->value + 0.6 * regret;
    return shape->value + 0.05 * regret;
}

static bool is_better(const struct result *a, const struct result *b)
{
    return a->pods_left != b->pods_left ? a->pods_left < b->pods_left : a->price < b->price;
}

void pack_in_passes(struct packer *packer, struct loads *loads, uint64_t effort)
{
    uint64_t start = packer->work;
    int passes = (int)MIN(packer->pods_left, MOST_PASSES);
    struct result best = {.pods_left = UINT32_MAX};
    bool short_of_room = false;

    VEC_EACH(shape, &packer->shapes)
        if ((*shape)->left)
            (*shape)->worth = first_worth(packer, *shape);
    for (int pass = 0; pass < passes; pass++) {
        struct result result = {0};

        prepare(packer, pass, short_of_room);
        result.price = pack_greedily(packer, &result.loads, INFINITY);
        result.pods_left = packer->pods_left;
        short_of_room |= result.pods_left > 0;
        correct_worth(packer, &result.loads);
        VEC_EACH(load, &result.loads)
            lots_return(packer, load);
        if (is_better(&result, &best)) {
            struct result worse = best;

            best = result;
            result = worse;
        }
        vec_done(&result.loads);

        uint64_t with_another =
            (packer->work - start) / (uint64_t)(pass + 1) * (uint64_t)(pass + 2);

        if (short_of_room ? pass && with_another > effort
                          : with_another > effort || best.price <= packer->bound * GOOD_ENOUGH)
            break;
    }
    prepare(packer, 0, false);
    VEC_EACH(load, &best.loads) {
        lots_take(packer, load);
        vec_push(loads, *load);
    }
    vec_done(&best.loads);
}
