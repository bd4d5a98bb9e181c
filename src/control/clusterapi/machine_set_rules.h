/* What MachineSets and MachineDeployments must agree on: which Machines count and which go first,
 * and when a set is out of date. Pure. */
#pragma once

#include "catalog/cluster_api.h"
#include "kube/capi/cache.h"

#define REVISION_ANNOTATION "machinedeployment.clusters.x-k8s.io/revision"
#define DISABLE_CREATE_ANNOTATION CAPI_GROUP "/disable-machine-create"

CAPI_FIELD(SET_DELETION_ORDER, "spec.deletePolicy", "spec.deletion.order");
CAPI_FIELD(SET_NAMING, "spec.machineNamingStrategy.template", "spec.machineNaming.template");
CAPI_FIELD(DEPLOYMENT_ROLLOUT_AFTER, "spec.rolloutAfter", "spec.rollout.after");

int64_t set_replicas(const struct json *set_or_deployment);
int64_t set_revision(const struct json *set_or_deployment); /* 0 if it has none */

/* Why the set's Machines are not what the deployment asks for, or NULL if they are. */
const char *set_outdated(struct arena *arena, const struct json *set, const struct json *deployment,
                         int64_t now_ms);

/* When the deployment's rolloutAfter comes, or NEVER_MS. `deployment` may be NULL. */
int64_t set_rollout_due_ms(const struct json *deployment, int64_t now_ms);

/* Names the annotation by which upstream is moving the set's Machines in place; or NULL. */
const char *set_moving(struct arena *arena, const struct json *set);

/* Sorts a set's Machines, the first to be deleted first. `deployment` may be NULL. */
void set_sort_for_deletion(struct capi_objects *machines, const struct json *set,
                           const struct json *deployment, int64_t now_ms);

bool member_is_available(const struct json *machine);
bool member_has_ready_node(const struct json *machine);

/* Whether a health check has failed it and left it to its owner. */
bool member_needs_remediation(const struct json *machine);
