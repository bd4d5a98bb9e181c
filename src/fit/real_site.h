/* Makes the site of a node that exists or is on its way. */
#pragma once

#include "fit/world.h"

/* The site starts out gone: see world_set_gone. */
struct site *real_site_new(struct world *world, const struct host *host);

/* Holds room for a pod that has yet to arrive. */
void real_site_hold(struct world *world, struct site *site, const struct pod *pod,
                    struct resources requests);
