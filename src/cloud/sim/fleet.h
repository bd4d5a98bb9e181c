/* The running machines: follows their records, and plays the kubelet for each.
 *
 * It touches only Nodes that carry LABEL_SIM_INSTANCE, and pods bound to those. */
#pragma once

#include "cloud/sim/record.h"

struct fleet;

/* Neither may free the fleet. */
struct fleet_handler {
    void (*started)(void *context, const char *claim_uid, const char *offering);
    void (*ended)(void *context, const char *claim_uid);
};

/* It works through `client`, and writes only while `leader` may. */
struct fleet *fleet_new(struct kube_cluster *client, const struct kube_cluster *leader,
                        const char *namespace, const struct fleet_handler *handler, void *context);
void fleet_free(struct fleet *fleet);

/* The instances borrow from the fleet. ERROR_NOT_READY until the records have been read. */
struct provider_reply fleet_list(const struct fleet *fleet, struct arena *arena);
