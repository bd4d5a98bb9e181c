/* Finalizes a deleted Node: closes it, drains it, terminates its instance and lets it go. */
#include <strings.h>

#include "base/alloc.h"
#include "codec/encode.h"
#include "control/autoscaler/cloud_calls.h"
#include "control/autoscaler/shutdown.h"
#include "control/drain.h"

#define LABEL_EXCLUDE_FROM_BALANCERS "node.kubernetes.io/exclude-from-external-load-balancers"
#define MINIMUM_DRAIN_MS (5 * SECOND_MS)

static const struct taint DISRUPTED = {KNOWN(TAINT_DISRUPTED), KNOWN(VALUE_EMPTY),
                                       EFFECT_NO_SCHEDULE};

struct termination {
    struct evictor *evictor;
    struct metric *evictions;
    struct metric *pods_drained;
};

struct ending {
    struct drain *drain;
    struct shutdown shutdown;
    int64_t probe_ms; /* when to ask again whether an unready Node still has its instance */
    bool missing;     /* the latest answer to that */
};

static void forget(void *memory)
{
    drain_free(((struct ending *)memory)->drain);
}

static bool has_class_label(const struct node *node, const struct kube_resource *kind)
{
    AUTO_FREE char *key = xprintf("%s/%s", kind->group, kind->kind);

    VEC_EACH(label, node->meta.labels)
        if (strcasecmp(label->key->text, key) == 0)
            return true;
    return false;
}

static bool is_managed(const struct control *control, const struct node *node,
                       const struct node_claim *claim)
{
    const struct provider *provider = fleet_of(control)->provider;

    if (claim)
        return fleet_serves(control, &claim->spec.class_ref);
    for (uint32_t i = 0; i < provider->class_kind_count; i++)
        if (has_class_label(node, provider->class_kinds[i]))
            return true;
    return false;
}

static bool is_closed(const struct node *node)
{
    return taints_find(node->taints, DISRUPTED.key, DISRUPTED.effect) &&
           labels_get_text(node->meta.labels, LABEL_EXCLUDE_FROM_BALANCERS);
}

/* Keeps new pods and load balancers' traffic away. */
static int64_t close_node(struct task *task, const struct node *node)
{
    struct json *patch = json_new_object();
    struct json *taints =
        json_set(json_ensure_object(patch, "spec"), "taints", taints_encode(node->taints));

    if (!taints_find(node->taints, DISRUPTED.key, DISRUPTED.effect))
        json_append(taints, taint_encode(&DISRUPTED));
    json_set_string(json_ensure_object(patch, "metadata.labels"), LABEL_EXCLUDE_FROM_BALANCERS,
                    "karpenter");
    return task_patch_take(task, node, patch, WRITE_IF_UNCHANGED);
}

/* Daemons outlast the pods that they serve, and critical pods outlast the rest. */
static int32_t wave_of(void *context, const struct pod *pod, int64_t now_ms)
{
    (void)context;
    if (!pod_holds_up_drain(pod, now_ms))
        return DRAIN_STAYS;
    return (pod->class->critical ? 2 : 0) + (pod_is_daemon(pod) ? 1 : 0);
}

static bool may_evict(void *context, const struct pod *pod, int64_t now_ms)
{
    (void)context;
    return pod_is_evictable(pod, now_ms);
}

static void count_eviction(void *context, const struct kube_reply *reply)
{
    struct task *task = context;
    struct termination *termination = task->controller->data;
    const struct host *host = state_host_of_node(task->control->state, task->key);
    const struct condition *cause =
        host && host->claim ? conditions_find(host->claim->conditions, CONDITION_DISRUPTION_REASON)
                            : NULL;
    bool evicted = kube_reply_ok(reply);

    /* Karpenter counts the server's 201 as 200. */
    metric_add(termination->evictions,
               METRIC_LABELS(LOG_VALUE("%d", evicted ? 200 : reply->status)), 1);
    if (evicted)
        metric_add(termination->pods_drained,
                   METRIC_LABELS(cause ? cause->reason : "Forceful Termination"), 1);
}

static void wake(void *context)
{
    struct task *task = context;

    controller_wake(task->controller, task->key);
}

static struct drain *start_drain(struct task *task)
{
    struct termination *termination = task->controller->data;
    struct drain_options options = {
        .control = task->control,
        .log = &task->controller->log,
        .evictor = termination->evictor,
        .wave = wave_of,
        .may_evict = may_evict,
        .evicted = count_eviction,
        .wake = wake,
        .context = task,
        .minimum_ms = MINIMUM_DRAIN_MS,
    };

    log_info(options.log, "draining node", "Node", task->key);
    return drain_new(&options, task->key);
}

/* Shows the drain's progress on the claim. Returns whether that started a write. */
static bool record_progress(struct task *task, const struct node_claim *claim,
                            enum drain_phase phase)
{
    SCOPED_STATUS_EDIT(edit, task, claim);

    if (phase != DRAIN_PODS)
        status_set_true(&edit, CONDITION_DRAINED);
    switch (phase) {
    case DRAIN_PODS:
        status_set(&edit, CONDITION_DRAINED, CONDITION_UNKNOWN, "Draining", "pods are leaving");
        break;
    case DRAIN_VOLUMES:
        status_set(&edit, CONDITION_VOLUMES_DETACHED, CONDITION_UNKNOWN, "AwaitingVolumeDetachment",
                   "volumes are still attached");
        break;
    case DRAIN_DONE:
        status_set_true(&edit, CONDITION_VOLUMES_DETACHED);
        break;
    case DRAIN_DONE_WITH_VOLUMES:
        status_set(&edit, CONDITION_VOLUMES_DETACHED, CONDITION_FALSE,
                   "TerminationGracePeriodElapsed", "the deadline passed with volumes attached");
        break;
    }
    return status_write(&edit, task);
}

static int64_t release(struct task *task, const struct node *node)
{
    return task_set_finalizer(task, node, node->finalizers, FINALIZER_TERMINATION, false);
}

static int64_t drain_and_terminate(struct task *task, struct ending *ending,
                                   const struct node *node, const struct node_claim *claim)
{
    if (!ending->drain)
        ending->drain = start_drain(task);

    struct drain_progress progress = drain_step(ending->drain, claim_deadline_ms(claim));

    if (progress.blocked)
        control_warning(task->control, node, "FailedDraining",
                        "A disruption budget or a do-not-disrupt annotation holds back a pod");
    if (progress.phase == DRAIN_VOLUMES)
        control_event(task->control, node, "AwaitingVolumeDetachment",
                      "Its pods have left, and volumes are still attached");
    if (claim && record_progress(task, claim, progress.phase))
        return NEVER_MS;
    if (progress.phase == DRAIN_PODS || progress.phase == DRAIN_VOLUMES)
        return progress.next_ms;
    if (claim)
        return shutdown_step(&ending->shutdown, task, claim);

    /* No claim, so no instance of ours to end: provided that the cache has not missed one. */
    if (!cluster_sync_current(task->control->sync, KIND_BIT(KIND_NODE_CLAIM)))
        return progress.next_ms;
    return release(task, node);
}

/* A cloud that cannot answer must not hold up the drain. */
static void probed(void *context, const struct provider_reply *reply)
{
    struct task *task = context;
    struct ending *ending = task->memory;

    ending->missing = reply->error.kind == ERROR_NOT_FOUND;
    ending->probe_ms = control_now_ms(task->control) + INSTANCE_POLL_MS;
    task_finish(task, NULL);
}

static int64_t probe_instance(struct task *task, const struct node_claim *claim)
{
    struct instance_ref ref = instance_ref_of(claim);

    return task_get_instance(task, &ref, probed);
}

static int64_t finalize(struct task *task, const struct node *node, const struct node_claim *claim)
{
    struct ending *ending = task_memory(task, node, sizeof(*ending));
    bool unready = claim && !node_is_ready(node);

    /* Pods on a machine that is gone will never report that they have stopped. */
    if (ending->shutdown.gone || (unready && ending->missing))
        return release(task, node);
    if (claim && !claim->meta.deleted_ms)
        return task_delete(task, claim);
    if (!is_closed(node))
        return close_node(task, node);
    if (claim && conditions_true(claim->conditions, CONDITION_INSTANCE_TERMINATING))
        return shutdown_step(&ending->shutdown, task, claim);
    if (unready && control_now_ms(task->control) >= ending->probe_ms)
        return probe_instance(task, claim);
    return drain_and_terminate(task, ending, node, claim);
}

static int64_t reconcile(struct task *task)
{
    const struct state *state = task->control->state;
    const struct node *node = state_get_confirmed(state, KIND_NODE, NULL, task->key);

    if (!node || !node->meta.deleted_ms || !texts_contain(node->finalizers, FINALIZER_TERMINATION))
        return task_forget(task);

    const struct host *host = state_host_of_node(state, task->key);
    const struct node_claim *claim =
        host && host->claim
            ? state_get_confirmed(state, KIND_NODE_CLAIM, NULL, host->claim->meta.name)
            : NULL;

    if (!is_managed(task->control, node, claim))
        return task_forget(task);

    /* Evictions change the state under these two. */
    object_retain(node);
    object_retain(claim);

    int64_t next_ms = finalize(task, node, claim);

    object_release(claim);
    object_release(node);
    return next_ms;
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    const void *object = changed_object(before, after);
    const char *name = NULL;

    if (kind == KIND_NODE) {
        name = ((const struct object *)object)->name;
    } else if (kind == KIND_POD) {
        name = atom_text(((const struct pod *)object)->node_name);
    } else {
        const struct node *node = claim_node(controller->control->state, object);

        name = node ? node->meta.name : "";
    }

    bool deleted = kind == KIND_NODE && ((const struct object *)object)->deleted_ms;

    if (deleted || map_get(&controller->tasks, name))
        controller_wake(controller, name);
}

static void init(struct controller *controller)
{
    struct termination *termination = NEW(struct termination);

    controller->data = termination;
    termination->evictor = evictor_new(controller->control);
    termination->evictions =
        metrics_counter(controller->control->metrics, "karpenter_pods_eviction_requests_total",
                        "Eviction requests, by HTTP status.", METRIC_LABELS("code"));
    termination->pods_drained =
        metrics_counter(controller->control->metrics, "karpenter_pods_drained_total",
                        "Pods evicted, by why their node goes.", METRIC_LABELS("reason"));
}

static void done(struct controller *controller)
{
    struct termination *termination = controller->data;

    evictor_free(termination->evictor);
    free(termination);
}

const struct controller_ops NODE_TERMINATION = {
    .init = init,
    .done = done,
    .observe = observe,
    .reconcile = reconcile,
    .forget = forget,
};
