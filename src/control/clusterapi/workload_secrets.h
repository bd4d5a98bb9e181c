/* The workload clusters' kubeconfigs: one watch of Secrets, which keeps nothing but those. */
#pragma once

#include "kube/cluster.h"

struct workload_secrets;

/* `changed` hears the key of a Cluster whose kubeconfig has come, changed or gone. */
struct workload_secrets *workload_secrets_new(struct kube_cluster *management,
                                              const char *namespace,
                                              void (*changed)(void *context, const char *key),
                                              void *context);
void workload_secrets_free(struct workload_secrets *secrets);

/* The Cluster's kubeconfig, for the caller to free. NULL on an error, which quotes no credential.
 * It is ERROR_NOT_READY while Secrets are being listed. */
MUST_CHECK struct kube_config *workload_secrets_config(const struct workload_secrets *secrets,
                                                       const char *key, struct error *err);
