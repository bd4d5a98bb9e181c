/* A spread looks at the domains where a pool could launch a node for the pod, besides those that
 * have nodes. */
#pragma once

#include "fit/world.h"

/* Notes them in the counters of the group's spreads. */
void domains_open(struct world *world, struct group *group);
