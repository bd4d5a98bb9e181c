/* Steering: opens gated nodes in waves, each once its nodes' planned pods are nominated.
 *
 * A node that opens makes the scheduler try every pending pod. Nominations keep the other pods out
 * of its room, but those for nodes that are still shut are cleared. So nodes open together where
 * they can, and a node's pods are nominated only in its own wave.
 *
 * Keys are the wave's, the nominator's and the names of gated Nodes. Nothing here outlives the
 * process: the gates say what is left to do, and the claims' seats what the plan was. */
#include "base/alloc.h"
#include "base/text.h"
#include "codec/encode.h"
#include "control/autoscaler/fleet.h"
#include "control/autoscaler/gate.h"
#include "control/autoscaler/nominator.h"

#define WAVE_KEY ":wave"
#define POLL_MS 50
#define GATHER_MS SECOND_MS /* how long a wave waits for nodes that are still starting */
#define CALM_MS 200         /* with no nomination cleared, the scheduler is taken to be at rest */
#define CALM_PATIENCE_MS (5 * SECOND_MS)
#define WAVE_LIMIT_MS MINUTE_MS
#define HOLD_LIMIT_MS (2 * MINUTE_MS) /* in case the gate keeps out an agent that is no daemon */

enum stage {
    STAGE_STARTING,
    STAGE_RIPE,
    STAGE_IN_WAVE,
    STAGE_OPENING,
};

/* The memory of a Node's key. */
struct gate {
    enum stage stage;
    int64_t seen_ms;
};

struct steering {
    struct nominator *nominator;
    int64_t ripe_since_ms; /* of the first node for the next wave; NEVER_MS if there is none */
    int64_t wave_since_ms; /* NEVER_MS between waves */

    /* While the worker runs, it alone touches `arena` and `plan`. */
    struct snapshot *snapshot;
    struct solve_options options;
    struct arena arena;
    struct plan *plan;
};

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    struct steering *steering = controller->data;

    if (!controller->running)
        return;
    if (kind == KIND_POD)
        nominator_observe(steering->nominator, before, after);
    else if (node_is_gated(before) || node_is_gated(after))
        controller_wake(controller, ((const struct object *)changed_object(before, after))->name);
}

static int64_t open_gate(struct task *task, const struct node *node)
{
    struct json *patch = json_new_object();
    struct json *kept = json_ensure_array(patch, "spec.taints");

    VEC_EACH(taint, &node->taints)
        if (taint->key != GATE.key)
            json_append(kept, taint_encode(taint));
    return task_patch_take(task, node, patch, WRITE_IF_UNCHANGED);
}

static int64_t tend_gate(struct steering *steering, struct task *task)
{
    const struct control *control = task->control;
    const struct host *host = state_host_of_node(control->state, task->key);
    int64_t now_ms = control_now_ms(control);

    if (!host || !node_is_gated(host->node))
        return task_forget(task);

    struct gate *gate = task_memory(task, host->node, sizeof(*gate));

    if (gate->stage == STAGE_OPENING || !host->claim || !fleet_of(control)->settings.steer)
        return open_gate(task, host->node);
    if (gate->stage != STAGE_STARTING)
        return NEVER_MS;
    if (!gate->seen_ms)
        gate->seen_ms = now_ms;
    if (now_ms < gate->seen_ms + HOLD_LIMIT_MS && !gate_is_ripe(control->state, host))
        return now_ms + 5 * SECOND_MS; /* a DaemonSet may come meanwhile */
    gate->stage = STAGE_RIPE;
    steering->ripe_since_ms = MIN(steering->ripe_since_ms, now_ms);
    controller_wake(task->controller, WAVE_KEY);
    return NEVER_MS;
}

static bool is_at(const struct task *task, enum stage stage)
{
    return task && task->memory && ((const struct gate *)task->memory)->stage == stage;
}

static void advance_gates(struct controller *controller, enum stage from, enum stage to)
{
    MAP_EACH(entry, &controller->tasks) {
        struct task *task = entry->value;

        if (is_at(task, from)) {
            ((struct gate *)task->memory)->stage = to;
            controller_wake(controller, task->key);
        }
    }
}

static bool more_nodes_are_coming(const struct controller *controller)
{
    uint32_t cursor = 0;

    for (const struct host *host; (host = state_next_host(controller->control->state, &cursor));)
        if (!host_is_initialized(host) && !host_is_leaving(host) &&
            !is_at(map_get(&controller->tasks, host_name(host)), STAGE_RIPE))
            return true;
    return false;
}

static void drop_plan(struct steering *steering)
{
    arena_done(&steering->arena);
    steering->arena = (struct arena){0};
    if (steering->snapshot)
        snapshot_free(steering->snapshot);
    steering->snapshot = NULL;
}

static void solve(void *context)
{
    struct steering *steering = ((struct task *)context)->controller->data;

    steering->plan = solver_plan(steering->snapshot, &steering->options, &steering->arena);
}

static void solved(void *context)
{
    struct task *task = context;
    struct steering *steering = task->controller->data;
    uint32_t pods = 0;

    VEC_EACH(placement, &steering->plan->placements) {
        const char *node = host_name(placement->host);

        if (!is_at(map_get(&task->controller->tasks, node), STAGE_IN_WAVE))
            continue;
        VEC_EACH(pod, &placement->pods) {
            if (pod_needs_steering(&fleet_of(task->control)->settings, *pod)) {
                nominator_assign(steering->nominator, *pod, node);
                pods++;
            }
        }
    }
    log_debug(&task->controller->log, "steering a wave", "pods", LOG_VALUE("%u", pods));
    drop_plan(steering);
    task_finish(task, NULL);
}

static int64_t start_wave(struct steering *steering, struct task *task, int64_t now_ms)
{
    if (steering->ripe_since_ms == NEVER_MS)
        return NEVER_MS;
    if (now_ms < steering->ripe_since_ms + GATHER_MS && more_nodes_are_coming(task->controller))
        return steering->ripe_since_ms + GATHER_MS;
    advance_gates(task->controller, STAGE_RIPE, STAGE_IN_WAVE);
    steering->ripe_since_ms = NEVER_MS;
    steering->wave_since_ms = now_ms;
    steering->snapshot = snapshot_take(task->control->state, now_ms);
    steering->options = fleet_of(task->control)->settings.solve;
    task->operation = platform_work(task->control->platform, solve, solved, task);
    return NEVER_MS;
}

static int64_t tend_wave(struct steering *steering, struct task *task)
{
    int64_t now_ms = control_now_ms(task->control);

    if (steering->wave_since_ms == NEVER_MS)
        return start_wave(steering, task, now_ms);

    int64_t age_ms = now_ms - steering->wave_since_ms;
    int64_t calm_ms = age_ms < CALM_PATIENCE_MS ? CALM_MS : 0;

    if (age_ms < WAVE_LIMIT_MS &&
        now_ms < add_saturating(nominator_idle_since(steering->nominator), calm_ms))
        return now_ms + POLL_MS;
    advance_gates(task->controller, STAGE_IN_WAVE, STAGE_OPENING);
    nominator_let_go(steering->nominator);
    steering->wave_since_ms = NEVER_MS;
    return now_ms + POLL_MS;
}

static int64_t reconcile(struct task *task)
{
    struct steering *steering = task->controller->data;

    if (text_equal(task->key, NOMINATOR_KEY))
        return nominator_run(steering->nominator);
    if (text_equal(task->key, WAVE_KEY))
        return tend_wave(steering, task);
    return tend_gate(steering, task);
}

static void init(struct controller *controller)
{
    struct steering *steering = NEW(struct steering);

    steering->nominator = nominator_new(controller);
    steering->ripe_since_ms = NEVER_MS;
    steering->wave_since_ms = NEVER_MS;
    controller->data = steering;
}

static void done(struct controller *controller)
{
    struct steering *steering = controller->data;

    nominator_free(steering->nominator);
    drop_plan(steering);
    free(steering);
}

const struct controller_ops STEERING = {
    .init = init,
    .done = done,
    .observe = observe,
    .reconcile = reconcile,
};
