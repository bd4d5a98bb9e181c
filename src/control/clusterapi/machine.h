/* The Machine controller: from a Machine's providers to its Node, and back again when it goes. */
#pragma once

#include "control/clusterapi/pass.h"

#define MACHINE_FINALIZER "machine.cluster.x-k8s.io"

/* Its row must come after that of the controller which keeps the workload clusters. */
extern const struct capi_ops capi_machine_ops;
