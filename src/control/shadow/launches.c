/* Reports the nodes that tenon would launch for pods that no claim has room for. Beside a working
 * Karpenter that is seldom so for long; comparison.c covers the pods that Karpenter gets to first.
 */
#include "base/alloc.h"
#include "base/hash.h"
#include "control/shadow/look.h"
#include "control/told.h"

struct launches {
    struct look look;
    struct plan *plan;
    struct told told;
    struct metric *nodes;
    struct metric *price;
    struct metric *unschedulable;
};

/* Every plan packs the same pods a little differently, so a node is news only if a pod is. */
static bool is_news(struct launches *self, const struct planned_claim *claim)
{
    bool news =
        !claim->pods.count && told_is_news(&self->told, object_identity(&claim->pool->meta), 0);

    VEC_EACH(pod, &claim->pods)
        news |= told_is_news(&self->told, object_identity(&(*pod)->meta), 0);
    return news;
}

void shadow_tell_launch(const struct control *control, const struct planned_claim *claim)
{
    const struct controller *controller =
        manager_controller(fleet_of(control)->manager, ROW_LAUNCHES);
    SCOPED_ARENA(arena);
    SCOPED_BUF(pods);

    if (!is_news(controller->data, claim))
        return;
    for (uint32_t i = 0; i < claim->pods.count; i++)
        names_add(&pods, i, claim->pods.count, object_key(&arena, &claim->pods.items[i]->meta));
    log_info(&controller->log, "would launch", "NodePool", claim->pool->meta.name, "instance-type",
             claim->type->name->text, "zone", planned_label(claim, KNOWN(LABEL_ZONE)),
             "capacity-type", planned_label(claim, KNOWN(LABEL_CAPACITY_TYPE)), "price",
             DOLLARS(claim->price), "pods", buf_text(&pods));
}

static void report_unschedulable(struct launches *self, const struct log *log)
{
    const struct unschedulable *example = NULL;

    VEC_EACH(entry, &self->plan->unschedulable)
        if (told_is_news(&self->told, hash_mix(object_identity(&entry->pod->meta), 1), 0) &&
            !example)
            example = entry;
    if (example)
        log_warn(log, "would find no node", "pods",
                 LOG_VALUE("%u", self->plan->unschedulable.count), "Pod",
                 object_key(&self->look.view.arena, &example->pod->meta), "reason",
                 example->reason);
    metric_set(self->unschedulable, NULL, self->plan->unschedulable.count);
}

static void report_surplus(struct launches *self, const struct log *log)
{
    VEC_EACH(step, &self->plan->statics)
        VEC_EACH(host, &step->removed)
            if (told_is_news(&self->told, object_identity(&(*host)->claim->meta), 0))
                log_info(log, "would scale down", "NodePool", step->pool->meta.name, "NodeClaim",
                         (*host)->claim->meta.name);
}

static void solve(void *context)
{
    const struct task *task = context;
    struct launches *self = task->controller->data;
    struct view *view = &self->look.view;

    self->plan = solver_plan(&view->seen, &fleet_of(task->control)->settings.solve, &view->arena);
}

static void solved(void *context)
{
    struct task *task = context;
    struct launches *self = task->controller->data;

    metric_clear(self->nodes);
    VEC_EACH(claim, &self->plan->claims) {
        shadow_tell_launch(task->control, claim);
        metric_add(self->nodes,
                   METRIC_LABELS(claim->pool->meta.name, claim->type->name->text,
                                 planned_label(claim, KNOWN(LABEL_ZONE)),
                                 planned_label(claim, KNOWN(LABEL_CAPACITY_TYPE))),
                   1);
    }
    metric_set(self->price, NULL, self->plan->launch_cost);
    report_unschedulable(self, &task->controller->log);
    report_surplus(self, &task->controller->log);
    look_end(task);
}

static int64_t reconcile(struct task *task)
{
    int64_t deadline_ms;

    if (look_begin(task, &deadline_ms))
        task->operation = platform_work(task->control->platform, solve, solved, task);
    return deadline_ms;
}

static void init(struct controller *controller)
{
    struct metrics *metrics = controller->control->metrics;
    struct launches *self = NEW(struct launches);

    /* By then Karpenter has had its turn. */
    self->look.interval_ms = fleet_of(controller->control)->settings.batch_max_ms;
    self->nodes =
        metrics_gauge(metrics, "tenon_shadow_launch_nodes", "Nodes that tenon would launch now.",
                      METRIC_LABELS("nodepool", "instance_type", "zone", "capacity_type"));
    self->price = metrics_gauge(metrics, "tenon_shadow_launch_dollars_per_hour",
                                "The price of the nodes that tenon would launch now.", NULL);
    self->unschedulable = metrics_gauge(metrics, "tenon_shadow_unschedulable_pods",
                                        "Pods for which tenon would find no node.", NULL);
    controller->data = self;
}

static void done(struct controller *controller)
{
    struct launches *self = controller->data;

    view_done(&self->look.view);
    told_done(&self->told);
    free(self);
}

const struct controller_ops SHADOW_LAUNCHES = {
    .init = init,
    .done = done,
    .start = look_start,
    .observe = look_observe,
    .reconcile = reconcile,
};
