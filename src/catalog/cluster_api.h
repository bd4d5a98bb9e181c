/* Catalogs whose offerings are Cluster API's MachineDeployments, in either version of that API. */
#pragma once

#include "catalog/ec2_spec.h"
#include "codec/json.h"
#include "model/catalog.h"

#define CLUSTER_API_CLASS_KIND "ClusterAPINodeClass"
#define LABEL_MEMBER "node.cluster.x-k8s.io/karpenter-member"
#define LABEL_MACHINE_DEPLOYMENT "tenon.sh/machine-deployment" /* of a claim and its Node */

/* Of a class. */
#define ANNOTATION_LAUNCH_TIMEOUT "tenon.sh/launch-timeout"
#define ANNOTATION_REGISTRATION_TIMEOUT "tenon.sh/registration-timeout"

/* Of a MachineDeployment's annotations. */
#define PREFIX_CAPACITY "capacity.cluster-autoscaler.kubernetes.io/"
#define PREFIX_GROUP_SIZE "cluster.x-k8s.io/cluster-api-autoscaler-node-group-"

#define ANNOTATION_CLAIMS "tenon.sh/claims"   /* of a MachineDeployment: its ledger */
#define ANNOTATION_MACHINE "tenon.sh/machine" /* of a claim: "namespace/name" */

/* Of a MachineDeployment or MachineSet: the keys that it has passed on to its children. */
#define ANNOTATION_PROPAGATED "tenon.sh/propagated"

/* The rolloutAfter that a MachineSet was made for, which tells even if the server's clock lags. */
#define ANNOTATION_ROLLOUT_AFTER "tenon.sh/rollout-after"

/* Its ledger must fit in the 256 KiB that an object's annotations may hold. */
#define DEPLOYMENT_MAX_SIZE 1000

struct member {
    const struct json *deployment;
    const struct json *template; /* its infrastructure machine template, or NULL */
    const char *template_error;  /* why there is none, or NULL */
    struct resources seen;       /* what one of its Nodes had for pods, if any has been seen */
    bool paused;
    bool rolling;
    bool set_aside;
};

struct members {
    struct member *items;
    uint32_t count;
    uint32_t capacity;
};

struct deployment_sizes {
    int64_t replicas;
    int64_t min;
    int64_t max; /* at most DEPLOYMENT_MAX_SIZE */
};

MUST_CHECK bool deployment_sizes_read(const struct json *deployment, struct deployment_sizes *out,
                                      struct error *err);

/* By its own spec.paused or annotation, or because it is being deleted. */
bool deployment_is_paused(const struct json *deployment);

/* Checks the class's selector, and overwrites the timeouts that it sets. */
MUST_CHECK bool class_settings_read(struct interner *interner, const struct json *class,
                                    int64_t *launch_ms, int64_t *registration_ms,
                                    struct error *err);

/* Whether it has LABEL_MEMBER and meets the class's selector. No selector picks all. */
bool deployment_is_member(struct interner *interner, const struct json *class,
                          const struct json *deployment);

/* Leaves out each member that it cannot describe, and says why in `problems`. `prices` are for
 * those without a price of their own. The caller gets the one reference. */
struct catalog *members_catalog_new(struct interner *interner, const char *key,
                                    const struct members *members, struct ec2_specs prices,
                                    struct buf *problems);
