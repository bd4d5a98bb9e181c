/* A remark on a node becomes an Event when it is new, and again before the old one expires. All
 * remarks share one rate limit, so a large cluster gets them gradually and not as a flood. */
#include "control/autoscaler/disruption/notices.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "net/pace.h"

#define REPEAT_MS (45 * MINUTE_MS) /* the server keeps Events for an hour */
#define REWORD_MS (2 * MINUTE_MS)  /* the least time between two remarks of a kind on one node */
#define REMARKS_PER_SECOND 1
#define REMARK_BURST 200

struct told {
    const char *reason;
    uint64_t text_hash;
    int64_t at_ms;
};

struct notices {
    struct disrupter *disrupter;
    struct arena arena; /* holds `told` */
    struct map *told;   /* by claim name */
    struct token_bucket remarks;
    uint32_t resume_at; /* the remark that the limit last cut off */

    struct metric *decisions;
    struct metric *pool_decisions;
    struct metric *failures;
    struct metric *failed_validations;
    struct metric *claims_disrupted;
    struct metric *pods_disrupted;
    struct metric *evaluation_seconds;
    struct metric *eligible;
    struct metric *allowed;
    struct metric *consuming;
};

const char *reason_metric_label(enum disruption_reason reason)
{
    static const char *const labels[REASON_COUNT] = {"empty", "underutilized", "drifted"};

    return labels[reason];
}

static const char *consolidation_type(enum disruption_reason reason, uint32_t nodes)
{
    if (reason == REASON_DRIFTED)
        return "";
    if (reason == REASON_EMPTY)
        return "empty";
    return nodes > 1 ? "multi" : "single";
}

/* `pool` is NULL for a metric without that label. */
static void count_command(struct metric *metric, const struct command *command, const char *pool)
{
    metric_add(metric,
               METRIC_LABELS(command->replaces ? "replace" : "delete",
                             reason_metric_label(command->reason),
                             consolidation_type(command->reason, command->targets.count), pool),
               1);
}

static void tell_host(const struct control *control, const struct host *host, const char *reason,
                      const char *message)
{
    if (host && host->node)
        control_event(control, host->node, reason, message);
    if (host)
        control_event(control, host->claim, reason, message);
}

static void tell_replacement(const struct command *command, const char *name)
{
    const struct control *control = command->disrupter->control;
    const struct node_claim *claim =
        name ? state_get(control->state, KIND_NODE_CLAIM, NULL, name) : NULL;
    AUTO_FREE char *message = xprintf("Launching to replace %s: %s", command->targets.items[0].node,
                                      disruption_reason_name(command->reason));

    if (claim)
        control_event(control, claim, "DisruptionLaunching", message);
}

void notice_start(const struct command *command)
{
    const struct control *control = command->disrupter->control;
    AUTO_FREE char *message =
        xprintf("Waiting for %u replacement%s before the node goes: %s", command->purchases.count,
                command->purchases.count == 1 ? "" : "s", disruption_reason_name(command->reason));

    count_command(command->disrupter->notices->decisions, command, NULL);
    VEC_EACH(pool, &command->pools)
        count_command(command->disrupter->notices->pool_decisions, command, *pool);
    VEC_EACH(purchase, &command->purchases)
        tell_replacement(command, purchase->claim);
    VEC_EACH(target, &command->targets)
        if (command->replaces)
            tell_host(control, target_host(target), "DisruptionWaitingReadiness", message);
}

void notice_rollback(const struct command *command, const char *why)
{
    AUTO_FREE char *message = xprintf("The node stays: %s", why);

    count_command(command->disrupter->notices->failures, command, NULL);
    VEC_EACH(target, &command->targets)
        if (!target_is_going(target))
            tell_host(command->disrupter->control, target_host(target), "DisruptionRolledBack",
                      message);
}

void notice_deletion(const struct target *target)
{
    const struct command *command = target->command;
    const struct notices *notices = command->disrupter->notices;
    const struct object *claim = &target->claim->meta;
    const char *const *labels =
        METRIC_LABELS(reason_metric_label(command->reason), pool_name_of(claim),
                      atom_text(labels_get(claim->labels, KNOWN(LABEL_CAPACITY_TYPE))));
    AUTO_FREE char *message =
        xprintf("Disrupting the node: %s", disruption_reason_name(command->reason));

    metric_add(notices->claims_disrupted, labels, 1);
    metric_add(notices->pods_disrupted, labels, target->pods);
    tell_host(command->disrupter->control, target_host(target), "DisruptionTerminating", message);
}

void notice_proposal(const struct notices *notices, const struct disruption *found)
{
    AUTO_FREE char *message =
        xprintf("It goes if this still holds after the validation delay: %s, saving $%.4f an hour",
                disruption_reason_name(found->reason), found->savings);

    VEC_EACH(host, &found->hosts)
        tell_host(notices->disrupter->control, *host, "ConsolidationCandidate", message);
}

void notice_recheck(const struct notices *notices, const struct disruption_request *request)
{
    const struct control *control = notices->disrupter->control;
    const char *type = consolidation_type(request->reason, request->nodes.count);

    VEC_EACH(name, &request->nodes) {
        const struct host *host = state_host_of_node(control->state, *name);

        if (!host || !host->claim || host_is_leaving(host))
            continue;
        metric_add(notices->failed_validations, METRIC_LABELS(type), 1);
        tell_host(control, host, "ConsolidationRejected",
                  "The node stays: the plan no longer held after the validation delay");
    }
}

static bool is_news(const struct told *told, const struct remark *remark, int64_t now_ms)
{
    if (told->reason != remark->reason)
        return true;
    return now_ms - told->at_ms >=
           (told->text_hash == hash_text(remark->text) ? REPEAT_MS : REWORD_MS);
}

/* Keeps a memory of the hosts that still have a remark, and of no others. */
static void carry_over(struct notices *notices, const struct survey *survey)
{
    struct arena arena = {0};
    struct map *kept = map_new_in(&arena);

    VEC_EACH(remark, &survey->remarks) {
        const char *name = remark->host->claim->meta.name;
        const struct told *old = notices->told ? map_get(notices->told, name) : NULL;

        map_put(kept, name, arena_copy(&arena, old ? old : &(struct told){0}, 1, sizeof(*old)));
    }
    arena_done(&notices->arena);
    notices->arena = arena;
    notices->told = kept;
}

static void publish_remarks(struct notices *notices, const struct survey *survey)
{
    const struct control *control = notices->disrupter->control;
    int64_t now_ms = control_now_ms(control);

    carry_over(notices, survey);
    for (uint32_t i = 0; i < survey->remarks.count; i++) {
        uint32_t index = (notices->resume_at + i) % survey->remarks.count;
        const struct remark *remark = &survey->remarks.items[index];
        struct told *told = map_get(notices->told, remark->host->claim->meta.name);

        if (!is_news(told, remark, now_ms) ||
            !fleet_serves(control, &remark->host->claim->spec.class_ref))
            continue;
        if (token_bucket_take(&notices->remarks, platform_monotonic_ms(control->platform)) > 0) {
            notices->resume_at = index;
            return;
        }
        *told = (struct told){remark->reason, hash_text(remark->text), now_ms};
        tell_host(control, remark->host, remark->reason, remark->text);
    }
}

void notice_survey(struct notices *notices, const struct survey *survey, int64_t took_ms)
{
    static const char *const methods[][2] = {{"drifted", ""},
                                             {"empty", "empty"},
                                             {"underutilized", "multi"},
                                             {"underutilized", "single"}};

    /* One search decides for them all. */
    for (size_t i = 0; i < LENGTH(methods); i++)
        metric_observe(notices->evaluation_seconds, METRIC_LABELS(methods[i][0], methods[i][1]),
                       (double)took_ms / SECOND_MS);
    for (enum disruption_reason reason = 0; reason < REASON_COUNT; reason++)
        metric_set(notices->eligible, METRIC_LABELS(reason_metric_label(reason)),
                   survey->eligible[reason]);
    publish_remarks(notices, survey);
}

/* Worked out for each scrape, so that they follow the schedules whether or not a search runs. */
static void collect_budgets(void *context)
{
    const struct notices *notices = context;
    const struct control *control = notices->disrupter->control;

    metric_clear(notices->allowed);
    metric_clear(notices->consuming);
    if (!notices->disrupter->controller->running)
        return;

    struct arena arena = {0};
    struct snapshot *snapshot = snapshot_take(control->state, control_now_ms(control));
    struct candidacy *candidacy = candidacy_new(snapshot, &arena);

    STATE_EACH(struct node_pool, pool, control->state, KIND_NODE_POOL) {
        if (!fleet_serves(control, &pool->spec.class_ref))
            continue;

        struct pool_budget budget = candidacy_pool_budget(candidacy, pool);

        for (enum disruption_reason reason = 0; reason < REASON_COUNT; reason++) {
            const char *const *labels =
                METRIC_LABELS(pool->meta.name, disruption_reason_name(reason));

            metric_set(notices->allowed, labels, budget.limit[reason]);
            metric_set(notices->consuming, labels, budget.disrupted);
        }
    }
    arena_done(&arena);
    snapshot_free(snapshot);
}

static void declare_counters(struct notices *notices, struct metrics *metrics)
{
    const char *const *by_command = METRIC_LABELS("decision", "reason", "consolidation_type");
    const char *const *by_claim = METRIC_LABELS("reason", "nodepool", "capacity_type");

    notices->decisions = metrics_counter(metrics, "karpenter_voluntary_disruption_decisions_total",
                                         "Commands started.", by_command);
    notices->failures =
        metrics_counter(metrics, "karpenter_voluntary_disruption_queue_failures_total",
                        "Commands rolled back.", by_command);
    notices->failed_validations =
        metrics_counter(metrics, "karpenter_voluntary_disruption_failed_validations_total",
                        "Nodes whose command no longer held after the validation delay.",
                        METRIC_LABELS("consolidation_type"));
    notices->pool_decisions =
        metrics_counter(metrics, "karpenter_voluntary_disruption_decisions_by_nodepool_total",
                        "Commands started, for each of their pools.",
                        METRIC_LABELS("decision", "reason", "consolidation_type", "nodepool"));
    notices->claims_disrupted = claims_disrupted_metric(metrics);
    notices->pods_disrupted = metrics_counter(metrics, "karpenter_pods_disruption_initiated_total",
                                              "Pods on the nodes that commands deleted.", by_claim);
}

/* A search is bounded by its work and never by time. Alerts on the absence of a series stay quiet.
 */
static void declare_no_timeouts(struct metrics *metrics)
{
    struct metric *timeouts = metrics_counter(
        metrics, "karpenter_voluntary_disruption_consolidation_timeouts_total",
        "Always 0: a search has no time limit.", METRIC_LABELS("consolidation_type"));

    metric_add(timeouts, METRIC_LABELS("multi"), 0);
    metric_add(timeouts, METRIC_LABELS("single"), 0);
}

struct notices *notices_new(struct disrupter *disrupter)
{
    struct metrics *metrics = disrupter->control->metrics;
    struct notices *notices = NEW(struct notices);
    const char *const *by_pool = METRIC_LABELS("nodepool", "reason");

    notices->disrupter = disrupter;
    notices->remarks = (struct token_bucket){REMARKS_PER_SECOND, REMARK_BURST};
    declare_counters(notices, metrics);
    declare_no_timeouts(metrics);
    notices->evaluation_seconds = metrics_histogram(
        metrics, "karpenter_voluntary_disruption_decision_evaluation_duration_seconds",
        "Time that one search for disruptions took.", METRIC_LABELS("reason", "consolidation_type"),
        NULL, 0);
    notices->eligible = metrics_gauge(metrics, "karpenter_voluntary_disruption_eligible_nodes",
                                      "Candidates in the latest search.", METRIC_LABELS("reason"));
    notices->allowed =
        metrics_gauge(metrics, "karpenter_nodepools_allowed_disruptions",
                      "Nodes that a pool's active budgets let be disrupted at one time.", by_pool);
    notices->consuming = metrics_gauge(metrics, "karpenter_nodepools_nodes_consuming_budgets",
                                       "A pool's nodes that are leaving or not Ready.", by_pool);
    metrics_on_scrape(metrics, collect_budgets, notices);
    return notices;
}

void notices_free(struct notices *notices)
{
    metrics_forget(notices->disrupter->control->metrics, notices);
    arena_done(&notices->arena);
    free(notices);
}
