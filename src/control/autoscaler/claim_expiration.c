/* Deletes a NodeClaim once its own expireAfter has passed. */
#include "control/autoscaler/removal.h"
#include "kube/clock.h"

#define BLOCKED_RETRY_MS (10 * SECOND_MS)

static int64_t reconcile(struct task *task)
{
    const struct control *control = task->control;
    const struct node_claim *claim = task_claim(task);
    int64_t now_ms = control_now_ms(control);

    if (!claim || claim->meta.deleted_ms)
        return task_forget(task);

    int64_t due_ms = claim_expiry_ms(claim);

    if (now_ms < due_ms)
        return due_ms;
    if (removal_paused(control, claim))
        return NEVER_MS;

    /* A stale view might lack the pause. */
    if (!cluster_sync_current(control->sync, KIND_BIT(KIND_NODE_POOL)))
        return now_ms + STALE_RETRY_MS;
    if (kube_clock_is_ahead(control->cluster) ||
        !removal_allowed(control, claim, METHOD_EXPIRATION))
        return now_ms + BLOCKED_RETRY_MS;

    struct removal *removal = task_memory(task, claim, sizeof(*removal));

    if (!removal_confirms_pool(removal, task, claim))
        return NEVER_MS;
    return removal_start(removal, task, claim, "expired");
}

const struct controller_ops CLAIM_EXPIRATION = {.observe = wake_claims, .reconcile = reconcile};
