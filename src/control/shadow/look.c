#include "control/shadow/look.h"

#define LOOK_KEY "look"
#define IDLE_INTERVAL_MS MINUTE_MS /* for what time alone changes */
#define MIN_REST_MS SECOND_MS

void look_start(struct controller *controller)
{
    struct look *look = controller->data;

    look->started_ms = control_now_ms(controller->control);
    controller_wake(controller, LOOK_KEY);
}

void look_observe(struct controller *controller, enum kind kind, const void *before,
                  const void *after)
{
    struct look *look = controller->data;
    int64_t due_ms = control_now_ms(controller->control) + look->interval_ms;

    (void)kind;
    (void)before;
    (void)after;
    if (due_ms < look->due_ms) {
        look->due_ms = due_ms;
        controller_wake(controller, LOOK_KEY);
    }
}

bool look_begin(struct task *task, int64_t *deadline_ms)
{
    const struct control *control = task->control;
    struct look *look = task->controller->data;
    int64_t now_ms = control_now_ms(control);

    *deadline_ms = MAX(look->due_ms, look->rested_ms);
    if (now_ms < *deadline_ms)
        return false;
    *deadline_ms = now_ms + STALE_RETRY_MS;
    if (!cluster_sync_current(control->sync, task->controller->spec->watches) ||
        !shadow_has_catalogs(control, look->started_ms))
        return false;
    *deadline_ms = NEVER_MS;
    look->due_ms = now_ms + IDLE_INTERVAL_MS;
    view_take(&look->view, control);
    return true;
}

/* A slow plan leaves the workers free most of the time. */
void look_end(struct task *task)
{
    struct look *look = task->controller->data;
    int64_t now_ms = control_now_ms(task->control);

    look->rested_ms = now_ms + MAX(MIN_REST_MS, 4 * (now_ms - look->view.seen.now_ms));
    view_done(&look->view);
    task->streak = 0;
    task_finish(task, NULL);
}
