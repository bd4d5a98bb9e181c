/* Takes a NodeClaim through launch, registration and initialization, or deletes it. */
#include "base/text.h"
#include "control/autoscaler/claim_stages.h"

static const struct claim_failure FAILURES[] = {
    {CONDITION_LAUNCHED, REASON_NO_CAPACITY, "insufficient_capacity", false},
    {CONDITION_LAUNCHED, REASON_CLASS_NOT_READY, "nodeclass_not_ready", false},
    {CONDITION_LAUNCHED, REASON_LAUNCH_TIMEOUT, "launch_timeout", true},
    {CONDITION_REGISTERED, REASON_REGISTRATION_TIMEOUT, "registration_timeout", true},
};

const struct claim_failure *claim_failure_of(const struct node_claim *claim)
{
    for (size_t i = 0; claim && i < LENGTH(FAILURES); i++) {
        const struct condition *found = conditions_find(claim->conditions, FAILURES[i].condition);

        if (found && found->status == CONDITION_FALSE &&
            text_equal(found->reason, FAILURES[i].reason))
            return &FAILURES[i];
    }
    return NULL;
}

int64_t claim_timeout_ms(const struct task *task, const struct node_claim *claim,
                         const char *condition)
{
    struct start_timeouts own =
        provider_timeouts(fleet_of(task->control)->provider, claim->spec.class_ref.key);

    if (text_equal(condition, CONDITION_LAUNCHED))
        return own.launch_ms ? own.launch_ms : LAUNCH_TIMEOUT_MS;
    return own.registration_ms ? own.registration_ms : REGISTRATION_TIMEOUT_MS;
}

int64_t claim_timeout_at(const struct task *task, const struct node_claim *claim,
                         const char *condition)
{
    const struct condition *found = conditions_find(claim->conditions, condition);

    return (found && found->changed_ms ? found->changed_ms : claim->meta.created_ms) +
           claim_timeout_ms(task, claim, condition);
}

static int64_t advance(struct task *task, const struct node_claim *claim)
{
    static const char *const parts[] = {CONDITION_LAUNCHED, CONDITION_REGISTERED,
                                        CONDITION_INITIALIZED, NULL};
    SCOPED_STATUS_EDIT(edit, task, claim);
    int64_t next_ms = NEVER_MS;

    if (!conditions_true(claim->conditions, CONDITION_LAUNCHED)) {
        next_ms = claim_launch(task, claim, &edit);
    } else {
        task_forget(task);
        if (!conditions_true(claim->conditions, CONDITION_REGISTERED))
            next_ms = claim_register(task, claim, &edit);
        else if (!conditions_true(claim->conditions, CONDITION_INITIALIZED))
            next_ms = claim_initialize(task, claim, &edit);
    }
    if (!task->operation && edit.changed) {
        status_set_ready(&edit, parts);
        status_write(&edit, task);
    }
    return next_ms;
}

static int64_t reconcile(struct task *task)
{
    const struct node_claim *claim = task_claim(task);
    const struct object *intended =
        state_get(task->control->state, KIND_NODE_CLAIM, NULL, task->key);

    if (!claim || !intended || intended->deleted_ms)
        return task_forget(task);
    if (claim_failure_of(claim))
        return task_delete(task, claim);

    /* Without the finalizer, a deletion would leave the instance behind. */
    if (!texts_contain(claim->finalizers, FINALIZER_TERMINATION))
        return task_set_finalizer(task, claim, claim->finalizers, FINALIZER_TERMINATION, true);
    return advance(task, claim);
}

const struct controller_ops CLAIM_LIFECYCLE = {
    .observe = wake_claims,
    .reconcile = reconcile,
    .forget = claim_launch_forget,
};
