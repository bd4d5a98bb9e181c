/* What the commands that run roles have in common: a loop, a log, signals and an exit status. */
#pragma once

#include "control/role.h"
#include "net/loop.h"

struct process {
    struct interner interner;
    struct metrics *metrics;
    struct loop *loop;
    struct log log;
    FILE *own_log; /* the log's stream, if the process must close it */
    VEC(struct kube_cluster *) clusters;
    VEC(struct role *) roles; /* borrowed */
    uint32_t stopped_count;
    bool lost_lease;
};

/* Call process_done even after a failure, once all that uses the process is freed. */
MUST_CHECK bool process_init(struct process *process, enum log_level level, bool json_log,
                             struct error *err);
void process_done(struct process *process);

/* A handle for one role, which the process owns. It fills in the log and the metrics. */
struct kube_cluster *process_connect_take(struct process *process, struct kube_config *config,
                                          struct kube_cluster_options options);

const char *process_host_name(struct arena *arena);

/* For a role that the process will run. `election` may be NULL; its identity is filled in. */
struct role_options process_role_options(struct process *process,
                                         const struct kube_election_options *election,
                                         struct arena *arena);

/* The same with an identity by which other autoscalers know it. `rivals` may be NULL. */
struct role_options process_autoscaler_options(struct process *process,
                                               const struct kube_election_options *election,
                                               const struct rival_options *rivals,
                                               struct arena *arena);
void process_add_role(struct process *process, struct role *role);

/* Whether every role leads or could take over. */
MUST_CHECK bool process_ready(const struct process *process, struct error *err);

/* Turns the loop until all roles have stopped: after SIGTERM or SIGINT, or because one has lost
 * its Lease or met a rival, which is a failure. */
MUST_CHECK bool process_run(struct process *process, struct error *err);
