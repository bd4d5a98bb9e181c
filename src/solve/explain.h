/* Why one pod goes where a plan puts it, or nowhere. */
#pragma once

#include "solve/solver.h"

enum pod_outcome {
    OUTCOME_NEW_NODE,
    OUTCOME_EXISTING_NODE,
    OUTCOME_UNSCHEDULABLE,
    OUTCOME_BOUND,
    OUTCOME_SKIPPED, /* the plan does not try to place it */
};

struct verdict {
    const char *name; /* of the node or pool */
    bool fits;
    const char *reason; /* equal for nodes with equal causes */
    const char *detail; /* the figures behind it, or "" */
};

struct pod_explanation {
    const struct pod *pod;
    enum pod_outcome outcome;
    const char *reason;                /* of an unschedulable or skipped pod; else "" */
    const struct planned_claim *claim; /* the new node, or NULL */
    const char *node;                  /* the existing node that the plan chose, or NULL */

    /* Both are empty for a pod that no node could take over, such as a DaemonSet's. */
    VEC(struct verdict) nodes; /* by name */
    VEC(struct verdict) pools; /* in the order in which they are tried */

    /* Among `nodes`, the one that lacks only room and lacks the least; or NULL. */
    const struct verdict *nearest_miss;
};

/* `plan` is the solver's for `snapshot` and `options`. A bound pod is judged as if it had left its
 * node. The result lives in `arena` and borrows from the others. */
struct pod_explanation *explain_pod(const struct snapshot *snapshot,
                                    const struct solve_options *options, const struct plan *plan,
                                    const struct pod *pod, struct arena *arena);

/* For a pod without a node that a plan does not try to place. */
const char *pod_why_skipped(const struct pod *pod, struct arena *arena);
