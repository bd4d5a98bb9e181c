/* kube-scheduler's score plugins, with its integers and its rounding. */
#pragma once

#include "solve/schedule/spreads.h"

#define SCORER_KINDS SPREADS_KINDS

struct scorer;

/* It listens to the picture, which must not change once the scorer is freed. */
struct scorer *scorer_new(struct picture *picture, const struct services *services);
void scorer_free(struct scorer *scorer);

/* Adds each node's weighted scores to its item of `totals`. Most scores are relative, so they
 * depend on which other nodes are in `feasible`. */
void scorer_score(struct scorer *scorer, const struct attempt *attempt, struct feasible feasible,
                  int64_t *totals);
