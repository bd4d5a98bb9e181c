/* The state of one search for disruptions, shared by its files.
 *
 * There is one world. A trial takes some nodes out of it and places their pods; it is then either
 * taken back or adopted, and later trials see what was adopted. */
#pragma once

#include "solve/disruption.h"
#include "solve/round.h"
#include "solve/static_launch.h"

struct candidate {
    const struct host *host;
    const struct node_pool *pool;
    struct site *site;
    struct group_slack *slack; /* NULL if it is in no node group */
    bool allowed[METHOD_COUNT];

    const struct pod *const *pods; /* that would have to move */
    struct group *const *groups;
    uint32_t pod_count;
    uint32_t buffered; /* how many of them, the last, are CapacityBuffers' */

    double price;
    double value; /* what its pods would cost on perfectly packed nodes */
    bool spot;
    const char *outcomes[METHOD_COUNT];
    bool stuck[METHOD_COUNT];
};

struct candidates {
    struct candidate **items;
    uint32_t count;
    uint32_t capacity;
};

/* One pool's budgets as the search draws on them, and its totals for the Balanced policy. */
struct ledger {
    uint32_t allowed[REASON_COUNT];
    uint32_t taken;
    struct pool_pace pace;
    double price;
    double disruption_cost;
};

struct search {
    const struct snapshot *snapshot;
    const struct disruption_options *options;
    struct arena *arena; /* the plan's */
    struct arena *scratch;
    struct disruption_plan *plan;

    struct candidacy *candidacy;
    struct candidates candidates; /* by name */
    struct map *ledgers;
    struct world *world;
    struct replica_index replicas;
    double *values;                       /* of one pod of each group */
    struct site_list buffer_destinations; /* made on first use */

    struct static_steps statics; /* `snapshot` shows their surplus as leaving */
    struct static_supply supply;
};

struct trial {
    struct search *search;
    struct arena arena;
    struct candidates candidates;
    struct round *round;
    struct pod_list pods;
    double price;            /* of the candidates */
    double replacement_cost; /* of the planned nodes */
};

struct trial_rules {
    const struct site_list *destinations;
    const uint32_t *first_room; /* optional: see round_request */
    bool no_launch;
    bool keep_spread;
};

/* search.c */

void search_init(struct search *search);
struct ledger *search_ledger(const struct search *search, const struct node_pool *pool);
uint32_t search_budget(const struct search *search, const struct node_pool *pool,
                       enum disruption_reason reason);

/* Whether it is still there, and no pod of this plan counts on its room. */
bool candidate_is_free(const struct candidate *candidate);

/* How many more nodes of its node group may go; UNLIMITED if it is in none. */
uint32_t candidate_slack(const struct candidate *candidate);

#define GROUP_AT_MINIMUM "other nodes take its node group to its minimum size"

/* Records what was found for a candidate. */
void search_note(struct search *search, struct candidate *candidate, enum disruption_method method,
                 const char *format, ...) PRINTF(4, 5);

/* The real sites that displaced pods may count on. */
struct site_list search_destinations(struct search *search,
                                     bool (*suits)(struct search *, const struct site *));

/* search_buffers.c */

/* Finds room for the buffers' pods after the round `waiting`, and adds them to the candidates. */
void search_settle_buffers(struct search *search, struct round *waiting,
                           struct round_request request);

/* Removes an empty candidate that keeps room for buffers, if that room can be had for less. */
void search_remove_buffered(struct search *search, struct candidate *candidate);

/* trial.c */

void trial_run(struct trial *trial, struct search *search, struct candidates candidates,
               const struct trial_rules *rules);

/* NULL if every pod found a place; else, in the trial's arena, why one did not. */
const char *trial_failure(struct trial *trial);
void trial_take_back(struct trial *trial);

/* Takes the candidate out of the world, without placing its pods. */
void trial_skip(struct trial *trial, struct search *search, struct candidate *candidate);

/* The trial as a command, in the plan's arena. No replacement may launch at more than `markup`
 * times its expected price. */
struct disruption trial_command(const struct trial *trial, enum disruption_reason reason,
                                double markup);

/* Ends the trial, leaving the world as it made it, and adds the command to the plan. */
void trial_adopt(struct trial *trial, const struct disruption *command);

/* static_drift.c */

/* Adds a command that swaps a static pool's node for a new one, or notes why not. */
bool replace_static(struct search *search, struct candidate *candidate);

/* keep_spread.c */

/* Confines one or two of each controller's moving pods, so that it keeps a second zone. */
void trial_keep_zones(struct trial *trial, struct group **groups);

/* A pod whose controller would be left with one node where it had more, or NULL. */
const struct pod *trial_loses_spread(struct trial *trial);

/* stranding.c */

/* What the pods would cost that the scheduler leaves without room by spreading the others. */
double trial_stranded_cost(struct trial *trial);

/* verdict.c */

/* Judges a consolidation. Returns NULL, with `command` filled in, or why it is not worth making. */
const char *trial_objection(struct trial *trial, struct disruption *command);

/* consolidate.c */

void search_consolidation(struct search *search);
void recheck_consolidation(struct search *search, const struct candidates *sets, uint32_t count);
