/* Wires a process as `tenon run` does. */
#include "sim/process.h"

#include "base/alloc.h"
#include "cloud/clusterapi/provider.h"
#include "cloud/sim/sim.h"
#include "support/test.h"

static void on_stopped(void *context, const struct error *why)
{
    ((struct process *)context)->exited = true;
}

static struct process *process_new(struct testbed *bed)
{
    struct process *process = NEW(struct process);

    interner_init(&process->interner);
    process->cluster = testbed_connect(bed, true);
    return process;
}

static struct process *start_autoscaler(struct process *process, const struct testbed *bed,
                                        const char *identity)
{
    process->autoscaler = autoscaler_new(&(struct autoscaler_options){
        .cluster = process->cluster,
        .provider = process->provider,
        .interner = &process->interner,
        .settings = {DEFAULT_BATCH_IDLE_MS, DEFAULT_BATCH_MAX_MS, .steer = true,
                     .node_repair = true, .validation_delay_ms = DEFAULT_VALIDATION_DELAY_MS,
                     .drift_timeout_ms = DEFAULT_DRIFT_TIMEOUT_MS, .gates = bed->gates,
                     .gated_on = bed->gated_on},
        .role = {&(struct kube_election_options){"kube-system", "leader", identity}, on_stopped,
                 process},
    });
    return process;
}

struct process *process_start(struct testbed *bed, const char *identity)
{
    static const struct sim_options cloud = {0};
    struct process *process = process_new(bed);
    struct error err;

    process->provider = sim_provider_new_take(process->cluster, kube_config_new(TESTBED_SERVER),
                                              &process->interner, &cloud, &err);
    assert_ok(process->provider, &err);
    return start_autoscaler(process, bed, identity);
}

struct process *process_start_on_cluster_api(struct testbed *bed, const char *identity)
{
    struct process *process = process_new(bed);

    process->management = testbed_connect(bed, false);
    process->provider = cluster_api_provider_new(&(struct cluster_api_options){
        process->cluster, process->management, &process->interner, "default", "main"});
    return start_autoscaler(process, bed, identity);
}

void process_kill(struct process *process)
{
    if (!process)
        return;
    autoscaler_free(process->autoscaler);
    provider_free(process->provider);
    kube_cluster_free(process->management);
    kube_cluster_free(process->cluster);
    interner_done(&process->interner);
    free(process);
}
