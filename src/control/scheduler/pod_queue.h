/* The pods that wait for a node, and the order in which they are tried.
 *
 * The highest priority goes first, then whoever has waited longest. A rejected pod is parked until
 * a change may help it, and then backs off, though only while other pods are waiting. A pod that
 * met an error always sits out its backoff. Times are monotonic, and are arguments. */
#pragma once

#include "base/list.h"
#include "control/scheduler/hints.h"

enum stage {
    STAGE_GATED,
    STAGE_ACTIVE,
    STAGE_BACKOFF,
    STAGE_ERROR_BACKOFF,
    STAGE_PARKED,
    STAGE_DECIDING, /* taken from the queue, and noting the changes that come meanwhile */
    STAGE_BINDING,
    STAGE_COUNT,
};

struct queued_pod {
    const struct pod *pod; /* held; its latest version without a node */
    const struct profile *profile;
    enum stage stage;
    uint32_t attempts;
    uint32_t failures;    /* which set the backoff */
    uint32_t rejected_by; /* PLUGIN_BITs */
    uint32_t missed;      /* PLUGIN_BITs for which something changed while it was deciding */
    uint32_t position;    /* in a heap */
    uint64_t sequence;
    int64_t first_tried_ms;
    int64_t tried_ms;
    int64_t failed_ms;
    int64_t retry_after_ms; /* if not 0, a rejection parks it only this long, and does not count */
    struct list_link link;

    /* The scheduler's own. */
    struct flight *flight;
    struct pod_report *report;
    bool nominated;    /* it has been given a nomination, which its status may not show yet */
    bool reconsidered; /* it has looked again, since the cluster changed while extenders were asked
                        */
};

struct pod_queue_options {
    int64_t initial_backoff_ms;
    int64_t max_backoff_ms;
    int64_t max_parked_ms;
    struct metric *incoming; /* counts by queue and event; may be NULL */
};

struct pod_queue *pod_queue_new(const struct pod_queue_options *options);
void pod_queue_free(struct pod_queue *queue);

/* By UID; NULL if it is not there. */
struct queued_pod *pod_queue_find(const struct pod_queue *queue, const struct pod *pod);

/* As state_next. */
struct queued_pod *pod_queue_next(const struct pod_queue *queue, uint32_t *cursor);
uint32_t pod_queue_count(const struct pod_queue *queue, enum stage stage);

/* As in metrics, such as "active"; NULL for a pod that has been taken. */
const char *stage_queue_name(enum stage stage);

void pod_queue_add(struct pod_queue *queue, const struct pod *pod, const struct profile *profile);
void pod_queue_update(struct pod_queue *queue, struct queued_pod *entry, const struct pod *pod,
                      int64_t now_ms);
void pod_queue_remove(struct pod_queue *queue, struct queued_pod *entry);

/* Takes the next pod, which is then deciding; or returns NULL. */
struct queued_pod *pod_queue_pop(struct pod_queue *queue, int64_t now_ms);

/* When a backoff or a parking next runs out, or NEVER_MS. */
int64_t pod_queue_due_ms(const struct pod_queue *queue);

/* What may become of a pod that was taken. A parked one may fail too. */
void pod_queue_bind(struct pod_queue *queue, struct queued_pod *entry);
void pod_queue_reject(struct pod_queue *queue, struct queued_pod *entry, int64_t now_ms);
void pod_queue_fail(struct pod_queue *queue, struct queued_pod *entry, int64_t now_ms);

/* Gives another try to the rejected pods that a change may help, or to one whatever rejected it. */
void pod_queue_notice(struct pod_queue *queue, const struct hint *hint, int64_t now_ms);
void pod_queue_wake(struct pod_queue *queue, struct queued_pod *entry, const char *event,
                    int64_t now_ms);
