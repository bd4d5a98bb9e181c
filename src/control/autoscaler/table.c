/* The autoscaler's controllers, with what each watches and writes. */
#include "control/autoscaler/fleet.h"
#include "control/drain.h"

#define PODS KIND_BIT(KIND_POD)
#define NODES KIND_BIT(KIND_NODE)
#define CLAIMS KIND_BIT(KIND_NODE_CLAIM)
#define POOLS KIND_BIT(KIND_NODE_POOL)
#define CLASSES KIND_BIT(KIND_NODE_CLASS)
#define CATALOGS KIND_BIT(KIND_CATALOG)
#define BUFFERS KIND_BIT(KIND_CAPACITY_BUFFER)

/* What the solver consults besides. */
#define CONSTRAINTS                                                                            \
    (KIND_BIT(KIND_DAEMON_SET) | KIND_BIT(KIND_DISRUPTION_BUDGET) | KIND_BIT(KIND_NAMESPACE) | \
     KIND_BIT(KIND_VOLUME_CLAIM) | KIND_BIT(KIND_VOLUME) | KIND_BIT(KIND_STORAGE_CLASS) |      \
     KIND_BIT(KIND_CSI_NODE))

#define CREATE VERB_BIT(VERB_CREATE)
#define PATCH VERB_BIT(VERB_PATCH)
#define STATUS VERB_BIT(VERB_PATCH_STATUS)
#define DELETE VERB_BIT(VERB_DELETE)
#define EVICT VERB_BIT(VERB_EVICT)

static const struct controller_spec CONTROLLERS[] = {
    {
        .name = "provisioner",
        .ops = &PROVISIONER,
        .watches = PODS | NODES | CLAIMS | POOLS | CATALOGS | GATED_KINDS,
        .reads = CONSTRAINTS,
        .writes = {[KIND_NODE_CLAIM] = CREATE},
    },
    {
        .name = "steering",
        .ops = &STEERING,
        .watches = PODS | NODES,
        .reads = CLAIMS | POOLS | CATALOGS | CONSTRAINTS,
        .writes = {[KIND_POD] = STATUS, [KIND_NODE] = PATCH},
    },
    {
        .name = "disruption",
        .ops = &DISRUPTION,
        .watches = PODS | NODES | CLAIMS | POOLS | CATALOGS | KIND_BIT(KIND_DISRUPTION_BUDGET) |
                   OVERLAY_KINDS | BUFFERS,
        .reads = (CONSTRAINTS & ~KIND_BIT(KIND_DISRUPTION_BUDGET)) | (BUFFER_KINDS & ~BUFFERS),
        .writes =
            {
                [KIND_NODE] = PATCH,
                [KIND_NODE_CLAIM] = CREATE | STATUS | DELETE,
                [KIND_NODE_POOL] = PATCH | STATUS,
            },
    },
    {
        .name = "static.deprovisioning",
        .ops = &STATIC_SURPLUS,
        .watches = POOLS | CLAIMS,
        .reads = PODS | NODES | CATALOGS,
        .writes = {[KIND_NODE_CLAIM] = DELETE},
    },
    {
        .name = "nodeclaim.lifecycle",
        .ops = &CLAIM_LIFECYCLE,
        .watches = CLAIMS | NODES,
        .writes = {[KIND_NODE_CLAIM] = PATCH | STATUS | DELETE, [KIND_NODE] = PATCH},
        .cloud = "launch",
    },
    {
        .name = "nodeclaim.termination",
        .ops = &CLAIM_TERMINATION,
        .watches = CLAIMS | NODES,
        .writes = {[KIND_NODE_CLAIM] = PATCH | STATUS, [KIND_NODE] = PATCH | DELETE},
        .cloud = "get, terminate",
    },
    {
        .name = "node.termination",
        .ops = &NODE_TERMINATION,
        .watches = NODES | CLAIMS | PODS,
        .reads = DRAIN_KINDS & ~PODS,
        .writes =
            {
                [KIND_POD] = EVICT | DELETE | STATUS,
                [KIND_NODE] = PATCH,
                [KIND_NODE_CLAIM] = STATUS | DELETE,
            },
        .cloud = "get, terminate",
    },
    {
        .name = "nodeclaim.podevents",
        .ops = &CLAIM_POD_EVENTS,
        .watches = PODS,
        .reads = NODES | CLAIMS | POOLS,
        .writes = {[KIND_NODE_CLAIM] = STATUS},
    },
    {
        .name = "nodeclaim.disruption",
        .ops = &CLAIM_MARKS,
        .watches = CLAIMS | POOLS | CLASSES,
        .reads = PODS | NODES | CATALOGS,
        .writes = {[KIND_NODE_CLAIM] = STATUS},
        .cloud = "drift",
    },
    {
        .name = "nodeclaim.expiration",
        .ops = &CLAIM_EXPIRATION,
        .watches = CLAIMS | POOLS,
        .reads = NODES,
        .writes = {[KIND_NODE_CLAIM] = DELETE},
    },
    {
        .name = "nodeclaim.consistency",
        .ops = &CLAIM_CONSISTENCY,
        .watches = CLAIMS | NODES,
        .writes = {[KIND_NODE_CLAIM] = STATUS},
        .cloud = "node seen",
    },
    {
        .name = "capacityreservation.capacitytype",
        .ops = &CLAIM_CAPACITY_TYPE,
        .watches = CLAIMS | NODES,
        .writes = {[KIND_NODE_CLAIM] = PATCH, [KIND_NODE] = PATCH},
        .cloud = "left reservation",
    },
    {
        .name = "nodeclaim.garbagecollection",
        .ops = &CLAIM_GARBAGE,
        .watches = CLAIMS | NODES,
        .reads = POOLS,
        .writes = {[KIND_NODE_CLAIM] = DELETE},
        .cloud = "get",
    },
    {
        .name = "instance.garbagecollection",
        .ops = &INSTANCE_GARBAGE,
        .watches = NODES,
        .reads = CLAIMS | POOLS,
        .writes = {[KIND_NODE] = PATCH | DELETE},
        .cloud = "list, terminate",
    },
    {
        .name = "interruption",
        .ops = &INTERRUPTION,
        .reads = CLAIMS | NODES,
        .writes = {[KIND_NODE_CLAIM] = PATCH | DELETE},
        .cloud = "set aside, acknowledge",
    },
    {
        .name = "node.health",
        .ops = &NODE_REPAIR,
        .watches = CLAIMS | NODES | POOLS,
        .reads = CATALOGS,
        .writes = {[KIND_NODE_CLAIM] = PATCH | DELETE},
    },
    {
        .name = "nodeclass.hash",
        .ops = &CLASS_HASH,
        .watches = CLASSES,
        .reads = CLAIMS,
        .writes = {[KIND_NODE_CLASS] = PATCH, [KIND_NODE_CLAIM] = PATCH},
    },
    {
        .name = "nodepool.hash",
        .ops = &POOL_HASH,
        .watches = POOLS,
        .reads = CLAIMS,
        .writes = {[KIND_NODE_POOL] = PATCH, [KIND_NODE_CLAIM] = PATCH},
    },
    {
        .name = "nodepool.validation",
        .ops = &POOL_VALIDATION,
        .watches = POOLS,
        .writes = {[KIND_NODE_POOL] = STATUS},
    },
    {
        .name = "nodepool.readiness",
        .ops = &POOL_READINESS,
        .watches = POOLS | CLASSES,
        .writes = {[KIND_NODE_POOL] = STATUS},
    },
    {
        .name = "nodepool.registrationhealth",
        .ops = &POOL_HEALTH,
        .watches = POOLS | CLASSES | CLAIMS,
        .writes = {[KIND_NODE_POOL] = STATUS},
    },
    {
        .name = "nodepool.counter",
        .ops = &POOL_COUNTER,
        .watches = POOLS | CLAIMS | NODES,
        .writes = {[KIND_NODE_POOL] = STATUS},
    },
    {
        .name = "nodeoverlay",
        .ops = &NODE_OVERLAY_STATUS,
        .watches = POOLS | CATALOGS | OVERLAY_KINDS,
        .writes = {[KIND_NODE_OVERLAY] = STATUS},
    },
    {
        .name = "capacitybuffer",
        .ops = &BUFFER_STATUS,
        .reads = BUFFERS,
        .writes = {[KIND_CAPACITY_BUFFER] = STATUS},
    },
    {
        .name = "reporter",
        .ops = &REPORTER,
        .watches = CLAIMS | NODES,
        .reads = POOLS | CATALOGS | PODS,
    },
    {
        .name = "metrics",
        .ops = &METERS,
        .watches = PODS | NODES | CLAIMS | POOLS | CLASSES,
        .reads = CATALOGS,
    },
};

struct controller_table autoscaler_table(void)
{
    return (struct controller_table){CONTROLLERS, LENGTH(CONTROLLERS)};
}
