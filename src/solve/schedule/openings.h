/* The zones, and other domains, in which a pool could launch a node for a pod.
 *
 * Pools' limits and the pod's volumes are left out of account. Where they stand in the way, the
 * plan gives the pod a seat elsewhere. */
#pragma once

#include "model/profile.h"
#include "state/state.h"

struct openings;

struct openings *openings_new(struct state *state);
void openings_free(struct openings *openings);

/* For the key of one of the pod's required spreads. The list lasts until the state changes. */
struct atoms openings_for(struct openings *openings, const struct pod *pod,
                          const struct profile *profile, const struct atom *key);
