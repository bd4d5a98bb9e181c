/* Carries out a preemption: the pod is nominated and read from the server, and then each victim is
 * marked and deleted.
 *
 * The pod returns to the queue only when all those writes have ended. Tried sooner, it would not
 * see its victims leaving, and would choose more. */
#include "base/text.h"
#include "control/scheduler/internal.h"

#define CONSULTED (KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE) | KIND_BIT(KIND_DISRUPTION_BUDGET))

struct victim {
    struct flight *flight;
    const struct pod *pod;
    struct operation *write;
};

void preemptor_cancel(struct flight *flight)
{
    VEC_EACH(victim, &flight->victims)
        operation_free((*victim)->write);
}

static void conclude(struct flight *flight)
{
    if (flight->failure.kind == ERROR_NONE)
        cycle_reject(flight->scheduler, flight->entry);
    else
        cycle_fail(flight->scheduler, flight->entry, flight->failure.text);
}

static void settle(struct victim *victim, const struct error *err)
{
    struct flight *flight = victim->flight;

    if (err->kind != ERROR_NONE && err->kind != ERROR_NOT_FOUND)
        error_set(&flight->failure, err->kind, "preempting %s: %s",
                  object_key(&flight->arena, &victim->pod->meta), err->text);
    if (!--flight->victims_left)
        conclude(flight);
}

static void deleted(void *context, const struct kube_reply *reply)
{
    struct victim *victim = context;
    struct flight *flight = victim->flight;
    const struct queued_pod *entry = flight->entry;

    if (kube_reply_ok(reply)) {
        const char *message = arena_printf(&flight->arena, "Preempted by pod %s on node %s",
                                           entry->pod->meta.uid, flight->node_name);

        log_info(&flight->scheduler->log, "preempted pod", "pod",
                 object_key(&flight->arena, &victim->pod->meta), "for",
                 object_key(&flight->arena, &entry->pod->meta), "node", flight->node_name);
        pod_report_event(
            flight->scheduler, entry->profile, victim->pod, entry->pod,
            (struct kube_event){.reason = "Preempted", .action = "Preempting", .message = message});
    }
    settle(victim, &reply->error);
}

static void marked(void *context, const struct kube_reply *reply)
{
    struct victim *victim = context;

    if (!kube_reply_ok(reply)) {
        settle(victim, &reply->error);
        return;
    }
    operation_clear(&victim->write);
    victim->write = writer_delete(victim->flight->scheduler->control.writer, victim->pod,
                                  DEFAULT_GRACE, deleted, victim);
}

static void mark(struct victim *victim)
{
    struct flight *flight = victim->flight;
    const struct control *control = &flight->scheduler->control;
    AUTO_JSON struct json *patch = json_new_object();
    const char *message =
        arena_printf(&flight->arena, "%s: preempting to accommodate a higher priority pod",
                     flight->entry->profile->name->text);

    json_set_string(
        pod_patch_condition(patch, "DisruptionTarget", "True", "PreemptionByScheduler", message),
        "lastTransitionTime", time_format(control_now_ms(control)).text);
    victim->write = writer_patch(control->writer, victim->pod, patch,
                                 WRITE_STATUS | WRITE_STRATEGIC, marked, victim);
}

static void add_victim(struct flight *flight, const struct pod *pod)
{
    struct victim *victim = ARENA_ARRAY(&flight->arena, struct victim, 1);

    object_retain(pod);
    object_give(&flight->arena, pod);
    *victim = (struct victim){.flight = flight, .pod = pod};
    vec_push_in(&flight->arena, &flight->victims, victim);
    flight->victims_left++;
}

static bool still_waits(const struct json *stored, const struct pod *pod)
{
    return text_equal(kube_metadata(stored, "uid"), pod->meta.uid) &&
           !json_string(json_at(stored, "metadata.deletionTimestamp")) &&
           text_empty(json_string(json_at(stored, "spec.nodeName")));
}

static void preemptor_read(void *context, const struct kube_reply *reply)
{
    struct flight *flight = context;
    struct queued_pod *entry = flight->entry;

    if (!kube_reply_ok(reply))
        cycle_fail(flight->scheduler, entry, reply->error.text);
    else if (!still_waits(reply->object, entry->pod))
        cycle_fail(flight->scheduler, entry, "the pod no longer waits for a node");
    else
        VEC_EACH(victim, &flight->victims)
            mark(*victim);
}

/* A watch can hang unnoticed, and no pod is to die for one that has gone. */
static void read_preemptor(struct flight *flight)
{
    const struct object *pod = &flight->entry->pod->meta;
    struct kube_request get = {KUBE_GET, &KUBE_PODS, atom_text(pod->namespace), pod->name};

    operation_clear(&flight->operation);
    flight->operation = kube_call(flight->scheduler->control.cluster, &get, preemptor_read, flight);
}

/* They may no longer fit there, and must be free to look elsewhere. */
static void displace_nominees(struct scheduler *scheduler, const struct queued_pod *winner)
{
    const struct atom *node = pod_report_nominee_of(winner);
    uint32_t cursor = 0;

    for (struct queued_pod *entry; (entry = pod_queue_next(scheduler->queue, &cursor));) {
        if (pod_report_nominee_of(entry) != node || entry->stage == STAGE_BINDING ||
            entry->pod->class->priority >= winner->pod->class->priority)
            continue;
        pod_report_nomination(scheduler, entry, NULL);
        pod_queue_wake(scheduler->queue, entry, "NominationLost", scheduler_clock_ms(scheduler));
    }
}

static void carry_out(struct flight *flight, const struct preemption *chosen)
{
    struct scheduler *scheduler = flight->scheduler;

    flight->node_name = arena_strdup(&flight->arena, chosen->node_name);
    metric_observe(scheduler->meters.victims, NULL, chosen->victims.count);
    pod_report_failure(scheduler, flight->entry, VERDICT_UNSCHEDULABLE, flight->message);
    pod_report_nomination(scheduler, flight->entry, flight->node_name);
    displace_nominees(scheduler, flight->entry);
    VEC_EACH(pod, &chosen->victims)
        if (!(*pod)->meta.deleted_ms)
            add_victim(flight, *pod);
    if (flight->victims_left)
        read_preemptor(flight);
    else
        conclude(flight);
}

static void give_up(struct scheduler *scheduler, struct queued_pod *entry, const char *message,
                    const char *why_not)
{
    SCOPED_ARENA(arena);

    pod_report_failure(scheduler, entry, VERDICT_UNSCHEDULABLE,
                       arena_printf(&arena, "%s preemption: %s", message, why_not));

    /* A pod that may not search is waiting for its victims; the autoscaler ends what it began. */
    if (!text_starts_with(why_not, PREEMPTION_INELIGIBLE) && !entry->pod->nomination_ours)
        pod_report_nomination(scheduler, entry, NULL);
    cycle_reject(scheduler, entry);
}

static void reviewed(void *context, const struct preemptions *preemptions, const struct error *err)
{
    struct flight *flight = context;
    const struct preemption *chosen = err ? NULL : preemptions_choose(preemptions);

    list_remove(&flight->link);
    scheduler_nudge(flight->scheduler);
    if (err) {
        cycle_fail(flight->scheduler, flight->entry, err->text);
    } else if (chosen) {
        if (!(flight->entry->missed & flight->entry->rejected_by) ||
            !cycle_reconsider(flight->scheduler, flight->entry))
            carry_out(flight, chosen);
    } else {
        flight->entry->rejected_by = ANY_PLUGIN;
        give_up(flight->scheduler, flight->entry, flight->message,
                "the extenders accept none of the candidates.");
    }
}

void preemptor_start(struct scheduler *scheduler, struct queued_pod *entry,
                     const struct placement_request *request, const char *message)
{
    SCOPED_ARENA(arena);
    int64_t began_ms = scheduler_clock_ms(scheduler);
    const char *why_not = "";
    struct preemptions found = placer_preemptions(scheduler->placer, request, &arena, &why_not);

    metric_add(scheduler->meters.preemptions, NULL, 1);
    meters_step(&scheduler->meters, entry, "PostFilter", found.count ? "Success" : "Unschedulable",
                scheduler_clock_ms(scheduler) - began_ms);
    if (!found.count) {
        give_up(scheduler, entry, message, why_not);
        return;
    }
    if (!cluster_sync_current(scheduler->control.sync, CONSULTED)) {
        cycle_fail(
            scheduler, entry,
            "no pod is preempted while the view of pods, Nodes or disruption budgets is stale");
        return;
    }

    struct flight *flight = flight_begin(scheduler, entry);

    flight->message = arena_strdup(&flight->arena, message);
    if (!extenders_preempt_for(scheduler->extenders, entry->pod)) {
        carry_out(flight, preemptions_choose(&found));
        return;
    }
    list_append(&scheduler->consulting, &flight->link);
    flight->operation = extenders_preempt(scheduler->extenders, scheduler->control.state,
                                          entry->pod, &found, reviewed, flight);
}
