/* From a planned node to the NodeClaim that asks for it. */
#pragma once

#include "solve/plan.h"
#include "state/state.h"

struct json;
struct rng;

/* "POOL-xxxxx", which no claim in `state` has. It is short enough to be a label's value. */
const char *claim_name_pick(const struct state *state, const struct node_pool *pool,
                            struct rng *rng, struct arena *arena);

/* The caller owns the result. */
struct json *claim_manifest(const struct planned_claim *planned, const char *name);
