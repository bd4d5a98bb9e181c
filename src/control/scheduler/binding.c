/* From the choice of a node to a bound pod: volumes first, then the Binding.
 *
 * The pod holds its room throughout, so the next one need not wait for it. */
#include "base/text.h"
#include "control/scheduler/internal.h"
#include "control/scheduler/volume_binder.h"
#include "state/overlay.h"

/* Enough to keep an API server busy. Further pods stay in the queue, where priority counts. */
#define BINDING_LIMIT 32

/* A binding with an unknown outcome takes minutes to settle, and must not stop the others. */
#define SLOW_AFTER_MS (5 * SECOND_MS)
#define SLOW_BINDING_LIMIT 1024

int64_t binding_room_at_ms(struct scheduler *scheduler, int64_t now_ms)
{
    while (scheduler->binding.count >= BINDING_LIMIT) {
        struct flight *oldest = CONTAINER_OF(scheduler->binding.first, struct flight, link);

        if (scheduler->slow_binding.count >= SLOW_BINDING_LIMIT)
            return NEVER_MS;
        if (now_ms < oldest->began_ms + SLOW_AFTER_MS)
            return oldest->began_ms + SLOW_AFTER_MS;
        list_append(&scheduler->slow_binding, &oldest->link);
    }
    return 0;
}

static void measure(const struct flight *flight, const char *point, const struct error *err)
{
    meters_step(&flight->scheduler->meters, flight->entry, point, err ? "Error" : "Success",
                scheduler_clock_ms(flight->scheduler) - flight->began_ms);
}

static void succeed(struct flight *flight)
{
    struct scheduler *scheduler = flight->scheduler;
    struct queued_pod *entry = flight->entry;
    const struct object *pod = &entry->pod->meta;
    const char *message = arena_printf(&flight->arena, "Successfully assigned %s/%s to %s",
                                       atom_text(pod->namespace), pod->name, flight->node_name);

    log_debug(&scheduler->log, "bound pod", "namespace", atom_text(pod->namespace), "pod",
              pod->name, "node", flight->node_name);
    pod_report_event(
        scheduler, entry->profile, entry->pod, NULL,
        (struct kube_event){.reason = "Scheduled", .action = "Binding", .message = message});
    meters_bound(&scheduler->meters, entry, scheduler_clock_ms(scheduler));
    entry->nominated = false;
    scheduler_drop(scheduler, entry);
}

static void fail(struct flight *flight, const char *step, const struct error *err)
{
    struct scheduler *scheduler = flight->scheduler;
    struct queued_pod *entry = flight->entry;
    const struct object *meta = &entry->pod->meta;
    const struct pod *pod =
        state_get(scheduler->control.state, KIND_POD, meta->namespace, meta->name);

    if (scheduler_is_pending(pod) && text_equal(pod->meta.uid, meta->uid))
        cycle_fail(scheduler, entry, arena_printf(&flight->arena, "%s: %s", step, err->text));
    else
        scheduler_drop(scheduler, entry);
}

static void bound(void *context, const struct error *err)
{
    struct flight *flight = context;

    measure(flight, "Bind", err);
    if (!err) {
        succeed(flight);
        return;
    }
    intent_withdraw(flight->intent);
    flight->intent = NULL;
    fail(flight, "binding rejected", err);
}

static void written(void *context, const struct kube_reply *reply)
{
    bound(context, kube_reply_ok(reply) ? NULL : &reply->error);
}

static void commit(struct flight *flight)
{
    struct scheduler *scheduler = flight->scheduler;
    const struct pod *pod = flight->entry->pod;

    flight->committed = true;
    flight->reserved = false; /* a reservation ends when its pod shows as bound */
    list_append(&scheduler->binding, &flight->link);
    if (extenders_bind_for(scheduler->extenders, pod)) {
        flight->intent = intent_bind(scheduler->control.state, pod, flight->node_name);
        flight->operation =
            extenders_bind(scheduler->extenders, pod, flight->node_name, bound, flight);
    } else {
        flight->operation =
            writer_bind(scheduler->control.writer, pod, flight->node_name, written, flight);
    }
}

static void volumes_bound(void *context, const struct error *err)
{
    struct flight *flight = context;
    struct scheduler *scheduler = flight->scheduler;

    measure(flight, "PreBind", err);
    if (!err) {
        operation_clear(&flight->operation);
        commit(flight_begin(scheduler, flight->entry));
        return;
    }
    flight->reserved = false;
    placer_release(scheduler->placer, flight->entry->pod);
    scheduler_note_release(scheduler, flight->entry->pod);
    fail(flight, "running PreBind plugin \"VolumeBinding\"", err);
}

void binding_start(struct scheduler *scheduler, struct queued_pod *entry, const char *node_name)
{
    struct flight *flight = flight_begin(scheduler, entry);

    pod_queue_bind(scheduler->queue, entry);
    pod_report_cancel(entry);
    flight->node_name = arena_strdup(&flight->arena, node_name);
    flight->operation = volume_binder_bind(scheduler->volume_binder, entry->pod, flight->node_name,
                                           entry->profile, volumes_bound, flight);
    if (!flight->operation) {
        commit(flight);
        return;
    }
    flight->reserved = true;
    placer_reserve(scheduler->placer, entry->pod, flight->node_name);
}
