/* Static pools: those with spec.replicas, whose size follows that number and not their pods. */
#pragma once

#include "solve/plan.h"

/* A static pool's claims. */
struct static_count {
    int64_t staying;
    int64_t chosen; /* by a command, which has a replacement among the staying and may turn back */
    int64_t deleting;
};

bool host_is_of_pool(const struct host *host, const struct node_pool *pool);

/* Counts one of the pool's hosts. */
void static_count_add(struct static_count *count, const struct host *host);
struct static_count static_count_of(const struct snapshot *snapshot, const struct node_pool *pool);

/* How many more claims limits.nodes allows. Those that are being deleted count against it. */
int64_t static_room(const struct node_pool *pool, struct static_count count);

/* How many claims the pool lacks, whatever its limit. */
int64_t static_shortfall(const struct node_pool *pool, struct static_count count);

/* A step for each static pool, with its `removed` but no launches. */
struct static_steps static_survey(const struct snapshot *snapshot, struct arena *arena);

/* The snapshot as it will be once the steps' surplus is leaving and the claims exist. The claims'
 * hosts come last, in order. It borrows from all three, and is not to be freed. */
const struct snapshot *static_foresee(const struct snapshot *snapshot, struct static_steps steps,
                                      const struct planned_claim *claims, uint32_t count,
                                      struct arena *arena);
