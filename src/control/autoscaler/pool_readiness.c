/* Mirrors the readiness of a NodePool's class in NodeClassReady. */
#include "control/autoscaler/fleet.h"

static void set_unready(struct status_edit *edit, const struct class_ref *ref, const char *reason,
                        const char *detail)
{
    status_set(edit, CONDITION_NODE_CLASS_READY, CONDITION_FALSE, reason,
               arena_printf(&edit->arena, "%s %s: %s", ref->kind, ref->name, detail));
}

static int64_t reconcile(struct task *task)
{
    const struct node_pool *pool = task_pool(task);

    if (!pool)
        return NEVER_MS;

    const struct class_ref *ref = &pool->spec.class_ref;
    const struct node_class *class =
        state_get(task->control->state, KIND_NODE_CLASS, NULL, ref->key);
    const struct condition *ready =
        class ? conditions_find(class->conditions, CONDITION_READY) : NULL;
    SCOPED_STATUS_EDIT(edit, task, pool);

    if (!class)
        set_unready(&edit, ref, "NodeClassNotFound",
                    "not found; create it, after installing its CRD if that is missing");
    else if (class->meta.deleted_ms)
        set_unready(&edit, ref, "NodeClassTerminating", "being deleted");
    else if (!ready || ready->status == CONDITION_UNKNOWN)
        set_unready(&edit, ref, "NodeClassReadinessUnknown", "not resolved yet");
    else if (ready->status == CONDITION_FALSE)
        set_unready(&edit, ref, ready->reason, ready->message);
    else
        status_set_true(&edit, CONDITION_NODE_CLASS_READY);
    pool_status_write(&edit, task);
    return NEVER_MS;
}

const struct controller_ops POOL_READINESS = {.observe = wake_pools, .reconcile = reconcile};
