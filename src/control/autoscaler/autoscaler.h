/* The whole autoscaler: its cache, its election and its controllers.
 *
 * It reaches the world only through the cluster's platform and the provider, so a simulation can
 * run it. It lists what its controllers watch, then campaigns, then acts. */
#pragma once

#include "cloud/provider.h"
#include "kube/election.h"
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
};

/* The cluster, provider, interner and metrics are borrowed, and must outlive the autoscaler. */
struct autoscaler_options {
    struct kube_cluster *cluster; /* also gives the platform and the log */
    struct provider *provider;    /* not yet started; the autoscaler sets its handler */
    struct interner *interner;    /* the one that the provider uses */
    struct metrics *metrics;      /* may be NULL */
    struct autoscaler_settings settings;
    const struct kube_election_options *election; /* copied; NULL leads without a Lease */

    /* Optional. Called once, from the loop, when it has ceased to act: with NULL after
     * autoscaler_stop, or with the reason why the Lease was lost. */
    void (*stopped)(void *context, const struct error *why);
    void *context;
};

struct autoscaler *autoscaler_new(const struct autoscaler_options *options);

/* Possible at any moment, as a crash is: it writes nothing and keeps the Lease. */
void autoscaler_free(struct autoscaler *autoscaler);

/* Stops acting and gives up the Lease. Further calls do nothing. */
void autoscaler_stop(struct autoscaler *autoscaler);

/* Whether it leads or could take over. If not, `err` says what stands in the way. */
MUST_CHECK bool autoscaler_ready(const struct autoscaler *autoscaler, struct error *err);

/* Whether its controllers are running. */
bool autoscaler_is_acting(const struct autoscaler *autoscaler);

const struct state *autoscaler_state(const struct autoscaler *autoscaler);
