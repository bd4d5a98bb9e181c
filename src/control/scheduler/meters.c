/* Names, labels and buckets are those that dashboards of kube-scheduler expect. */
#include "control/scheduler/meters.h"

#include "base/log.h"

#define MAX_ATTEMPTS_LABEL 15U

static struct metric *doubling(struct metrics *metrics, const char *name, const char *help,
                               const char *const *labels, double first, size_t count)
{
    return metrics_geometric(metrics, name, help, labels, first, 2, count);
}

void meters_init(struct meters *meters, struct metrics *metrics)
{
    *meters = (struct meters){
        .attempts = metrics_counter(metrics, "scheduler_schedule_attempts_total",
                                    "Tries at placing a pod, by outcome.",
                                    METRIC_LABELS("profile", "result")),
        .attempt_seconds = doubling(metrics, "scheduler_scheduling_attempt_duration_seconds",
                                    "How long a try took, its binding included.",
                                    METRIC_LABELS("profile", "result"), 0.001, 15),
        .pod_seconds = doubling(metrics, "scheduler_pod_scheduling_sli_duration_seconds",
                                "From a pod's first try until it was bound.",
                                METRIC_LABELS("attempts"), 0.01, 20),
        .pod_attempts = doubling(metrics, "scheduler_pod_scheduling_attempts",
                                 "How many tries a bound pod needed.", NULL, 1, 5),
        .point_seconds =
            doubling(metrics, "scheduler_framework_extension_point_duration_seconds",
                     "How long a step took, in whole milliseconds. Filter includes scoring.",
                     METRIC_LABELS("extension_point", "profile", "status"), 0.0001, 12),
        .incoming = metrics_counter(metrics, "scheduler_queue_incoming_pods_total",
                                    "Pods that entered each queue, by cause.",
                                    METRIC_LABELS("queue", "event")),
        .preemptions = metrics_counter(metrics, "scheduler_preemption_attempts_total",
                                       "Searches for pods to preempt.", NULL),
        .victims = doubling(metrics, "scheduler_preemption_victims",
                            "How many pods a preemption chose.", NULL, 1, 7),
        .pending = metrics_gauge(metrics, "scheduler_pending_pods", "Pods in each queue.",
                                 METRIC_LABELS("queue")),
        .unschedulable = metrics_gauge(metrics, "scheduler_unschedulable_pods",
                                       "Waiting pods that each plugin last rejected.",
                                       METRIC_LABELS("plugin", "profile")),
    };
    metric_add(meters->preemptions, NULL, 0);
}

static double seconds(int64_t duration_ms)
{
    return (double)duration_ms / 1000;
}

void meters_attempt(const struct meters *meters, const struct queued_pod *entry, const char *result,
                    int64_t now_ms)
{
    const char *const *labels = METRIC_LABELS(entry->profile->name->text, result);

    metric_add(meters->attempts, labels, 1);
    metric_observe(meters->attempt_seconds, labels, seconds(now_ms - entry->tried_ms));
}

void meters_bound(const struct meters *meters, const struct queued_pod *entry, int64_t now_ms)
{
    const char *attempts = LOG_VALUE("%u%s", MIN(entry->attempts, MAX_ATTEMPTS_LABEL),
                                     entry->attempts >= MAX_ATTEMPTS_LABEL ? "+" : "");

    meters_attempt(meters, entry, "scheduled", now_ms);
    metric_observe(meters->pod_attempts, NULL, entry->attempts);
    metric_observe(meters->pod_seconds, METRIC_LABELS(attempts),
                   seconds(now_ms - entry->first_tried_ms));
}

void meters_step(const struct meters *meters, const struct queued_pod *entry, const char *point,
                 const char *status, int64_t duration_ms)
{
    metric_observe(meters->point_seconds, METRIC_LABELS(point, entry->profile->name->text, status),
                   seconds(duration_ms));
}

static void count_rejections(const struct meters *meters, const struct queued_pod *entry)
{
    uint32_t plugins =
        entry->stage == STAGE_GATED ? PLUGIN_BIT(PLUGIN_SCHEDULING_GATES) : entry->rejected_by;

    for (enum plugin plugin = 0; plugins != ANY_PLUGIN && plugin < PLUGIN_COUNT; plugin++)
        if (plugins & PLUGIN_BIT(plugin))
            metric_add(meters->unschedulable,
                       METRIC_LABELS(plugin_name(plugin), entry->profile->name->text), 1);
}

void meters_collect(const struct meters *meters, const struct pod_queue *queue)
{
    uint32_t cursor = 0;

    metric_clear(meters->pending);
    metric_clear(meters->unschedulable);
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (stage_queue_name(stage))
            metric_add(meters->pending, METRIC_LABELS(stage_queue_name(stage)),
                       queue ? pod_queue_count(queue, stage) : 0);
    for (struct queued_pod *entry; queue && (entry = pod_queue_next(queue, &cursor));)
        count_rejections(meters, entry);
}
