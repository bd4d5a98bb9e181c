/* A key's memory and its one request. */
#include <assert.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/run_meters.h"

/* No job takes this many requests in a row. A key that does is at odds with another writer or a
 * webhook, and must not use up the rate limit. */
#define STREAK_LIMIT 16

void *task_memory(struct task *task, const void *object, size_t size)
{
    const char *uid = ((const struct object *)object)->uid;

    if (!text_equal(task->memory_uid, uid)) {
        task_forget(task);
        task->memory = xcalloc(1, size);
        task->memory_uid = xstrdup(uid);
    }
    return task->memory;
}

int64_t task_forget(struct task *task)
{
    const struct controller_ops *ops = task->controller->spec->ops;

    if (task->memory && ops->forget)
        ops->forget(task->memory);
    free(task->memory);
    free(task->memory_uid);
    task->memory = NULL;
    task->memory_uid = NULL;
    return NEVER_MS;
}

void task_finish(struct task *task, const struct error *err)
{
    struct controller *controller = task->controller;

    operation_clear(&task->operation);
    task->failed = err && err->kind != ERROR_NONE;
    run_meters_end(task, task->failed ? "error" : "requeue");
    if (task->failed) {
        int64_t wait_ms = work_queue_fail(controller->queue, task->key);

        log_error(&controller->log, "request failed", "key", task->key, "error", err->text, "hint",
                  control_hint(err), "retry", duration_format(wait_ms).text);
    } else if (++task->streak > STREAK_LIMIT) {
        log_warn(&controller->log, "writes are not settling; slowing down", "key", task->key);
        work_queue_fail(controller->queue, task->key);
    } else {
        work_queue_add(controller->queue, task->key);
    }
}

static void written(void *context, const struct kube_reply *reply)
{
    enum error_kind kind = reply->error.kind;

    /* The writer has refreshed the state, so another look is all that these need. */
    bool overtaken = kind == ERROR_CONFLICT || (kind == ERROR_NOT_FOUND && !reply->unserved);

    task_finish(context, overtaken ? NULL : &reply->error);
}

static void assert_may_write(const struct task *task, const struct object *object,
                             enum write_verb verb)
{
    bool listed = task->controller->spec->writes[object->kind] & VERB_BIT(verb);

    assert(listed && !task->operation);
    (void)listed;
}

int64_t task_patch_take(struct task *task, const void *object, struct json *patch, unsigned flags)
{
    assert_may_write(task, object, flags & WRITE_STATUS ? VERB_PATCH_STATUS : VERB_PATCH);
    task->operation = writer_patch(task->control->writer, object, patch, flags, written, task);
    json_free(patch);
    return NEVER_MS;
}

int64_t task_delete(struct task *task, const void *object)
{
    assert_may_write(task, object, VERB_DELETE);
    task->operation = writer_delete(task->control->writer, object, DEFAULT_GRACE, written, task);
    return NEVER_MS;
}

int64_t task_set_taint(struct task *task, const struct node *node, const struct taint *taint,
                       bool present)
{
    struct writer *writer = task->control->writer;

    assert_may_write(task, &node->meta, VERB_PATCH);
    task->operation = present ? writer_taint(writer, node, taint, written, task)
                              : writer_untaint(writer, node, taint, written, task);
    return NEVER_MS;
}

int64_t task_set_finalizer(struct task *task, const void *object, struct texts finalizers,
                           const char *finalizer, bool present)
{
    struct json *patch = json_new_object();
    struct json *list = json_ensure_array(patch, "metadata.finalizers");

    VEC_EACH(other, &finalizers)
        if (!text_equal(*other, finalizer))
            json_append(list, json_new_string(*other));
    if (present)
        json_append(list, json_new_string(finalizer));
    return task_patch_take(task, object, patch, WRITE_IF_UNCHANGED);
}
