/* Wires a table of controllers to the state, and runs their keys. */
#include "control/controller.h"

#include "base/alloc.h"
#include "base/text.h"
#include "control/run_meters.h"

struct manager {
    const struct control *control;
    uint32_t count;
    struct controller *controllers;
};

static void task_free(void *value)
{
    struct task *task = value;

    operation_free(task->operation);
    task_forget(task);
    free(task->key);
    free(task);
}

static struct task *task_for(struct controller *controller, const char *key)
{
    struct task *task = map_get(&controller->tasks, key);

    if (!task) {
        task = NEW(struct task);
        task->controller = controller;
        task->control = controller->control;
        task->key = xstrdup(key);
        map_put(&controller->tasks, key, task);
    }
    return task;
}

static int64_t run_key(void *context, const char *key)
{
    struct controller *controller = context;
    struct task *task = task_for(controller, key);

    if (task->operation)
        return NEVER_MS;
    run_meters_begin(task);

    int64_t deadline_ms = controller->spec->ops->reconcile(task);

    if (task->operation)
        return deadline_ms;
    run_meters_end(task, deadline_ms == NEVER_MS ? "success" : "requeue_after");
    task->streak = 0;
    work_queue_succeed(controller->queue, key);
    if (!task->memory)
        task_free(map_remove(&controller->tasks, key));
    return deadline_ms;
}

static void dispatch(void *context, enum kind kind, const void *before, const void *after)
{
    struct manager *manager = context;

    for (uint32_t i = 0; i < manager->count; i++) {
        struct controller *controller = &manager->controllers[i];

        if (controller->spec->watches & KIND_BIT(kind))
            controller->spec->ops->observe(controller, kind, before, after);
    }
}

struct manager *manager_new(const struct control *control, struct controller_table table)
{
    struct manager *manager = NEW(struct manager);

    manager->control = control;
    manager->controllers = xcalloc(table.count, sizeof(*manager->controllers));
    VEC_EACH(spec, &table) {
        struct controller *controller = &manager->controllers[manager->count++];

        controller->spec = spec;
        controller->control = control;
        controller->log = *kube_cluster_log(control->cluster);
        controller->log.name = spec->name;
        controller->queue = work_queue_new(control->platform, run_key, controller);
        controller->meters = run_meters_new(controller);
        if (spec->ops->init)
            spec->ops->init(controller);
        cluster_sync_follow(control->sync, spec->watches | spec->reads);
    }
    state_observe(control->state, dispatch, manager);
    return manager;
}

void manager_free(struct manager *manager)
{
    if (!manager)
        return;
    state_forget(manager->control->state, manager);
    manager_stop(manager);
    for (uint32_t i = 0; i < manager->count; i++) {
        struct controller *controller = &manager->controllers[i];

        if (controller->spec->ops->done)
            controller->spec->ops->done(controller);
        run_meters_free(controller->meters);
        work_queue_free(controller->queue);
    }
    free(manager->controllers);
    free(manager);
}

/* A standby queues nothing, or it would gather the keys of all that has ever come and gone. */
void manager_start(struct manager *manager)
{
    for (uint32_t i = 0; i < manager->count; i++) {
        struct controller *controller = &manager->controllers[i];

        controller->running = true;
        if (controller->spec->ops->start)
            controller->spec->ops->start(controller);
    }
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        STATE_EACH(struct object, object, manager->control->state, kind)
            dispatch(manager, kind, NULL, object);
}

void manager_stop(struct manager *manager)
{
    for (uint32_t i = 0; i < manager->count; i++) {
        struct controller *controller = &manager->controllers[i];

        controller->running = false;
        work_queue_pause(controller->queue, true);
        map_done_with(&controller->tasks, task_free);
        controller->tasks = (struct map){0};
    }
}

struct controller *manager_controller(const struct manager *manager, uint32_t index)
{
    return &manager->controllers[index];
}

struct controller *manager_find(const struct manager *manager, const struct controller_ops *ops)
{
    for (uint32_t i = 0; i < manager->count; i++)
        if (manager->controllers[i].spec->ops == ops)
            return &manager->controllers[i];
    return NULL;
}

bool manager_is_busy(const struct manager *manager, const struct controller_ops *ops,
                     const char *key)
{
    const struct controller *controller = manager_find(manager, ops);
    const struct task *task = controller ? map_get(&controller->tasks, key) : NULL;

    return task && task->operation;
}

void controller_wake(struct controller *controller, const char *key)
{
    if (controller->running && !text_empty(key))
        work_queue_add(controller->queue, key);
}

void controller_wake_after(struct controller *controller, const char *key, int64_t delay_ms)
{
    if (controller->running && !text_empty(key))
        work_queue_add_at(controller->queue, key, control_now_ms(controller->control) + delay_ms);
}
