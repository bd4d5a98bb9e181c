/* The packer's working state, shared by its files. One packer serves one tier of pools at one
 * level of flexibility. */
#pragma once

#include "base/rng.h"
#include "solve/pack.h"
#include "solve/tokens.h"

/* Added to each node's price, so that of two equally cheap packings the smaller wins. */
#define NODE_EPSILON 1e-7

/* The search stops when it is this near the bound. */
#define GOOD_ENOUGH 1.001

/* How many shapes one node is filled from. The rest wait their turn, which keeps the work linear
 * when all pods differ. */
#define WINDOW_SIZE 192

/* An item's pods. */
struct lot {
    uint32_t item;
    struct shape *shape;
    uint32_t total;
    uint32_t left;
    uint32_t hard_cap; /* per node */
    uint32_t cap;      /* hard_cap, or less while its replicas are being spread */
    uint32_t dealt;    /* to the node in hand */
    bool spread;
    bool queued; /* in its shape's heap */
};

/* Lots whose pods look the same to the search. */
struct shape {
    const int64_t *need;
    double *size; /* `need`, for arithmetic */
    uint32_t lane;
    struct token_rules rules; /* on tokens that other lots share */

    VEC(struct lot *) waiting; /* those with pods left: a heap, most urgent first */
    uint32_t left;
    uint32_t per_node; /* the most that its lots' caps let one node take now */
    bool listed;       /* in the window or the backlog */
    bool disordered;   /* the heap must be put right before use */

    double value;  /* what the relaxation charges for it */
    double alone;  /* what it would pay among its own kind */
    double worth;  /* value, corrected by what earlier passes paid */
    double appeal; /* worth, tilted by the pass */
    double paid;   /* in the latest pass, per unit of worth, summed over ... */
    double packed; /* ... this many pods */
};

/* A kind of node that the packer may open. */
struct bin {
    const struct backing *backing;
    const int64_t *room;
    const uint64_t *lanes; /* those whose pods may go in it */
    double price;
    double *shares; /* how much each axis matters in it */
    double yield;
    uint32_t serial;

    double cost;    /* what this pass minimises: the price, or the use of scarce limits */
    double promise; /* at least the worth per cost that filling it now would reach */
};

struct shape_list {
    struct shape **items;
    uint32_t count;
    uint32_t capacity;
};

struct helping {
    struct shape *shape;
    uint32_t count;
};

/* What one node would take. */
struct pattern {
    struct bin *bin;
    VEC(struct helping) helpings;
    double worth;
    uint32_t pods;
};

struct part {
    struct lot *lot;
    uint32_t count;
};

struct load {
    struct bin *bin;
    const struct part *items;
    uint32_t count;
};

/* On the heap. */
struct loads {
    struct load *items;
    uint32_t count;
    uint32_t capacity;
};

struct packer {
    struct world *world;
    struct arena *arena;
    uint32_t axis_count; /* the world's, and the scarce tokens */
    struct tokens tokens;
    VEC(const struct choice *) lanes;
    VEC(struct lot) lots;
    struct shape_list shapes;
    VEC(struct bin) bins; /* by price */

    struct shape_list window; /* the shapes that filling looks at */
    struct shape_list backlog;
    double bound; /* no packing into these bins costs less */
    uint32_t pods_left;
    uint64_t *need_left; /* may wrap around; only a hint */
    VEC(struct part) dealing;

    struct filler *filler;
    struct pattern patterns[2];
    struct rng rng;
    uint64_t work;
};

/* lots.c: the pods, and which of them are still to be packed. */

void lots_create(struct packer *packer, const struct pack_item *items, const uint32_t *left,
                 uint32_t count);

/* Makes a node of a pattern, dealing each shape's pods evenly from its lots. */
struct load lots_deal(struct packer *packer, const struct pattern *pattern);

/* Takes a load's pods, and its share of the limits; and gives them back. */
void lots_take(struct packer *packer, const struct load *load);
void lots_return(struct packer *packer, const struct load *load);

/* Drops a shape's, or every, waiting pod from this packer. */
void lots_abandon(struct packer *packer, struct shape *shape);
void lots_abandon_all(struct packer *packer);

/* bins.c */

/* Lists the bins and values the shapes. Shapes that no bin holds are abandoned. */
void bins_create(struct packer *packer, int32_t weight, enum flexibility flexibility);

/* fill.c */

struct filler *filler_new(const struct packer *packer);

/* Fills `bin` from the window with as much worth as it readily can. It takes no pods. */
void fill(struct packer *packer, struct bin *bin, struct pattern *pattern);

/* greedy.c */

/* Packs the waiting pods, adding to `loads`. It stops early rather than spend more than `most`.
 * Returns the price of what it added. */
double pack_greedily(struct packer *packer, struct loads *loads, double most);

/* Returns the pods of the loads from `first` on, and removes those loads. */
void loads_unpack(struct packer *packer, struct loads *loads, uint32_t first);
double loads_price(const struct loads *loads);

/* improve.c */

/* Both work on a finished packing, until packer->work has grown by about `effort`. */
void pack_improve(struct packer *packer, struct loads *loads, uint64_t effort);
void pack_spread_replicas(struct packer *packer, struct loads *loads, uint64_t effort);

/* passes.c */

/* Packs the waiting pods into the empty `loads`: the best of as many passes as `effort` allows. */
void pack_in_passes(struct packer *packer, struct loads *loads, uint64_t effort);

/* A shape's worth, raised for large shapes: small ones fill gaps, so they are best kept for last.
 */
double shape_tilted(const struct shape *shape, double tilt);
