/* Each row of the table is a controller of the manager, whose reconcile is one pass. */
#include "control/clusterapi/runner.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "control/clusterapi/plan.h"
#include "control/told.h"
#include "net/pace.h"

#define RESYNC_MS (10 * MINUTE_MS)

/* A plan that waits for the rate limit holds memory and grows stale, so further keys wait
 * unplanned. */
#define SENDING_LIMIT 96
#define CROWDED_MS 250

struct slot {
    const struct capi_controller *row;
    struct controller *controller;
    struct capi_runner *runner;
    void *data;
    struct list sending;
};

struct capi_runner {
    struct capi *capi;
    struct manager *manager;
    VEC(struct slot) slots;
    struct told told; /* of shadowed writes */
    struct controller_spec specs[];
};

static void work_done(void *memory)
{
    struct capi_work *work = memory;

    if (work->memory && work->row->ops->forget)
        work->row->ops->forget(work->memory);
    free(work->memory);
    free(work->failure);
    list_remove(&work->sending);
    capi_plan_clear(&work->plan);
    capi_secrets_clear(work);
}

bool capi_is_watched(const struct capi *capi, const struct json *object)
{
    return text_empty(capi->watch_filter) ||
           text_equal(capi_label(object, CAPI_WATCH_FILTER_LABEL), capi->watch_filter);
}

static int64_t run_pass(struct task *task, struct slot *slot, struct capi_view view,
                        const struct json *object)
{
    struct capi *capi = slot->runner->capi;
    struct capi_work *work =
        task_memory(task, &(struct object){.uid = capi_uid(object)}, sizeof(*work));
    struct capi_pass pass = {
        .capi = capi,
        .view = view,
        .arena = view.arena,
        .log = &task->controller->log,
        .data = slot->data,
        .key = task->key,
        .now_ms = control_now_ms(capi->control),
        .version = capi_cache_version(capi->cache),
        .object = json_copy(object),
        .original = object,
        .cluster =
            slot->row->kind == CAPI_CLUSTER
                ? object
                : capi_get(&view, CAPI_CLUSTER, capi_namespace(object), capi_cluster_name(object)),
        .failure = work->failure,
        .work = work,
    };

    json_give(view.arena, pass.object);
    work->capi = capi;
    work->row = slot->row;
    work->checkpoint = object;

    int64_t deadline_ms = slot->row->ops->reconcile(&pass);
    int64_t resync_ms = pass.now_ms + jitter_ms(&capi->control->platform->rng, RESYNC_MS, 0.1);

    capi_plan_make(&pass);
    if (!capi_plan_send(task) && !work->memory && !work->sent)
        task_forget(task);
    else if (work->plan.steps.count > 0)
        list_append(&slot->sending, &work->sending);
    return MIN(deadline_ms, resync_ms);
}

static int64_t reconcile(struct task *task)
{
    SCOPED_ARENA(arena);
    struct slot *slot = task->controller->data;
    const struct capi *capi = slot->runner->capi;

    /* To put off a key that is failing would reset its backoff. */
    if (slot->sending.count >= SENDING_LIMIT && !task->failed)
        return control_now_ms(capi->control) +
               jitter_ms(&capi->control->platform->rng, CROWDED_MS, 1);

    struct work_queue *queue = task->controller->queue;
    struct capi_view view = {capi->cache, &arena};
    size_t length = strcspn(task->key, "/");
    const struct json *object =
        capi_get(&view, slot->row->kind, arena_strndup(&arena, task->key, length),
                 task->key[length] ? task->key + length + 1 : "");

    if (!object || !capi_is_watched(capi, object)) {
        capi_interest_drop(capi->cache, queue, task->key);
        return task_forget(task);
    }
    view.interest = capi_interest_renew(capi->cache, queue, task->key);
    return run_pass(task, slot, view, object);
}

void capi_wake(struct capi *capi, enum capi_kind kind, const char *key)
{
    VEC_EACH(slot, &capi->runner->slots)
        if (slot->row->kind == kind)
            controller_wake(slot->controller, key);
}

static void changed(void *context, enum capi_kind kind, const struct json *before,
                    const struct json *after)
{
    SCOPED_BUF(key);

    kube_object_key(&key, changed_object(before, after));
    capi_wake(context, kind, buf_text(&key));
}

uint32_t capi_table_kinds(struct capi_table table)
{
    uint32_t kinds = CAPI_BIT(CAPI_CLUSTER);

    VEC_EACH(row, &table)
        kinds |= CAPI_BIT(row->kind) | row->reads;
    return kinds;
}

struct capi_runner *capi_runner_new(struct capi *capi, struct capi_table table)
{
    static const struct controller_ops OPS = {.reconcile = reconcile, .forget = work_done};
    struct capi_runner *runner =
        xcalloc(1, sizeof(*runner) + table.count * sizeof(runner->specs[0]));

    capi->runner = runner;
    runner->capi = capi;
    for (uint32_t i = 0; i < table.count; i++)
        runner->specs[i] = (struct controller_spec){table.items[i].name, &OPS};
    runner->manager =
        manager_new(capi->control, (struct controller_table){runner->specs, table.count});
    for (uint32_t i = 0; i < table.count; i++)
        vec_push(&runner->slots,
                 ((struct slot){&table.items[i], manager_controller(runner->manager, i), runner}));
    VEC_EACH(slot, &runner->slots) {
        slot->controller->data = slot;
        if (slot->row->ops->init)
            slot->data = slot->row->ops->init(capi);
    }
    capi_cache_observe(capi->cache, &(struct capi_observer){.changed = changed}, capi);
    return runner;
}

void capi_runner_free(struct capi_runner *runner)
{
    if (!runner)
        return;
    manager_stop(runner->manager);
    for (uint32_t i = runner->slots.count; i-- > 0;) {
        const struct slot *slot = &runner->slots.items[i];

        if (slot->row->ops->done)
            slot->row->ops->done(slot->data);
    }
    manager_free(runner->manager);
    vec_done(&runner->slots);
    told_done(&runner->told);
    free(runner);
}

static void wake_object(void *context, const struct json *object)
{
    SCOPED_BUF(key);

    kube_object_key(&key, object);
    controller_wake(context, buf_text(&key));
}

void capi_runner_start(struct capi_runner *runner)
{
    manager_start(runner->manager);
    VEC_EACH(slot, &runner->slots)
        capi_each(runner->capi->cache, slot->row->kind, wake_object, slot->controller);
}

bool capi_runner_stop(struct capi_runner *runner)
{
    bool busy = false;

    VEC_EACH(slot, &runner->slots)
        MAP_EACH(entry, &slot->controller->tasks)
            busy |= ((const struct task *)entry->value)->operation != NULL;
    manager_stop(runner->manager);
    return busy;
}

void capi_runner_shadow(struct capi_runner *runner, const struct log *log,
                        const struct capi_shadow_write *write)
{
    uint64_t identity = hash_mix(hash_mix(hash_text(write->verb), hash_text(write->kind)),
                                 hash_text(write->identity));

    if (!told_is_news(&runner->told, identity, hash_text(write->state)))
        return;
    log_info(log, "would write", "verb", write->verb, "kind", write->kind, "key", write->key,
             "detail", write->detail);
    metric_add(metrics_counter(runner->capi->control->metrics,
                               "tenon_clusterapi_shadow_writes_total",
                               "Writes that --shadow held back.", METRIC_LABELS("verb", "kind")),
               METRIC_LABELS(write->verb, write->kind), 1);
}

bool capi_shadowed(struct capi *capi, const char *verb, const char *kind, const char *key,
                   const char *detail)
{
    struct capi_shadow_write write = {verb, kind, key, detail, key, detail ? detail : ""};

    if (capi->shadow)
        capi_runner_shadow(capi->runner, kube_cluster_log(capi->control->cluster), &write);
    return capi->shadow;
}
