/* Each pool's catalog under the NodeOverlays. They are worked out when they are next asked for
 * after a change, so a reader never sees a pool or catalog that the overlays have yet to reach. */
#pragma once

#include "model/node_overlay.h"
#include "state/snapshot.h"
#include "state/state.h"

/* The catalogs that NodeOverlays have changed, by pool. */
struct object_list state_pool_catalogs(const struct state *state);

/* What a class offers to the pool of this name, which may be NULL. NULL without a catalog. */
const struct catalog *state_catalog(const struct state *state, const char *pool,
                                    const char *class_key);

/* The same for any catalog of the pool's class, such as a provider's own; a new reference. */
const struct catalog *state_overlay_catalog(const struct state *state, const char *pool,
                                            const struct catalog *catalog);

/* Why the overlay of this name is left out, or NULL. */
const struct overlay_refusal *state_overlay_refusal(const struct state *state, const char *name);
