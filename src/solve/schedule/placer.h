/* The scheduler's decisions, one pod at a time: filter, score, and failing that, preempt.
 *
 * A placer follows the state as it changes, so a decision costs nothing for what has not. It does
 * no I/O and reads no clock, and equal histories give equal decisions. A decision takes no room:
 * the caller's binding does, through the state's overlay. Only the loop's thread uses it, and not
 * from an observer of the state. */
#pragma once

#include "model/profile.h"
#include "state/state.h"

struct placer;

struct placer_options {
    uint64_t seed;        /* breaks ties */
    bool with_autoscaler; /* the state also holds claims, pools and catalogs: follow the plan */

    /* Only their pods' nominations hold room; without any, all do. They must outlive the placer. */
    struct profiles profiles;
};

/* The KIND_BITs that the state must follow for it. */
uint32_t placer_kinds(const struct placer_options *options);

/* Free it before the state. */
struct placer *placer_new(struct state *state, const struct placer_options *options);
void placer_free(struct placer *placer);

/* Overrides the pod's status.nominatedNodeName, which lags, until the pod is bound or gone. A NULL
 * `node_name` withdraws its nomination. */
void placer_nominate(struct placer *placer, const struct pod *pod, const char *node_name);

/* Keeps room on a node for a pod that is not bound yet, as while its volumes are made. It counts as
 * a pod of that node until it is bound, gone or released. */
void placer_reserve(struct placer *placer, const struct pod *pod, const char *node_name);
void placer_release(struct placer *placer, const struct pod *pod);

/* What the extenders have said of a node. */
struct node_advice {
    const char *node_name;
    const char *refusal; /* NULL if they accept it */
    bool unresolvable;   /* preemption would not change their mind */
    int64_t score;       /* weighted, to add to the plugins' */
};

struct placement_request {
    const struct pod *pod;
    const struct profile *profile; /* must outlive the placer */
    int64_t now_ms;

    /* If `advised`, only the nodes that these accept may be chosen, and they are filtered again. */
    bool advised;
    const struct node_advice *advice;
    uint32_t advice_count;
};

/* A node on which the pod would fit without `victims`. */
struct preemption {
    const char *node_name;
    VEC(const struct pod *) victims; /* the most important first */
    uint32_t budget_violations;
};

struct preemptions {
    struct preemption *items;
    uint32_t count;
    uint32_t capacity;
};

/* Lives in the arena, and holds references to the pods that it names. */
struct placement {
    const char *node_name; /* NULL if the pod fits nowhere */

    /* Without a node. */
    const char *message;    /* "0/3 nodes are available: 3 Insufficient cpu." */
    uint32_t rejected_by;   /* PLUGIN_BITs, which say what changes are worth another try */
    bool awaits_node;       /* its planned node is still starting, so it must not preempt */
    int64_t retry_after_ms; /* if not 0, try it again by then, whatever else happens */
};

/* The names of the nodes that would be scored, for the extenders. */
struct texts placer_feasible(struct placer *placer, const struct placement_request *request,
                             struct arena *arena);

struct placement placer_place(struct placer *placer, const struct placement_request *request,
                              struct arena *arena);

/* How `why_not` starts for a pod that may not look for victims. */
#define PREEMPTION_INELIGIBLE "not eligible"

/* For a pod that fits nowhere. If there are none, `*why_not` is what follows "preemption: ". */
struct preemptions placer_preemptions(struct placer *placer,
                                      const struct placement_request *request, struct arena *arena,
                                      const char **why_not);

/* Orders pointers to pods, the most important first. */
int victims_compare(const void *left, const void *right);

/* The one that does least harm, or NULL if there are none. */
const struct preemption *preemptions_choose(const struct preemptions *preemptions);
