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

    /* For moving pods. The rest may be left zero. */
    const struct site_list
        *hosts;                 /* the only real sites to use, in order; their seats are ignored */
    const uint32_t *first_room; /* by original group: none of `hosts` before this has room */
    bool no_launch;             /* abandon the round rather than plan a node */
    bool keep_spread;           /* controllers that have two nodes keep two, whatever it costs */
};

/* The pods of one group. */
struct batch {
    struct group *group;
    VEC(const struct pod *) waiting; /* the next is the last */
    uint32_t total;
    struct attempt *attempts; /* by level */
    const struct site
        *first_site; /* of its first pod, or the only one of its controller's others */
    uint32_t on_first_site;
    bool must_spread;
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
    struct map *dead_ends;   /* by namespace: see attempt_list_openings */
    struct counters spreads; /* that its pods are required to keep */
    struct site_list hosts;  /* the real sites that may take pods, in the order to try them */
    struct site_list planned;
    struct site_list journal; /* where each placed pod went, in order */
    uint64_t work;
    bool abandoned;
};

struct round *round_run(struct world *world, const struct round_request *request,
                        struct arena *arena);

struct batch *round_batch(const struct round *round, const struct group *group);

/* Adds the sites that the round has put pods on to the index. */
void round_note_replicas(const struct round *round, struct replica_index *index);

/* Leaves the world as it was before the round. */
void round_undo(struct round *round);
