/* The Cluster controller. */
#pragma once

#include "control/clusterapi/pass.h"

extern const struct capi_ops capi_cluster_ops;
