/* What the scheduler tells a pod that it has not bound: Events, PodScheduled and its nomination.
 *
 * A report is the status that the pod should have, and lasts until it has. Few are written at a
 * time, so that a crowd of rejected pods does not use up the rate limit ahead of bindings. Each
 * write is conditional, so that none can land on a pod that has been bound since. */
#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "control/scheduler/internal.h"

#define REPORT_LIMIT 16
#define REPORT_TRIES 5

struct pod_report {
    struct scheduler *scheduler;
    struct queued_pod *entry;
    struct list_link link;
    struct operation *write;
    uint32_t tries;
    enum pod_verdict verdict;
    const struct atom *message; /* NULL leaves the condition alone */
    bool nominates;
    const struct atom *node;
};

void pod_report_event(const struct scheduler *scheduler, const struct profile *profile,
                      const struct pod *pod, const struct pod *related, struct kube_event event)
{
    event.resource = &KUBE_PODS;
    event.namespace = atom_text(pod->meta.namespace);
    event.name = pod->meta.name;
    event.uid = pod->meta.uid;
    event.controller = profile->name->text;
    if (related) {
        event.related.namespace = atom_text(related->meta.namespace);
        event.related.name = related->meta.name;
        event.related.uid = related->meta.uid;
    }
    kube_record(scheduler->control.recorder, &event);
}

struct json *pod_patch_condition(struct json *patch, const char *type, const char *status,
                                 const char *reason, const char *message)
{
    struct json *condition =
        json_append(json_ensure_array(patch, "status.conditions"), json_new_object());

    json_set_string(condition, "type", type);
    json_set_string(condition, "status", status);
    json_set_string(condition, "reason", reason);
    json_set_string(condition, "message", message);
    return condition;
}

void pod_report_cancel(struct queued_pod *entry)
{
    struct pod_report *report = entry->report;

    if (!report)
        return;
    entry->report = NULL;
    if (report->write)
        scheduler_nudge(report->scheduler);
    list_remove(&report->link);
    operation_free(report->write);
    shared_release(report->message);
    shared_release(report->node);
    free(report);
}

static struct pod_report *report_for(struct scheduler *scheduler, struct queued_pod *entry)
{
    if (!entry->report) {
        entry->report = NEW(struct pod_report);
        entry->report->scheduler = scheduler;
        entry->report->entry = entry;
        list_append(&scheduler->unsent_reports, &entry->report->link);
        scheduler_nudge(scheduler);
    }
    entry->report->tries = 0;
    return entry->report;
}

static void assign(const struct scheduler *scheduler, const struct atom **holder, const char *text)
{
    const struct atom *before = *holder;

    *holder = text ? atom_intern(&state_interner(scheduler->control.state)->atoms, text) : NULL;
    shared_release(before);
}

static bool shows(const struct pod *pod, enum pod_verdict verdict, const char *message)
{
    return pod->verdict == verdict && pod->extras->verdict_hash == hash_text(message);
}

void pod_report_failure(struct scheduler *scheduler, struct queued_pod *entry,
                        enum pod_verdict verdict, const char *message)
{
    bool shown = !entry->report && shows(entry->pod, verdict, message);

    if (shown && entry->retry_after_ms)
        return;
    pod_report_event(scheduler, entry->profile, entry->pod, NULL,
                     (struct kube_event){.warning = true,
                                         .reason = "FailedScheduling",
                                         .action = "Scheduling",
                                         .message = message});
    if (shown)
        return;

    struct pod_report *report = report_for(scheduler, entry);

    report->verdict = verdict;
    assign(scheduler, &report->message, message);
}

const struct atom *pod_report_nominee_of(const struct queued_pod *entry)
{
    return entry->report && entry->report->nominates ? entry->report->node
                                                     : entry->pod->extras->nominated_node;
}

void pod_report_nomination(struct scheduler *scheduler, struct queued_pod *entry,
                           const char *node_name)
{
    if (!node_name && !entry->nominated && !pod_report_nominee_of(entry))
        return;
    if (entry->nominated && !text_equal(atom_text(pod_report_nominee_of(entry)), node_name))
        scheduler_note_release(scheduler, entry->pod);

    struct pod_report *report = report_for(scheduler, entry);

    report->nominates = true;
    assign(scheduler, &report->node, node_name);
    entry->nominated = node_name != NULL;
    placer_nominate(scheduler->placer, entry->pod, node_name);
}

/* NULL if the pod shows it all. */
static struct json *patch_for(const struct pod_report *report)
{
    const struct pod *pod = report->entry->pod;
    bool judges = report->message && !shows(pod, report->verdict, report->message->text);
    bool nominates = report->nominates && report->node != pod->extras->nominated_node;
    struct json *patch = judges || nominates ? json_new_object() : NULL;

    if (judges) {
        struct json *condition = pod_patch_condition(
            patch, "PodScheduled", "False",
            report->verdict == VERDICT_UNSCHEDULABLE ? "Unschedulable" : "SchedulerError",
            report->message->text);

        if (pod->verdict == VERDICT_NONE)
            json_set_string(condition, "lastTransitionTime",
                            time_format(control_now_ms(&report->scheduler->control)).text);
    }
    if (nominates)
        json_set_string(json_ensure_object(patch, "status"), "nominatedNodeName",
                        report->node ? report->node->text : NULL);
    return patch;
}

/* Even after a success, the report may have changed meanwhile. */
static void written(void *context, const struct kube_reply *reply)
{
    struct pod_report *report = context;
    struct scheduler *scheduler = report->scheduler;

    scheduler_nudge(scheduler);
    if (++report->tries < REPORT_TRIES) {
        operation_clear(&report->write);
        list_append(&scheduler->unsent_reports, &report->link);
        return;
    }
    log_error(&scheduler->log, "cannot update a pod's status", "pod", report->entry->pod->meta.name,
              "error",
              kube_reply_ok(reply) ? "it does not keep what is written" : reply->error.text);

    /* Autoscalers wait for the condition, so it must not be missing for a whole parking. */
    if (report->entry->stage == STAGE_PARKED)
        pod_queue_fail(scheduler->queue, report->entry, scheduler_clock_ms(scheduler));
    pod_report_cancel(report->entry);
}

void pod_reports_send(struct scheduler *scheduler)
{
    while (scheduler->unsent_reports.first && scheduler->sent_reports.count < REPORT_LIMIT) {
        struct pod_report *report =
            CONTAINER_OF(scheduler->unsent_reports.first, struct pod_report, link);
        AUTO_JSON struct json *patch = patch_for(report);

        if (!patch) {
            pod_report_cancel(report->entry);
            continue;
        }
        list_append(&scheduler->sent_reports, &report->link);
        report->write =
            writer_patch(scheduler->control.writer, report->entry->pod, patch,
                         WRITE_STATUS | WRITE_STRATEGIC | WRITE_IF_UNCHANGED, written, report);
    }
}
