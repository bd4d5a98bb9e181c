/* The simulated cloud: machines that exist only as records in the API server, and their kubelets.
 *
 * It serves EC2NodeClass from the built-in catalog, and KWOKNodeClass. */
#pragma once

#include "cloud/provider.h"
#include "kube/cluster.h"

#define SIM_DEFAULT_BOOT "2s"
#define SIM_DEFAULT_STARTUP_TAINT "1s"
#define SIM_DEFAULT_NAMESPACE "kube-system"

/* How machines behave. Each is a flag --sim-NAME, and an annotation tenon.sh/sim-NAME with which
 * a class overrides the flag. */
enum sim_setting {
    SIM_BOOT_TIME,
    SIM_ZONES,
    SIM_SPOT_DISCOUNT,
    SIM_NO_CAPACITY,
    SIM_NO_CAPACITY_RATE,
    SIM_NEVER_JOIN,
    SIM_NEVER_JOIN_RATE,
    SIM_STARTUP_TAINT_TIME,
    SIM_SETTING_COUNT,
};

/* A zeroed struct gives the defaults. Strings are borrowed for the provider's life. */
struct sim_options {
    const char *settings[SIM_SETTING_COUNT]; /* as the user wrote them; NULL or "" if unset */
    const char *instance_types_path;         /* KWOK's types; NULL or "" for its defaults */
    const char *namespace;                   /* of the instance records; NULL for kube-system */
    const char *catalog_path;                /* the types of every class; or NULL */
};

/* The kubelets talk to the API server through a client of their own, made from
 * `config`, a second copy of `cluster`'s. Returns NULL if an option is bad. */
MUST_CHECK struct provider *sim_provider_new_take(struct kube_cluster *cluster,
                                                  struct kube_config *config,
                                                  struct interner *interner,
                                                  const struct sim_options *options,
                                                  struct error *err);
