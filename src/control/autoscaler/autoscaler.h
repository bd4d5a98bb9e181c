/* The whole autoscaler: its cache, its election and its controllers.
 *
 * It reaches the world only through the cluster's platform and the provider, so a simulation can
 * run it. It lists what its controllers watch, then campaigns, then acts. */
#pragma once

#include "cloud/provider.h"
#include "control/role.h"
#include "solve/disruption.h"

#define DEFAULT_BATCH_IDLE_MS SECOND_MS
#define DEFAULT_BATCH_MAX_MS (10 * SECOND_MS)
#define DEFAULT_VALIDATION_DELAY_MS (15 * SECOND_MS)
#define DEFAULT_DRIFT_TIMEOUT_MS (10 * MINUTE_MS)

struct autoscaler;

struct autoscaler_settings {
    int64_t batch_idle_ms; /* a batch of pods ends once none has come for this long */
    int64_t batch_max_ms;  /* and at the latest this long after its first */
    bool steer;            /* nominate planned pods to their nodes */
    struct solve_options solve;
    int64_t validation_delay_ms; /* between finding a consolidation and checking it again */
    int64_t drift_timeout_ms;    /* for the pods that drift displaces to be Ready again */
    struct disruption_options disruption; /* what the flags decide of each search */
    bool node_repair;
    bool shadow; /* only report; give it a read-only cluster and no election */
    struct gates gates;
    uint32_t gated_on;         /* those of GATED_KINDS whose feature gates are on */
    const char *provider_name; /* for metrics; a constant, or NULL */
    bool hide_cluster_state;   /* from metrics and Events */
};

/* The cluster, provider, interner and metrics are borrowed, and must outlive the autoscaler. */
struct autoscaler_options {
    struct kube_cluster *cluster; /* also gives the platform and the log */
    struct provider *provider;    /* not yet started; the autoscaler sets its handler */
    struct interner *interner;    /* the one that the provider uses */
    struct metrics *metrics;      /* may be NULL */
    struct autoscaler_settings settings;
    struct role_options role;
};

struct autoscaler *autoscaler_new(const struct autoscaler_options *options);

/* Possible at any moment, as a crash is: it writes nothing and keeps the Lease. */
void autoscaler_free(struct autoscaler *autoscaler);

struct role *autoscaler_role(const struct autoscaler *autoscaler);

/* For another role to share, which must be freed first. */
struct cluster_sync *autoscaler_sync(const struct autoscaler *autoscaler);
const struct state *autoscaler_state(const struct autoscaler *autoscaler);
