/* Timers in a binary heap, which the real and the simulated platform share. */
#include "net/timer.h"

#include "net/platform.h"

static bool precedes(const struct timer *a, const struct timer *b)
{
    return a->at_ms != b->at_ms ? a->at_ms < b->at_ms : a->sequence < b->sequence;
}

static struct timer *timer_in(const struct timer_queue *queue, uint32_t position)
{
    return queue->heap.items[position - 1];
}

static void place(struct timer_queue *queue, struct timer *timer, uint32_t position)
{
    queue->heap.items[position - 1] = timer;
    timer->position = position;
}

/* Fills the hole at `position` with `timer`, moving the hole to where the timer belongs. */
static void settle(struct timer_queue *queue, struct timer *timer, uint32_t position)
{
    for (; position > 1 && precedes(timer, timer_in(queue, position / 2)); position /= 2)
        place(queue, timer_in(queue, position / 2), position);
    for (uint32_t child = position * 2; child <= queue->heap.count; child = position * 2) {
        if (child < queue->heap.count &&
            precedes(timer_in(queue, child + 1), timer_in(queue, child)))
            child++;
        if (!precedes(timer_in(queue, child), timer))
            break;
        place(queue, timer_in(queue, child), position);
        position = child;
    }
    place(queue, timer, position);
}

void timer_init(struct timer *timer, struct platform *platform, timer_fn *fire, void *context)
{
    *timer = (struct timer){.platform = platform, .fire = fire, .context = context};
}

void timer_stop(struct timer *timer)
{
    if (!timer_is_set(timer))
        return;

    struct timer_queue *queue = &timer->platform->timers;
    struct timer *last = vec_last(&queue->heap);

    queue->heap.count--;
    if (last != timer)
        settle(queue, last, timer->position);
    timer->position = 0;
}

void timer_at(struct timer *timer, int64_t monotonic_ms)
{
    timer_stop(timer);
    if (monotonic_ms == NEVER_MS)
        return;

    struct timer_queue *queue = &timer->platform->timers;
    int64_t now_ms = platform_monotonic_ms(timer->platform);

    /* A deadline in the past would overtake timers that are already waiting. */
    timer->at_ms = MAX(monotonic_ms, now_ms);
    timer->sequence = ++queue->sequence;
    vec_push(&queue->heap, timer);
    settle(queue, timer, queue->heap.count);
}

void timer_after(struct timer *timer, int64_t delay_ms)
{
    timer_at(timer, add_saturating(platform_monotonic_ms(timer->platform), delay_ms));
}

void timer_queue_done(struct timer_queue *queue)
{
    vec_done(&queue->heap);
}

int64_t timer_queue_next_ms(const struct timer_queue *queue)
{
    return queue->heap.count ? timer_in(queue, 1)->at_ms : NEVER_MS;
}

void timer_queue_run(struct timer_queue *queue, int64_t monotonic_ms)
{
    uint64_t newest = queue->sequence;

    while (queue->heap.count) {
        struct timer *timer = timer_in(queue, 1);

        if (timer->at_ms > monotonic_ms || timer->sequence > newest)
            return;
        timer_stop(timer);
        timer->fire(timer->context);
    }
}
