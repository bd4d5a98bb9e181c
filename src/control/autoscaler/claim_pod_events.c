/* Keeps status.lastPodEventTime: when a pod other than a DaemonSet's last came, ended or left.
 *
 * Writes are 10 s apart, but an event in between is put off, not dropped, and it is not put off
 * where the claim could turn Consolidatable meanwhile. */
#include "base/alloc.h"
#include "control/autoscaler/backlog.h"
#include "control/autoscaler/fleet.h"

#define GAP_MS (10 * SECOND_MS)

/* The field holds whole seconds, and must not be earlier than the event. */
static int64_t round_up(int64_t at_ms)
{
    return (at_ms + SECOND_MS - 1) / SECOND_MS * SECOND_MS;
}

/* 0 if the change is no event. A new leader is shown every pod as new, so those go by their age. */
static int64_t event_time(const struct pod *before, const struct pod *after, int64_t now_ms)
{
    if (!before)
        return MIN(now_ms, after->meta.created_ms + SECOND_MS);
    if (!after)
        return pod_is_terminal(before) ? 0 : now_ms;
    if (before->node_name != after->node_name ||
        pod_is_terminal(before) != pod_is_terminal(after) ||
        !before->meta.deleted_ms != !after->meta.deleted_ms)
        return now_ms;
    return 0;
}

/* The controller's data is a map from a claim's name to the time of its latest unrecorded event. */
static void note(struct controller *controller, const struct node_claim *claim, int64_t at_ms)
{
    int64_t *latest_ms = map_get(controller->data, claim->meta.name);

    if (round_up(at_ms) <= claim->last_pod_event_ms)
        return;
    if (!latest_ms) {
        latest_ms = NEW(int64_t);
        map_put(controller->data, claim->meta.name, latest_ms);
    }
    *latest_ms = MAX(*latest_ms, round_up(at_ms));
    controller_wake(controller, claim->meta.name);
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    const struct pod *pod = changed_object(before, after);

    (void)kind;
    if (!controller->running || !pod->node_name || pod_is_daemon(pod))
        return;

    const struct host *host = state_host_of_node(controller->control->state, pod->node_name->text);

    if (host && host->claim)
        note(controller, host->claim,
             event_time(before, after, control_now_ms(controller->control)));
}

static bool may_put_off(const struct node_pool *pool)
{
    int64_t after_ms = pool ? pool->disruption.consolidate_after_ms : 0;

    return !after_ms || after_ms >= 2 * GAP_MS;
}

/* The last leader may have died with an event put off. */
static void start(struct controller *controller)
{
    const struct state *state = controller->control->state;
    int64_t now_ms = control_now_ms(controller->control);

    STATE_EACH(struct node_claim, claim, state, KIND_NODE_CLAIM) {
        const struct node_pool *pool = claim_pool(state, claim);

        if (pool && may_put_off(pool) && claim->last_pod_event_ms &&
            pool->disruption.consolidate_after_ms != NEVER_MS &&
            !conditions_true(claim->conditions, CONDITION_CONSOLIDATABLE))
            note(controller, claim, MIN(claim->last_pod_event_ms + GAP_MS, now_ms));
    }
}

static int64_t reconcile(struct task *task)
{
    const struct node_claim *claim = task_claim(task);
    const int64_t *at_ms = map_get(task->controller->data, task->key);

    if (!claim || claim->meta.deleted_ms || !at_ms || *at_ms <= claim->last_pod_event_ms) {
        free(map_remove(task->controller->data, task->key));
        return NEVER_MS;
    }

    const struct node_pool *pool = claim_pool(task->control->state, claim);
    int64_t write_ms = claim->last_pod_event_ms + (may_put_off(pool) ? GAP_MS : 0);
    SCOPED_STATUS_EDIT(edit, task, claim);

    if (edit.now_ms < write_ms)
        return write_ms;
    if (backlog_is_full(task))
        return edit.now_ms + BACKLOG_RETRY_MS;
    json_set_string(status_fields(&edit), "lastPodEventTime", time_format(*at_ms).text);
    if (pool && pool->disruption.consolidate_after_ms > edit.now_ms - MIN(*at_ms, edit.now_ms))
        status_remove(&edit, CONDITION_CONSOLIDATABLE);
    status_write(&edit, task);
    return NEVER_MS;
}

static void init(struct controller *controller)
{
    controller->data = NEW(struct map);
}

static void done(struct controller *controller)
{
    map_done_with(controller->data, free);
    free(controller->data);
}

const struct controller_ops CLAIM_POD_EVENTS = {
    .init = init,
    .done = done,
    .start = start,
    .observe = observe,
    .reconcile = reconcile,
};
