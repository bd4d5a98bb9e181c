/* Measures the cluster's objects. Dashboards add these up over replicas, so a standby has none. */
#include "base/alloc.h"
#include "base/text.h"
#include "control/autoscaler/meters/conditions.h"
#include "control/autoscaler/meters/expiry.h"
#include "control/autoscaler/meters/pods.h"
#include "control/autoscaler/meters/scrape.h"

struct cluster_meters {
    struct pod_meters pods;
    struct series_expiry expiry;
};

static void *open_scrape(void *context)
{
    static const struct gauge *const all[] = {CATALOG_GAUGES, NODE_GAUGES, POD_GAUGES,
                                              CONDITION_GAUGES, NULL};
    static const struct gauge *const few[] = {CATALOG_GAUGES, NULL};
    const struct controller *controller = context;
    const struct cluster_meters *meters = controller->data;

    if (!controller->running)
        return NULL;
    return scrape_open(controller->control, &meters->pods.warming,
                       fleet_of(controller->control)->settings.hide_cluster_state ? few : all);
}

static void report_waiting_class(const struct control *control, const struct node_class *class)
{
    STATE_EACH(struct node_claim, claim, control->state, KIND_NODE_CLAIM) {
        if (text_equal(claim->spec.class_ref.key, class->meta.name)) {
            AUTO_FREE char *message =
                xprintf("It stays until its NodeClaims have gone, such as %s", claim->meta.name);

            control_event(control, class, "WaitingOnNodeClaimTermination", message);
            return;
        }
    }
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    const struct control *control = controller->control;
    struct cluster_meters *meters = controller->data;

    if (!controller->running || !before)
        return;
    if (!after)
        series_expiry_observe(&meters->expiry, controller, before);
    if (kind == KIND_NODE_CLASS && after && ((const struct object *)after)->deleted_ms)
        report_waiting_class(control, after);
    if (fleet_of(control)->settings.hide_cluster_state)
        return;
    if (kind == KIND_POD)
        pod_meters_observe(&meters->pods, before, after, control_now_ms(control));
    else
        conditions_observe(control, before, after);
}

static int64_t reconcile(struct task *task)
{
    struct cluster_meters *meters = task->controller->data;

    return series_expiry_reconcile(&meters->expiry, task);
}

static void init(struct controller *controller)
{
    static const struct metric_source source = {open_scrape, scrape_write, scrape_close};
    struct cluster_meters *meters = controller->data = NEW(struct cluster_meters);

    pod_meters_init(&meters->pods, controller->control);
    metrics_add_source(controller->control->metrics, &source, controller);
}

static void done(struct controller *controller)
{
    struct cluster_meters *meters = controller->data;

    metrics_forget(controller->control->metrics, controller);
    pod_meters_done(&meters->pods);
    series_expiry_done(&meters->expiry);
    free(meters);
}

const struct controller_ops METERS = {
    .init = init,
    .done = done,
    .observe = observe,
    .reconcile = reconcile,
};
