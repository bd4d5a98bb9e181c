/* Logs and counts what happens to claims and Nodes, and answers scrapes from the cache.
 *
 * It goes by what the server has recorded, so a write that is retried still counts once. */
#include "base/alloc.h"
#include "control/autoscaler/claim_stages.h"

struct reporter {
    struct metric *claims_disrupted;
    struct metric *claims_terminated;
    struct metric *claim_termination_seconds;
    struct metric *nodes_created;
    struct metric *nodes_drained;
    struct metric *nodes_terminated;
    struct metric *node_termination_seconds;
    struct metric *node_lifetime_seconds;
    struct metric *pool_limit;
    struct metric *pool_usage;
    struct metric *node_count;
    struct metric *synced;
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

    log_info(&controller->log, "deleted NodeClaim", "NodeClaim", claim->meta.name);
    metric_add(reporter->claims_terminated,
               METRIC_LABELS(pool, label_of(claim, KNOWN(LABEL_CAPACITY_TYPE)),
                             label_of(claim, KNOWN(LABEL_ZONE))),
               1);
    metric_observe(reporter->claim_termination_seconds, METRIC_LABELS(pool),
                   seconds_since(controller, claim->meta.deleted_ms));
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
        SCOPED_ARENA(arena);
        char *type = arena_strdup(&arena, resource->name->text);
        double unit = resource->name == KNOWN(RESOURCE_CPU) ? 1000 : 1;

        for (char *at = type; *at; at++)
            if (*at == '-')
                *at = '_';
        metric_set(metric, METRIC_LABELS(pool, type), (double)resource->amount / unit);
    }
}

static void collect(void *context)
{
    const struct controller *controller = context;
    const struct control *control = controller->control;
    const struct reporter *reporter = controller->data;
    uint32_t hosts = 0;

    for (uint32_t cursor = 0; state_next_host(control->state, &cursor);)
        hosts++;
    metric_set(reporter->node_count, NULL, hosts);
    metric_set(reporter->synced, NULL, cluster_sync_synced(control->sync));

    /* Dashboards add these up over replicas, so a standby has none. */
    metric_clear(reporter->pool_limit);
    metric_clear(reporter->pool_usage);
    STATE_EACH(struct node_pool, pool, control->state, KIND_NODE_POOL) {
        if (!controller->running || !fleet_serves(control, &pool->spec.class_ref))
            continue;
        set_amounts(reporter->pool_limit, pool->meta.name, pool->limits);
        set_amounts(reporter->pool_usage, pool->meta.name, pool->status_resources);
    }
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

static void declare_histograms(struct reporter *reporter, struct metrics *metrics)
{
    static const double lifetimes[] = {900,   3600,      4 * 3600,  12 * 3600,
                                       86400, 7 * 86400, 30 * 86400};

    reporter->claim_termination_seconds = metrics_histogram(
        metrics, "karpenter_nodeclaims_termination_duration_seconds",
        "Time from a NodeClaim's deletion until it is gone.", METRIC_LABELS("nodepool"), NULL, 0);
    reporter->node_termination_seconds = metrics_histogram(
        metrics, "karpenter_nodes_termination_duration_seconds",
        "Time from a Node's deletion until it is gone.", METRIC_LABELS("nodepool"), NULL, 0);
    reporter->node_lifetime_seconds = metrics_histogram(
        metrics, "karpenter_nodes_lifetime_duration_seconds", "Age of a Node when it is gone.",
        METRIC_LABELS("nodepool"), lifetimes, LENGTH(lifetimes));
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
}

static void init(struct controller *controller)
{
    struct metrics *metrics = controller->control->metrics;

    controller->data = NEW(struct reporter);
    declare_counters(controller->data, metrics);
    declare_histograms(controller->data, metrics);
    declare_gauges(controller->data, metrics);
    metrics_on_scrape(metrics, collect, controller);
}

static void done(struct controller *controller)
{
    metrics_forget(controller->control->metrics, controller);
    free(controller->data);
}

const struct controller_ops REPORTER = {.init = init, .done = done, .observe = observe};
