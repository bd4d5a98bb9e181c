/* The running machines: follows their records, and plays the kubelet for each.
 *
 * It touches only Nodes that carry LABEL_SIM_INSTANCE, and pods bound to those. */
#pragma once

#include "cloud/sim/record.h"

struct fleet;

/* None may free the fleet. */
struct fleet_handler {
    void (*started)(void *context, const char *claim_uid, const char *offering);
    void (*ended)(void *context, const char *claim_uid);
    void (*interrupted)(void *context, const struct interruption *interruption);
};

/* It works through `client`, and writes only while `leader` may. */
struct fleet *fleet_new(struct kube_cluster *client, const struct kube_cluster *leader,
                        const char *namespace, const struct fleet_handler *handler, void *context);
void fleet_free(struct fleet *fleet);

/* The instances borrow from the fleet. ERROR_NOT_READY until the records have been read. */
struct provider_reply fleet_list(const struct fleet *fleet, struct arena *arena);

/* Whether the machine's Node asks that the cloud deny its existence. Accepts a NULL fleet. */
bool fleet_hides(const struct fleet *fleet, const char *claim_uid);

/* Takes away the annotation that raised the interruption. Accepts a NULL fleet. */
void fleet_acknowledge(struct fleet *fleet, const char *id);
