/* What one MachineDeployment's nodes will be like. Private to the catalogs of Cluster API. */
#pragma once

#include "catalog/cluster_api.h"

struct member_shape {
    const struct atom *type_name;
    struct json *labels; /* without the instance type */
    struct resources capacity;
    struct taints taints;
    double price;
    const struct atom *volume_driver; /* or NULL */
    uint32_t volume_limit;
    struct deployment_sizes sizes;
};

/* `labels` lives in `scratch`, and all else in `arena`. An error names the annotation or field. */
MUST_CHECK bool member_describe(struct interner *interner, const struct member *member,
                                struct ec2_specs prices, struct arena *arena, struct arena *scratch,
                                struct member_shape *out, struct error *err);
