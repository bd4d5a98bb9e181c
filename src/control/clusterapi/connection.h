/* Decides what is kept of each workload cluster: nothing, a probe, or its Nodes too. */
#pragma once

#include "control/clusterapi/pass.h"

/* It makes `capi->workloads`, so its row comes before those that use them. */
extern const struct capi_ops capi_connection_ops;
