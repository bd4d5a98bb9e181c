/* Finalizes a deleted NodeClaim: its Node goes first, then its instance, then its finalizer. */
#include "base/alloc.h"
#include "base/text.h"
#include "control/autoscaler/claim_stages.h"
#include "control/autoscaler/cloud_calls.h"
#include "control/autoscaler/shutdown.h"
#include "control/witness.h"

/* A launch whose reply was lost may land late, so one look does not prove that there was none. */
#define SEARCHES 2

struct ending {
    struct shutdown shutdown;
    struct witness node;
    char *found_id; /* of an instance that the claim never recorded */
    uint32_t misses;
    int64_t search_ms;
};

static void forget(void *memory)
{
    free(((struct ending *)memory)->found_id);
}

static void searched(void *context, const struct provider_reply *reply)
{
    struct task *task = context;
    struct ending *ending = task->memory;
    bool missing = reply->error.kind == ERROR_NOT_FOUND;

    if (missing) {
        ending->misses++;
        ending->search_ms = control_now_ms(task->control) + INSTANCE_POLL_MS;
    } else if (reply->error.kind == ERROR_NONE) {
        ending->found_id = xstrdup(reply->instances[0].ref.provider_id);
    }
    task_finish(task, missing ? NULL : &reply->error);
}

static bool may_have_unrecorded_instance(const struct node_claim *claim,
                                         const struct ending *ending)
{
    const struct claim_failure *failure = claim_failure_of(claim);

    return text_empty(claim->provider_id) && ending->misses < SEARCHES &&
           (!failure || failure->timeout);
}

/* Recording the instance pairs the claim with its Node, which may already run pods. */
static int64_t recover_instance(struct task *task, const struct node_claim *claim,
                                const struct ending *ending)
{
    struct instance_ref ref = instance_ref_of(claim);

    if (ending->found_id) {
        struct json *patch = json_new_object();

        json_set_string(json_ensure_object(patch, "status"), "providerID", ending->found_id);
        return task_patch_take(task, claim, patch, WRITE_STATUS);
    }
    if (control_now_ms(task->control) < ending->search_ms)
        return ending->search_ms;
    return task_get_instance(task, &ref, searched);
}

static int64_t record_deadline(struct task *task, const struct node_claim *claim)
{
    struct time_text deadline = time_format(claim_deadline_ms(claim));
    AUTO_FREE char *message = xprintf("Pods that remain will be deleted by %s", deadline.text);
    const struct node *node = claim_node(task->control->state, claim);
    struct json *patch = json_new_object();

    control_warning(task->control, claim, "TerminationGracePeriodExpiring", message);
    if (node)
        control_warning(task->control, node, "TerminationGracePeriodExpiring", message);
    json_set_string(json_ensure_object(patch, "metadata.annotations"),
                    ANNOTATION_TERMINATION_TIMESTAMP, deadline.text);
    return task_patch_take(task, claim, patch, WRITE_IF_UNCHANGED);
}

/* The finalizer, which an unregistered Node lacks, is what gets it drained. */
static int64_t delete_node(struct task *task, const struct node *node)
{
    if (node->meta.deleted_ms)
        return NEVER_MS;
    if (!texts_contain(node->finalizers, FINALIZER_TERMINATION))
        return task_set_finalizer(task, node, node->finalizers, FINALIZER_TERMINATION, true);
    return task_delete(task, node);
}

static int64_t reconcile(struct task *task)
{
    const struct control *control = task->control;
    const struct node_claim *claim = task_claim(task);

    if (!claim || !claim->meta.deleted_ms ||
        !texts_contain(claim->finalizers, FINALIZER_TERMINATION))
        return task_forget(task);

    struct ending *ending = task_memory(task, claim, sizeof(*ending));
    const struct node *node = claim_node(control->state, claim);
    int64_t soon_ms = control_now_ms(control) + STALE_RETRY_MS;

    if (claim_deadline_ms(claim) != NEVER_MS &&
        !labels_get_text(claim->annotations, ANNOTATION_TERMINATION_TIMESTAMP))
        return record_deadline(task, claim);
    if (node)
        return delete_node(task, node);

    /* A launch under way must end before anyone can say whether there is an instance. */
    if (manager_is_busy(fleet_of(control)->manager, &CLAIM_LIFECYCLE, task->key))
        return soon_ms;
    if (may_have_unrecorded_instance(claim, ending))
        return recover_instance(task, claim, ending);

    /* A Node that the cache has missed would lose its instance undrained. */
    if (!cluster_sync_current(control->sync, KIND_BIT(KIND_NODE)))
        return soon_ms;
    if (!ending->shutdown.gone &&
        !conditions_true(claim->conditions, CONDITION_INSTANCE_TERMINATING) &&
        !witness_confirms(&ending->node, task, KIND_NODE, claim->node_name))
        return NEVER_MS;
    if (!ending->shutdown.gone)
        return shutdown_step(&ending->shutdown, task, claim);
    return task_set_finalizer(task, claim, claim->finalizers, FINALIZER_TERMINATION, false);
}

const struct controller_ops CLAIM_TERMINATION = {
    .observe = wake_claims,
    .reconcile = reconcile,
    .forget = forget,
};
