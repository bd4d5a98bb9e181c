/* Cluster API, a machine provider and the kubelets, naively and without faults.
 *
 * A MachineDeployment that shrinks takes Machines that are being deleted, then marked ones, then
 * the oldest, which is the worst choice that the contract allows. */
#pragma once

#include "sim/testbed.h"

struct cluster_api {
    struct testbed *bed;
    int64_t boot_ms;  /* until a Machine has a provider ID and a Node */
    bool barren;      /* it creates no Machines */
    uint32_t unasked; /* Machines that it chose to delete by their age */
    struct timer round;
};

/* Also creates the CRDs, the Cluster default/main and the machine template `metal`. */
void cluster_api_init(struct cluster_api *api, struct testbed *bed, const char *version);
void cluster_api_done(struct cluster_api *api);

/* Creates one CRD, whose contract is its version. */
void cluster_api_define(struct testbed *bed, const char *group, const char *plural,
                        const char *kind, const char *version);
