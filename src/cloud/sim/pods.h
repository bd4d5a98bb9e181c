/* What a simulated kubelet does with a pod: start it, report its readiness, and stop it. */
#pragma once

#include "cloud/sim/chores.h"

/* Plans the next step for this version of a pod, under its UID. */
void sim_pod_tend(struct chores *chores, const struct json *pod, int64_t now_ms,
                  const struct log *log);
