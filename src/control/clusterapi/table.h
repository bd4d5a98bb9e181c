/* The controllers of `tenon clusterapi`. */
#pragma once

#include "control/clusterapi/pass.h"

struct capi_table {
    const struct capi_controller *items;
    uint32_t count;
};

struct capi_table capi_table(void);
