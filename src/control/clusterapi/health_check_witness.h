/* Has a workload cluster's API server confirm the cache before a Machine is marked. A watch can lag
 * or hang for some seconds before anything shows it. */
#pragma once

#include "base/map.h"
#include "control/clusterapi/pass.h"

/* A zeroed one is empty. */
struct witnesses {
    struct map by_node;
};

void witnesses_done(struct witnesses *witnesses);

/* Drops the answers that are too old to use. Call it first in a pass. */
void witnesses_expire(struct witnesses *witnesses, const struct capi_pass *pass);

/* Whether the server has just agreed with `nodes` about the Node of this name or, for "", about how
 * many there are. If not, it is asked, and the pass's key is woken. */
bool witnesses_confirm(struct witnesses *witnesses, const struct capi_pass *pass,
                       const char *cluster_key, const struct control *nodes, const char *name);
