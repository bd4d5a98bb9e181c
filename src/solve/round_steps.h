/* The steps of a round, and what they share. */
#pragma once

#include "fit/demand.h"
#include "fit/fit.h"
#include "solve/round.h"

/* Real sites that a rule spanning nodes has turned away for now. */
struct deferred {
    const struct check *check;
    const void *domain;
    struct site_list sites;
};

/* A way that some pool could launch a node for. */
struct opening {
    const struct way *way;
    int32_t weight;
    double price;
    uint32_t item; /* its pack item, counting from 1; 0 if it has none */
};

/* The search for one batch at one level of preferences. */
struct attempt {
    struct demand *demand;
    uint32_t cursor; /* real sites before it are full, or deferred */
    VEC(struct deferred) deferred;
    VEC(struct opening) openings;
    bool has_openings;
    bool retried; /* they have been listed before, so their dead ends are paid for */
};

/* attempt.c */

struct attempt *attempt_at(struct round *round, struct batch *batch, uint32_t level);

/* Forgets which real sites the batch has found full. */
void attempts_rewind(struct round *round, struct batch *batch);

/* A real site that takes the batch's next pod, or NULL. */
struct site *attempt_real_site(struct round *round, struct batch *batch, struct attempt *attempt);

/* The best opening that the topology allows now, or NULL. */
struct opening *attempt_opening(struct round *round, struct attempt *attempt);

/* Places the batch's next pod on a site that it fits. */
void round_place(struct round *round, struct batch *batch, struct site *site);

/* seats.c: gives pods the room that claims were launched with for them. */
void round_take_seats(struct round *round);

/* bulk.c: places most pods, by settling their domains and then packing them together. */
void round_place_in_bulk(struct round *round);

/* singly.c: places pods one at a time, which suits any rule but packs less well. With
 * `companions`, only those that must share a node with other pods. */
void round_place_singly(struct round *round, bool companions);
bool group_needs_companions(const struct group *group);

/* zones.c: pins planned nodes to zones, so that each controller's pods have two. */
void round_spread_zones(struct round *round);
