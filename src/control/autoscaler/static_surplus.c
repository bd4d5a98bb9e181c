/* Deletes the NodeClaims that a static pool has beyond spec.replicas, looking afresh before each.
 * The provisioner launches those that it lacks. */
#include "base/text.h"
#include "control/autoscaler/removal.h"
#include "solve/static_pool.h"

/* It also lets a command that turns back remove its own replacement first. */
#define GATHER_MS SECOND_MS
#define BLOCKED_RETRY_MS (10 * SECOND_MS)

static bool has_surplus(const struct state *state, const struct node_pool *pool)
{
    struct static_count count = {0};
    uint32_t cursor = 0;

    for (const struct host *host; (host = state_next_host(state, &cursor));)
        if (host_is_of_pool(host, pool))
            static_count_add(&count, host);
    return count.staying > pool->replicas;
}

/* NULL if none may go now. */
static const struct node_claim *next_to_go(const struct control *control, const char *pool)
{
    SCOPED_ARENA(arena);
    struct snapshot *snapshot = snapshot_take(control->state, control_now_ms(control));
    struct static_steps steps = static_survey(snapshot, &arena);
    const struct node_claim *claim = NULL;

    VEC_EACH(step, &steps)
        if (step->removed.count && text_equal(step->pool->meta.name, pool))
            claim = state_get_confirmed(control->state, KIND_NODE_CLAIM, NULL,
                                        step->removed.items[0]->claim->meta.name);
    snapshot_free(snapshot);
    return claim;
}

static int64_t reconcile(struct task *task)
{
    const struct control *control = task->control;
    const struct controller_spec *spec = task->controller->spec;
    const struct node_pool *pool = task_pool(task);

    if (!pool || !pool->is_static || !fleet_of(control)->settings.gates.static_capacity ||
        !has_surplus(control->state, pool))
        return task_forget(task);
    if (!cluster_sync_current(control->sync, spec->watches | spec->reads))
        return control_now_ms(control) + STALE_RETRY_MS;

    const struct node_claim *claim = next_to_go(control, task->key);
    struct removal *removal = task_memory(task, pool, sizeof(*removal));

    if (!claim)
        return control_now_ms(control) + BLOCKED_RETRY_MS;
    if (!removal_confirms_pool(removal, task, claim))
        return NEVER_MS;
    if (removal->deleted)
        task->streak = 0;
    return removal_start(removal, task, claim, "overprovisioned");
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    const struct node_pool *pool = after;

    if (kind == KIND_NODE_CLAIM)
        pool = claim_pool(controller->control->state, changed_object(before, after));
    if (pool && pool->is_static)
        controller_wake_after(controller, pool->meta.name, GATHER_MS);
}

const struct controller_ops STATIC_SURPLUS = {.observe = observe, .reconcile = reconcile};
