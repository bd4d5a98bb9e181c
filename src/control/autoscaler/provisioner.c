/* The provisioner: batches pods that need a node, plans on a worker and creates NodeClaims.
 *
 * It keeps nothing from one round to the next. A claim is in the state from the moment that its
 * creation starts, and the solver counts it, so a round never waits for an earlier one's claims. */
#include "base/alloc.h"
#include "control/autoscaler/barren_pools.h"
#include "control/autoscaler/buffer_status.h"
#include "control/autoscaler/claim_creator.h"
#include "control/autoscaler/fleet.h"
#include "control/autoscaler/revalidate.h"
#include "net/pace.h"

#define ROUND_KEY "round"
#define RECHECK_MS (10 * SECOND_MS) /* while any pod waits */
#define ROUND_GAP_MS 250            /* between rounds, however short the batches */

/* While the worker runs, it alone touches `arena` and `plan`. */
struct round {
    struct snapshot *snapshot;
    struct solve_options options;
    struct arena arena;
    struct plan *plan;
    int64_t started_ms; /* monotonic */
};

/* Instants are on the monotonic clock, and NEVER_MS where nothing is due. */
struct provisioner {
    struct controller *controller;
    const struct control *control;
    int64_t batch_idle_ends_ms;
    int64_t batch_max_ends_ms;
    int64_t recheck_ms;
    int64_t not_before_ms;
    struct backoff refusals; /* of creations */
    bool overtaken;          /* the last plan had claims that no longer held */
    struct round round;
    struct claim_creator creator;

    struct metric *duration;
    struct metric *unschedulable;
};

static int64_t monotonic_ms(const struct provisioner *provisioner)
{
    return platform_monotonic_ms(provisioner->control->platform);
}

/* Opens a batch, or keeps it open a little longer. */
static void add_to_batch(struct provisioner *provisioner)
{
    const struct autoscaler_settings *settings = &fleet_of(provisioner->control)->settings;
    int64_t now_ms = monotonic_ms(provisioner);

    provisioner->batch_idle_ends_ms = add_saturating(now_ms, settings->batch_idle_ms);
    if (provisioner->batch_max_ends_ms == NEVER_MS) {
        provisioner->batch_max_ends_ms = add_saturating(now_ms, settings->batch_max_ms);
        controller_wake(provisioner->controller, ROUND_KEY);
    }
}

/* Brings the next look at the pods that already wait forward to now. */
static void hurry(struct provisioner *provisioner)
{
    if (provisioner->recheck_ms == NEVER_MS)
        return;
    provisioner->recheck_ms = 0;
    controller_wake(provisioner->controller, ROUND_KEY);
}

/* A static pool may need a round though no pod waits. */
static void hurry_for(struct provisioner *provisioner, const struct node_pool *pool)
{
    if (pool && pool->is_static)
        provisioner->recheck_ms = 0;
    hurry(provisioner);
}

static bool starts_to_wait(const struct pod *before, const struct pod *after)
{
    return after && pod_is_provisionable(after) &&
           (!before || !pod_is_provisionable(before) || before->class != after->class);
}

static bool starts_to_leave(const struct object *before, const struct object *after)
{
    return after && after->deleted_ms && (!before || !before->deleted_ms);
}

static bool node_becomes_disrupted(const struct node *before, const struct node *after)
{
    return after && taints_find(after->taints, KNOWN(TAINT_DISRUPTED), EFFECT_ANY) &&
           !(before && taints_find(before->taints, KNOWN(TAINT_DISRUPTED), EFFECT_ANY));
}

static bool pool_offers_more(const struct node_pool *before, const struct node_pool *after)
{
    return after && after->ready &&
           (!before || !before->ready || before->generation != after->generation);
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    struct provisioner *provisioner = controller->data;

    if (!controller->running)
        return;
    if (buffers_are_affected(controller->control->state, kind, before, after))
        add_to_batch(provisioner);
    if (kind == KIND_POD) {
        if (starts_to_wait(before, after))
            add_to_batch(provisioner);
    } else if (kind == KIND_NODE) {
        if (starts_to_leave(before, after) || node_becomes_disrupted(before, after))
            add_to_batch(provisioner);
    } else if (kind == KIND_NODE_CLAIM) {
        if (!after || starts_to_leave(before, after))
            hurry_for(provisioner,
                      claim_pool(provisioner->control->state, changed_object(before, after)));
    } else if (kind == KIND_CATALOG || kind == KIND_NODE_OVERLAY) {
        hurry(provisioner);
    } else if (kind == KIND_NODE_POOL && pool_offers_more(before, after)) {
        hurry_for(provisioner, after);
    }
}

static void creation_ended(void *context, bool created)
{
    struct provisioner *provisioner = context;
    int64_t now_ms = monotonic_ms(provisioner);

    /* A round's refusals count as one. */
    if (created)
        provisioner->refusals.failures = 0;
    else if (provisioner->not_before_ms <= now_ms + ROUND_GAP_MS)
        provisioner->not_before_ms =
            now_ms + backoff_next_ms(&provisioner->refusals, &provisioner->control->platform->rng);
}

static void create_claims(struct provisioner *provisioner, const struct plan *plan)
{
    /* Where pods come and go faster than a solve, insisting on all of them could starve a claim. */
    struct revalidation check = {
        .state = provisioner->control->state,
        .arena = &provisioner->round.arena,
        .lenient = provisioner->overtaken,
        .stale = !cluster_sync_current(provisioner->control->sync,
                                       KIND_BIT(KIND_NODE_CLAIM) | KIND_BIT(KIND_NODE_POOL)),
    };
    VEC(const struct planned_claim *) admitted = {0};

    provisioner->overtaken = false;
    VEC_EACH(planned, &plan->claims) {
        const char *objection = revalidate_claim(&check, planned);

        if (!objection) {
            vec_push_in(check.arena, &admitted, planned);
            continue;
        }
        log_debug(&provisioner->controller->log, "dropping a planned node", "NodePool",
                  planned->pool->meta.name, "reason", objection);
        provisioner->overtaken = true;
    }
    claims_create(&provisioner->creator, admitted.items, admitted.count, "provisioned",
                  check.arena);
}

static void report_unschedulable(struct provisioner *provisioner, const struct plan *plan)
{
    uint32_t count = plan->unschedulable.count;

    VEC_EACH(entry, &plan->unschedulable)
        if (pod_still_waits(provisioner->control->state, entry->pod))
            control_warning(provisioner->control, entry->pod, "FailedScheduling", entry->reason);
    if (count > 0)
        report_barren_pools(provisioner->control);
    if (count > 0 &&
        count != metric_value(provisioner->unschedulable, METRIC_LABELS("provisioner")))
        log_warn(&provisioner->controller->log, "some pods fit no node", "pods",
                 LOG_VALUE("%u", count), "Pod",
                 object_key(&provisioner->round.arena, &plan->unschedulable.items[0].pod->meta),
                 "reason", plan->unschedulable.items[0].reason);
    metric_set(provisioner->unschedulable, METRIC_LABELS("provisioner"), count);
}

static bool is_short(const struct static_step *step)
{
    return step->pool->ready && step->nodes + step->launches < step->pool->replicas;
}

static void report_short_pools(const struct provisioner *provisioner, const struct plan *plan)
{
    VEC_EACH(step, &plan->statics) {
        if (!is_short(step) || !step->obstacle)
            continue;

        AUTO_FREE char *message = xprintf("The pool is short of its replicas: %s", step->obstacle);

        if (fleet_serves(provisioner->control, &step->pool->spec.class_ref))
            control_warning(provisioner->control, step->pool, "ReplicasMissing", message);
    }
}

/* A protected pod on a host that is leaving is in no plan yet, but will be when that lapses. */
static bool may_need_another_round(const struct round *round)
{
    const struct plan *plan = round->plan;

    if (plan->claims.count || plan->placements.count || plan->unschedulable.count ||
        plan->buffers.count)
        return true;
    VEC_EACH(step, &plan->statics)
        if (is_short(step))
            return true;
    VEC_EACH(host, &round->snapshot->hosts)
        if (host_is_leaving(*host))
            return true;
    return false;
}

static void round_done(struct round *round)
{
    arena_done(&round->arena);
    if (round->snapshot)
        snapshot_free(round->snapshot);
    *round = (struct round){0};
}

static void solve(void *context)
{
    struct round *round =
        &((struct provisioner *)((struct task *)context)->controller->data)->round;

    round->plan = solver_plan(round->snapshot, &round->options, &round->arena);
}

static void solved(void *context)
{
    struct task *task = context;
    struct provisioner *provisioner = task->controller->data;
    struct round *round = &provisioner->round;
    int64_t now_ms = monotonic_ms(provisioner);
    bool second_try = provisioner->overtaken;

    metric_observe(provisioner->duration, METRIC_LABELS("provisioner"),
                   (double)(now_ms - round->started_ms) / SECOND_MS);
    VEC_EACH(placement, &round->plan->placements)
        host_nominate(provisioner->control, placement->host, placement->pods);
    create_claims(provisioner, round->plan);
    report_unschedulable(provisioner, round->plan);
    report_short_pools(provisioner, round->plan);
    buffers_report(provisioner->control, round->plan);

    provisioner->not_before_ms = MAX(provisioner->not_before_ms, now_ms + ROUND_GAP_MS);
    if (provisioner->overtaken && !second_try)
        provisioner->recheck_ms = 0;
    else if (!may_need_another_round(round) && provisioner->recheck_ms)
        provisioner->recheck_ms = NEVER_MS;
    round_done(round);
    task_finish(task, NULL);
}

static int64_t next_round_ms(const struct provisioner *provisioner)
{
    int64_t batch_ms = MIN(provisioner->batch_idle_ends_ms, provisioner->batch_max_ends_ms);

    /* An open batch is never cut short: its pods pack better together. */
    int64_t due_ms = batch_ms == NEVER_MS ? provisioner->recheck_ms : batch_ms;

    return MAX(due_ms, provisioner->not_before_ms);
}

static int64_t reconcile(struct task *task)
{
    struct provisioner *provisioner = task->controller->data;
    const struct control *control = task->control;
    int64_t now_ms = monotonic_ms(provisioner);
    int64_t due_ms = next_round_ms(provisioner);

    if (due_ms == NEVER_MS)
        return NEVER_MS;
    if (now_ms < due_ms)
        return control_now_ms(control) + (due_ms - now_ms);

    provisioner->batch_idle_ends_ms = NEVER_MS;
    provisioner->batch_max_ends_ms = NEVER_MS;
    provisioner->recheck_ms = now_ms + RECHECK_MS;
    provisioner->round = (struct round){
        .snapshot = snapshot_take(control->state, control_now_ms(control)),
        .options = fleet_of(control)->settings.solve,
        .started_ms = now_ms,
    };
    task->operation = platform_work(control->platform, solve, solved, task);
    return NEVER_MS;
}

static void init(struct controller *controller)
{
    struct metrics *metrics = controller->control->metrics;
    struct provisioner *provisioner = NEW(struct provisioner);

    *provisioner = (struct provisioner){
        .controller = controller,
        .control = controller->control,
        .batch_idle_ends_ms = NEVER_MS,
        .batch_max_ends_ms = NEVER_MS,
        .recheck_ms = NEVER_MS,
        .refusals = {SECOND_MS, RECHECK_MS},
        .creator = {controller, creation_ended, provisioner},
    };
    provisioner->duration = metrics_histogram(
        metrics, "karpenter_scheduler_scheduling_duration_seconds",
        "Time from a snapshot to its plan.", METRIC_LABELS("controller"), NULL, 0);
    provisioner->unschedulable =
        metrics_gauge(metrics, "karpenter_scheduler_unschedulable_pods_count",
                      "Pods for which the latest plan found no node.", METRIC_LABELS("controller"));
    controller->data = provisioner;
}

static void done(struct controller *controller)
{
    struct provisioner *provisioner = controller->data;

    claim_creator_done(&provisioner->creator);
    round_done(&provisioner->round);
    free(provisioner);
}

const struct controller_ops PROVISIONER = {
    .init = init,
    .done = done,
    .observe = observe,
    .reconcile = reconcile,
};
