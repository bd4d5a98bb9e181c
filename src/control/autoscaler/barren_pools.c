#include "control/autoscaler/barren_pools.h"

#include "cloud/offerings.h"
#include "model/pool.h"
#include "state/pool_catalogs.h"

void report_barren_pools(const struct control *control)
{
    STATE_EACH(struct node_pool, pool, control->state, KIND_NODE_POOL) {
        SCOPED_ARENA(arena);
        const struct catalog *catalog =
            state_catalog(control->state, pool->meta.name, pool->spec.class_ref.key);
        struct node_claim smallest = {.meta.labels = pool->node_labels, .spec = pool->spec};

        if (pool->ready && catalog && !choices_for_claim(&arena, catalog, &smallest).count)
            control_warning(control, pool, "NoCompatibleInstanceTypes",
                            "No instance type that is available meets its requirements");
    }
}
