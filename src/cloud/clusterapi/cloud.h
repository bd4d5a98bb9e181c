/* What the parts of the provider share. */
#pragma once

#include "base/list.h"
#include "catalog/cluster_api.h"
#include "cloud/clusterapi/provider.h"
#include "cloud/offerings.h"
#include "kube/capi/cache.h"

struct capi_cloud {
    struct provider provider;
    struct cluster_api_options options;
    struct platform *platform;
    struct capi_cache *cache;
    bool started;

    struct offers *offers;
    struct map stewards;  /* by MachineDeployment */
    struct list launches; /* that have chosen a MachineDeployment, and are not answered yet */
};

/* The workload cluster's Cluster, or NULL and why. Until there is one, an object's absence proves
 * nothing: the flags may name the wrong place. */
MUST_CHECK const struct json *cloud_cluster(const struct capi_cloud *cloud,
                                            const struct capi_view *view, struct error *err);

/* The workload cluster's objects of that kind. */
struct capi_objects cloud_list(const struct capi_cloud *cloud, const struct capi_view *view,
                               enum capi_kind kind);
