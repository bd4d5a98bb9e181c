/* The work queue. An entry exists while its key is due, has a deadline or has failures. */
#include "kube/queue.h"

#include <string.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/map.h"
#include "net/pace.h"

enum {
    BATCH_KEYS = 64
};

struct entry {
    struct work_queue *queue;
    const char *key;
    struct list_link due;
    int64_t due_ms;
    struct timer timer;
    struct backoff backoff;
    bool backing_off;
};

struct work_queue {
    struct platform *platform;
    reconcile_fn *reconcile;
    void *context;
    struct map entries;
    struct list due;
    struct timer turn;
    const struct entry *running;
    uint64_t additions;
    bool paused;
};

static void ask_for_turn(struct work_queue *queue)
{
    if (queue->due.first && !queue->paused && !timer_is_set(&queue->turn))
        timer_after(&queue->turn, 0);
}

static void make_due(void *context)
{
    struct entry *entry = context;

    entry->backing_off = false;
    if (!entry->due.list) {
        list_append(&entry->queue->due, &entry->due);
        entry->due_ms = platform_monotonic_ms(entry->queue->platform);
        entry->queue->additions++;
    }
    ask_for_turn(entry->queue);
}

static struct entry *entry_for(struct work_queue *queue, const char *key)
{
    struct map_entry *slot = map_entry_for(&queue->entries, key, strlen(key));

    if (!slot->value) {
        struct entry *entry = slot->value = NEW(struct entry);

        *entry = (struct entry){
            .queue = queue, .key = slot->key, .backoff = {.first_ms = 250, .limit_ms = MINUTE_MS}};
        timer_init(&entry->timer, queue->platform, make_due, entry);
    }
    return slot->value;
}

static void entry_free(void *value)
{
    struct entry *entry = value;

    timer_stop(&entry->timer);
    free(entry);
}

static void drop_if_idle(struct work_queue *queue, struct entry *entry)
{
    if (entry != queue->running && !entry->due.list && !timer_is_set(&entry->timer) &&
        entry->backoff.failures == 0)
        entry_free(map_remove(&queue->entries, entry->key));
}

static void set_deadline(struct work_queue *queue, struct entry *entry, int64_t deadline_ms)
{
    if (deadline_ms == NEVER_MS || entry->backing_off)
        return;

    int64_t delay_ms = add_saturating(deadline_ms, -platform_now_ms(queue->platform));
    int64_t at_ms = add_saturating(platform_monotonic_ms(queue->platform), delay_ms);

    if (!timer_is_set(&entry->timer) || at_ms < entry->timer.at_ms)
        timer_at(&entry->timer, at_ms);
}

static void run_batch(void *context)
{
    struct work_queue *queue = context;

    for (int i = 0; i < BATCH_KEYS && queue->due.first && !queue->paused; i++) {
        struct entry *entry = CONTAINER_OF(queue->due.first, struct entry, due);

        list_remove(&entry->due);
        timer_stop(&entry->timer);
        queue->running = entry;
        set_deadline(queue, entry, queue->reconcile(queue->context, entry->key));
        queue->running = NULL;
        drop_if_idle(queue, entry);
    }
    ask_for_turn(queue);
}

struct work_queue *work_queue_new(struct platform *platform, reconcile_fn *reconcile, void *context)
{
    struct work_queue *queue = NEW(struct work_queue);

    *queue = (struct work_queue){.platform = platform, .reconcile = reconcile, .context = context};
    timer_init(&queue->turn, platform, run_batch, queue);
    return queue;
}

void work_queue_free(struct work_queue *queue)
{
    if (!queue)
        return;
    timer_stop(&queue->turn);
    map_done_with(&queue->entries, entry_free);
    free(queue);
}

void work_queue_add(struct work_queue *queue, const char *key)
{
    struct entry *entry = entry_for(queue, key);

    if (!entry->backing_off)
        make_due(entry);
}

void work_queue_add_at(struct work_queue *queue, const char *key, int64_t deadline_ms)
{
    struct entry *entry = entry_for(queue, key);

    set_deadline(queue, entry, deadline_ms);
    drop_if_idle(queue, entry);
}

int64_t work_queue_fail(struct work_queue *queue, const char *key)
{
    struct entry *entry = entry_for(queue, key);
    int64_t wait_ms = backoff_next_ms(&entry->backoff, &queue->platform->rng);

    list_remove(&entry->due);
    entry->backing_off = true;
    timer_after(&entry->timer, wait_ms);
    return wait_ms;
}

void work_queue_succeed(struct work_queue *queue, const char *key)
{
    struct entry *entry = map_get(&queue->entries, key);

    if (!entry)
        return;
    entry->backoff.failures = 0;
    if (entry->backing_off) /* it may have been added meanwhile */
        make_due(entry);
    drop_if_idle(queue, entry);
}

void work_queue_pause(struct work_queue *queue, bool paused)
{
    queue->paused = paused;
    ask_for_turn(queue);
}

size_t work_queue_depth(const struct work_queue *queue)
{
    return queue->due.count;
}

uint64_t work_queue_additions(const struct work_queue *queue)
{
    return queue->additions;
}

int64_t work_queue_due_since_ms(const struct work_queue *queue)
{
    return queue->running->due_ms;
}
