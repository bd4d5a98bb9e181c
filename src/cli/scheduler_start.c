/* From the scheduler's configuration to its handle, its election and its role. */
#include "cli/scheduler_start.h"

#include "codec/scheduler/config.h"

struct scheduler *scheduler_start_take(struct process *process, struct kube_config *server,
                                       const struct scheduler_config *config,
                                       struct cluster_sync *shared, struct error *err)
{
    SCOPED_ARENA(arena);
    struct kube_cluster_options client = {
        .qps = MAX(config->client.qps, 0),
        .burst = (int)config->client.burst,
        .needs_lease = config->election.enabled,
        .busy = true,
    };
    struct kube_election_options election = {
        .namespace = config->election.namespace,
        .name = config->election.name,
        .lease_duration_ms = config->election.lease_duration_ms,
        .renew_deadline_ms = config->election.renew_deadline_ms,
        .retry_period_ms = config->election.retry_period_ms,
    };
    struct scheduler_setup setup = {
        .cluster = process_connect_take(process, server, client),
        .interner = &process->interner,
        .metrics = process->metrics,
        .config = config,
        .host = process_host_name(&arena),
        .shared = shared,
        .role = process_role_options(process, config->election.enabled ? &election : NULL, &arena),
    };
    struct scheduler *scheduler = scheduler_new(&setup, err);

    if (scheduler)
        process_add_role(process, scheduler_role(scheduler));
    return scheduler;
}
