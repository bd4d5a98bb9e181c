/* One attempt at placing a pod, up to the choice of a node. */
#include "base/alloc.h"
#include "control/scheduler/internal.h"
#include "state/overlay.h"

struct flight *flight_begin(struct scheduler *scheduler, struct queued_pod *entry)
{
    if (!entry->flight) {
        entry->flight = NEW(struct flight);
        entry->flight->scheduler = scheduler;
        entry->flight->entry = entry;
    }
    entry->flight->began_ms = scheduler_clock_ms(scheduler);
    return entry->flight;
}

void flight_end(struct queued_pod *entry)
{
    struct flight *flight = entry->flight;

    if (!flight)
        return;
    entry->flight = NULL;
    scheduler_nudge(flight->scheduler);
    list_remove(&flight->link);
    operation_free(flight->operation);
    preemptor_cancel(flight);
    intent_leave(flight->intent);
    arena_done(&flight->arena);
    free(flight);
}

void cycle_reject(struct scheduler *scheduler, struct queued_pod *entry)
{
    int64_t now_ms = scheduler_clock_ms(scheduler);

    meters_attempt(&scheduler->meters, entry, "unschedulable", now_ms);
    entry->reconsidered = false;
    flight_end(entry);
    pod_queue_reject(scheduler->queue, entry, now_ms);
}

bool cycle_reconsider(struct scheduler *scheduler, struct queued_pod *entry)
{
    if (entry->reconsidered)
        return false;
    entry->missed = ANY_PLUGIN;
    cycle_reject(scheduler, entry);
    entry->reconsidered = true;
    return true;
}

void cycle_fail(struct scheduler *scheduler, struct queued_pod *entry, const char *message)
{
    SCOPED_ARENA(arena);
    int64_t now_ms = scheduler_clock_ms(scheduler);

    log_error(&scheduler->log, "cannot schedule a pod; will try again", "pod",
              object_key(&arena, &entry->pod->meta), "error", message);
    meters_attempt(&scheduler->meters, entry, "error", now_ms);
    pod_report_failure(scheduler, entry, VERDICT_SCHEDULER_ERROR, message);
    pod_report_nomination(scheduler, entry, NULL);
    flight_end(entry);
    pod_queue_fail(scheduler->queue, entry, now_ms);
}

static struct placement_request request_for(const struct scheduler *scheduler,
                                            const struct queued_pod *entry)
{
    return (struct placement_request){.pod = entry->pod,
                                      .profile = entry->profile,
                                      .now_ms = control_now_ms(&scheduler->control)};
}

static bool accepts_any(const struct placement_request *request)
{
    for (uint32_t i = 0; i < request->advice_count; i++)
        if (!request->advice[i].refusal)
            return true;
    return false;
}

/* Autoscalers buy nothing for a pod that seems to wait for its victims. */
static void drop_dead_nomination(struct scheduler *scheduler, struct queued_pod *entry)
{
    const struct atom *node = pod_report_nominee_of(entry);

    if (node && !entry->pod->nomination_ours &&
        !state_get(scheduler->control.state, KIND_NODE, NULL, node->text))
        pod_report_nomination(scheduler, entry, NULL);
}

static void place(struct scheduler *scheduler, struct queued_pod *entry,
                  const struct placement_request *request)
{
    SCOPED_ARENA(arena);
    struct placement placement = placer_place(scheduler->placer, request, &arena);

    meters_step(&scheduler->meters, entry, "Filter",
                placement.node_name ? "Success" : "Unschedulable",
                scheduler_clock_ms(scheduler) - entry->tried_ms);
    if (placement.node_name) {
        binding_start(scheduler, entry, placement.node_name);
        return;
    }

    if (request->advised && accepts_any(request) && cycle_reconsider(scheduler, entry))
        return;

    /* Nothing says what an extender or a plan goes by. */
    entry->rejected_by =
        request->advised || placement.awaits_node ? ANY_PLUGIN : placement.rejected_by;
    entry->retry_after_ms = placement.retry_after_ms;
    if (placement.awaits_node || !state_count(scheduler->control.state, KIND_NODE) ||
        !(entry->profile->enabled & PLUGIN_BIT(PLUGIN_DEFAULT_PREEMPTION))) {
        pod_report_failure(scheduler, entry, VERDICT_UNSCHEDULABLE, placement.message);
        drop_dead_nomination(scheduler, entry);
        cycle_reject(scheduler, entry);
        return;
    }
    preemptor_start(scheduler, entry, request, placement.message);
}

static void advised(void *context, const struct node_advice *advice, uint32_t count,
                    const struct error *err)
{
    struct flight *flight = context;
    struct scheduler *scheduler = flight->scheduler;
    struct placement_request request = request_for(scheduler, flight->entry);

    list_remove(&flight->link);
    operation_clear(&flight->operation);
    scheduler_nudge(scheduler);
    if (err) {
        cycle_fail(scheduler, flight->entry, err->text);
        return;
    }
    request.advised = true;
    request.advice = advice;
    request.advice_count = count;
    place(scheduler, flight->entry, &request);
}

/* Returns whether there was anything to ask. */
static bool ask_extenders(struct scheduler *scheduler, struct queued_pod *entry,
                          const struct placement_request *request)
{
    SCOPED_ARENA(arena);
    struct texts nodes = placer_feasible(scheduler->placer, request, &arena);

    if (!nodes.count)
        return false;

    struct flight *flight = flight_begin(scheduler, entry);

    list_append(&scheduler->consulting, &flight->link);
    flight->operation = extenders_advise(scheduler->extenders, entry->pod, nodes, advised, flight);
    return true;
}

void cycle_run(struct scheduler *scheduler, struct queued_pod *entry)
{
    struct placement_request request = request_for(scheduler, entry);

    if (!extenders_advise_on(scheduler->extenders, entry->pod) ||
        !ask_extenders(scheduler, entry, &request))
        place(scheduler, entry, &request);
}
