/* Checks a plan against the cluster as it is now, which may have moved on during the solve. */
#pragma once

#include "base/map.h"
#include "solve/plan.h"
#include "state/state.h"

/* Set `state` and `arena`; the rest starts zeroed. */
struct revalidation {
    const struct state *state;
    struct arena *arena;
    bool lenient;       /* one pod that still waits justifies a claim; otherwise all must */
    struct map *usage;  /* by pool name, with the claims admitted so far */
    bool replacing;     /* the claims take the place of hosts that are condemned */
    bool stale;         /* the state may lack claims, so a static pool cannot be counted */
    struct map *counts; /* of static pools, as `usage` */
};

/* NULL if the claim should be created, in which case it counts against its pool's limits from now
 * on; else why not. Ask before creating it. */
const char *revalidate_claim(struct revalidation *check, const struct planned_claim *planned);

/* Whether the pod, as the plan saw it, still needs a place. */
bool pod_still_waits(const struct state *state, const struct pod *planned);
