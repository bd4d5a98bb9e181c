/* Where each version of Cluster API's objects, and of its contracts, keeps a field. */
#pragma once

#include "codec/json.h"

enum capi_version {
    CAPI_V1BETA1,
    CAPI_V1BETA2,
};

/* Dotted paths; NULL where a version has no such field. */
struct capi_field {
    const char *v1beta1;
    const char *v1beta2;
};

const char *capi_version_name(enum capi_version version);

/* Of a Cluster, a Machine or another core object, by its apiVersion. */
enum capi_version capi_version_of(const struct json *object);

/* A field of a core object, or NULL. */
struct json *capi_field(const struct json *object, struct capi_field field);

/* A field of a provider's object, under the contract that it serves. */
struct json *capi_contract_field(const struct json *object, enum capi_version contract,
                                 struct capi_field field);

/* Sets a field of a core object, if its version has it. A NULL `value` removes it. */
void capi_set_field_take(struct json *object, struct capi_field field, struct json *value);

/* The same for a dotted path that every version shares. */
void capi_set_take(struct json *object, const char *path, struct json *value);

/* The table: a name, the path in v1beta1, the path in v1beta2. */
#define CAPI_FIELD(name, v1beta1, v1beta2) static const struct capi_field name = {v1beta1, v1beta2}

/* Every core kind. */
CAPI_FIELD(CAPI_CONDITIONS, "status.v1beta2.conditions", "status.conditions");
CAPI_FIELD(CAPI_LEGACY_CONDITIONS, "status.conditions", "status.deprecated.v1beta1.conditions");
CAPI_FIELD(CAPI_FAILURE_REASON, "status.failureReason", "status.deprecated.v1beta1.failureReason");
CAPI_FIELD(CAPI_FAILURE_MESSAGE, "status.failureMessage",
           "status.deprecated.v1beta1.failureMessage");

/* Clusters and Machines. */
CAPI_FIELD(CAPI_INFRASTRUCTURE_PROVISIONED, "status.infrastructureReady",
           "status.initialization.infrastructureProvisioned");

/* Clusters. */
CAPI_FIELD(CAPI_CONTROL_PLANE_INITIALIZED, "status.controlPlaneReady",
           "status.initialization.controlPlaneInitialized");
CAPI_FIELD(CAPI_CONTROL_PLANE_COUNTERS, "status.v1beta2.controlPlane", "status.controlPlane");
CAPI_FIELD(CAPI_WORKER_COUNTERS, "status.v1beta2.workers", "status.workers");

/* Machines. */
CAPI_FIELD(CAPI_BOOTSTRAP_CREATED, "status.bootstrapReady",
           "status.initialization.bootstrapDataSecretCreated");
CAPI_FIELD(CAPI_FAILURE_DOMAIN, NULL, "status.failureDomain");
CAPI_FIELD(CAPI_DRAIN_TIMEOUT, "spec.nodeDrainTimeout", "spec.deletion.nodeDrainTimeoutSeconds");
CAPI_FIELD(CAPI_VOLUME_TIMEOUT, "spec.nodeVolumeDetachTimeout",
           "spec.deletion.nodeVolumeDetachTimeoutSeconds");
CAPI_FIELD(CAPI_NODE_DELETION_TIMEOUT, "spec.nodeDeletionTimeout",
           "spec.deletion.nodeDeletionTimeoutSeconds");

/* MachineSets and MachineDeployments. */
CAPI_FIELD(CAPI_READY_REPLICAS, "status.v1beta2.readyReplicas", "status.readyReplicas");
CAPI_FIELD(CAPI_AVAILABLE_REPLICAS, "status.v1beta2.availableReplicas", "status.availableReplicas");
CAPI_FIELD(CAPI_UP_TO_DATE_REPLICAS, "status.v1beta2.upToDateReplicas", "status.upToDateReplicas");

/* Providers' objects, by contract. */
CAPI_FIELD(CONTRACT_PROVISIONED, "status.ready", "status.initialization.provisioned");
CAPI_FIELD(CONTRACT_DATA_SECRET_CREATED, "status.ready", "status.initialization.dataSecretCreated");
CAPI_FIELD(CONTRACT_INITIALIZED, "status.initialized",
           "status.initialization.controlPlaneInitialized");
CAPI_FIELD(CONTRACT_CONTROL_PLANE_READY, "status.ready",
           "status.initialization.controlPlaneInitialized");
CAPI_FIELD(CONTRACT_UP_TO_DATE_REPLICAS, "status.updatedReplicas", "status.upToDateReplicas");
