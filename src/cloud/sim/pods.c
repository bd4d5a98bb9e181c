/* The next step follows from the pod alone, so nothing is kept of a pod that needs none. */
#include "cloud/sim/pods.h"

#include "base/text.h"
#include "cloud/sim/settings.h"
#include "cloud/sim/status.h"

#define ANNOTATION_READY_AFTER SIM_PREFIX "ready-after"
#define ANNOTATION_STOP_AFTER SIM_PREFIX "stop-after"

/* What the pod's status is to say. */
struct report {
    const struct json *pod;
    int64_t started_ms;
    int64_t at_ms;
    bool containers_ready;
    bool stopped;
};

static int64_t annotated_delay(const struct json *pod, const char *key, const struct log *log)
{
    const char *text = json_string(json_get(json_at(pod, "metadata.annotations"), key));
    struct error err;
    int64_t delay_ms = 0;

    if (text && !sim_delay_parse(text, &delay_ms, &err))
        log_warn(log, "ignoring a pod's annotation", "namespace", kube_metadata(pod, "namespace"),
                 "pod", kube_metadata(pod, "name"), "annotation", key, "error", err.text);
    return delay_ms;
}

static bool gates_are_open(const struct json *pod)
{
    JSON_EACH(gate, json_at(pod, "spec.readinessGates"))
        if (!sim_condition_true(pod, json_string(json_get(gate, "conditionType"))))
            return false;
    return true;
}

static void add_container(struct json *statuses, const struct json *container, bool runs_on,
                          const struct report *report)
{
    struct json *status = json_append(statuses, json_new_object());
    bool running = runs_on && !report->stopped;
    struct json *state = json_ensure_object(status, running ? "state.running" : "state.terminated");

    json_set_string(status, "name", json_string(json_get(container, "name")));
    json_set_string(status, "image", json_string_or(json_get(container, "image"), ""));
    json_set_string(status, "imageID", "");
    json_set_int(status, "restartCount", 0);
    json_set_bool(status, "started", running);
    json_set_bool(status, "ready", !runs_on || report->containers_ready);
    json_set_string(state, "startedAt", time_format(report->started_ms).text);
    if (running)
        return;
    json_set_int(state, "exitCode", runs_on ? 143 : 0); /* 128 + SIGTERM */
    json_set_string(state, "reason", runs_on ? "Error" : "Completed");
    json_set_string(state, "finishedAt",
                    time_format(runs_on ? report->at_ms : report->started_ms).text);
}

static struct json *status_patch(const struct report *report)
{
    const struct json *pod = report->pod;
    struct json *patch = json_new_object();
    struct json *status = json_ensure_object(patch, "status");
    bool ready = report->containers_ready && gates_are_open(pod);
    const char *reason = report->containers_ready ? NULL : "ContainersNotReady";

    json_set_string(status, "phase", report->stopped ? "Failed" : "Running");
    json_set_string(status, "startTime", time_format(report->started_ms).text);
    sim_condition_add(patch, "Initialized", true, NULL, report->started_ms);
    sim_condition_add(patch, "ContainersReady", report->containers_ready, reason, report->at_ms);
    sim_condition_add(patch, "Ready", ready, ready || reason ? reason : "ReadinessGatesNotReady",
                      report->at_ms);
    JSON_EACH(container, json_at(pod, "spec.initContainers")) {
        bool sidecar = text_equal(json_string(json_get(container, "restartPolicy")), "Always");

        add_container(json_ensure_array(status, "initContainerStatuses"), container, sidecar,
                      report);
    }
    JSON_EACH(container, json_at(pod, "spec.containers"))
        add_container(json_ensure_array(status, "containerStatuses"), container, true, report);
    return patch;
}

static void plan_report(struct chores *chores, const struct report *report)
{
    struct chore_plan plan = {chore_request(KUBE_STRATEGIC_PATCH, &KUBE_PODS, report->pod),
                              report->at_ms};
    AUTO_JSON struct json *patch = report->at_ms == NEVER_MS ? NULL : status_patch(report);

    plan.request.subresource = "status";
    plan.request.body = patch;
    chores_plan(chores, plan.request.uid, &plan);
}

static void plan_removal(struct chores *chores, const struct json *pod, int64_t at_ms)
{
    struct chore_plan plan = {chore_request(KUBE_DELETE, &KUBE_PODS, pod), at_ms};
    AUTO_JSON struct json *options = json_new_object();

    json_set_int(options, "gracePeriodSeconds", 0);
    plan.request.body = options;
    chores_plan(chores, plan.request.uid, &plan);
}

static void plan_stop(struct chores *chores, struct report report, bool terminal,
                      const struct log *log)
{
    const struct json *metadata = json_get(report.pod, "metadata");
    int64_t grace_ms = multiply_saturating(
        json_int_or(json_get(metadata, "deletionGracePeriodSeconds"), 0), SECOND_MS);
    int64_t killed_ms = sim_time_or(json_get(metadata, "deletionTimestamp"), report.at_ms);
    int64_t stopping_ms = terminal ? 0 : annotated_delay(report.pod, ANNOTATION_STOP_AFTER, log);

    report.at_ms = MAX(report.at_ms, killed_ms - grace_ms + MIN(stopping_ms, grace_ms));
    report.stopped = true;

    /* Whoever holds a finalizer, such as the Job controller, may wait for a final phase. Without
     * one, a pod that lingers with no grace left is a deletion that was cut off: repeat it. */
    bool held = json_count(json_get(metadata, "finalizers")) > 0;

    if (held && !terminal)
        plan_report(chores, &report);
    else
        plan_removal(chores, report.pod, held && !grace_ms ? NEVER_MS : report.at_ms);
}

static void plan_run(struct chores *chores, struct report report, bool running,
                     const struct log *log)
{
    const struct json *pod = report.pod;
    int64_t delay_ms = annotated_delay(pod, ANNOTATION_READY_AFTER, log);
    int64_t ready_ms = add_saturating(report.started_ms, delay_ms);
    bool ready = delay_ms == 0 || ready_ms <= report.at_ms;
    bool is_current = running && sim_condition_true(pod, "ContainersReady") == ready &&
                      sim_condition_true(pod, "Ready") == (ready && gates_are_open(pod));

    report.containers_ready = ready || is_current;
    if (is_current)
        report.at_ms = ready ? NEVER_MS : ready_ms;
    plan_report(chores, &report);
}

void sim_pod_tend(struct chores *chores, const struct json *pod, int64_t now_ms,
                  const struct log *log)
{
    const char *phase = json_string(json_at(pod, "status.phase"));
    bool terminal = text_equal(phase, "Succeeded") || text_equal(phase, "Failed");
    struct report report = {
        .pod = pod,
        .started_ms = sim_time_or(json_at(pod, "status.startTime"), now_ms),
        .at_ms = now_ms,
    };

    if (json_string(json_at(pod, "metadata.deletionTimestamp")))
        plan_stop(chores, report, terminal, log);
    else if (terminal)
        chores_drop(chores, kube_metadata(pod, "uid"));
    else
        plan_run(chores, report, text_equal(phase, "Running"), log);
}
