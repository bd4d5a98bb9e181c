#include "control/run_meters.h"

#include "base/alloc.h"
#include "base/text.h"

struct run_meters {
    const struct controller *controller;
    struct metric *runs;
    struct metric *errors;
    struct metric *run_seconds;
    struct metric *active;
    struct metric *depth;
    struct metric *adds;
    struct metric *retries;
    struct metric *queue_seconds;
    struct metric *work_seconds;
    struct metric *unfinished_seconds;
    struct metric *longest_seconds;
};

static double seconds_under_way(const struct task *task)
{
    return (double)(platform_monotonic_ms(task->control->platform) - task->began_ms) / SECOND_MS;
}

static void collect(void *context)
{
    const struct run_meters *meters = context;
    const struct controller *controller = meters->controller;
    const char *name = controller->spec->name;
    const char *const *queue = METRIC_LABELS(name, name);
    uint32_t active = 0;
    double total = 0;
    double longest = 0;

    if (!controller->running || !controller->spec->ops->reconcile)
        return;
    MAP_EACH(entry, &controller->tasks) {
        const struct task *task = entry->value;
        double seconds = task->operation ? seconds_under_way(task) : 0;

        active += task->operation != NULL;
        total += seconds;
        longest = MAX(longest, seconds);
    }
    metric_add(meters->errors, METRIC_LABELS(name), 0);
    metric_add(meters->runs, METRIC_LABELS(name, "error"), 0);
    metric_add(meters->runs, METRIC_LABELS(name, "success"), 0);
    metric_set(meters->active, METRIC_LABELS(name), active);
    metric_set(meters->depth, METRIC_LABELS(name, name, ""),
               (double)work_queue_depth(controller->queue));
    metric_set(meters->adds, queue, (double)work_queue_additions(controller->queue));
    metric_add(meters->retries, queue, 0);
    metric_set(meters->unfinished_seconds, queue, total);
    metric_set(meters->longest_seconds, queue, longest);
}

struct run_meters *run_meters_new(const struct controller *controller)
{
    struct metrics *metrics = controller->control->metrics;
    struct run_meters *meters = NEW(struct run_meters);
    const char *const *by_controller = METRIC_LABELS("controller");
    const char *const *by_queue = METRIC_LABELS("controller", "name");

    *meters = (struct run_meters){
        .controller = controller,
        .runs = metrics_counter(metrics, "controller_runtime_reconcile_total",
                                "Runs of a controller, by outcome.",
                                METRIC_LABELS("controller", "result")),
        .errors = metrics_counter(metrics, "controller_runtime_reconcile_errors_total",
                                  "Runs whose request failed.", by_controller),
        .run_seconds =
            metrics_histogram(metrics, "controller_runtime_reconcile_time_seconds",
                              "Time that a run took, with its request.", by_controller, NULL, 0),
        .active = metrics_gauge(metrics, "controller_runtime_active_workers",
                                "Keys that have a request under way.", by_controller),
        .depth = metrics_gauge(metrics, "workqueue_depth", "Keys that are due.",
                               METRIC_LABELS("controller", "name", "priority")),
        .adds = metrics_counter(metrics, "workqueue_adds_total", "Keys that fell due.", by_queue),
        .retries = metrics_counter(metrics, "workqueue_retries_total",
                                   "Keys that were put back after a failure.", by_queue),
        .queue_seconds =
            metrics_geometric(metrics, "workqueue_queue_duration_seconds",
                              "Time from a key's falling due to its run.", by_queue, 0.001, 10, 7),
        .work_seconds =
            metrics_geometric(metrics, "workqueue_work_duration_seconds",
                              "Time that a run took, with its request.", by_queue, 0.001, 10, 7),
        .unfinished_seconds = metrics_gauge(metrics, "workqueue_unfinished_work_seconds",
                                            "The ages of the runs under way, added up.", by_queue),
        .longest_seconds = metrics_gauge(metrics, "workqueue_longest_running_processor_seconds",
                                         "The age of the oldest run under way.", by_queue),
    };
    metrics_on_scrape(metrics, collect, meters);
    return meters;
}

void run_meters_free(struct run_meters *meters)
{
    if (meters)
        metrics_forget(meters->controller->control->metrics, meters);
    free(meters);
}

void run_meters_begin(struct task *task)
{
    const struct controller *controller = task->controller;
    const char *name = controller->spec->name;

    task->began_ms = platform_monotonic_ms(task->control->platform);
    metric_observe(controller->meters->queue_seconds, METRIC_LABELS(name, name),
                   (double)(task->began_ms - work_queue_due_since_ms(controller->queue)) /
                       SECOND_MS);
}

void run_meters_end(struct task *task, const char *result)
{
    const struct run_meters *meters = task->controller->meters;
    const char *name = task->controller->spec->name;

    metric_add(meters->runs, METRIC_LABELS(name, result), 1);
    metric_observe(meters->run_seconds, METRIC_LABELS(name), seconds_under_way(task));
    metric_observe(meters->work_seconds, METRIC_LABELS(name, name), seconds_under_way(task));
    if (text_equal(result, "error")) {
        metric_add(meters->errors, METRIC_LABELS(name), 1);
        metric_add(meters->retries, METRIC_LABELS(name, name), 1);
    }
}
