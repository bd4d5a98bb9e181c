/* What the parts of the scheduler share.
 *
 * A pod that is taken from the queue goes through cycle.c to binding.c or preemptor.c. Starting a
 * write changes the state at once, so whatever is borrowed from it must be held across one. */
#pragma once

#include "codec/scheduler/config.h"
#include "control/scheduler/extenders.h"
#include "control/scheduler/meters.h"
#include "control/scheduler/pod_queue.h"
#include "control/scheduler/scheduler.h"

struct scheduler {
    struct control control;
    const struct scheduler_config *config;
    struct placer_options placer_options;
    struct log log;
    struct role *role;
    struct extenders *extenders;
    struct meters meters;

    /* Only while it acts. */
    struct pod_queue *queue;
    struct placer *placer;
    struct volume_binder *volume_binder;
    struct timer turn;
    struct list consulting;   /* the flight, if any, that waits for extenders */
    struct list binding;      /* flights whose Binding is under way, the oldest first */
    struct list slow_binding; /* those that have taken too long to hold up the rest */
    struct list unsent_reports;
    struct list sent_reports;
    VEC(const struct pod *) dropped; /* held, until the placer has let go of their room */
};

/* A pod for which the scheduler waits on others. */
struct flight {
    struct scheduler *scheduler;
    struct queued_pod *entry;
    struct arena arena;
    struct list_link link;
    struct operation *operation;
    int64_t began_ms; /* its current step */

    const char *node_name;
    bool reserved;         /* the placer keeps its room */
    bool committed;        /* its Binding is under way, so the reply ends the flight */
    struct intent *intent; /* of a binding by an extender */

    const char *message; /* why it fits nowhere */
    VEC(struct victim *) victims;
    uint32_t victims_left;
    struct error failure;
};

/* scheduler.c */

int64_t scheduler_clock_ms(const struct scheduler *scheduler);

/* Has the loop look at the queue again. */
void scheduler_nudge(struct scheduler *scheduler);

/* Whether it is a pod that wants a node. Accepts NULL. */
bool scheduler_is_pending(const struct pod *pod);

/* Forgets a pod, and all that is under way for it. */
void scheduler_drop(struct scheduler *scheduler, struct queued_pod *entry);

/* Tells the queue that the room which was kept for a pod is free. */
void scheduler_note_release(struct scheduler *scheduler, const struct pod *pod);

/* cycle.c */

void cycle_run(struct scheduler *scheduler, struct queued_pod *entry);

/* The pod's flight, which is made if it has none, at the start of a new step. */
struct flight *flight_begin(struct scheduler *scheduler, struct queued_pod *entry);

/* Cancels what is under way, if anything. */
void flight_end(struct queued_pod *entry);

/* Both end the attempt and its flight, and put the pod back in the queue. */
void cycle_reject(struct scheduler *scheduler, struct queued_pod *entry);
void cycle_fail(struct scheduler *scheduler, struct queued_pod *entry, const char *message);

/* For a pod whose nodes have changed while extenders were asked: ends the attempt, to be repeated.
 * It does nothing and returns false for such a repetition, or a busy cluster could starve a pod. */
bool cycle_reconsider(struct scheduler *scheduler, struct queued_pod *entry);

/* binding.c */

void binding_start(struct scheduler *scheduler, struct queued_pod *entry, const char *node_name);

/* When there will be room for another binding, unless one ends sooner: 0 if there is now. */
int64_t binding_room_at_ms(struct scheduler *scheduler, int64_t now_ms);

/* preemptor.c */

/* Ends the attempt of a pod that fits nowhere, making room for it if it can. */
void preemptor_start(struct scheduler *scheduler, struct queued_pod *entry,
                     const struct placement_request *request, const char *message);
void preemptor_cancel(struct flight *flight);

/* pod_report.c */

/* Records an Event and, if that changes anything, sets the pod's PodScheduled condition. */
void pod_report_failure(struct scheduler *scheduler, struct queued_pod *entry,
                        enum pod_verdict verdict, const char *message);

/* Tells the placer and the pod's status. A NULL `node_name` withdraws the nomination. */
void pod_report_nomination(struct scheduler *scheduler, struct queued_pod *entry,
                           const char *node_name);

/* The node that the pod is nominated to, or soon will be; or NULL. */
const struct atom *pod_report_nominee_of(const struct queued_pod *entry);

/* Starts the writes that wait, as far as there is room. */
void pod_reports_send(struct scheduler *scheduler);
void pod_report_cancel(struct queued_pod *entry);

/* `event` needs its reason, action and message. `related` may be NULL. */
void pod_report_event(const struct scheduler *scheduler, const struct profile *profile,
                      const struct pod *pod, const struct pod *related, struct kube_event event);

/* Adds a condition to a strategic patch of a pod's status, and returns it. */
struct json *pod_patch_condition(struct json *patch, const char *type, const char *status,
                                 const char *reason, const char *message);
