/* The options that stand behind a planned node: the one that it should launch as, and enough
 * others to make the launch dependable. */
#pragma once

#include "fit/menu.h"

#define SPOT_TYPES 15

enum flexibility {
    FLEXIBILITY_FULL,       /* minValues, and SPOT_TYPES types for spot if there are so many */
    FLEXIBILITY_MIN_VALUES, /* minValues alone */
    FLEXIBILITY_NONE,
};

struct backing {
    struct menu *menu;
    enum flexibility flexibility;
    VEC(uint32_t) support; /* options; the first is the preferred one */
    int64_t *room;         /* that all of the support has */
    int64_t *charge;       /* the most that any of it counts for against the pool's limits */
    double price;          /* for spot, the mean over the cheapest few types */
};

struct backing_request {
    struct menu *menu;
    const uint64_t *options;
    const int64_t *need;
    enum flexibility flexibility;
    bool skip_reserved;
    bool ignore_limits;
};

/* The cheapest backing of the first capacity type that has one, or NULL. */
struct backing *backing_find(const struct backing_request *request, struct arena *arena);

/* The same, giving up flexibility step by step from the request's as far as `least`. */
struct backing *backing_find_best(struct backing_request request, enum flexibility least,
                                  struct arena *arena);

static inline const struct option *backing_option(const struct backing *backing)
{
    return &backing->menu->options.items[backing->support.items[0]];
}

static inline bool backing_spot_price_is_assumed(const struct backing *backing)
{
    return backing_option(backing)->rank == RANK_SPOT &&
           backing->menu->catalog->spot_prices_assumed;
}

bool backing_within(const struct backing *backing, const uint64_t *options);

/* Whether the pool's limits and the reservation allow one more such node. */
bool backing_affordable(const struct backing *backing);

/* Counts `nodes` such nodes against them; a negative number gives them back. */
void backing_charge(const struct backing *backing, int64_t nodes);
