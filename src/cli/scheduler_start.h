/* Adds the scheduler's role to a process. */
#pragma once

#include "cli/process.h"
#include "control/scheduler/scheduler.h"

/* Gives it a handle of its own on the `server`, with the rate limit and the Lease that `config`
 * names. `shared` is as in scheduler_setup. Returns NULL on an error. Free it before the process.
 */
MUST_CHECK struct scheduler *scheduler_start_take(struct process *process,
                                                  struct kube_config *server,
                                                  const struct scheduler_config *config,
                                                  struct cluster_sync *shared, struct error *err);
