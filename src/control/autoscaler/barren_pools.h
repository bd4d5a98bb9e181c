/* Pools that can launch nothing, whatever the pod. */
#pragma once

#include "control/control.h"

/* Records an Event on each Ready pool whose requirements no available offering meets. */
void report_barren_pools(const struct control *control);
