/* Chooses the nodes to remove or replace now: empty ones, drifted ones, then wasteful ones. */
#pragma once

#include "solve/candidacy.h"
#include "solve/solver.h"

#define DEFAULT_MIN_SAVING 0.1

struct host_list {
    const struct host *const *items;
    uint32_t count;
};

/* Nodes that go together, once their replacements are ready. The commands of one plan are
 * independent: none counts on room that another takes or removes. */
struct disruption {
    enum disruption_reason reason;
    struct host_list hosts;
    struct pod_list pods; /* that must move */
    VEC(struct planned_claim) replacements;
    VEC(struct placement) placements; /* of the pods that go to existing nodes */
    double price;                     /* of `hosts`, in dollars per hour */
    double savings;                   /* less that of the replacements; drift may cost money */
    bool held_back;                   /* see held_back_mark */
};

/* What the search found for a candidate. */
struct disruption_outcome {
    const struct host *host;
    enum disruption_method method;
    const char *text;
    bool stuck; /* its pods would have nowhere to go */
};

struct disruption_plan {
    VEC(struct disruption) commands;
    VEC(struct disruption_outcome) outcomes;
};

/* What the controller has learnt about a pool from its earlier commands. */
struct pool_pace {
    const char *pool;
    uint32_t drift_width; /* how many more of its nodes may start to drift now */
    bool resting;         /* a move did not deliver: leave its non-empty nodes alone for now */
};

/* An earlier command, by its nodes' names. */
struct disruption_request {
    enum disruption_reason reason;
    struct texts nodes;
};

struct disruption_options {
    struct solve_options solve;
    double min_saving; /* the part of its nodes' price that a consolidation must save */
    bool spot_to_spot;
    enum adopted_hold hold_adopted;
    bool wide_budgets; /* see candidacy_widen_budgets */
    uint32_t turn;     /* which pool drifts first */

    /* A pool that is not listed drifts one node at a time. */
    struct {
        const struct pool_pace *items;
        uint32_t count;
    } paces;

    /* Nodes that are not to be chosen, as after a command that failed. */
    struct texts spared;

    /* If there are any, there is no search: each of these is checked and planned afresh, without
     * those of its nodes that are no longer candidates, and is left out if it no longer holds. */
    struct {
        const struct disruption_request *items;
        uint32_t count;
    } recheck;
};

/* The commands that could start together now, within the budgets and after room has been set aside
 * for the pods that already wait. Equal snapshots yield equal plans. It may run on any thread. */
struct disruption_plan *disruption_plan(const struct snapshot *snapshot,
                                        const struct disruption_options *options,
                                        struct arena *arena);
