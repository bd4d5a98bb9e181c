/* A connection to one workload cluster, under one kubeconfig: its caches, calls and holds. */
#pragma once

#include "control/clusterapi/workload.h"

struct workload_link;

/* `observer` is borrowed. Its `changed` hears when the cache of Nodes turns current or stale. */
struct workload_link *workload_link_new_take(struct kube_cluster *management, const char *key,
                                             struct kube_config *config,
                                             const struct workload_observer *observer,
                                             void *context);

/* Shuts its gate and silences it. The last call or hold to end frees it. Accepts NULL. */
void workload_link_close(struct workload_link *link);

/* Lists the Nodes afresh: after an outage, a watch may be dead without knowing it. */
void workload_link_relist(struct workload_link *link);

/* NULL unless that cache is current. */
const struct control *workload_link_nodes(struct workload_link *link);

struct operation *workload_link_call(struct workload_link *link, const struct kube_request *request,
                                     kube_reply_fn *done, void *context);
struct workload_hold *workload_link_hold(struct workload_link *link, void (*wake)(void *context),
                                         void *context);
