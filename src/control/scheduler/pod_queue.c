/* Parked pods are grouped by the plugins that rejected them, so that a change costs nothing for
 * those it cannot help. */
#include "control/scheduler/pod_queue.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/time.h"
#include "net/metrics.h"

/* A sweep looks at every pod in backoff, so sweeps keep this far apart. */
#define SWEEP_GAP_MS 100

#define EVENT_FAILURE "ScheduleAttemptFailure"

struct heap {
    VEC(struct queued_pod *) pods;
};

struct lot {
    uint32_t rejected_by;
    bool brief;       /* its pods have a retry_after_ms */
    struct list pods; /* the longest parked first */
};

struct pod_queue {
    struct pod_queue_options options;
    struct table by_uid;
    uint32_t counts[STAGE_COUNT];
    uint64_t sequence;
    int64_t due_ms;
    struct heap active;
    struct heap backoff;
    struct list backing_off; /* after a rejection or an error */
    struct list deciding;
    VEC(struct lot *) lots;
};

static bool goes_before(const struct queued_pod *a, const struct queued_pod *b)
{
    int32_t first = a->pod->class->priority;
    int32_t second = b->pod->class->priority;

    return first != second ? first > second : a->sequence < b->sequence;
}

static void heap_set(struct heap *heap, uint32_t position, struct queued_pod *entry)
{
    heap->pods.items[position] = entry;
    entry->position = position;
}

/* Fills the hole at `position` with `entry`, or with whichever pod belongs there. */
static void heap_settle(struct heap *heap, uint32_t position, struct queued_pod *entry)
{
    struct queued_pod **pods = heap->pods.items;

    for (; position > 0 && goes_before(entry, pods[(position - 1) / 2]);
         position = (position - 1) / 2)
        heap_set(heap, position, pods[(position - 1) / 2]);
    for (uint32_t child; (child = 2 * position + 1) < heap->pods.count; position = child) {
        if (child + 1 < heap->pods.count && goes_before(pods[child + 1], pods[child]))
            child++;
        if (!goes_before(pods[child], entry))
            break;
        heap_set(heap, position, pods[child]);
    }
    heap_set(heap, position, entry);
}

static void heap_add(struct heap *heap, struct queued_pod *entry)
{
    vec_push(&heap->pods, entry);
    heap_settle(heap, heap->pods.count - 1, entry);
}

static void heap_remove(struct heap *heap, const struct queued_pod *entry)
{
    struct queued_pod *last = heap->pods.items[--heap->pods.count];

    if (last != entry)
        heap_settle(heap, entry->position, last);
}

static struct list *lot_for(struct pod_queue *queue, const struct queued_pod *entry)
{
    struct lot wanted = {.rejected_by = entry->rejected_by, .brief = entry->retry_after_ms != 0};

    VEC_EACH(lot, &queue->lots)
        if ((*lot)->rejected_by == wanted.rejected_by && (*lot)->brief == wanted.brief)
            return &(*lot)->pods;
    vec_push(&queue->lots, NEW(struct lot));
    *vec_last(&queue->lots) = wanted;
    return &vec_last(&queue->lots)->pods;
}

static int64_t backoff_end_ms(const struct pod_queue *queue, const struct queued_pod *entry)
{
    int64_t factor = INT64_C(1) << MIN(entry->failures - 1, 62U);
    int64_t wait_ms = multiply_saturating(queue->options.initial_backoff_ms, factor);

    return add_saturating(entry->failed_ms, MIN(wait_ms, queue->options.max_backoff_ms));
}

static int64_t parking_end_ms(const struct pod_queue *queue, const struct queued_pod *entry)
{
    int64_t wait_ms = entry->retry_after_ms ? entry->retry_after_ms : NEVER_MS;

    return add_saturating(entry->failed_ms, MIN(wait_ms, queue->options.max_parked_ms));
}

const char *stage_queue_name(enum stage stage)
{
    static const char *const names[STAGE_COUNT] = {
        [STAGE_GATED] = "gated",          [STAGE_ACTIVE] = "active",
        [STAGE_BACKOFF] = "backoff",      [STAGE_ERROR_BACKOFF] = "backoff",
        [STAGE_PARKED] = "unschedulable",
    };

    return names[stage];
}

static void leave(struct pod_queue *queue, struct queued_pod *entry)
{
    queue->counts[entry->stage]--;
    list_remove(&entry->link);
    if (entry->stage == STAGE_ACTIVE)
        heap_remove(&queue->active, entry);
    if (entry->stage == STAGE_BACKOFF)
        heap_remove(&queue->backoff, entry);
}

static void enter(struct pod_queue *queue, struct queued_pod *entry, enum stage stage,
                  const char *event)
{
    entry->stage = stage;
    queue->counts[stage]++;
    if (stage == STAGE_ACTIVE || stage == STAGE_BACKOFF)
        heap_add(stage == STAGE_ACTIVE ? &queue->active : &queue->backoff, entry);
    if (stage == STAGE_BACKOFF || stage == STAGE_ERROR_BACKOFF) {
        list_append(&queue->backing_off, &entry->link);
        queue->due_ms = MIN(queue->due_ms, backoff_end_ms(queue, entry));
    } else if (stage == STAGE_PARKED) {
        list_append(lot_for(queue, entry), &entry->link);
        queue->due_ms = MIN(queue->due_ms, parking_end_ms(queue, entry));
    } else if (stage == STAGE_DECIDING) {
        list_append(&queue->deciding, &entry->link);
    }
    if (event)
        metric_add(queue->options.incoming, METRIC_LABELS(stage_queue_name(stage), event), 1);
}

static void move(struct pod_queue *queue, struct queued_pod *entry, enum stage stage,
                 const char *event)
{
    leave(queue, entry);
    enter(queue, entry, stage, event);
}

struct pod_queue *pod_queue_new(const struct pod_queue_options *options)
{
    struct pod_queue *queue = NEW(struct pod_queue);

    *queue = (struct pod_queue){.options = *options, .due_ms = NEVER_MS};
    return queue;
}

static void entry_free(struct queued_pod *entry)
{
    object_release(entry->pod);
    free(entry);
}

void pod_queue_free(struct pod_queue *queue)
{
    uint32_t cursor = 0;

    if (!queue)
        return;
    for (struct queued_pod *entry; (entry = pod_queue_next(queue, &cursor));)
        entry_free(entry);
    VEC_EACH(lot, &queue->lots)
        free(*lot);
    vec_done(&queue->lots);
    vec_done(&queue->active.pods);
    vec_done(&queue->backoff.pods);
    table_done(&queue->by_uid);
    free(queue);
}

static bool has_uid(const void *entry, const void *uid)
{
    return text_equal(((const struct queued_pod *)entry)->pod->meta.uid, uid);
}

struct queued_pod *pod_queue_find(const struct pod_queue *queue, const struct pod *pod)
{
    return table_find(&queue->by_uid, hash_text(pod->meta.uid), has_uid, pod->meta.uid);
}

struct queued_pod *pod_queue_next(const struct pod_queue *queue, uint32_t *cursor)
{
    return table_next(&queue->by_uid, cursor);
}

uint32_t pod_queue_count(const struct pod_queue *queue, enum stage stage)
{
    return queue->counts[stage];
}

static bool is_gated(const struct queued_pod *entry)
{
    return entry->pod->extras->gate &&
           entry->profile->enabled & PLUGIN_BIT(PLUGIN_SCHEDULING_GATES);
}

void pod_queue_add(struct pod_queue *queue, const struct pod *pod, const struct profile *profile)
{
    struct queued_pod *entry = NEW(struct queued_pod);

    object_retain(pod);
    *entry = (struct queued_pod){.pod = pod, .profile = profile, .sequence = queue->sequence++};
    table_add(&queue->by_uid, hash_text(pod->meta.uid), entry);
    enter(queue, entry, is_gated(entry) ? STAGE_GATED : STAGE_ACTIVE, "UnschedulablePodAdd");
}

void pod_queue_update(struct pod_queue *queue, struct queued_pod *entry, const struct pod *pod,
                      int64_t now_ms)
{
    const struct pod *before = entry->pod;
    bool steered =
        pod->nomination_ours && pod->extras->nominated_node != before->extras->nominated_node;
    bool changed = pod->class != before->class || pod->meta.labels != before->meta.labels;

    object_retain(pod);
    object_release(before);
    entry->pod = pod;
    if (entry->stage == STAGE_GATED && !is_gated(entry))
        move(queue, entry, STAGE_ACTIVE, "UnschedulablePodUpdate");
    else if (changed || steered)
        pod_queue_wake(queue, entry, "UnschedulablePodUpdate", now_ms);
}

void pod_queue_remove(struct pod_queue *queue, struct queued_pod *entry)
{
    const char *uid = entry->pod->meta.uid;

    leave(queue, entry);
    table_remove(&queue->by_uid, table_slot(&queue->by_uid, hash_text(uid), has_uid, uid));
    entry_free(entry);
}

static void retry(struct pod_queue *queue, struct queued_pod *entry, const char *event,
                  int64_t now_ms)
{
    move(queue, entry, now_ms < backoff_end_ms(queue, entry) ? STAGE_BACKOFF : STAGE_ACTIVE, event);
}

void pod_queue_wake(struct pod_queue *queue, struct queued_pod *entry, const char *event,
                    int64_t now_ms)
{
    if (entry->stage == STAGE_DECIDING)
        entry->missed = ANY_PLUGIN;
    else if (entry->stage == STAGE_PARKED)
        retry(queue, entry, event, now_ms);
}

/* Loops over a list of pods, of which the current one may leave it. */
#define EACH_QUEUED(entry, list)                                                           \
    for (struct queued_pod *entry = LIST_FIRST_ITEM(list, struct queued_pod, link), *next; \
         (entry) && (next = following(entry), true); (entry) = next)

static struct queued_pod *following(const struct queued_pod *entry)
{
    return entry->link.next ? CONTAINER_OF(entry->link.next, struct queued_pod, link) : NULL;
}

static void sweep(struct pod_queue *queue, int64_t now_ms)
{
    int64_t due_ms = NEVER_MS;

    VEC_EACH(lot, &queue->lots) {
        EACH_QUEUED(entry, &(*lot)->pods)
        {
            if (now_ms >= parking_end_ms(queue, entry)) {
                retry(queue, entry, "UnschedulableTimeout", now_ms);
                continue;
            }
            due_ms = MIN(due_ms, parking_end_ms(queue, entry));
            if (!(*lot)->brief)
                break;
        }
    }
    EACH_QUEUED(entry, &queue->backing_off)
    {
        if (now_ms < backoff_end_ms(queue, entry))
            due_ms = MIN(due_ms, backoff_end_ms(queue, entry));
        else
            move(queue, entry, STAGE_ACTIVE, "BackoffComplete");
    }
    queue->due_ms = MAX(due_ms, now_ms + SWEEP_GAP_MS);
}

struct queued_pod *pod_queue_pop(struct pod_queue *queue, int64_t now_ms)
{
    if (now_ms >= queue->due_ms)
        sweep(queue, now_ms);
    if (!queue->active.pods.count && queue->backoff.pods.count)
        move(queue, queue->backoff.pods.items[0], STAGE_ACTIVE, "PopFromBackoffQ");
    if (!queue->active.pods.count)
        return NULL;

    struct queued_pod *entry = queue->active.pods.items[0];

    move(queue, entry, STAGE_DECIDING, NULL);
    if (!entry->attempts++)
        entry->first_tried_ms = now_ms;
    entry->tried_ms = now_ms;
    entry->rejected_by = 0;
    entry->missed = 0;
    entry->retry_after_ms = 0;
    return entry;
}

int64_t pod_queue_due_ms(const struct pod_queue *queue)
{
    return queue->due_ms;
}

void pod_queue_bind(struct pod_queue *queue, struct queued_pod *entry)
{
    move(queue, entry, STAGE_BINDING, NULL);
}

static void count_failure(struct pod_queue *queue, struct queued_pod *entry, int64_t now_ms)
{
    entry->failures = entry->retry_after_ms ? 1 : entry->failures + 1;
    entry->failed_ms = now_ms;
    entry->sequence = queue->sequence++;
}

void pod_queue_reject(struct pod_queue *queue, struct queued_pod *entry, int64_t now_ms)
{
    count_failure(queue, entry, now_ms);
    if (!entry->rejected_by)
        entry->rejected_by = ANY_PLUGIN;
    move(queue, entry, entry->missed & entry->rejected_by ? STAGE_BACKOFF : STAGE_PARKED,
         EVENT_FAILURE);
}

void pod_queue_fail(struct pod_queue *queue, struct queued_pod *entry, int64_t now_ms)
{
    entry->retry_after_ms = 0;
    count_failure(queue, entry, now_ms);
    move(queue, entry, STAGE_ERROR_BACKOFF, EVENT_FAILURE);
}

void pod_queue_notice(struct pod_queue *queue, const struct hint *hint, int64_t now_ms)
{
    EACH_QUEUED(entry, &queue->deciding)
    entry->missed |= hint_helps(hint, entry->pod, entry->profile, ANY_PLUGIN);
    VEC_EACH(lot, &queue->lots) {
        if (!((*lot)->rejected_by & hint->plugins))
            continue;
        EACH_QUEUED(entry, &(*lot)->pods)
        if (hint_helps(hint, entry->pod, entry->profile, entry->rejected_by))
            retry(queue, entry, hint->event, now_ms);
    }
}
