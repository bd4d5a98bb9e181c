/* Terminating an instance, and the deadline for it. */
#include "control/autoscaler/shutdown.h"

#include "control/autoscaler/cloud_calls.h"

static void answered(void *context, const struct provider_reply *reply)
{
    struct shutdown *shutdown = context;
    struct task *task = shutdown->task;
    int64_t now_ms = control_now_ms(task->control);

    if (reply->error.kind == ERROR_NOT_FOUND) {
        shutdown->gone = true;
        task_finish(task, NULL);
        return;
    }
    if (reply->error.kind == ERROR_NONE) {
        /* Some clouds are done almost at once, so the first look comes early. */
        shutdown->next_ms = now_ms + (shutdown->began_ms ? INSTANCE_POLL_MS : SECOND_MS);
        if (!shutdown->began_ms)
            shutdown->began_ms = now_ms;
    }
    task_finish(task, &reply->error);
}

int64_t shutdown_step(struct shutdown *shutdown, struct task *task, const struct node_claim *claim)
{
    SCOPED_STATUS_EDIT(edit, task, claim);
    struct instance_ref ref = instance_ref_of(claim);

    if (shutdown->began_ms)
        status_set_true(&edit, CONDITION_INSTANCE_TERMINATING);
    if (status_write(&edit, task))
        return NEVER_MS;
    if (edit.now_ms < shutdown->next_ms)
        return shutdown->next_ms;
    if (!kube_cluster_may_write(task->control->cluster))
        return edit.now_ms + STALE_RETRY_MS;
    shutdown->task = task;
    return task_terminate(task, &ref, answered, shutdown);
}

int64_t claim_deadline_ms(const struct node_claim *claim)
{
    if (!claim)
        return NEVER_MS;

    const char *text = labels_get_text(claim->annotations, ANNOTATION_TERMINATION_TIMESTAMP);
    int64_t deadline_ms = 0;
    struct error err;

    if (text && time_parse(text, &deadline_ms, &err))
        return deadline_ms;
    if (!claim->meta.deleted_ms)
        return NEVER_MS;
    return add_saturating(claim->meta.deleted_ms, claim->spec.grace_period_ms);
}
