/* What to do when the server shows an object that the watch should have brought, and has not. */
#pragma once

#include "sync/cluster_sync.h"

/* Once may be a race with the object's deletion. The second time, its kind is listed again, and is
 * not current until then. */
void cluster_sync_doubt(struct cluster_sync *sync, const struct object *object,
                        const struct error *why);
