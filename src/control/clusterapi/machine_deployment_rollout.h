/* The arithmetic of a MachineDeployment: how large each of its MachineSets should be next. Pure.
 *
 * Any part of a plan may be carried out alone, in any order, and the bounds still hold. */
#pragma once

#include "base/macros.h"

struct rollout_set {
    int64_t replicas; /* its spec's */
    int64_t machines; /* that exist, terminating ones too */

    /* For each Machine, whether it is available; those that the set would delete last come first.
     */
    const bool *available;
    bool current; /* it has the deployment's template; true of one set at most */
    bool unsure;  /* it may yet create Machines for an earlier, larger size */

    int64_t target; /* the answer */
};

struct rollout {
    int64_t replicas;
    int64_t max_surge;
    int64_t max_unavailable;
    bool on_delete;
    bool paused;
    struct rollout_set *items; /* oldest first */
    uint32_t count;
};

/* Sets each set's `target`. Without a current set, it scales as if paused. */
void rollout_plan(struct rollout *rollout);
