/* A handle on one cluster: credentials, rate limit and the gate on writes. There may be several.
 *
 * Free a cluster's calls, informers, stores, recorders and elections before the cluster. */
#pragma once

#include "base/log.h"
#include "kube/config.h"
#include "net/metrics.h"
#include "net/platform.h"

struct kube_cluster;

struct kube_cluster_options {
    double qps; /* 0 for no limit */
    int burst;
    bool read_only;         /* refuses every write, a Lease's too */
    bool needs_lease;       /* the gate starts shut, and an election opens it */
    bool busy;              /* it makes several calls for every pod */
    const char *user_agent; /* NULL for "tenon/VERSION"; also names the field manager */
    struct log log;
    struct metrics *metrics; /* may be NULL */
};

struct kube_cluster *kube_cluster_new_take(struct platform *platform, struct kube_config *config,
                                           const struct kube_cluster_options *options);
void kube_cluster_free(struct kube_cluster *cluster);

struct platform *kube_cluster_platform(const struct kube_cluster *cluster);
const struct kube_config *kube_cluster_config(const struct kube_cluster *cluster);
const struct log *kube_cluster_log(const struct kube_cluster *cluster);
struct metrics *kube_cluster_metrics(const struct kube_cluster *cluster);

/* Whether a write would pass the gate at this instant. Calls ask as they leave; so should
 * whatever else a leader alone may do, such as launching an instance. */
bool kube_cluster_may_write(const struct kube_cluster *cluster);

/* Opens the gate until an instant of the monotonic clock; 0 shuts it. For elections. */
void kube_cluster_allow_writes_until(struct kube_cluster *cluster, int64_t monotonic_ms);
