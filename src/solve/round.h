/* One round of placement in a world: these pods, onto real nodes where there is room and onto
 * new ones otherwise. Provisioning runs one; consolidation runs many, and takes each back. */
#pragma once

#include "solve/replicas.h"

struct round_request {
    const struct pod *const *pods;
    struct group *const *groups; /* of each pod */
    uint32_t count;
    const struct replica_index *replicas; /* NULL leaves replicas unspread */
    uint64_t effort;                      /* see pack() */
};

/* The pods of one group. */
struct batch {
    struct group *group;
    VEC(const struct pod *) waiting; /* the next is the last */
    uint32_t total;
    struct attempt *attempts; /* by level */
    struct site *first_site;  /* of its first pod, if that is a real site */
    uint32_t on_first_site;
    bool has_nominees;
    bool stuck;
    uint32_t stuck_at; /* the length of the journal when it got stuck */
};

struct round {
    struct world *world;
    struct round_request request;
    struct arena *arena;
    VEC(struct batch *) batches; /* their waiting pods are the ones that found no place */
    VEC(struct batch *) refused; /* those of groups with a refusal */
    struct map *batches_by_group;
    struct counters spreads; /* that its pods are required to keep */
    struct site_list hosts;  /* the real sites that may take pods, in the order to try them */
    struct site_list planned;
    struct site_list journal; /* where each placed pod went, in order */
    uint64_t work;
};

struct round *round_run(struct world *world, const struct round_request *request,
                        struct arena *arena);

struct batch *round_batch(const struct round *round, const struct group *group);

/* Leaves the world as it was before the round. */
void round_undo(struct round *round);
