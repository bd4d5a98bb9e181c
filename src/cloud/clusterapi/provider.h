/* Machines from Cluster API: a ClusterAPINodeClass offers MachineDeployments, which are scaled.
 * docs/cluster-api-autoscaling.md describes it. */
#pragma once

#include "cloud/provider.h"
#include "kube/cluster.h"

/* All is borrowed for the provider's life. */
struct cluster_api_options {
    struct kube_cluster *workload;   /* its gate guards the writes to both */
    struct kube_cluster *management; /* may reach the same server */
    struct interner *interner;
    const char *namespace; /* these two name the workload cluster's Cluster */
    const char *cluster_name;
};

struct provider *cluster_api_provider_new(const struct cluster_api_options *options);
