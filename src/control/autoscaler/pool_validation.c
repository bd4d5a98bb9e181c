/* Reports in ValidationSucceeded what the CRD's schema cannot check about a NodePool. */
#include "control/autoscaler/fleet.h"

static const char *objection_to(const struct node_pool *pool, struct gates gates)
{
    if (pool->invalid)
        return pool->invalid;
    if (pool->is_static && !gates.static_capacity)
        return STATIC_CAPACITY_IS_OFF;
    return NULL;
}

static int64_t reconcile(struct task *task)
{
    const struct node_pool *pool = task_pool(task);

    if (!pool)
        return NEVER_MS;

    const char *objection = objection_to(pool, fleet_of(task->control)->settings.gates);
    SCOPED_STATUS_EDIT(edit, task, pool);

    if (objection)
        status_set(&edit, CONDITION_VALIDATION_SUCCEEDED, CONDITION_FALSE,
                   "NodePoolValidationFailed", objection);
    else
        status_set_true(&edit, CONDITION_VALIDATION_SUCCEEDED);
    if (objection && edit.changed)
        log_warn(&task->controller->log, "invalid NodePool", "NodePool", task->key, "error",
                 objection);
    pool_status_write(&edit, task);
    return NEVER_MS;
}

const struct controller_ops POOL_VALIDATION = {.observe = wake_pools, .reconcile = reconcile};
