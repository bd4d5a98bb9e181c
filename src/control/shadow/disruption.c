/* Reports the nodes that tenon would remove or replace now, and what the fleet would then cost. */
#include "base/alloc.h"
#include "base/hash.h"
#include "control/shadow/look.h"
#include "control/told.h"
#include "solve/drift.h"
#include "solve/held.h"

#define BUSY_INTERVAL_MS (10 * SECOND_MS)
#define SUMMARY_GAP_MS MINUTE_MS

/* A node that would be deleted with no search, and no replacement ahead of it. */
struct ending {
    const struct host *host;
    const char *reason;
};

/* The worker's result, in the view's arena. Amounts are dollars per hour. */
struct findings {
    VEC(const struct disruption *) moves; /* those that are held back come last */
    VEC(struct ending) endings;
    double cost;
    double savings;      /* of the moves that are not held back */
    double held_savings; /* as held_back_find gives them */
    uint32_t unpriced;   /* nodes */
};

struct watcher {
    struct look look;
    struct findings findings;
    struct told told;
    int64_t summary_due_ms;
    struct metric *cost;
    struct metric *savings;
    struct metric *unpriced;
    struct metric *nodes;
};

/* What nodeclaim.disruption would write, where Karpenter has not. */
static void mark_drift(struct watcher *self, const struct task *task, uint32_t index)
{
    const struct control *control = task->control;
    struct view *view = &self->look.view;
    const struct host *host = view->seen.hosts.items[index];
    const struct node_claim *claim = host->claim;
    const struct node_pool *pool = claim ? claim_pool(control->state, claim) : NULL;

    if (!pool || pool->invalid || host_is_leaving(host) ||
        !fleet_serves(control, &claim->spec.class_ref) ||
        !conditions_true(claim->conditions, CONDITION_LAUNCHED) ||
        conditions_find(claim->conditions, CONDITION_DRIFTED))
        return;

    const struct catalog *catalog =
        state_get(control->state, KIND_CATALOG, NULL, pool->spec.class_ref.key);
    const char *reason =
        claim_drift(&(struct drift_case){host, pool, catalog, true, view->seen.now_ms});

    if ((!reason && !provider_drift(fleet_of(control)->provider, claim, &reason)) || !reason)
        return;
    if (told_is_news(&self->told, object_identity(&claim->meta), hash_text(reason)))
        log_warn(&task->controller->log, "would find drift that Karpenter has not marked",
                 "NodeClaim", claim->meta.name, "reason", reason);

    struct node_claim *marked = arena_copy(&view->arena, claim, 1, sizeof(*claim));
    VEC(struct condition) conditions = {0};

    VEC_EACH(condition, &claim->conditions)
        vec_push_in(&view->arena, &conditions, *condition);
    vec_push_in(
        &view->arena, &conditions,
        (struct condition){CONDITION_DRIFTED, CONDITION_TRUE, reason, reason, view->seen.now_ms});
    marked->conditions = (struct conditions){conditions.items, conditions.count};
    view_edit_host(view, index)->claim = marked;
}

static void survey_hosts(struct findings *found, struct view *view, struct candidacy *candidacy,
                         const struct control *control)
{
    const struct autoscaler_settings *settings = &fleet_of(control)->settings;

    VEC_EACH(item, &view->seen.hosts) {
        const struct host *host = *item;

        if (!host->claim || host_is_leaving(host) ||
            !fleet_serves(control, &host->claim->spec.class_ref))
            continue;

        const struct offering *offering = candidacy_offering(candidacy, host);

        if (offering)
            found->cost += offering->price + settings->solve.node_cost;
        else
            found->unpriced += conditions_true(host->claim->conditions, CONDITION_LAUNCHED);
        if (candidacy_allows(candidacy, host, METHOD_EXPIRATION))
            vec_push_in(&view->arena, &found->endings, (struct ending){host, "Expired"});
        else if (settings->node_repair && candidacy_allows(candidacy, host, METHOD_REPAIR))
            vec_push_in(&view->arena, &found->endings, (struct ending){host, "Unhealthy"});
    }
}

static void find_held_moves(struct findings *found, struct view *view, struct candidacy *candidacy,
                            const struct disruption_options *options)
{
    struct held_back held = held_back_find(&view->seen, options, &view->arena);
    struct disruption_options unheld = *options;

    VEC_EACH(pool, &held.pools)
        found->held_savings += pool->savings;
    if (found->held_savings <= 0)
        return;
    unheld.hold_adopted = HOLD_NONE;

    struct disruption_plan *plan = disruption_plan(&view->seen, &unheld, &view->arena);

    held_back_mark(plan, candidacy, options->hold_adopted);
    VEC_EACH(move, &plan->commands)
        if (move->held_back)
            vec_push_in(&view->arena, &found->moves, move);
}

static void search(void *context)
{
    const struct task *task = context;
    const struct disruption_options *options = &fleet_of(task->control)->settings.disruption;
    struct watcher *self = task->controller->data;
    struct view *view = &self->look.view;
    struct findings *found = &self->findings;
    struct candidacy *candidacy = candidacy_new(&view->seen, &view->arena);
    const struct disruption_plan *plan = disruption_plan(&view->seen, options, &view->arena);

    *found = (struct findings){0};
    VEC_EACH(move, &plan->commands) {
        found->savings += move->savings;
        vec_push_in(&view->arena, &found->moves, move);
    }
    survey_hosts(found, view, candidacy, task->control);
    find_held_moves(found, view, candidacy, options);
}

static const char *planned_name(struct arena *arena, const struct planned_claim *claim)
{
    return arena_printf(arena, "%s/%s/%s", claim->type->name->text,
                        planned_label(claim, KNOWN(LABEL_ZONE)),
                        planned_label(claim, KNOWN(LABEL_CAPACITY_TYPE)));
}

/* A move is its reason and its nodes. A new price or replacement does not make it news. */
static void report_move(struct watcher *self, const struct log *log, const struct disruption *move)
{
    const char *reason = disruption_reason_name(move->reason);
    const char *held = move->held_back ? "true" : "false";
    uint64_t hosts = 0;
    SCOPED_BUF(nodes);
    SCOPED_BUF(replacements);

    metric_add(self->nodes, METRIC_LABELS(reason, held), move->hosts.count);
    VEC_EACH(host, &move->hosts)
        hosts ^= object_identity(&(*host)->claim->meta);
    if (!told_is_news(&self->told, hash_mix(hosts, hash_text(reason)), hash_text(held)))
        return;
    for (uint32_t i = 0; i < move->hosts.count; i++)
        names_add(&nodes, i, move->hosts.count, host_name(move->hosts.items[i]));
    for (uint32_t i = 0; i < move->replacements.count; i++)
        names_add(&replacements, i, move->replacements.count,
                  planned_name(&self->look.view.arena, &move->replacements.items[i]));
    log_info(log, "would disrupt", "reason", reason, "nodes", buf_text(&nodes), "pods",
             LOG_VALUE("%u", move->pods.count), "replacements",
             move->replacements.count ? buf_text(&replacements) : NULL, "price",
             DOLLARS(move->price), "savings", DOLLARS(move->savings), "held-back",
             move->held_back ? "until --consolidate-adopted or the pool allows it" : NULL);
}

static void report_ending(struct watcher *self, const struct log *log, const struct ending *ending)
{
    uint64_t identity = object_identity(&ending->host->claim->meta);

    metric_add(self->nodes, METRIC_LABELS(ending->reason, "false"), 1);
    if (told_is_news(&self->told, hash_mix(identity, hash_text(ending->reason)), 0))
        log_info(log, "would disrupt", "reason", ending->reason, "nodes", host_name(ending->host));
}

static void report_costs(struct watcher *self, const struct log *log)
{
    const struct findings *found = &self->findings;
    double after = found->cost - found->savings;
    int64_t now_ms = self->look.view.seen.now_ms;
    const char *figures = LOG_VALUE("%.4f %.4f %.4f %u", found->cost, found->savings,
                                    found->held_savings, found->unpriced);

    metric_set(self->cost, METRIC_LABELS("current"), found->cost);
    metric_set(self->cost, METRIC_LABELS("after_moves"), after);
    metric_set(self->cost, METRIC_LABELS("after_held_moves"), after - found->held_savings);
    metric_set(self->savings, METRIC_LABELS("false"), found->savings);
    metric_set(self->savings, METRIC_LABELS("true"), found->held_savings);
    metric_set(self->unpriced, NULL, found->unpriced);
    if (now_ms < self->summary_due_ms || !told_is_news(&self->told, 0, hash_text(figures)))
        return;
    self->summary_due_ms = now_ms + SUMMARY_GAP_MS;
    log_info(log, "would save", "cost", DOLLARS(found->cost), "cost-after", DOLLARS(after),
             "savings", DOLLARS(found->savings), "held-back-savings", DOLLARS(found->held_savings),
             "unpriced-nodes", found->unpriced ? LOG_VALUE("%u", found->unpriced) : NULL);
}

static void searched(void *context)
{
    struct task *task = context;
    struct watcher *self = task->controller->data;
    const struct log *log = &task->controller->log;

    metric_clear(self->nodes);
    VEC_EACH(move, &self->findings.moves)
        report_move(self, log, *move);
    VEC_EACH(ending, &self->findings.endings)
        report_ending(self, log, ending);
    report_costs(self, log);
    look_end(task);
}

static int64_t reconcile(struct task *task)
{
    struct watcher *self = task->controller->data;
    int64_t deadline_ms;

    if (!look_begin(task, &deadline_ms))
        return deadline_ms;
    for (uint32_t i = 0; i < self->look.view.seen.hosts.count; i++)
        mark_drift(self, task, i);
    task->operation = platform_work(task->control->platform, search, searched, task);
    return NEVER_MS;
}

static void init(struct controller *controller)
{
    struct metrics *metrics = controller->control->metrics;
    struct watcher *self = NEW(struct watcher);

    self->look.interval_ms =
        MIN(BUSY_INTERVAL_MS, fleet_of(controller->control)->settings.validation_delay_ms);
    self->cost = metrics_gauge(metrics, "tenon_shadow_cost_dollars_per_hour",
                               "What the pools' nodes cost now, and after tenon's moves.",
                               METRIC_LABELS("stage"));
    self->savings = metrics_gauge(metrics, "tenon_shadow_savings_dollars_per_hour",
                                  "What tenon's moves would save.", METRIC_LABELS("held_back"));
    self->unpriced = metrics_gauge(metrics, "tenon_shadow_unpriced_nodes",
                                   "Nodes that the costs leave out, for want of a price.", NULL);
    self->nodes = metrics_gauge(metrics, "tenon_shadow_disruption_nodes",
                                "Nodes that tenon would remove or replace now.",
                                METRIC_LABELS("reason", "held_back"));
    controller->data = self;
}

static void done(struct controller *controller)
{
    struct watcher *self = controller->data;

    view_done(&self->look.view);
    told_done(&self->told);
    free(self);
}

const struct controller_ops SHADOW_DISRUPTION = {
    .init = init,
    .done = done,
    .start = look_start,
    .observe = look_observe,
    .reconcile = reconcile,
};
