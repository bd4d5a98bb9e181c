/* The plugin DefaultPreemption: whether a pod may preempt, and on which nodes. */
#pragma once

#include "base/rng.h"
#include "solve/schedule/filters.h"

struct preemption_request {
    const struct attempt *attempt;
    struct filters *filters;
    const struct node_info *nominated;       /* or NULL */
    const struct node_advice *const *advice; /* by slot, NULL where there is none; or NULL */
    struct rng *rng;
};

/* As placer_preemptions. */
struct preemptions preemptions_find(const struct preemption_request *request, struct arena *arena,
                                    const char **why_not);
