/* Changes to the conditions of Nodes, claims, pools and classes, and those objects' ends. */
#pragma once

#include "control/control.h"

/* Counts a change, and records its Events. `after` is NULL for an object that has gone. */
void conditions_observe(const struct control *control, const struct object *before,
                        const struct object *after);
