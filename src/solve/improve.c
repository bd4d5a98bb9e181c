/* Improves a packing by emptying a few nodes at a time and packing their pods again. */
#include <math.h>

#include "solve/packer.h"

enum {
    MOST_REPACKED = 6,
    TRIES_PER_NODE = 150, /* without a gain, before giving up */
    TRIES_PER_LOT = 4,
};

/* How much dearer spreading replicas may make a packing; and how much if that keeps the loss of one
 * node from taking down several controllers' pods. */
#define SPREAD_ALLOWANCE 0.029
#define WIDE_SPREAD_ALLOWANCE 0.06

static double waste(const struct load *load)
{
    double unused = load->bin->price;

    VEC_EACH(part, load)
        unused -= part->lot->shape->value * part->count;
    return unused;
}

static void move_to_end(struct loads *loads, uint32_t at, uint32_t behind)
{
    struct load moved = loads->items[at];

    loads->items[at] = loads->items[loads->count - 1 - behind];
    loads->items[loads->count - 1 - behind] = moved;
}

/* Moves more loads to the end, to join the `gathered` there. Each is the most wasteful of a
 * random few. */
static uint32_t gather(struct packer *packer, struct loads *loads, uint32_t gathered,
                       uint32_t wanted)
{
    for (; gathered < MIN(wanted, loads->count); gathered++) {
        uint32_t others = loads->count - gathered;
        uint32_t best = (uint32_t)rng_below(&packer->rng, others);
        uint64_t rivals = rng_below(&packer->rng, gathered ? 2 : MIN(others, 16));

        for (uint64_t i = 0; i < rivals; i++) {
            uint32_t rival = (uint32_t)rng_below(&packer->rng, others);

            if (waste(&loads->items[rival]) > waste(&loads->items[best]))
                best = rival;
        }
        move_to_end(loads, best, gathered);
    }
    return gathered;
}

/* Shakes the shapes' appeal, so that each try finds other patterns. */
static void shake(struct packer *packer, const struct loads *loads)
{
    double noise = 0.25 * rng_fraction(&packer->rng);
    double tilt = 0.1 * rng_fraction(&packer->rng);

    VEC_EACH(load, loads) {
        VEC_EACH(part, load) {
            struct shape *shape = part->lot->shape;

            shape->worth = shape->value * (1 + noise * noise * rng_fraction(&packer->rng));
            shape->appeal = shape_tilted(shape, tilt) * (1 + noise * rng_fraction(&packer->rng));
        }
    }
}

/* Packs the last `count` loads again, and keeps the result if it adds at most `slack` to the
 * price. Returns what it added, or infinity if it kept the old loads. */
static double repack(struct packer *packer, struct loads *loads, uint32_t count, double slack)
{
    struct load saved[MOST_REPACKED];
    struct loads old = {saved, count};
    uint32_t first = loads->count - count;

    for (uint32_t i = 0; i < count; i++)
        saved[i] = loads->items[first + i];

    double before = loads_price(&old);

    VEC_EACH(load, &old)
        packer->work += 16 * (uint64_t)load->count;
    shake(packer, &old);
    loads_unpack(packer, loads, first);

    double after = pack_greedily(packer, loads, before + slack);

    if (!packer->pods_left && after <= before + slack)
        return after - before;
    loads_unpack(packer, loads, first);
    VEC_EACH(load, &old) {
        lots_take(packer, load);
        vec_push(loads, *load);
    }
    return INFINITY;
}

void pack_improve(struct packer *packer, struct loads *loads, uint64_t effort)
{
    uint64_t until = packer->work + effort;
    double price = loads_price(loads);
    uint32_t pods = 0;

    VEC_EACH(lot, &packer->lots)
        pods += lot->total;
    for (uint64_t tries = 0;
         packer->work < until && price > packer->bound * GOOD_ENOUGH &&
         tries < MIN((uint64_t)TRIES_PER_NODE * loads->count, 8ULL * (pods - 1));
         tries++) {
        uint32_t wanted = 2 + (uint32_t)rng_below(&packer->rng, MOST_REPACKED - 1);
        /* An equally cheap packing is taken too: it opens other moves. */
        double change = repack(packer, loads, gather(packer, loads, 0, wanted), NODE_EPSILON / 8);

        if (change < -NODE_EPSILON / 2) {
            price += change;
            tries = 0;
        }
    }
}

static bool is_huddled(const struct part *part)
{
    return part->lot->spread && part->count == part->lot->total;
}

/* Caps the lots that are to be spread; with `huddled` false, only those that already are. */
static void set_caps(struct packer *packer, const struct loads *loads, bool huddled)
{
    VEC_EACH(lot, &packer->lots)
        lot->cap = lot->spread ? MIN(lot->hard_cap, lot->total - 1) : lot->hard_cap;
    VEC_EACH(load, loads)
        VEC_EACH(part, load)
            if (is_huddled(part) && !huddled)
                part->lot->cap = part->lot->hard_cap;
}

/* Moves a load that has all of `lot` to the end. */
static bool gather_huddle(struct packer *packer, struct loads *loads, const struct lot *lot)
{
    for (uint32_t i = 0; i < loads->count; i++) {
        packer->work += loads->items[i].count / 4;
        VEC_EACH(part, &loads->items[i]) {
            if (is_huddled(part) && part->lot == lot) {
                move_to_end(loads, i, 0);
                return true;
            }
        }
    }
    return false;
}

static uint32_t count_huddles(const struct loads *loads)
{
    uint32_t count = 0;

    VEC_EACH(load, loads)
        VEC_EACH(part, load)
            count += is_huddled(part);
    return count;
}

/* Swaps the packing for `other`, whose pods are not taken. */
static void swap_packing(struct packer *packer, struct loads *loads, struct loads *other)
{
    struct loads before = *loads;

    VEC_EACH(load, loads)
        lots_return(packer, load);
    VEC_EACH(load, other)
        lots_take(packer, load);
    *loads = *other;
    *other = before;
}

/* Makes `spread` a second packing, with every lot on two nodes, and leaves `loads` in force.
 * Returns its price; infinity if the limits do not allow it. */
static double spread_all(struct packer *packer, struct loads *loads, struct loads *spread,
                         uint64_t effort)
{
    double price = INFINITY;

    set_caps(packer, loads, true);
    swap_packing(packer, loads, spread);
    pack_in_passes(packer, loads, effort / 2);
    if (!packer->pods_left) {
        pack_improve(packer, loads, effort / 2);
        price = loads_price(loads);
    }
    swap_packing(packer, loads, spread);
    return price;
}

static void spread_some(struct packer *packer, struct loads *loads, double most, uint64_t effort)
{
    uint64_t until = packer->work + effort;

    set_caps(packer, loads, false);
    VEC_EACH(lot, &packer->lots) {
        if (!lot->spread || lot->cap < lot->total || packer->work > until)
            continue;
        lot->cap = lot->total - 1;
        for (uint32_t i = 0; i < TRIES_PER_LOT && gather_huddle(packer, loads, lot); i++)
            repack(packer, loads, gather(packer, loads, 1, 2 + i / 2), most - loads_price(loads));
        if (gather_huddle(packer, loads, lot))
            lot->cap = lot->hard_cap;
    }
}

void pack_spread_replicas(struct packer *packer, struct loads *loads, uint64_t effort)
{
    if (!count_huddles(loads))
        return;

    struct loads spread = {0};
    double plain = loads_price(loads);
    double extra = spread_all(packer, loads, &spread, effort) / plain - 1;

    if (extra > SPREAD_ALLOWANCE)
        spread_some(packer, loads, plain * (1 + SPREAD_ALLOWANCE), effort);
    if (extra <= SPREAD_ALLOWANCE || (extra <= WIDE_SPREAD_ALLOWANCE && count_huddles(loads) > 1))
        swap_packing(packer, loads, &spread);
    vec_done(&spread);
}
