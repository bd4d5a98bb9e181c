/* Like claims of one plan, which a provider may launch with one request.
 *
 * Each is told its place as it is created, in ANNOTATION_LAUNCH_BATCH, so that every process works
 * out the same request and the same owner for each instance. */
#pragma once

#include "model/pool.h"

#define LAUNCH_BATCH_MOST_CLAIMS 50

struct rng;

struct launch_batch {
    char id[32]; /* "" if there is no batch */
    uint32_t index;
    uint32_t size;
};

/* The first place in a new batch. */
struct launch_batch launch_batch_new(struct rng *rng, int64_t now_ms, uint32_t size);

/* The annotation's value: "ID/INDEX/SIZE/NAME", where the ID is "SECONDS-RANDOM". */
const char *launch_batch_encode(struct arena *arena, const struct launch_batch *batch,
                                const char *claim_name);

/* Depends on nothing but the claim. A copy of a member, under another name or made later, is in no
 * batch; nor is a claim whose annotation is malformed. */
struct launch_batch launch_batch_of(const struct node_claim *claim);
