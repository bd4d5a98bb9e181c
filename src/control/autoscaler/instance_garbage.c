/* Terminates instances that no claim owns. One key lists them; the others are provider IDs.
 *
 * An instance must be found so twice running. If it has a Node, that is deleted, and so drained,
 * first. Where many working nodes lack claims, the claims are what is wrong, and those nodes stay.
 * Where many others do, the view may be what is wrong, and they go under the brake. */
#include "base/alloc.h"
#include "base/text.h"
#include "cloud/stray.h"
#include "control/autoscaler/brake.h"
#include "control/autoscaler/cloud_calls.h"
#include "control/autoscaler/fleet.h"
#include "control/witness.h"
#include "model/repair.h"

#define LIST_KEY "(list)"
#define LIST_PERIOD_MS (30 * SECOND_MS)
#define PERIOD_PER_INSTANCE_MS 60 /* if that makes it longer: EC2 describes each in kilobytes */
#define SECOND_LOOK_MS (10 * SECOND_MS)
#define LEAST_AGE_MS (30 * SECOND_MS)
#define FEW_LEAKS 2
#define CONSULTED (KIND_BIT(KIND_NODE) | KIND_BIT(KIND_NODE_CLAIM))

struct leak {
    struct instance_ref ref;
    bool due;     /* something is to be done about it before the next list */
    bool cleared; /* by the brake */
};

struct collector {
    struct arena *arena; /* holds `leaks`; NULL before the first list */
    struct map *leaks;   /* by provider ID, as of the latest list */
    bool spare_ready;
    uint32_t listed;
    uint32_t unexplained; /* of those, the unowned that may have had work */
    struct brake brake;
    struct brake ready_brake; /* which never opens */
    int64_t list_ms;
};

/* Any instance of a batch may be that of a member which has yet to record one. Likewise, one that
 * names neither batch nor claim may be that of a launch which Karpenter began. */
static bool is_awaited(const struct state *state, const struct instance_ref *ref)
{
    if (!*ref->batch.id && !text_empty(ref->claim_name))
        return false;
    STATE_EACH(struct node_claim, claim, state, KIND_NODE_CLAIM) {
        if (!text_empty(claim->provider_id))
            continue;

        struct launch_batch own = launch_batch_of(claim);

        if (*ref->batch.id ? text_equal(own.id, ref->batch.id) : claim_may_have_stray(claim))
            return true;
    }
    return false;
}

static bool is_owned(const struct state *state, const struct instance_ref *ref)
{
    const struct host *host = state_host_of_provider_id(state, ref->provider_id);
    const struct node_claim *namesake = state_get(state, KIND_NODE_CLAIM, NULL, ref->claim_name);

    return (host && host->claim) ||
           (namesake && (text_empty(namesake->provider_id) ||
                         text_equal(namesake->provider_id, ref->provider_id))) ||
           is_awaited(state, ref);
}

static const struct node *node_of(const struct state *state, const struct instance_ref *ref)
{
    const struct host *host = state_host_of_provider_id(state, ref->provider_id);

    return host ? host->node : NULL;
}

/* The instance of a batch's missing member, or of a launch that landed after its claim had gone,
 * boots and turns Ready, but is never given work. */
static bool is_working(const struct node *node, const struct instance_ref *ref)
{
    if (!node || !node_is_ready(node))
        return false;
    return node_is_registered(node) ||
           (!*ref->batch.id &&
            !taints_find(node->taints, KNOWN(TAINT_UNREGISTERED), EFFECT_NO_EXECUTE));
}

/* A Node that was never registered shows that its instance has had no work. */
static bool may_have_worked(const struct node *node)
{
    return !node || node_is_registered(node);
}

static void forget_leaks(struct collector *collector)
{
    if (collector->arena)
        arena_done(collector->arena);
    free(collector->arena);
    collector->arena = NULL;
    collector->leaks = NULL;
}

static struct leak *leak_new(struct arena *arena, const struct instance_ref *ref,
                             const struct leak *before)
{
    struct leak *leak = ARENA_NEW(arena, struct leak);

    leak->ref.claim_name = arena_strdup(arena, ref->claim_name);
    leak->ref.claim_uid = arena_strdup(arena, ref->claim_uid);
    leak->ref.provider_id = arena_strdup(arena, ref->provider_id);
    leak->ref.batch = ref->batch;
    leak->due = before != NULL;
    leak->cleared = before && before->cleared;
    return leak;
}

static void find_leaks(struct controller *controller, const struct provider_reply *reply)
{
    struct collector *collector = controller->data;
    const struct state *state = controller->control->state;
    int64_t now_ms = control_now_ms(controller->control);
    struct arena *arena = NEW(struct arena);
    struct map *leaks = map_new_in(arena);
    uint32_t ready = 0;

    collector->listed = reply->count;
    collector->unexplained = 0;
    collector->list_ms =
        now_ms + MAX(LIST_PERIOD_MS, (int64_t)reply->count * PERIOD_PER_INSTANCE_MS);
    for (uint32_t i = 0; i < reply->count; i++) {
        const struct instance_ref *ref = &reply->instances[i].ref;
        const struct node *node = node_of(state, ref);

        if (is_owned(state, ref))
            continue;
        ready += is_working(node, ref);
        collector->unexplained += may_have_worked(node);
        if (now_ms - reply->instances[i].launched_ms < LEAST_AGE_MS) {
            collector->list_ms = now_ms + SECOND_LOOK_MS;
            continue;
        }

        const struct leak *again =
            collector->leaks ? map_get(collector->leaks, ref->provider_id) : NULL;

        map_put(leaks, ref->provider_id, leak_new(arena, ref, again));
        if (again)
            controller_wake(controller, ref->provider_id);
        else
            collector->list_ms = now_ms + SECOND_LOOK_MS;
    }
    forget_leaks(collector);
    collector->arena = arena;
    collector->leaks = leaks;

    struct mass_removal working = {"claim_missing", "instances are Ready nodes without a NodeClaim",
                                   ready, reply->count,
                                   "the claims are restored or the Nodes deleted"};

    collector->spare_ready = repair_is_halted(ready, reply->count) &&
                             !brake_lets_one_go(&collector->ready_brake, controller, working);
}

static void listed(void *context, const struct provider_reply *reply)
{
    struct task *task = context;
    struct collector *collector = task->controller->data;
    enum error_kind error = reply->error.kind;

    if (error == ERROR_NONE && cluster_sync_current(task->control->sync, CONSULTED)) {
        find_leaks(task->controller, reply);
    } else {
        forget_leaks(collector);
        collector->list_ms = control_now_ms(task->control) + SECOND_LOOK_MS;
    }
    task_finish(task, error == ERROR_NOT_READY ? NULL : &reply->error);
}

static void terminated(void *context, const struct provider_reply *reply)
{
    struct task *task = context;
    struct controller *controller = task->controller;
    struct collector *collector = controller->data;

    if (reply->under_way) {
        log_info(&controller->log, "a leaked instance cannot go yet", "provider-id", task->key,
                 "reason", reply->error.text);
        collector->list_ms =
            MIN(collector->list_ms, control_now_ms(task->control) + SECOND_LOOK_MS);
        controller_wake(controller, LIST_KEY);
    }
    task_finish(task,
                reply->under_way || reply->error.kind == ERROR_NOT_FOUND ? NULL : &reply->error);
}

static bool brake_allows(const struct task *task, struct collector *collector,
                         const struct node *node)
{
    bool sees_nodes = state_count(task->control->state, KIND_NODE) > 0;
    struct mass_removal leaks = {"claim_missing", "instances have no NodeClaim",
                                 collector->unexplained, collector->listed,
                                 sees_nodes ? NULL : "the cluster has a Node"};

    return !may_have_worked(node) || leaks.count <= FEW_LEAKS ||
           !repair_is_halted(leaks.count, leaks.total) ||
           brake_lets_one_go(&collector->brake, task->controller, leaks);
}

static int64_t collect(struct task *task, struct collector *collector, struct leak *leak)
{
    const struct control *control = task->control;
    const struct node *node = node_of(control->state, &leak->ref);

    if (is_owned(control->state, &leak->ref) || !cluster_sync_current(control->sync, CONSULTED) ||
        !kube_cluster_may_write(control->cluster) ||
        (node &&
         (node->meta.deleted_ms || (collector->spare_ready && is_working(node, &leak->ref)))))
        return task_forget(task);

    struct witness *claim = task_memory(task, &(struct object){.uid = task->key}, sizeof(*claim));

    if (!witness_confirms(claim, task, KIND_NODE_CLAIM, leak->ref.claim_name))
        return NEVER_MS;
    leak->cleared = leak->cleared || brake_allows(task, collector, node);
    if (!leak->cleared)
        return task_forget(task);
    if (node && node_is_registered(node) && !texts_contain(node->finalizers, FINALIZER_TERMINATION))
        return task_set_finalizer(task, node, node->finalizers, FINALIZER_TERMINATION, true);
    leak->due = false;
    log_info(&task->controller->log,
             node ? "deleting the Node of a leaked instance" : "terminating a leaked instance",
             "provider-id", task->key);
    if (node)
        return task_delete(task, node);
    return task_terminate(task, &leak->ref, terminated, task);
}

static int64_t reconcile(struct task *task)
{
    struct collector *collector = task->controller->data;

    if (!text_equal(task->key, LIST_KEY)) {
        struct leak *leak = collector->leaks ? map_get(collector->leaks, task->key) : NULL;

        return leak && leak->due ? collect(task, collector, leak) : task_forget(task);
    }
    if (control_now_ms(task->control) < collector->list_ms)
        return collector->list_ms;
    return task_list_instances(task, listed);
}

static void start(struct controller *controller)
{
    controller_wake(controller, LIST_KEY);
}

/* A leak whose Node has just been drained need not wait for the next list. */
static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    const struct collector *collector = controller->data;
    const struct node *node = before;
    struct leak *leak = collector->leaks && !after && node->meta.deleted_ms
                            ? map_get(collector->leaks, node->provider_id)
                            : NULL;

    (void)kind;
    if (leak) {
        leak->due = true;
        leak->cleared = true;
        controller_wake(controller, node->provider_id);
    }
}

static void init(struct controller *controller)
{
    controller->data = NEW(struct collector);
}

static void done(struct controller *controller)
{
    forget_leaks(controller->data);
    free(controller->data);
}

const struct controller_ops INSTANCE_GARBAGE = {
    .init = init,
    .done = done,
    .start = start,
    .observe = observe,
    .reconcile = reconcile,
};
