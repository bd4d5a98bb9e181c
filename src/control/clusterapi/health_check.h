/* The MachineHealthCheck controller: marks unhealthy Machines, and asks for their repair. */
#pragma once

#include "control/clusterapi/pass.h"

extern const struct capi_ops capi_health_check_ops;
