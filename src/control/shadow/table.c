/* The shadow's controllers. deploy/rbac-shadow.yaml is generated from this table. */
#include "control/shadow/shadow.h"

/* What plans are made from. A test holds it to what the autoscaler's planners follow. */
#define PLANNED                                                                                  \
    (KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE) | KIND_BIT(KIND_NODE_CLAIM) |                      \
     KIND_BIT(KIND_NODE_POOL) | KIND_BIT(KIND_CATALOG) | KIND_BIT(KIND_DAEMON_SET) |             \
     KIND_BIT(KIND_DISRUPTION_BUDGET) | KIND_BIT(KIND_NAMESPACE) | KIND_BIT(KIND_VOLUME_CLAIM) | \
     KIND_BIT(KIND_VOLUME) | KIND_BIT(KIND_STORAGE_CLASS) | KIND_BIT(KIND_CSI_NODE) | GATED_KINDS)

static const struct controller_spec CONTROLLERS[] = {
    [ROW_LAUNCHES] = {"shadow.launches", &SHADOW_LAUNCHES, .watches = PLANNED},
    [ROW_COMPARISON] = {"shadow.comparison", &SHADOW_COMPARISON, .watches = PLANNED},
    [ROW_DISRUPTION] = {"shadow.disruption", &SHADOW_DISRUPTION, .watches = PLANNED},
    [ROW_INSTANCES] = {"shadow.instances", &SHADOW_INSTANCES, .cloud = "list, node seen"},
};

struct controller_table shadow_table(void)
{
    return (struct controller_table){CONTROLLERS, LENGTH(CONTROLLERS)};
}
