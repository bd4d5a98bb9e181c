/* The provider's requests, as reads and writes of instance records. */
#pragma once

#include "cloud/sim/fleet.h"
#include "cloud/sim/market.h"

/* What the requests work on. It outlives them. */
struct sim_cloud {
    struct kube_cluster *cluster; /* tenon's own client, for the sake of its gate on writes */
    const char *namespace;
    struct market market;
    struct fleet *fleet; /* NULL unless started */
};

struct operation *sim_launch(struct sim_cloud *cloud, const struct node_claim *claim,
                             provider_reply_fn *done, void *context);
struct operation *sim_get(struct sim_cloud *cloud, const struct instance_ref *ref,
                          provider_reply_fn *done, void *context);
struct operation *sim_terminate(struct sim_cloud *cloud, const struct instance_ref *ref,
                                provider_reply_fn *done, void *context);
struct operation *sim_list(struct sim_cloud *cloud, provider_reply_fn *done, void *context);
