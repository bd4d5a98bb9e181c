/* One node's knapsack. Each step takes the shape that gives the most for the room it uses, where
 * room is dearer on the axes that are running out; exchanges then close the gap that is left. */
#include <string.h>

#include "solve/packer.h"

enum {
    MOST_EXCHANGES = 4
};

struct candidate {
    struct shape *shape;
    uint32_t most;
    uint32_t taken;
};

struct filler {
    int64_t *free;
    double *weights;
    struct candidate *candidates;
    uint32_t count;
    struct candidate **open; /* those that may still fit */
    struct candidate **chosen;
    uint32_t chosen_count;
    int32_t *token_use;
    int32_t *token_limit;
};

struct filler *filler_new(const struct packer *packer)
{
    struct arena *arena = packer->arena;
    struct filler *filler = ARENA_NEW(arena, struct filler);
    uint32_t tokens = packer->tokens.all.count;

    *filler = (struct filler){
        .free = ARENA_ARRAY(arena, int64_t, packer->axis_count),
        .weights = ARENA_ARRAY(arena, double, packer->axis_count),
        .candidates = ARENA_ARRAY(arena, struct candidate, WINDOW_SIZE),
        .open = ARENA_ARRAY(arena, struct candidate *, WINDOW_SIZE),
        .chosen = ARENA_ARRAY(arena, struct candidate *, WINDOW_SIZE + MOST_EXCHANGES),
        .token_use = ARENA_ARRAY(arena, int32_t, tokens),
        .token_limit = ARENA_ARRAY(arena, int32_t, tokens),
    };
    for (uint32_t i = 0; i < tokens; i++)
        filler->token_limit[i] = NO_LIMIT;
    return filler;
}

static int64_t times_within(const int64_t *need, const int64_t *free, uint32_t axis_count)
{
    int64_t times = INT32_MAX;

    for (uint32_t i = 0; i < axis_count; i++)
        if (need[i])
            times = MIN(times, free[i] / need[i]);
    return times;
}

/* How many more its caps and the tokens allow. */
static int64_t allowance(const struct filler *filler, const struct candidate *candidate)
{
    int64_t most = candidate->most - candidate->taken;

    VEC_EACH(rule, &candidate->shape->rules) {
        int32_t spare =
            MIN(filler->token_limit[rule->token], rule->limit) - filler->token_use[rule->token];

        if (spare < 0)
            return 0;
        if (rule->use)
            most = MIN(most, spare);
    }
    return most;
}

static void take(struct filler *filler, struct candidate *candidate, int32_t count,
                 uint32_t axis_count)
{
    if (!candidate->taken)
        filler->chosen[filler->chosen_count++] = candidate;
    candidate->taken += (uint32_t)count;
    for (uint32_t i = 0; i < axis_count; i++)
        filler->free[i] -= candidate->shape->need[i] * count;
    VEC_EACH(rule, &candidate->shape->rules) {
        filler->token_use[rule->token] += rule->use * count;
        filler->token_limit[rule->token] = MIN(filler->token_limit[rule->token], rule->limit);
    }
}

/* Drops the candidates that no longer fit, and returns the position of the best other. */
static uint32_t pick(struct filler *filler, const struct bin *bin, uint32_t *open_count,
                     uint32_t axis_count)
{
    uint32_t kept = 0;
    uint32_t best = 0;
    double best_appeal = 0;
    double best_cost = 1;

    for (uint32_t i = 0; i < axis_count; i++)
        filler->weights[i] = bin->shares[i] / (double)MAX(filler->free[i], 1);
    for (uint32_t at = 0; at < *open_count; at++) {
        const struct shape *shape = filler->open[at]->shape;
        double cost = 0;
        bool fits = true;

        for (uint32_t i = 0; i < axis_count; i++) {
            fits &= shape->need[i] <= filler->free[i];
            cost += filler->weights[i] * shape->size[i];
        }
        if (!fits)
            continue;
        if (shape->appeal * best_cost > best_appeal * cost) {
            best = kept;
            best_appeal = shape->appeal;
            best_cost = cost;
        }
        filler->open[kept++] = filler->open[at];
    }
    *open_count = kept;
    return best;
}

static void take_greedily(struct packer *packer, const struct bin *bin)
{
    struct filler *filler = packer->filler;
    uint32_t open_count = filler->count;

    for (uint32_t i = 0; i < open_count; i++)
        filler->open[i] = &filler->candidates[i];
    while (open_count) {
        packer->work += open_count + 8;

        uint32_t best = pick(filler, bin, &open_count, packer->axis_count);

        if (!open_count)
            break;

        struct candidate *candidate = filler->open[best];
        int64_t allowed = allowance(filler, candidate);
        /* Only a part of what fits, so that the balance between the axes is looked at again. */
        int64_t part = times_within(candidate->shape->need, filler->free, packer->axis_count) / 3;
        int64_t count = MIN(MAX(part, 1), allowed);

        if (count)
            take(filler, candidate, (int32_t)count, packer->axis_count);
        if (count == allowed)
            filler->open[best] = filler->open[--open_count];
    }
}

struct exchange {
    struct candidate *out;
    struct candidate *in;
    int64_t count;
    double gain;
};

static void find_exchange(struct packer *packer, struct candidate *out, struct exchange *best)
{
    struct filler *filler = packer->filler;
    uint32_t axis_count = packer->axis_count;

    vector_add(filler->free, out->shape->need, 1, axis_count);
    for (struct candidate *in = filler->candidates; in < filler->candidates + filler->count; in++) {
        const struct shape *shape = in->shape;

        if (in == out || !vector_within(shape->need, filler->free, axis_count))
            continue;

        int64_t allowed = allowance(filler, in);
        int64_t fitting = allowed > 1 ? times_within(shape->need, filler->free, axis_count) : 1;
        int64_t count = MIN(allowed, fitting);
        double gain = shape->worth * (double)count - out->shape->worth;

        if (gain > best->gain)
            *best = (struct exchange){out, in, count, gain};
    }
    vector_add(filler->free, out->shape->need, -1, axis_count);
    packer->work += filler->count;
}

/* Swaps one pod for one or more of another shape, while that adds worth. */
static void exchange(struct packer *packer, const struct bin *bin)
{
    struct filler *filler = packer->filler;

    for (int round = 0; round < MOST_EXCHANGES; round++) {
        struct exchange best = {.gain = bin->price * 1e-6};

        for (uint32_t i = 0; i < filler->chosen_count; i++)
            if (filler->chosen[i]->taken)
                find_exchange(packer, filler->chosen[i], &best);
        if (!best.out)
            return;
        take(filler, best.out, -1, packer->axis_count);
        take(filler, best.in, (int32_t)best.count, packer->axis_count);
    }
}

static void finish(struct packer *packer, struct pattern *pattern)
{
    struct filler *filler = packer->filler;

    for (uint32_t i = 0; i < filler->chosen_count; i++) {
        struct candidate *candidate = filler->chosen[i];

        VEC_EACH(rule, &candidate->shape->rules) {
            filler->token_use[rule->token] = 0;
            filler->token_limit[rule->token] = NO_LIMIT;
        }
        if (!candidate->taken)
            continue;
        vec_push_in(packer->arena, &pattern->helpings,
                    (struct helping){candidate->shape, candidate->taken});
        pattern->worth += candidate->shape->worth * candidate->taken;
        pattern->pods += candidate->taken;
        candidate->taken = 0; /* an exchange may have listed it twice */
    }
}

void fill(struct packer *packer, struct bin *bin, struct pattern *pattern)
{
    struct filler *filler = packer->filler;

    *pattern = (struct pattern){bin, {pattern->helpings.items, 0, pattern->helpings.capacity}};
    filler->count = filler->chosen_count = 0;
    memcpy(filler->free, bin->room, packer->axis_count * sizeof(*filler->free));
    VEC_EACH(shape, &packer->window)
        if ((*shape)->left && bitset_has(bin->lanes, (*shape)->lane))
            filler->candidates[filler->count++] = (struct candidate){*shape, (*shape)->per_node};
    packer->work += packer->window.count / 2 + 16;
    take_greedily(packer, bin);
    exchange(packer, bin);
    finish(packer, pattern);
}
