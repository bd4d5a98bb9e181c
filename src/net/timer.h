/* One-shot timers on a platform's monotonic clock, embedded in their owners.
 *
 * Timers fire by deadline, and those with equal deadlines in the order in which they were set. */
#pragma once

#include "base/vec.h"

struct platform;

typedef void timer_fn(void *context);

struct timer {
    struct platform *platform;
    timer_fn *fire;
    void *context;
    int64_t at_ms;
    uint64_t sequence;
    uint32_t position; /* in the queue, from 1; 0 when not set */
};

void timer_init(struct timer *timer, struct platform *platform, timer_fn *fire, void *context);

/* Both replace the deadline; NEVER_MS stops the timer. A deadline that has passed fires on the
 * loop's next turn, after pending I/O. */
void timer_at(struct timer *timer, int64_t monotonic_ms);
void timer_after(struct timer *timer, int64_t delay_ms);

/* Required before the timer's memory goes. Accepts a zeroed timer. */
void timer_stop(struct timer *timer);

static inline bool timer_is_set(const struct timer *timer)
{
    return timer->position != 0;
}

/* For implementations of the platform. A zeroed queue is empty. */
struct timer_queue {
    VEC(struct timer *) heap;
    uint64_t sequence;
};

void timer_queue_done(struct timer_queue *queue);

/* The earliest deadline, or NEVER_MS. */
int64_t timer_queue_next_ms(const struct timer_queue *queue);

/* Fires the timers that are due, but none that is set meanwhile. */
void timer_queue_run(struct timer_queue *queue, int64_t monotonic_ms);
