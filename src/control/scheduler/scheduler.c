/* Assembles the scheduler, feeds its queue from the state, and runs its loop. */
#include "base/alloc.h"
#include "control/scheduler/internal.h"
#include "control/scheduler/volume_binder.h"
#include "sync/images.h"

/* After this many pods, or this long, watches and the Lease get their turn. */
#define SLICE_PODS 64
#define SLICE_MS 20

#define UNFINISHED_PODS "status.phase!=Succeeded,status.phase!=Failed"

/* For bindings that are under way at a stop, so that the next leader's list has them. */
#define SETTLE_MS (3 * SECOND_MS)

int64_t scheduler_clock_ms(const struct scheduler *scheduler)
{
    return platform_monotonic_ms(scheduler->control.platform);
}

void scheduler_nudge(struct scheduler *scheduler)
{
    struct timer *turn = &scheduler->turn;

    if (!timer_is_set(turn) || turn->at_ms > scheduler_clock_ms(scheduler))
        timer_after(turn, 0);
}

bool scheduler_is_pending(const struct pod *pod)
{
    return pod && !pod->node_name && !pod->meta.deleted_ms && !pod_is_terminal(pod);
}

void scheduler_drop(struct scheduler *scheduler, struct queued_pod *entry)
{
    if (entry->nominated || (entry->flight && entry->flight->reserved)) {
        object_retain(entry->pod);
        vec_push(&scheduler->dropped, entry->pod);
        scheduler_nudge(scheduler);
    }
    pod_report_cancel(entry);
    flight_end(entry);
    pod_queue_remove(scheduler->queue, entry);
}

static void notice(struct scheduler *scheduler, struct hint hint)
{
    struct pod_queue *queue = scheduler->queue;
    uint32_t parked = pod_queue_count(queue, STAGE_PARKED);

    if (!hint.plugins || (!parked && !pod_queue_count(queue, STAGE_DECIDING)))
        return;
    pod_queue_notice(queue, &hint, scheduler_clock_ms(scheduler));
    if (pod_queue_count(queue, STAGE_PARKED) != parked)
        scheduler_nudge(scheduler);
}

void scheduler_note_release(struct scheduler *scheduler, const struct pod *pod)
{
    notice(scheduler, hint_of_release(pod));
}

static void admit(struct scheduler *scheduler, const struct pod *pod)
{
    const struct profile *profile =
        scheduler_config_profile(scheduler->config, pod->class->scheduler_name);

    if (profile)
        pod_queue_add(scheduler->queue, pod, profile);
}

static void follow_pod(struct scheduler *scheduler, const struct pod *before,
                       const struct pod *after)
{
    if (!scheduler_is_pending(before) && !scheduler_is_pending(after))
        return;

    struct queued_pod *entry = pod_queue_find(scheduler->queue, after ? after : before);

    if (!scheduler_is_pending(after)) {
        if (entry && !(entry->flight && entry->flight->committed))
            scheduler_drop(scheduler, entry);
        return;
    }
    if (entry)
        pod_queue_update(scheduler->queue, entry, after, scheduler_clock_ms(scheduler));
    else
        admit(scheduler, after);
    scheduler_nudge(scheduler);
}

static void observe(void *context, enum kind kind, const void *before, const void *after)
{
    struct scheduler *scheduler = context;

    if (kind == KIND_POD)
        follow_pod(scheduler, before, after);
    notice(scheduler, hint_of_change(scheduler->control.state, kind, before, after));
}

/* Pods are dropped by an observer, which may not use the placer. */
static void release_dropped(struct scheduler *scheduler)
{
    VEC_EACH(pod, &scheduler->dropped) {
        placer_release(scheduler->placer, *pod);
        placer_nominate(scheduler->placer, *pod, NULL);
        scheduler_note_release(scheduler, *pod);
        object_release(*pod);
    }
    scheduler->dropped.count = 0;
}

/* Returns when there may be more to do. Extenders are asked about one pod at a time, since they
 * may keep accounts of their own. */
static int64_t run_slice(struct scheduler *scheduler)
{
    int64_t began_ms = scheduler_clock_ms(scheduler);
    int64_t now_ms = began_ms;

    for (int i = 0; i < SLICE_PODS && now_ms - began_ms < SLICE_MS; i++) {
        int64_t room_at_ms =
            scheduler->consulting.count ? NEVER_MS : binding_room_at_ms(scheduler, now_ms);

        if (room_at_ms)
            return room_at_ms;

        struct queued_pod *entry = pod_queue_pop(scheduler->queue, now_ms);

        if (!entry)
            return pod_queue_due_ms(scheduler->queue);
        cycle_run(scheduler, entry);
        now_ms = scheduler_clock_ms(scheduler);
    }
    return now_ms;
}

static void take_turn(void *context)
{
    struct scheduler *scheduler = context;

    release_dropped(scheduler);

    int64_t next_ms = run_slice(scheduler);

    pod_reports_send(scheduler);
    timer_at(&scheduler->turn, scheduler->dropped.count ? scheduler_clock_ms(scheduler) : next_ms);
}

static int compare_ages(const void *a, const void *b)
{
    const struct object *first = *(const struct object *const *)a;
    const struct object *second = *(const struct object *const *)b;

    if (first->created_ms != second->created_ms)
        return first->created_ms < second->created_ms ? -1 : 1;
    return object_compare(first, second);
}

static void admit_all(struct scheduler *scheduler)
{
    VEC(const struct pod *) pods = {0};

    STATE_EACH(struct pod, pod, scheduler->control.state, KIND_POD)
        if (scheduler_is_pending(pod))
            vec_push(&pods, pod);
    vec_sort(&pods, compare_ages);
    VEC_EACH(pod, &pods)
        admit(scheduler, *pod);
    vec_done(&pods);
}

static void start_acting(void *context)
{
    struct scheduler *scheduler = context;
    const struct scheduler_config *config = scheduler->config;

    scheduler->queue = pod_queue_new(&(struct pod_queue_options){
        .initial_backoff_ms = config->initial_backoff_ms,
        .max_backoff_ms = config->max_backoff_ms,
        .max_parked_ms = config->max_unschedulable_ms,
        .incoming = scheduler->meters.incoming,
    });
    scheduler->placer = placer_new(scheduler->control.state, &scheduler->placer_options);
    scheduler->volume_binder = volume_binder_new(&scheduler->control);
    state_observe(scheduler->control.state, observe, scheduler);
    admit_all(scheduler);
    scheduler_nudge(scheduler);
}

static void stop_acting(void *context)
{
    struct scheduler *scheduler = context;
    uint32_t cursor = 0;

    state_forget(scheduler->control.state, scheduler);
    for (struct queued_pod *entry; (entry = pod_queue_next(scheduler->queue, &cursor));) {
        pod_report_cancel(entry);
        flight_end(entry);
    }
    VEC_EACH(pod, &scheduler->dropped)
        object_release(*pod);
    vec_done(&scheduler->dropped);
    timer_stop(&scheduler->turn);
    volume_binder_free(scheduler->volume_binder);
    placer_free(scheduler->placer);
    pod_queue_free(scheduler->queue);
    scheduler->queue = NULL;
}

static void follow(void *context)
{
    struct scheduler *scheduler = context;
    const struct control *control = &scheduler->control;

    cluster_sync_keep_images(control->sync);
    if (control->owns_state)
        cluster_sync_follow_some(control->sync, KIND_POD, UNFINISHED_PODS);
    cluster_sync_follow(control->sync, placer_kinds(&scheduler->placer_options));
}

static void collect(void *context)
{
    const struct scheduler *scheduler = context;

    meters_collect(&scheduler->meters, scheduler->queue);
}

static void take_role(struct scheduler *scheduler, const struct scheduler_setup *setup)
{
    /* Without the last leader's final bindings, their room would be given out twice. */
    struct role_spec spec = {
        .name = "scheduler",
        .catch_up_kind = KIND_POD,
        .catch_up_fields = "spec.nodeName!=," UNFINISHED_PODS,
        .settle_ms = SETTLE_MS,
        .start = start_acting,
        .stop = stop_acting,
    };

    if (setup->config->delay_cache && !setup->shared)
        spec.follow_late = follow;
    else
        follow(scheduler);
    scheduler->role = role_new(&scheduler->control, &spec, scheduler, &setup->role);
}

struct scheduler *scheduler_new(const struct scheduler_setup *setup, struct error *err)
{
    struct extenders *extenders = NULL;

    if (!extenders_new(setup->cluster, setup->config, &extenders, err))
        return NULL;

    struct scheduler *scheduler = NEW(struct scheduler);
    struct control *control = &scheduler->control;
    struct kube_recorder *recorder = kube_recorder_new_bulk(setup->cluster, setup->host);

    if (setup->shared)
        control_init_shared(control, setup->cluster, setup->shared, setup->metrics, recorder);
    else
        control_init(control, setup->cluster, setup->interner, setup->metrics, recorder);
    scheduler->config = setup->config;
    scheduler->extenders = extenders;
    scheduler->placer_options = (struct placer_options){
        .seed = rng_next(&control->platform->rng),
        .with_autoscaler = setup->shared != NULL,
        .profiles = setup->config->profiles,
    };
    scheduler->log = *kube_cluster_log(setup->cluster);
    scheduler->log.name = "scheduler";
    timer_init(&scheduler->turn, control->platform, take_turn, scheduler);
    meters_init(&scheduler->meters, setup->metrics);
    metrics_on_scrape(setup->metrics, collect, scheduler);
    take_role(scheduler, setup);
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    role_free(scheduler->role);
    metrics_forget(scheduler->control.metrics, scheduler);
    extenders_free(scheduler->extenders);
    control_done(&scheduler->control);
    free(scheduler);
}

struct role *scheduler_role(const struct scheduler *scheduler)
{
    return scheduler->role;
}

struct state *scheduler_state(const struct scheduler *scheduler)
{
    return scheduler->control.state;
}
