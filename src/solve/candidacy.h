/* Which nodes each method of disruption may take. One table, in candidacy.c, decides. */
#pragma once

#include "model/pool.h"
#include "state/snapshot.h"

enum disruption_method {
    METHOD_EMPTINESS,
    METHOD_CONSOLIDATION,
    METHOD_DRIFT,
    METHOD_EXPIRATION,
    METHOD_INTERRUPTION,
    METHOD_REPAIR,
    METHOD_MANUAL,
    METHOD_COUNT,
};

/* What is worked out once for a snapshot. */
struct candidacy;

struct candidacy *candidacy_new(const struct snapshot *snapshot, struct arena *arena);

/* Whether nothing blocks the method, the pool's budget having room for at least one node. */
bool candidacy_allows(struct candidacy *candidacy, const struct host *host,
                      enum disruption_method method);

/* How many more of the pool's nodes may start to be disrupted now. */
uint32_t candidacy_budget(struct candidacy *candidacy, const struct node_pool *pool,
                          enum disruption_reason reason);

/* The host's pool, or NULL. */
const struct node_pool *candidacy_pool(struct candidacy *candidacy, const struct host *host);

/* What the host was bought as, or NULL if its pool's catalog does not say. */
const struct offering *candidacy_offering(struct candidacy *candidacy, const struct host *host);

/* Whether its pool's consolidateAfter has yet to pass since its pods last changed. */
bool candidacy_is_settling(struct candidacy *candidacy, const struct host *host);

/* Since when it has drifted; 0 if it has not. */
int64_t candidacy_drifted_ms(struct candidacy *candidacy, const struct host *host);

/* How much it hurts to disrupt: 1, and about 1 more for each pod that would have to move. */
double host_disruption_cost(const struct host *host);
