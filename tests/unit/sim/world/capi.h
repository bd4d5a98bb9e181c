/* The parts of the scenes in which Cluster API's controllers run. Each is described in its file. */
#pragma once

#include "kube/capi/object.h"
#include "sim/metal.h"
#include "sim/world/parts.h"

#define DEPLOYMENTS "machinedeployments"
#define SETS "machinesets"

extern const struct cloud CAPI_CLOUD;
extern const struct part CAPI_PROVIDERS;
extern const struct part CAPI_OPERATOR;
extern const struct part CAPI_SCALING_CHECKS;
extern const struct part CAPI_MACHINE_CHECKS;
extern const struct part CAPI_CLAIM_CHECKS;

/* These follow CAPI_PROVIDERS. */
#define CAPI_PARTS &CAPI_OPERATOR, &CAPI_SCALING_CHECKS, &CAPI_MACHINE_CHECKS

/* What the operator has chosen for the whole run. */
struct capi_limits {
    int max_surge;
    int max_unavailable;
    int max_in_flight;
    int max_unhealthy; /* until the calm */
};

const struct capi_limits *capi_limits(const struct sim_world *world);
struct metal *world_metal(const struct sim_world *world);
const struct json *world_get_capi(const struct sim_world *world, const char *plural,
                                  const char *name);

int64_t replicas_of(const struct json *set_or_deployment);

/* The name of the owner of this kind, or "". */
const char *owner_name(const struct json *object, const char *kind);
bool machine_is_available(const struct json *machine);

/* Whether a health check has left it to its set. */
bool machine_is_condemned(const struct json *machine);

/* horizon_ms for a write that may be the last of a pass's, which go one by one and are repeated. */
int64_t capi_horizon_ms(const struct sim_world *world);

/* Whether the write that is being committed was held up in the server. */
bool write_is_stalled(const struct sim_world *world);
