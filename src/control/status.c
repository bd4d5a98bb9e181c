/* Editing and writing status conditions. */
#include "control/status.h"

#include "base/text.h"
#include "codec/encode.h"

void status_edit_init(struct status_edit *edit, const struct task *task, const void *object,
                      int64_t generation, struct conditions conditions)
{
    edit->object = object;
    edit->generation = generation;
    edit->now_ms = control_now_ms(task->control);
    VEC_EACH(condition, &conditions)
        vec_push_in(&edit->arena, &edit->conditions, *condition);
}

void status_edit_done(struct status_edit *edit)
{
    json_free(edit->fields);
    arena_done(&edit->arena);
}

static struct condition *find(struct status_edit *edit, const char *type)
{
    VEC_EACH(condition, &edit->conditions)
        if (text_equal(condition->type, type))
            return condition;
    return NULL;
}

/* A message cut short in mid-character would come back altered, and so never compare equal. */
static const char *valid_text(struct arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text);

    for (char *at = copy; *at; at += utf8_length(at))
        if (utf8_length(at) == 0)
            *at = '?';
    return copy;
}

void status_set(struct status_edit *edit, const char *type, enum condition_status status,
                const char *reason, const char *message)
{
    struct condition *old = find(edit, type);
    struct condition wanted = {
        .type = arena_strdup(&edit->arena, type),
        .status = status,
        .reason = arena_strdup(&edit->arena, text_empty(reason) ? type : reason),
        .message = valid_text(&edit->arena, message),
        .changed_ms = old && old->status == status ? old->changed_ms : edit->now_ms,
        .generation = edit->generation,
    };

    if (old && old->status == status && old->generation == wanted.generation &&
        text_equal(old->reason, wanted.reason) && text_equal(old->message, wanted.message))
        return;
    edit->changed = true;
    if (old)
        *old = wanted;
    else
        vec_push_in(&edit->arena, &edit->conditions, wanted);
}

void status_set_true(struct status_edit *edit, const char *type)
{
    status_set(edit, type, CONDITION_TRUE, type, "");
}

void status_remove(struct status_edit *edit, const char *type)
{
    struct condition *old = find(edit, type);

    if (!old)
        return;
    for (; old < &vec_last(&edit->conditions); old++)
        old[0] = old[1];
    edit->conditions.count--;
    edit->changed = true;
}

void status_set_ready(struct status_edit *edit, const char *const *parts)
{
    SCOPED_BUF(unmet);
    bool failed = false;

    for (const char *const *part = parts; *part; part++) {
        if (!find(edit, *part))
            status_set(edit, *part, CONDITION_UNKNOWN, "AwaitingReconciliation", "not checked yet");

        enum condition_status status = find(edit, *part)->status;

        if (status == CONDITION_TRUE)
            continue;
        failed |= status == CONDITION_FALSE;
        buf_separate(&unmet, ", ");
        buf_printf(&unmet, "%s=%s", *part, status == CONDITION_FALSE ? "False" : "Unknown");
    }
    if (unmet.length == 0)
        status_set_true(edit, CONDITION_READY);
    else if (failed)
        status_set(edit, CONDITION_READY, CONDITION_FALSE, "UnhealthyDependents", unmet.data);
    else
        status_set(edit, CONDITION_READY, CONDITION_UNKNOWN, "ReconcilingDependents", unmet.data);
}

struct json *status_fields(struct status_edit *edit)
{
    if (!edit->fields)
        edit->fields = json_new_object();
    edit->changed = true;
    return edit->fields;
}

bool status_write(struct status_edit *edit, struct task *task)
{
    if (!edit->changed)
        return false;

    struct conditions conditions = {edit->conditions.items, edit->conditions.count};
    struct json *patch = json_new_object();
    struct json *status = json_set(patch, "status", json_copy(status_fields(edit)));

    json_set(status, "conditions", conditions_encode(conditions));
    task_patch_take(task, edit->object, patch, WRITE_STATUS | WRITE_IF_UNCHANGED);
    return true;
}
