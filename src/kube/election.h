/* Leader election on a Lease, compatible with client-go's. It drives the cluster's write gate.
 *
 * The gate is open until `renew_deadline_ms` after the latest successful renewal was sent. Others
 * wait the longer `lease_duration_ms` from when they saw it, so two leaders never write at once. */
#pragma once

#include "kube/cluster.h"

struct kube_election;

/* Strings are copied. */
struct kube_election_options {
    const char *namespace;
    const char *name;
    const char *identity;      /* unique to this process, such as "HOSTNAME_UUID" */
    int64_t lease_duration_ms; /* 0 for 15 seconds */
    int64_t renew_deadline_ms; /* 0 for 10 seconds; must be less than the duration */
    int64_t retry_period_ms;   /* 0 for 2 seconds */
};

/* Either may free the election. */
struct kube_election_handler {
    void (*elected)(void *context);

    /* The gate is shut and the election is over: the process should exit. */
    void (*lost)(void *context, const struct error *why);
};

/* Shuts the gate and starts to campaign. */
struct kube_election *kube_election_new(struct kube_cluster *cluster,
                                        const struct kube_election_options *options,
                                        const struct kube_election_handler *handler, void *context);

/* Shuts the gate, without releasing the Lease. */
void kube_election_free(struct kube_election *election);

/* Shuts the gate, ends the campaign and gives up the Lease if it is ours, so that a standby need
 * not wait. Calls `released` with the election's context within a few seconds, come what may. */
void kube_election_release(struct kube_election *election, void (*released)(void *context));

bool kube_election_is_leader(const struct kube_election *election);

/* Why the latest attempt failed, or NULL. Another's holding the Lease is not a failure. */
const struct error *kube_election_error(const struct kube_election *election);
