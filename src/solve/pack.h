/* Packs pods onto new nodes for the fewest dollars, and then the fewest nodes.
 *
 * The packer only proposes. It knows resources, labels, limits and the rules between pods on one
 * node; rules that span nodes have been settled beforehand, by pinning each item's choice. */
#pragma once

#include "fit/world.h"

/* Pods that may stand in for each other. */
struct pack_item {
    const struct demand *demand;
    const struct choice *choice;
    uint32_t count;
    bool spread;      /* if it costs little, do not put them all on one node */
    bool must_spread; /* ... whatever it costs */
};

struct pack_part {
    uint32_t item;
    uint32_t count;
};

struct pack_node {
    const struct backing *backing;
    VEC(struct pack_part) parts;
};

struct packing {
    struct pack_node *items;
    uint32_t count;
    uint32_t capacity;
};

/* Pods that the pools' limits leave no room for are missing from the result. The limits are left
 * as they were. `effort` is the search's budget, in steps of a few nanoseconds. */
struct packing pack(struct world *world, const struct pack_item *items, uint32_t count,
                    uint64_t effort, struct arena *arena);
