/* Methods and errors have the names that Karpenter's metrics give them. */
#include "control/autoscaler/cloud_calls.h"

#include "base/alloc.h"

struct cloud_call {
    struct operation operation;
    struct operation *request;
    const struct controller *controller;
    const char *method;
    int64_t began_ms; /* monotonic */
    provider_reply_fn *done;
    void *context;
};

static void call_free(struct operation *operation)
{
    struct cloud_call *call = CONTAINER_OF(operation, struct cloud_call, operation);

    operation_free(call->request);
    free(call);
}

static const char *error_label(enum error_kind kind)
{
    if (kind == ERROR_NO_CAPACITY)
        return "InsufficientCapacityError";
    if (kind == ERROR_NOT_READY)
        return "NodeClassNotReadyError";
    return kind == ERROR_NOT_FOUND ? "NodeClaimNotFoundError" : "";
}

static void answered(void *context, const struct provider_reply *reply)
{
    const struct cloud_call *call = context;
    const struct control *control = call->controller->control;
    const char *controller = call->controller->spec->name;
    const char *provider = fleet_of(control)->settings.provider_name;
    int64_t took_ms = platform_monotonic_ms(control->platform) - call->began_ms;

    provider = provider ? provider : "";
    metric_observe(metrics_histogram(control->metrics, "karpenter_cloudprovider_duration_seconds",
                                     "Time that a request to the provider took.",
                                     METRIC_LABELS("controller", "method", "provider"), NULL, 0),
                   METRIC_LABELS(controller, call->method, provider), (double)took_ms / SECOND_MS);
    if (reply->error.kind != ERROR_NONE && !reply->under_way)
        metric_add(
            metrics_counter(control->metrics, "karpenter_cloudprovider_errors_total",
                            "Requests to the provider that ended in an error.",
                            METRIC_LABELS("controller", "method", "provider", "error")),
            METRIC_LABELS(controller, call->method, provider, error_label(reply->error.kind)), 1);
    call->done(call->context, reply);
}

static struct cloud_call *call_new(struct task *task, const char *method, provider_reply_fn *done,
                                   void *context)
{
    struct cloud_call *call = NEW(struct cloud_call);

    *call = (struct cloud_call){
        .operation = {call_free},
        .controller = task->controller,
        .method = method,
        .began_ms = platform_monotonic_ms(task->control->platform),
        .done = done,
        .context = context,
    };
    task->operation = &call->operation;
    return call;
}

int64_t task_launch(struct task *task, const struct node_claim *claim, provider_reply_fn *done)
{
    struct cloud_call *call = call_new(task, "Create", done, task);

    call->request = provider_launch(fleet_of(task->control)->provider, claim, answered, call);
    return NEVER_MS;
}

int64_t task_get_instance(struct task *task, const struct instance_ref *ref,
                          provider_reply_fn *done)
{
    struct cloud_call *call = call_new(task, "Get", done, task);

    call->request = provider_get(fleet_of(task->control)->provider, ref, answered, call);
    return NEVER_MS;
}

int64_t task_list_instances(struct task *task, provider_reply_fn *done)
{
    struct cloud_call *call = call_new(task, "List", done, task);

    call->request = provider_list(fleet_of(task->control)->provider, answered, call);
    return NEVER_MS;
}

int64_t task_terminate(struct task *task, const struct instance_ref *ref, provider_reply_fn *done,
                       void *context)
{
    struct cloud_call *call = call_new(task, "Delete", done, context);

    call->request = provider_terminate(fleet_of(task->control)->provider, ref, answered, call);
    return NEVER_MS;
}
