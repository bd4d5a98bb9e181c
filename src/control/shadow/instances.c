/* Keeps the provider's picture of the machines fresh, as a leader's other controllers do in
 * passing: drift compares instances with their class, and catalogs learn from Nodes. */
#include "control/shadow/shadow.h"

#define LIST_KEY "list"
#define LIST_INTERVAL_MS (2 * MINUTE_MS)

static void listed(void *context, const struct provider_reply *reply)
{
    struct task *task = context;

    if (reply->error.kind)
        log_warn(&task->controller->log, "cannot list instances", "error", reply->error.text);
    operation_clear(&task->operation);
    controller_wake_after(task->controller, LIST_KEY, LIST_INTERVAL_MS);
}

static int64_t reconcile(struct task *task)
{
    const struct control *control = task->control;
    struct provider *provider = fleet_of(control)->provider;
    struct snapshot *snapshot = snapshot_take(control->state, control_now_ms(control));

    VEC_EACH(item, &snapshot->hosts) {
        const struct host *host = *item;

        if (host->claim && host_is_initialized(host) && !host_is_leaving(host) &&
            fleet_serves(control, &host->claim->spec.class_ref))
            provider_node_seen(provider, host->claim, host->node);
    }
    snapshot_free(snapshot);
    if (!provider->lists_unstarted)
        return control_now_ms(control) + LIST_INTERVAL_MS;
    task->operation = provider_list(provider, listed, task);
    return NEVER_MS;
}

static void start(struct controller *controller)
{
    controller_wake(controller, LIST_KEY);
}

const struct controller_ops SHADOW_INSTANCES = {.start = start, .reconcile = reconcile};
