/* One tenon process against the testbed: the real client, cache, controllers and simulated cloud.
 */
#pragma once

#include "control/autoscaler/autoscaler.h"
#include "sim/testbed.h"

struct process {
    struct interner interner;
    struct kube_cluster *cluster;
    struct kube_cluster *management; /* NULL on the simulated cloud */
    struct provider *provider;
    struct autoscaler *autoscaler;
    bool exited; /* it has lost the Lease */
};

/* It campaigns for the Lease as `identity`. */
struct process *process_start(struct testbed *bed, const char *identity);

/* The same with `--provider clusterapi`, for the Cluster default/main. */
struct process *process_start_on_cluster_api(struct testbed *bed, const char *identity);

/* As a crash: it writes nothing more, though what it has sent may still land. */
void process_kill(struct process *process);
