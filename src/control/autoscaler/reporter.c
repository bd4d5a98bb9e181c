/* Logs and counts what happens to claims and Nodes, and answers scrapes from the cache.
 *
 * It goes by what the server has recorded, so a write that is retried still counts once. */
#include "base/alloc.h"
#include "control/autoscaler/claim_stages.h"
#include "control/autoscaler/disruption/record.h"
#include "control/autoscaler/meters/scrape.h"

struct reporter {
    struct metric *claims_disrupted;
    struct metric *claims_terminated;
    struct metric *claim_termination_seconds;
    struct metric *instance_termination_seconds;
    struct metric *nodes_created;
    struct metric *nodes_drained;
    struct metric *nodes_terminated;
    struct metric *node_termination_seconds;
    struct metric *node_lifetime_seconds;
    struct metric *pool_limit;
    struct metric *pool_usage;
    struct metric *node_count;
    struct metric *synced;
    struct metric *unsynced_seconds;
    struct metric *pool_cost;
    struct metric *waiting_pods;
    int64_t began_ms;
};

static const char *label_of(const void *object, const struct atom *key)
{
    return atom_text(labels_get(((const struct object *)object)->labels, key));
}

static double seconds_since(const struct controller *controller, int64_t then_ms)
{
    return (double)MAX(0, control_now_ms(controller->control) - then_ms) / SECOND_MS;
}

static void report_failure(struct controller *controller, const struct node_claim *claim,
                           const struct claim_failure *failure)
{
    const struct reporter *reporter = controller->data;
    const char *message = conditions_find(claim->conditions, failure->condition)->message;

    log_warn(&controller->log, "giving up NodeClaim", "NodeClaim", claim->meta.name, "reason",
             failure->reason, "error", message);
    control_warning(controller->control, claim, failure->reason, message);
    metric_add(reporter->claims_disrupted,
               METRIC_LABELS(failure->metric_reason, pool_name_of(claim),
                             label_of(claim, KNOWN(LABEL_CAPACITY_TYPE))),
               1);
}

static void report_progress(struct controller *controller, const struct node_claim *before,
                            const struct node_claim *claim)
{
    const struct reporter *reporter = controller->data;
    const char *name = claim->meta.name;
    const char *zone = label_of(claim, KNOWN(LABEL_ZONE));

    if (claim_became(before, claim, CONDITION_LAUNCHED))
        log_info(&controller->log, "launched NodeClaim", "NodeClaim", name, "provider-id",
                 claim->provider_id, "instance-type", label_of(claim, KNOWN(LABEL_INSTANCE_TYPE)),
                 "zone", zone, "capacity-type", label_of(claim, KNOWN(LABEL_CAPACITY_TYPE)));
    if (claim_became(before, claim, CONDITION_REGISTERED)) {
        log_info(&controller->log, "registered NodeClaim", "NodeClaim", name, "Node",
                 claim->node_name);
        metric_add(reporter->nodes_created, METRIC_LABELS(pool_name_of(claim), zone), 1);
    }
    if (claim_became(before, claim, CONDITION_INITIALIZED))
        log_info(&controller->log, "initialized NodeClaim", "NodeClaim", name, "Node",
                 claim->node_name);
    if (claim_became(before, claim, CONDITION_DRAINED))
        metric_add(reporter->nodes_drained, METRIC_LABELS(pool_name_of(claim)), 1);
    if (claim_failure_of(claim) && !claim_failure_of(before))
        report_failure(controller, claim, claim_failure_of(claim));
}

static void report_claim_gone(struct controller *controller, const struct node_claim *claim)
{
    const struct reporter *reporter = controller->data;
    const char *pool = pool_name_of(claim);
    const struct condition *ordered =
        conditions_find(claim->conditions, CONDITION_INSTANCE_TERMINATING);

    log_info(&controller->log, "deleted NodeClaim", "NodeClaim", claim->meta.name);
    metric_add(reporter->claims_terminated,
               METRIC_LABELS(pool, label_of(claim, KNOWN(LABEL_CAPACITY_TYPE)),
                             label_of(claim, KNOWN(LABEL_ZONE))),
               1);
    metric_observe(reporter->claim_termination_seconds, METRIC_LABELS(pool),
                   seconds_since(controller, claim->meta.deleted_ms));
    if (ordered)
        metric_observe(reporter->instance_termination_seconds, METRIC_LABELS(pool),
                       seconds_since(controller, ordered->changed_ms));
}

static void report_node_gone(struct controller *controller, const struct node *node)
{
    const struct reporter *reporter = controller->data;
    const char *pool = pool_name_of(node);

    log_info(&controller->log, "deleted node", "Node", node->meta.name);
    metric_add(reporter->nodes_terminated, METRIC_LABELS(pool, label_of(node, KNOWN(LABEL_ZONE))),
               1);
    metric_observe(reporter->node_termination_seconds, METRIC_LABELS(pool),
                   seconds_since(controller, node->meta.deleted_ms));
    metric_observe(reporter->node_lifetime_seconds, METRIC_LABELS(pool),
                   seconds_since(controller, node->meta.created_ms));
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    if (!controller->running || !before)
        return;

    bool finalized = !after && ((const struct object *)before)->deleted_ms;

    if (kind == KIND_NODE) {
        if (finalized && node_is_registered(before))
            report_node_gone(controller, before);
    } else if (fleet_serves(controller->control,
                            &((const struct node_claim *)before)->spec.class_ref)) {
        if (finalized)
            report_claim_gone(controller, before);
        else if (after)
            report_progress(controller, before, after);
    }
}

static void set_amounts(struct metric *metric, const char *pool, struct resources resources)
{
    VEC_EACH(resource, &resources) {
        SCOPED_BUF(type);

        resource_type_add(&type, resource->name);
        metric_set(metric, METRIC_LABELS(pool, buf_text(&type)), resource_metric_value(resource));
    }
}

static void collect_pools(const struct reporter *reporter, const struct control *control)
{
    STATE_EACH(struct node_pool, pool, control->state, KIND_NODE_POOL) {
        if (!fleet_serves(control, &pool->spec.class_ref))
            continue;
        set_amounts(reporter->pool_limit, pool->meta.name, pool->limits);
        set_amounts(reporter->pool_usage, pool->meta.name, pool->status_resources);
        metric_set(reporter->pool_cost, METRIC_LABELS(pool->meta.name), 0);
    }
    STATE_EACH(struct node_claim, claim, control->state, KIND_NODE_CLAIM)
        if (fleet_serves(control, &claim->spec.class_ref) && *claim->provider_id &&
            claim_pool(control->state, claim))
            metric_add(reporter->pool_cost, METRIC_LABELS(pool_name_of(claim)),
                       claim_price(control->state, claim));
}

static uint32_t count_waiting_pods(const struct state *state)
{
    uint32_t count = 0;
    uint32_t cursor = 0;

    for (const struct pod *pod; (pod = state_next_unbound(state, &cursor));)
        count += pod_is_provisionable(pod);
    return count;
}

static void collect(void *context)
{
    const struct controller *controller = context;
    const struct control *control = controller->control;
    const struct reporter *reporter = controller->data;
    bool synced = cluster_sync_synced(control->sync);
    uint32_t hosts = 0;

    for (uint32_t cursor = 0; state_next_host(control->state, &cursor);)
        hosts++;
    metric_set(reporter->node_count, NULL, hosts);
    metric_set(reporter->synced, NULL, synced);
    metric_set(reporter->unsynced_seconds, NULL,
               synced ? 0 : seconds_since(controller, reporter->began_ms));

    /* Dashboards add these up over replicas, so a standby has none. */
    metric_clear(reporter->pool_limit);
    metric_clear(reporter->pool_usage);
    metric_clear(reporter->pool_cost);
    metric_clear(reporter->waiting_pods);
    if (!controller->running)
        return;
    metric_set(reporter->waiting_pods, METRIC_LABELS("provisioner", ""),
               count_waiting_pods(control->state));
    if (!fleet_of(control)->settings.hide_cluster_state)
        collect_pools(reporter, control);
}

static void declare_counters(struct reporter *reporter, struct metrics *metrics)
{
    reporter->claims_disrupted = claims_disrupted_metric(metrics);
    reporter->claims_terminated =
        metrics_counter(metrics, "karpenter_nodeclaims_terminated_total", "NodeClaims finalized.",
                        METRIC_LABELS("nodepool", "capacity_type", "zone"));
    reporter->nodes_created =
        metrics_counter(metrics, "karpenter_nodes_created_total", "Nodes registered.",
                        METRIC_LABELS("nodepool", "zone"));
    reporter->nodes_drained = metrics_counter(metrics, "karpenter_nodes_drained_total",
                                              "Nodes drained.", METRIC_LABELS("nodepool"));
    reporter->nodes_terminated =
        metrics_counter(metrics, "karpenter_nodes_terminated_total", "Nodes finalized.",
                        METRIC_LABELS("nodepool", "zone"));
}

static void declare_histograms(struct reporter *reporter, const struct control *control)
{
    static const double lifetime_hours[] = {0.25, 0.5, 0.75, 1,  2,   4,   6,   8,   10,  12, 16,
                                            20,   24,  48,   72, 120, 240, 360, 480, 600, 720};
    struct metrics *metrics = control->metrics;
    const char *const *by_pool = METRIC_LABELS("nodepool");
    double lifetimes[LENGTH(lifetime_hours)];

    for (size_t i = 0; i < LENGTH(lifetimes); i++)
        lifetimes[i] = lifetime_hours[i] * 3600;
    reporter->claim_termination_seconds =
        metrics_geometric(metrics, "karpenter_nodeclaims_termination_duration_seconds",
                          "Time from a NodeClaim's deletion until it is gone.", by_pool, 1, 2, 12);
    reporter->instance_termination_seconds = metrics_geometric(
        metrics, "karpenter_nodeclaims_instance_termination_duration_seconds",
        "Time from the order to terminate an instance until its claim is gone.", by_pool, 1, 2, 11);
    reporter->node_termination_seconds = metrics_summary(
        metrics, "karpenter_nodes_termination_duration_seconds",
        "Time from a Node's deletion until it is gone.", by_pool, control->platform);
    reporter->node_lifetime_seconds =
        metrics_histogram(metrics, "karpenter_nodes_lifetime_duration_seconds",
                          "Age of a Node when it is gone.", by_pool, lifetimes, LENGTH(lifetimes));
}

static void declare_gauges(struct reporter *reporter, struct metrics *metrics)
{
    reporter->pool_limit = metrics_gauge(metrics, "karpenter_nodepools_limit", "A pool's limits.",
                                         METRIC_LABELS("nodepool", "resource_type"));
    reporter->pool_usage = metrics_gauge(metrics, "karpenter_nodepools_usage",
                                         "The capacity that a pool has launched.",
                                         METRIC_LABELS("nodepool", "resource_type"));
    reporter->node_count = metrics_gauge(metrics, "karpenter_cluster_state_node_count",
                                         "Nodes in the cache, and claims without one.", NULL);
    reporter->synced = metrics_gauge(metrics, "karpenter_cluster_state_synced",
                                     "1 once every watched kind has been listed.", NULL);
    reporter->unsynced_seconds =
        metrics_gauge(metrics, "karpenter_cluster_state_unsynced_time_seconds",
                      "Time since the start, until every watched kind has been listed.", NULL);
    reporter->pool_cost = metrics_gauge(metrics, "karpenter_nodepools_cost_total",
                                        "What a pool's instances cost, in dollars per hour.",
                                        METRIC_LABELS("nodepool"));
    reporter->waiting_pods = metrics_gauge(metrics, "karpenter_scheduler_queue_depth",
                                           "Pods that the scheduler has found no node for.",
                                           METRIC_LABELS("controller", "scheduling_id"));
}

static void init(struct controller *controller)
{
    struct metrics *metrics = controller->control->metrics;
    struct reporter *reporter = NEW(struct reporter);

    reporter->began_ms = control_now_ms(controller->control);
    controller->data = reporter;
    declare_counters(controller->data, metrics);
    declare_histograms(controller->data, controller->control);
    declare_gauges(controller->data, metrics);
    metrics_on_scrape(metrics, collect, controller);
}

static void done(struct controller *controller)
{
    metrics_forget(controller->control->metrics, controller);
    free(controller->data);
}

const struct controller_ops REPORTER = {.init = init, .done = done, .observe = observe};
