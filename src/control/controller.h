/* Controllers, and the manager that runs a table of them.
 *
 * A controller is reconcile(key): it reads the cache, starts at most one request through its task
 * and returns its next deadline. The key runs again when the request ends, never during it. */
#pragma once

#include "base/map.h"
#include "control/control.h"
#include "kube/queue.h"

struct controller;
struct manager;

/* One key's work in hand. It exists while the key runs, has a request out or has memory. */
struct task {
    struct controller *controller;
    const struct control *control;
    char *key;
    struct operation *operation; /* the request; its callback ends with task_finish */
    void *memory;                /* see task_memory */
    char *memory_uid;
    uint32_t streak;  /* requests since the key was last at rest */
    bool failed;      /* the latest request did */
    int64_t began_ms; /* its latest run, on the monotonic clock */
};

struct controller_ops {
    /* Both optional. They make and free `controller->data`. */
    void (*init)(struct controller *controller);
    void (*done)(struct controller *controller);

    /* Optional. Called when the manager starts, for work that no object prompts. */
    void (*start)(struct controller *controller);

    /* Hears of each change to a watched kind, on a standby too, and of each object as if it were
     * new when the manager starts. It wakes keys, and must not change the state. */
    void (*observe)(struct controller *controller, enum kind kind, const void *before,
                    const void *after);

    /* Returns when to run again at the latest, or NEVER_MS. Optional if no key is ever woken. */
    int64_t (*reconcile)(struct task *task);

    /* Optional. Frees what a task's memory holds, but not the memory itself. */
    void (*forget)(void *memory);
};

enum write_verb {
    VERB_CREATE,
    VERB_PATCH,
    VERB_PATCH_STATUS,
    VERB_DELETE,
    VERB_EVICT,
    VERB_COUNT,
};

#define VERB_BIT(verb) (1U << (verb))

/* A row of a role's table. docs/architecture.md and deploy/rbac.yaml are tested against it. */
struct controller_spec {
    const char *name;
    const struct controller_ops *ops;
    uint32_t watches;            /* the KIND_BITs whose changes it hears of */
    uint32_t reads;              /* those that it only looks up */
    unsigned writes[KIND_COUNT]; /* VERB_BITs */
    const char *cloud;           /* what it asks of the provider, or NULL */
};

struct controller_table {
    const struct controller_spec *items;
    uint32_t count;
};

struct controller {
    const struct controller_spec *spec;
    const struct control *control;
    struct log log;
    struct work_queue *queue;
    struct map tasks;
    struct run_meters *meters;
    bool running;
    void *data;
};

/* Starts to follow every kind that the table watches or reads. No key runs before manager_start.
 * `control` must outlive it. */
struct manager *manager_new(const struct control *control, struct controller_table table);
void manager_free(struct manager *manager);
void manager_start(struct manager *manager);

/* For good: it cancels the callbacks of requests under way. */
void manager_stop(struct manager *manager);

/* The controller of the table's row `index`. */
struct controller *manager_controller(const struct manager *manager, uint32_t index);

/* The controller with these `ops`, or NULL. */
struct controller *manager_find(const struct manager *manager, const struct controller_ops *ops);

/* Whether the controller with these `ops` has a request out for `key`. */
bool manager_is_busy(const struct manager *manager, const struct controller_ops *ops,
                     const char *key);

/* Both do nothing unless the controller is running, and accept a NULL key. */
void controller_wake(struct controller *controller, const char *key);
void controller_wake_after(struct controller *controller, const char *key, int64_t delay_ms);

/* For observers: the object that a change concerns, `after` unless it has gone. */
static inline const void *changed_object(const void *before, const void *after)
{
    return after ? after : before;
}

/* What the controller remembers about `object` between runs: `size` bytes, zeroed at first and
 * again for another object of the same name. */
void *task_memory(struct task *task, const void *object, size_t size);

/* Drops the memory. Returns NEVER_MS, for a reconcile that has nothing more to do. */
int64_t task_forget(struct task *task);

/* Ends the task's request and runs its key again: after a backoff, with a line in the log, if
 * `err` is a failure. It may be NULL. */
void task_finish(struct task *task, const struct error *err);

/* Writes, which the controller's row must list. They return NEVER_MS, for reconcile to return, and
 * end the life of pointers borrowed from the state. */
int64_t task_patch_take(struct task *task, const void *object, struct json *patch, unsigned flags);
int64_t task_delete(struct task *task, const void *object);
int64_t task_set_taint(struct task *task, const struct node *node, const struct taint *taint,
                       bool present);

/* Adds or removes a finalizer. `finalizers` are the object's own. */
int64_t task_set_finalizer(struct task *task, const void *object, struct texts finalizers,
                           const char *finalizer, bool present);
