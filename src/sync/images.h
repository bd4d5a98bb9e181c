/* A Node's images take more memory than all the rest of it, and only the scheduler's scores use
 * them. So they are left out unless asked for, which must be before the first list. */
#pragma once

#include "sync/cluster_sync.h"

void cluster_sync_keep_images(struct cluster_sync *sync);
