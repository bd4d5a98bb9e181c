/* One pass of packing: again and again, the node that holds the most worth per dollar.
 *
 * What a bin can hold only falls as pods are used up, so a bin is filled again only while its
 * last result beats the best fresh one. */
#include <math.h>

#include "solve/packer.h"

/* A fresh result this close to the best promise is taken without looking further. */
#define NEAR_ENOUGH 0.999

/* While shapes keep arriving, promises are loose and many bins look alike, so few are tried. */
#define MOST_FILLS_IN_STREAM 3
#define STREAM_RENEWAL (8 * WINDOW_SIZE) /* arrivals, after which all bins get another chance */

/* The cheapest way seen to end the pass: put all that was left at some point on one node. */
struct ending {
    struct bin *bin;
    uint32_t after; /* this many loads */
    double price;   /* of the whole pass */
};

double loads_price(const struct loads *loads)
{
    double price = 0;

    VEC_EACH(load, loads)
        price += load->bin->price;
    return price;
}

void loads_unpack(struct packer *packer, struct loads *loads, uint32_t first)
{
    while (loads->count > first)
        lots_return(packer, &loads->items[--loads->count]);
}

/* Returns how many shapes came in. */
static uint32_t refill_window(struct packer *packer)
{
    uint32_t kept = 0;

    VEC_EACH(shape, &packer->window) {
        (*shape)->listed = (*shape)->left > 0;
        if ((*shape)->listed)
            packer->window.items[kept++] = *shape;
    }
    packer->window.count = kept;
    while (packer->backlog.count && packer->window.count < WINDOW_SIZE) {
        uint32_t at = (uint32_t)rng_below(&packer->rng, packer->backlog.count);
        struct shape *shape = packer->backlog.items[at];

        vec_swap_remove(&packer->backlog, at);
        shape->listed = shape->left > 0;
        if (shape->listed)
            vec_push_in(packer->arena, &packer->window, shape);
    }
    return packer->window.count - kept;
}

static void renew_promises(struct packer *packer)
{
    double markup = 0;
    double worth = 0;

    VEC_EACH(shape, &packer->window) {
        markup = fmax(markup, (*shape)->worth / (*shape)->value);
        worth += (*shape)->worth * (*shape)->per_node;
    }
    VEC_EACH(bin, &packer->bins)
        bin->promise = fmin(bin->yield * markup * bin->price, worth) / bin->cost;
    packer->work += packer->bins.count;
}

static struct bin *most_promising(struct packer *packer)
{
    struct bin *best = packer->bins.items;

    VEC_EACH(bin, &packer->bins)
        if (bin->promise > best->promise)
            best = bin;
    packer->work += packer->bins.count / 4;
    return best;
}

/* NULL if no bin takes any pod of the window. */
static const struct pattern *best_pattern(struct packer *packer)
{
    struct pattern *best = &packer->patterns[0];
    struct pattern *trial = &packer->patterns[1];
    double best_ratio = 0;
    uint32_t fills = 0;

    for (struct bin *bin = most_promising(packer); bin->promise * NEAR_ENOUGH > best_ratio;
         bin = most_promising(packer)) {
        bin->promise = 0;
        if (!backing_affordable(bin->backing))
            continue;
        fill(packer, bin, trial);
        bin->promise = trial->worth / bin->cost;
        if (bin->promise > best_ratio) {
            struct pattern *spare = best;

            best_ratio = bin->promise;
            best = trial;
            trial = spare;
        }
        if (packer->backlog.count > WINDOW_SIZE && best_ratio > 0 &&
            ++fills >= MOST_FILLS_IN_STREAM)
            break;
    }
    return best_ratio > 0 ? best : NULL;
}

static bool may_hold_the_rest(const struct packer *packer, const struct bin *bin)
{
    for (uint32_t i = 0; i < packer->axis_count; i++)
        if (packer->need_left[i] > (uint64_t)bin->room[i])
            return false;
    VEC_EACH(shape, &packer->window)
        if ((*shape)->left && !bitset_has(bin->lanes, (*shape)->lane))
            return false;
    return backing_affordable(bin->backing);
}

static void consider_ending(struct packer *packer, const struct loads *loads, double spent,
                            struct ending *ending)
{
    if (packer->backlog.count)
        return;
    VEC_EACH(shape, &packer->window)
        if ((*shape)->left > (*shape)->per_node)
            return;
    packer->work += packer->bins.count / 2;
    VEC_EACH(bin, &packer->bins) {
        if (spent + bin->price >= ending->price)
            return;
        if (may_hold_the_rest(packer, bin)) {
            fill(packer, bin, &packer->patterns[0]);
            if (packer->patterns[0].pods == packer->pods_left)
                *ending = (struct ending){bin, loads->count, spent + bin->price};
            return;
        }
    }
}

static bool can_repeat(const struct pattern *pattern)
{
    /* The last few are left to be chosen afresh, so that the pass can end well. */
    VEC_EACH(helping, &pattern->helpings)
        if (helping->count > helping->shape->per_node || 2 * helping->count > helping->shape->left)
            return false;
    return backing_affordable(pattern->bin->backing);
}

/* Sets the window's shapes aside, to let the backlog have its turn. */
static void shelve_window(struct packer *packer, struct shape_list *shelved)
{
    VEC_EACH(shape, &packer->window)
        vec_push(shelved, *shape);
    packer->window.count = 0;
}

static void finish_with(struct packer *packer, struct loads *loads, const struct ending *ending)
{
    struct pattern *pattern = &packer->patterns[0];

    loads_unpack(packer, loads, ending->after);
    refill_window(packer);
    pattern->bin = ending->bin;
    pattern->helpings.count = 0;
    VEC_EACH(shape, &packer->window)
        vec_push_in(packer->arena, &pattern->helpings, (struct helping){*shape, (*shape)->left});
    vec_push(loads, lots_deal(packer, pattern));
}

double pack_greedily(struct packer *packer, struct loads *loads, double most)
{
    struct ending ending = {.price = most};
    struct shape_list shelved = {0};
    uint32_t arrivals = STREAM_RENEWAL;
    double spent = 0;

    while (packer->pods_left && spent < ending.price) {
        arrivals += refill_window(packer);
        if (!packer->window.count)
            break;
        if (arrivals >= (packer->backlog.count > WINDOW_SIZE ? STREAM_RENEWAL : WINDOW_SIZE / 2)) {
            renew_promises(packer);
            arrivals = 0;
        }
        if (!shelved.count)
            consider_ending(packer, loads, spent, &ending);

        const struct pattern *pattern = best_pattern(packer);

        if (!pattern && !arrivals)
            shelve_window(packer, &shelved);
        if (!pattern) {
            arrivals = STREAM_RENEWAL;
            continue;
        }
        do {
            vec_push(loads, lots_deal(packer, pattern));
            spent += pattern->bin->price;
        } while (can_repeat(pattern));
    }
    VEC_EACH(shape, &shelved)
        vec_push_in(packer->arena, &packer->backlog, *shape);
    vec_done(&shelved);
    if (!ending.bin || (!packer->pods_left && spent <= ending.price))
        return spent;
    finish_with(packer, loads, &ending);
    return ending.price;
}
