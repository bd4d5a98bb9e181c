/* Room for CapacityBuffers. Their pods exist only within a solve, and are placed after the real
 * ones, in what those leave. No list of pods in a plan has them. */
#pragma once

#include "solve/plan.h"
#include "solve/round.h"
#include "solve/waiting.h"

/* Appends the pods of the snapshot's buffers, and returns an account of each buffer with nothing
 * placed yet. Those of one buffer are one struct, in `arena` like the accounts. */
struct buffer_accounts buffers_add_pods(const struct snapshot *snapshot, struct pod_vector *pods,
                                        struct arena *pods_arena, struct arena *arena);

/* Places the buffers' pods after the round `real`, and fills in their accounts. Some may join that
 * round's planned sites; the rest are in the round that is returned. */
struct round *buffers_place(struct round *real, struct round_request request, struct arena *arena);

/* Gives the accounts the reasons for the pods that `round` could not place. */
void buffers_explain(const struct round *round, struct arena *arena);
