/* The whole scheduler: its queue, its decisions and the writes that follow from them.
 *
 * It reaches the world only through the cluster's platform, so a simulation can run it. */
#pragma once

#include "control/role.h"

struct scheduler;
struct scheduler_config;

/* All but the election and the host is borrowed, and must outlive the scheduler. */
struct scheduler_setup {
    struct kube_cluster *cluster; /* its own: the gate and the rate limit are this role's */
    struct interner *interner;
    struct metrics *metrics; /* may be NULL */
    const struct scheduler_config *config;
    const char *host; /* for Events */

    /* The autoscaler's cache, to share it and follow its plan; NULL for a cache of its own. */
    struct cluster_sync *shared;
    struct role_options role;
};

/* Returns NULL if an extender's certificates cannot be read. */
MUST_CHECK struct scheduler *scheduler_new(const struct scheduler_setup *setup, struct error *err);

/* Possible at any moment, as a crash is: it writes nothing and keeps the Lease. */
void scheduler_free(struct scheduler *scheduler);

struct role *scheduler_role(const struct scheduler *scheduler);
struct state *scheduler_state(const struct scheduler *scheduler);
