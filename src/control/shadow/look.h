/* The rhythm of a controller that plans over the whole cluster again and again. */
#pragma once

#include "control/shadow/view.h"

struct look {
    struct view view;
    int64_t interval_ms; /* between looks at a cluster that changes */
    int64_t started_ms;  /* of the controller */
    int64_t rested_ms;   /* no look starts before this */
    int64_t due_ms;
};

/* These three are a controller's `start`, `observe` and `reconcile`. `data` must begin with its
 * struct look. */
void look_start(struct controller *controller);
void look_observe(struct controller *controller, enum kind kind, const void *before,
                  const void *after);

/* If a look is due it takes the view, and returns true: the caller starts its worker. Otherwise
 * `*deadline_ms` says when to ask again. */
bool look_begin(struct task *task, int64_t *deadline_ms);

/* Frees the view and finishes the task. */
void look_end(struct task *task);
