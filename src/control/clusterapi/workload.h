/* The workload clusters: whether each answers, its Nodes, and calls to it.
 *
 * Each is reached with its Cluster's kubeconfig Secret, and is named by that Cluster's key,
 * "namespace/name". A cluster is probed once its infrastructure is provisioned. Only one that has
 * Machines keeps a connection and a cache. Writes pass the management cluster's gate. */
#pragma once

#include "control/evictor.h"

struct workloads;

/* `management` must outlive it. Secrets are read in `namespace`: NULL or "" for all. All holds and
 * calls must be freed before it. */
struct workloads *workloads_new(struct kube_cluster *management, const char *namespace);
void workloads_free(struct workloads *workloads);

enum workload_need {
    WORKLOAD_NEED_NOTHING, /* forgets the cluster */
    WORKLOAD_NEED_PROBE,
    WORKLOAD_NEED_NODES, /* and the probe */
};

/* For the `connection` controller, which derives it from the Clusters and Machines. Another `uid`
 * starts afresh. */
void workloads_need(struct workloads *workloads, const char *key, const char *uid,
                    enum workload_need need);

/* Observers. They may wake keys, and must call nothing here that changes anything. */

struct workload_observer {
    /* Optional. What workload_probe or workload_nodes returns has changed. */
    void (*changed)(void *context, const char *key);

    /* Optional. As state_observer_fn, for Nodes. Not called when a whole cache is dropped. */
    void (*node)(void *context, const char *key, const struct node *before,
                 const struct node *after);
};

/* `observer` is borrowed until workloads_forget. */
void workloads_observe(struct workloads *workloads, const struct workload_observer *observer,
                       void *context);
void workloads_forget(struct workloads *workloads, const void *context);

/* The probe. */

enum workload_health {
    WORKLOAD_UNPROBED,    /* it is not probed, or has not been yet: keep an earlier verdict */
    WORKLOAD_CONNECTING,  /* it has never answered, and 50 s have not passed */
    WORKLOAD_REACHABLE,   /* it answered within the last 50 s */
    WORKLOAD_UNREACHABLE, /* it did not */
};

struct workload_probe {
    enum workload_health health;
    int64_t answered_ms; /* when it last did, since the epoch; 0 if never */
    const char *problem; /* why the latest probe failed, or ""; fit for a condition; borrowed */
};

struct workload_probe workload_probe(const struct workloads *workloads, const char *key);

/* Nodes. */

/* The cluster's cache, which follows Nodes, or NULL unless it is current: listed, watched, and
 * with the latest probe answered. Valid until control returns to the loop. Only for reading. */
const struct control *workload_nodes(const struct workloads *workloads, const char *key);

/* NULL if no Node has this provider ID. state_count_nodes_with_id tells whether several have. */
const struct node *workload_node_with_id(const struct control *nodes, const char *provider_id);

/* As kube_call. It fails with ERROR_UNREACHABLE while the cluster has no connection. The operation
 * may outlive the Cluster. */
struct operation *workload_call(struct workloads *workloads, const char *key,
                                const struct kube_request *request, kube_reply_fn *done,
                                void *context);

/* Drains. While a cluster has holds, it follows Nodes and DRAIN_KINDS in a cache that they share.
 */

struct workload_hold;

/* NULL while the cluster has no connection. `wake` is called when that cache has been listed, when
 * it changes and when the hold goes stale. It may only wake keys. */
struct workload_hold *workload_hold(struct workloads *workloads, const char *key,
                                    void (*wake)(void *context), void *context);

/* Accepts NULL. Free the drain first. */
void workload_release(struct workload_hold *hold);

/* Both last as long as the hold. Ask cluster_sync_current before stepping a drain. */
const struct control *workload_hold_control(const struct workload_hold *hold);
struct evictor *workload_hold_evictor(const struct workload_hold *hold);

/* Whether the kubeconfig has changed or the Cluster has gone: release it, and hold again. */
bool workload_hold_stale(const struct workload_hold *hold);
