/* An edit of an object's status conditions, which is written only if it changes something. */
#pragma once

#include "control/controller.h"

struct status_edit {
    struct arena arena;
    VEC(struct condition) conditions; /* borrowing from the object */
    const void *object;
    int64_t generation;
    int64_t now_ms;
    struct json *fields; /* further members of the status, or NULL */
    bool changed;
};

/* Declares an edit, for the scope, of any struct that has `generation` and `conditions`. */
#define SCOPED_STATUS_EDIT(name, task, object)               \
    CLEANUP(status_edit_done) struct status_edit name = {0}; \
    status_edit_init(&(name), task, object, (object)->generation, (object)->conditions)

void status_edit_init(struct status_edit *edit, const struct task *task, const void *object,
                      int64_t generation, struct conditions conditions);
void status_edit_done(struct status_edit *edit);

/* The transition time moves only with `status`. Strings are copied. */
void status_set(struct status_edit *edit, const char *type, enum condition_status status,
                const char *reason, const char *message);
void status_set_true(struct status_edit *edit, const char *type);
void status_remove(struct status_edit *edit, const char *type);

/* Derives Ready from the NULL-terminated `parts`, and adds those that are missing as Unknown. */
void status_set_ready(struct status_edit *edit, const char *const *parts);

/* An object in which to set further members of the status. Asking for it counts as a change. */
struct json *status_fields(struct status_edit *edit);

/* Starts the write, as task_patch_take does, if anything has changed. Returns whether it did. */
bool status_write(struct status_edit *edit, struct task *task);
