/* Reports in NodeRegistrationHealthy whether a pool's machines manage to join.
 *
 * It is False at two timeouts among the last four attempts, and starts over when the pool or its
 * class is edited. A standby keeps the history too; after a restart the condition stands until
 * there is new evidence. */
#include "base/alloc.h"
#include "base/text.h"
#include "control/autoscaler/claim_stages.h"

#define HISTORY_MASK 0xFU
#define FAILURE_LIMIT 2

struct history {
    unsigned failures;  /* a bit for each attempt, the latest lowest */
    const char *reason; /* of the latest failure */
};

static void record_attempt(struct controller *controller, const struct node_claim *claim,
                           const struct claim_failure *failure)
{
    const char *name = pool_name_of(claim);
    const struct node_pool *pool =
        state_get(controller->control->state, KIND_NODE_POOL, NULL, name);
    struct history *history = map_get(controller->data, name);

    if (!pool)
        return;
    if (!history) {
        const struct condition *health =
            conditions_find(pool->conditions, CONDITION_REGISTRATION_HEALTHY);

        history = NEW(struct history);
        history->reason = "RegistrationFailed";
        if (health && health->status == CONDITION_FALSE)
            history->failures = (1U << FAILURE_LIMIT) - 1;
        map_put(controller->data, name, history);
    }
    history->failures = (history->failures << 1 | (failure != NULL)) & HISTORY_MASK;
    if (failure)
        history->reason = text_equal(failure->condition, CONDITION_LAUNCHED) ? "LaunchFailed"
                                                                             : "RegistrationFailed";
    controller_wake(controller, name);
}

static void observe_claim(struct controller *controller, const struct node_claim *before,
                          const struct node_claim *after)
{
    const struct claim_failure *failure = claim_failure_of(after);

    if (claim_became(before, after, CONDITION_REGISTERED))
        record_attempt(controller, after, NULL);
    else if (before && failure && failure->timeout && !claim_failure_of(before))
        record_attempt(controller, after, failure);
}

static bool starts_over(const struct node_pool *before, const struct node_pool *after)
{
    return before &&
           (!after || before->generation != after->generation ||
            (before->class_generation && before->class_generation != after->class_generation));
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    if (kind == KIND_NODE_CLAIM) {
        observe_claim(controller, before, after);
        return;
    }
    if (kind == KIND_NODE_POOL && starts_over(before, after))
        free(map_remove(controller->data, ((const struct object *)before)->name));
    wake_pools(controller, kind, before, after);
}

static void judge(struct status_edit *edit, const struct history *history)
{
    if (__builtin_popcount(history->failures) >= FAILURE_LIMIT)
        status_set(edit, CONDITION_REGISTRATION_HEALTHY, CONDITION_FALSE, history->reason,
                   "at least two of the last four machines did not join in time");
    else if (!(history->failures & 1))
        status_set_true(edit, CONDITION_REGISTRATION_HEALTHY);
}

static int64_t reconcile(struct task *task)
{
    const struct node_pool *pool = task_pool(task);
    const struct node_class *class =
        pool ? state_get(task->control->state, KIND_NODE_CLASS, NULL, pool->spec.class_ref.key)
             : NULL;

    if (!class)
        return NEVER_MS;

    const struct condition *health =
        conditions_find(pool->conditions, CONDITION_REGISTRATION_HEALTHY);
    const struct history *history = map_get(task->controller->data, task->key);
    SCOPED_STATUS_EDIT(edit, task, pool);

    if (!health || health->generation != pool->generation ||
        pool->class_generation != class->generation) {
        status_set(&edit, CONDITION_REGISTRATION_HEALTHY, CONDITION_UNKNOWN,
                   "AwaitingReconciliation", "no machine has joined since the last edit");
        json_set_int(status_fields(&edit), "nodeClassObservedGeneration", class->generation);
    } else if (history) {
        judge(&edit, history);
    }
    status_write(&edit, task);
    return NEVER_MS;
}

static void init(struct controller *controller)
{
    controller->data = NEW(struct map); /* of struct history, by pool name */
}

static void done(struct controller *controller)
{
    map_done_with(controller->data, free);
    free(controller->data);
}

const struct controller_ops POOL_HEALTH = {
    .init = init,
    .done = done,
    .observe = observe,
    .reconcile = reconcile,
};
