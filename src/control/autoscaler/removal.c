#include "control/autoscaler/removal.h"

#include <stdio.h>

#include "base/text.h"
#include "control/autoscaler/shutdown.h"

bool removal_allowed(const struct control *control, const struct node_claim *claim,
                     enum disruption_method method)
{
    SCOPED_ARENA(arena);
    struct snapshot *snapshot = snapshot_take(control->state, control_now_ms(control));
    struct candidacy *candidacy = candidacy_new(snapshot, &arena);
    bool allowed = false;

    VEC_EACH(host, &snapshot->hosts)
        if ((*host)->claim && text_equal((*host)->claim->meta.uid, claim->meta.uid))
            allowed = candidacy_allows(candidacy, *host, method);
    snapshot_free(snapshot);
    return allowed;
}

bool removal_paused(const struct control *control, const struct node_claim *claim)
{
    const struct node_pool *pool = claim_pool(control->state, claim);

    return pool && pool->disruption.paused;
}

bool removal_confirms_pool(struct removal *removal, struct task *task,
                           const struct node_claim *claim)
{
    return witness_confirms(&removal->pool_witness, task, KIND_NODE_POOL, pool_name_of(claim));
}

static void deleted(void *context, const struct kube_reply *reply)
{
    struct removal *removal = context;
    struct task *task = removal->task;

    removal->deleted = kube_reply_ok(reply);
    if (removal->deleted) {
        log_info(&task->controller->log, "deleting NodeClaim", "NodeClaim", removal->claim,
                 "reason", removal->reason);
        metric_add(claims_disrupted_metric(task->control->metrics),
                   METRIC_LABELS(removal->reason, removal->pool, removal->capacity_type), 1);
    }
    task_finish(task, reply->error.kind == ERROR_NOT_FOUND ? NULL : &reply->error);
}

int64_t removal_start(struct removal *removal, struct task *task, const struct node_claim *claim,
                      const char *reason)
{
    removal->task = task;
    snprintf(removal->reason, sizeof(removal->reason), "%s", reason);
    snprintf(removal->pool, sizeof(removal->pool), "%s", pool_name_of(claim));
    snprintf(removal->capacity_type, sizeof(removal->capacity_type), "%s",
             atom_text(labels_get(claim->meta.labels, KNOWN(LABEL_CAPACITY_TYPE))));
    snprintf(removal->claim, sizeof(removal->claim), "%s", claim->meta.name);
    task->operation = writer_delete(task->control->writer, claim, DEFAULT_GRACE, deleted, removal);
    return NEVER_MS;
}

bool removal_force(struct task *task, const struct node_claim *claim)
{
    int64_t now_ms = control_now_ms(task->control);

    if (claim_deadline_ms(claim) <= now_ms)
        return false;

    struct json *patch = json_new_object();

    json_set_string(json_ensure_object(patch, "metadata.annotations"),
                    ANNOTATION_TERMINATION_TIMESTAMP, time_format(now_ms).text);
    task_patch_take(task, claim, patch, 0);
    return true;
}
