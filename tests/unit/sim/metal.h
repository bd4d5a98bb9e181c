/* Providers for Cluster API's real controllers to work with, and the kubelets of their machines.
 *
 * They keep to the contracts: they touch no object that lacks its Machine, and hold a finalizer
 * while a machine runs. The testbed is both the management cluster and that of default/main. */
#pragma once

#include "sim/testbed.h"

#define METAL_MACHINES "metalmachines"
#define METAL_CONFIGS "metalconfigs"

struct metal {
    struct testbed *bed;
    const char *version; /* of Cluster API, and of the contracts */
    int64_t boot_ms;     /* from a MetalMachine's creation to its Node's */
    const char *taints;  /* that Nodes register with beside Cluster API's own, as YAML */
    struct arena arena;
    struct timer round;
};

/* Creates the CRDs, the Cluster with its providers and kubeconfig, the MetalConfigTemplate `boot`,
 * and the MetalMachineTemplates `small` and `large`, with 2 and 4 cores. */
void metal_init(struct metal *metal, struct testbed *bed, const char *version);
void metal_done(struct metal *metal);

/* Chooses between what v1beta1 and v1beta2 call for. */
const char *metal_either(const struct metal *metal, const char *v1beta1, const char *v1beta2);

/* Creates an object of Cluster API's, or merges into one. Both texts are members of YAML maps. */
void metal_apply(struct metal *metal, const char *kind, const char *name, const char *metadata,
                 const char *spec);

/* A MachineDeployment of Machines of that size, which has the label `pool: NAME` on each. */
void metal_add_deployment(struct metal *metal, const char *name, const char *size, int replicas);

/* A small Machine with its provider objects, as a control plane or a user would make it. */
void metal_add_machine(struct metal *metal, const char *name, const char *metadata);

/* Of the namespace `default`; NULL if absent. */
const struct json *metal_get(const struct metal *metal, const char *plural, const char *name);
