/* Asks each workload cluster for "/" every ten seconds, within a bound on connections.
 *
 * A probe starts in the quick lane. One that has taken a second moves to the slow lane, and waits
 * there if that is full, so clusters that hang delay only each other. Waiting is never a failure.
 */
#pragma once

#include "base/list.h"
#include "control/clusterapi/workload.h"

struct probe;

struct probe_lane {
    struct list waiting;
    struct list running;
};

struct prober_handler {
    /* The kubeconfig to use, for the prober to free. After ERROR_NOT_READY the probe is skipped. */
    struct kube_config *(*config)(struct probe *probe, struct error *err);

    /* After each probe. `news` is whether the health or the problem has changed. */
    void (*done)(struct probe *probe, bool news);
};

struct prober {
    struct platform *platform;
    const struct prober_handler *handler;
    struct probe_lane quick, slow;
    struct timer turn;
};

struct probe {
    enum workload_health health;
    int64_t answered_ms;
    char *problem;  /* NULL unless the latest probe failed */
    bool keep_open; /* the owner's to set: the cluster has a connection, which probes share */

    /* Private. Times are on the monotonic clock. */
    struct prober *prober;
    struct list_link link;
    struct operation *call;
    struct timer timer; /* until it is due, or has been in the quick lane too long */
    int64_t started_ms;
    int64_t trusted_until_ms; /* a failure from then on makes it unreachable */
    bool slow;
};

/* Its probes must be done before it. */
void prober_init(struct prober *prober, struct platform *platform,
                 const struct prober_handler *handler);
void prober_done(struct prober *prober);

/* The first probe is due at once. */
void probe_init(struct probe *probe, struct prober *prober);
void probe_done(struct probe *probe);

/* Drops any probe under way, and makes another due: for a new kubeconfig. */
void probe_again(struct probe *probe);
