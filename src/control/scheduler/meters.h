/* The scheduler's metrics, under kube-scheduler's names. */
#pragma once

#include "control/scheduler/pod_queue.h"
#include "net/metrics.h"

struct meters {
    struct metric *attempts;
    struct metric *attempt_seconds;
    struct metric *pod_seconds;
    struct metric *pod_attempts;
    struct metric *point_seconds;
    struct metric *incoming;
    struct metric *preemptions;
    struct metric *victims;
    struct metric *pending;
    struct metric *unschedulable;
};

/* `metrics` may be NULL. */
void meters_init(struct meters *meters, struct metrics *metrics);

/* `result` is "scheduled", "unschedulable" or "error". */
void meters_attempt(const struct meters *meters, const struct queued_pod *entry, const char *result,
                    int64_t now_ms);
void meters_bound(const struct meters *meters, const struct queued_pod *entry, int64_t now_ms);

/* One step of an attempt, such as "Bind", with its status, such as "Success". */
void meters_step(const struct meters *meters, const struct queued_pod *entry, const char *point,
                 const char *status, int64_t duration_ms);

/* Sets the gauges. A standby has no queue. */
void meters_collect(const struct meters *meters, const struct pod_queue *queue);
