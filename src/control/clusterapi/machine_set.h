/* The MachineSet and MachineDeployment controllers. */
#pragma once

#include "control/clusterapi/pass.h"

extern const struct capi_ops capi_machine_set_ops;
extern const struct capi_ops capi_machine_deployment_ops;
