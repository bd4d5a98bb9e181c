/* The controllers of `tenon clusterapi`, in the order in which they are made. */
#include "control/clusterapi/table.h"

#include "control/clusterapi/cluster.h"
#include "control/clusterapi/connection.h"
#include "control/clusterapi/health_check.h"
#include "control/clusterapi/machine.h"
#include "control/clusterapi/machine_set.h"

#define CREATE VERB_BIT(VERB_CREATE)
#define PATCH VERB_BIT(VERB_PATCH)
#define STATUS VERB_BIT(VERB_PATCH_STATUS)
#define DELETE VERB_BIT(VERB_DELETE)

#define MACHINES CAPI_BIT(CAPI_MACHINE)
#define SETS CAPI_BIT(CAPI_MACHINE_SET)
#define DEPLOYMENTS CAPI_BIT(CAPI_MACHINE_DEPLOYMENT)

static const struct capi_controller controllers[] = {
    /* First, as the others use the connections that it keeps. */
    {"connection", CAPI_CLUSTER, &capi_connection_ops, .reads = MACHINES},
    {"cluster", CAPI_CLUSTER, &capi_cluster_ops,
     .reads = MACHINES | SETS | DEPLOYMENTS | CAPI_BIT(CAPI_MACHINE_POOL),
     .writes = {[CAPI_MACHINE] = DELETE,
                [CAPI_MACHINE_SET] = DELETE,
                [CAPI_MACHINE_DEPLOYMENT] = DELETE,
                [CAPI_MACHINE_POOL] = DELETE},
     .provider_writes = PATCH | DELETE, .secret_writes = CREATE},
    {"machine", CAPI_MACHINE, &capi_machine_ops,
     .reads = SETS | DEPLOYMENTS | CAPI_BIT(CAPI_MACHINE_DRAIN_RULE),
     .provider_writes = PATCH | DELETE},
    {"machineset", CAPI_MACHINE_SET, &capi_machine_set_ops, .reads = MACHINES | DEPLOYMENTS,
     .writes = {[CAPI_MACHINE] = CREATE | PATCH | STATUS | DELETE},
     .provider_writes = CREATE | PATCH | DELETE},
    {"machinedeployment", CAPI_MACHINE_DEPLOYMENT, &capi_machine_deployment_ops,
     .reads = MACHINES | SETS, .writes = {[CAPI_MACHINE_SET] = CREATE | PATCH | DELETE},
     .provider_writes = PATCH},
    {"machinehealthcheck", CAPI_MACHINE_HEALTH_CHECK, &capi_health_check_ops, .reads = MACHINES,
     .writes = {[CAPI_MACHINE] = STATUS}, .provider_writes = CREATE | DELETE},
};

struct capi_table capi_table(void)
{
    return (struct capi_table){controllers, LENGTH(controllers)};
}
