/* Reports in ValidationSucceeded whether a NodeOverlay is applied. Applying it needs no controller:
 * see state/pool_catalogs.h. */
#include "base/text.h"
#include "control/autoscaler/fleet.h"
#include "state/pool_catalogs.h"

#define ALL_KEY ":all"

/* Any overlay, pool or catalog can start or end a conflict between others. */
static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    (void)kind;
    (void)before;
    (void)after;
    if (state_count(controller->control->state, KIND_NODE_OVERLAY))
        controller_wake(controller, ALL_KEY);
}

static bool is_reported(const struct node_overlay *overlay, const struct overlay_refusal *refusal)
{
    const struct condition *shown =
        conditions_find(overlay->conditions, CONDITION_VALIDATION_SUCCEEDED);

    return shown && shown->generation == overlay->generation &&
           (refusal ? text_equal(shown->message, refusal->message)
                    : shown->status == CONDITION_TRUE);
}

static int64_t wake_outdated(struct task *task)
{
    const struct state *state = task->control->state;

    STATE_EACH(struct node_overlay, overlay, state, KIND_NODE_OVERLAY)
        if (!is_reported(overlay, state_overlay_refusal(state, overlay->meta.name)))
            controller_wake(task->controller, overlay->meta.name);
    return NEVER_MS;
}

static int64_t reconcile(struct task *task)
{
    static const char *const parts[] = {CONDITION_VALIDATION_SUCCEEDED, NULL};
    const struct state *state = task->control->state;

    if (text_equal(task->key, ALL_KEY))
        return wake_outdated(task);

    const struct node_overlay *overlay = state_get(state, KIND_NODE_OVERLAY, NULL, task->key);

    if (!overlay)
        return NEVER_MS;

    const struct overlay_refusal *refusal = state_overlay_refusal(state, task->key);
    SCOPED_STATUS_EDIT(edit, task, overlay);

    if (refusal)
        status_set(&edit, CONDITION_VALIDATION_SUCCEEDED, CONDITION_FALSE, refusal->reason,
                   refusal->message);
    else
        status_set_true(&edit, CONDITION_VALIDATION_SUCCEEDED);
    if (refusal && edit.changed)
        log_warn(&task->controller->log, "leaving out a NodeOverlay", "NodeOverlay", task->key,
                 "error", refusal->message);
    status_set_ready(&edit, parts);
    status_write(&edit, task);
    return NEVER_MS;
}

const struct controller_ops NODE_OVERLAY_STATUS = {.observe = observe, .reconcile = reconcile};
