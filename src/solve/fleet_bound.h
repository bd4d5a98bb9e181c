/* A lower bound for the whole fleet, to set beside its cost. */
#pragma once

#include "solve/disruption.h"

/* No nodes that the pools could launch now would hold, for less, the pods that `plan` and
 * `disruptions` leave on their nodes. Static pools count at their price. */
double fleet_bound(const struct snapshot *snapshot, const struct solve_options *options,
                   const struct plan *plan, const struct disruption_plan *disruptions,
                   struct candidacy *candidacy);
