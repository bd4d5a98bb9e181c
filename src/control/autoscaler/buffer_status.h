/* What passes between the provisioner, which makes room for CapacityBuffers, and their status. */
#pragma once

#include "control/autoscaler/fleet.h"

/* Whether a change to a cached object calls for planning the buffers' room again. */
bool buffers_are_affected(const struct state *state, enum kind kind, const void *before,
                          const void *after);

/* Has each buffer's status say what the plan found. */
void buffers_report(const struct control *control, const struct plan *plan);
