/* Why each node may or may not be disrupted, by every method. */
#include "base/map.h"
#include "model/names.h"
#include "report/explain.h"

#define LISTED_CODES 2

struct ruling {
    struct blockers blockers;
    const char *outcome; /* NULL unless it is a candidate */
    bool held_back;      /* it is one here, but not for a run */
};

struct writer {
    const struct nodes_report *report;
    struct arena *arena;
    struct map *outcomes; /* by outcome_key */
};

static const char *outcome_key(struct arena *arena, const struct host *host,
                               enum disruption_method method)
{
    return arena_printf(arena, "%d %p", method, (const void *)host);
}

static struct map *index_outcomes(const struct disruption_plan *plan, struct arena *arena)
{
    struct map *outcomes = map_new_in(arena);

    VEC_EACH(outcome, &plan->outcomes)
        map_put(outcomes, outcome_key(arena, outcome->host, outcome->method),
                (void *)outcome->text);
    return outcomes;
}

/* NULL unless the host is one too many for its static pool. */
static const char *scale_down(const struct writer *w, const struct host *host)
{
    VEC_EACH(step, &w->report->statics)
        VEC_EACH(removed, &step->removed)
            if (*removed == host)
                return arena_printf(w->arena, "it goes now: its pool has %u nodes and wants %lld",
                                    step->nodes, (long long)step->pool->replicas);
    return NULL;
}

static struct ruling judge(const struct writer *w, const struct host *host,
                           enum disruption_method method, struct arena *arena)
{
    static const char *const usual[METHOD_COUNT] = {
        [METHOD_EMPTINESS] = "it is not chosen now",
        [METHOD_CONSOLIDATION] = "it is not chosen now",
        [METHOD_DRIFT] = "it is not chosen now",
        [METHOD_EXPIRATION] = "it is drained and deleted now, without waiting for a replacement",
        [METHOD_INTERRUPTION] = "it is drained and deleted if the cloud gives notice",
        [METHOD_REPAIR] = "it is deleted now, without regard to its pods' protections",
        [METHOD_MANUAL] = "it is drained and deleted if you delete its Node or NodeClaim",
    };
    struct ruling verdict = {candidacy_blockers(w->report->candidacy, host, method, arena)};

    if (!verdict.blockers.count) {
        const char *found = map_get(w->outcomes, outcome_key(arena, host, method));

        verdict.outcome = found ? found : usual[method];
        verdict.held_back =
            method == METHOD_CONSOLIDATION &&
            host_is_held(host, candidacy_pool(w->report->candidacy, host), w->report->run_hold);
    }
    return verdict;
}

static struct json *verdict_json(struct ruling verdict, struct arena *arena)
{
    struct json *json = json_new_object();

    json_set_bool(json, "candidate", verdict.outcome);

    struct json *blockers = json_ensure_array(json, "blockers");

    VEC_EACH(blocker, &verdict.blockers) {
        struct json *entry = json_append(blockers, json_new_object());

        json_set_string(entry, "code", blocker->code);
        json_set_string(entry, "kind", kind_name(blocker->object->kind));
        json_set_string(entry, "object", object_key(arena, blocker->object));
        json_set_string(entry, "message", blocker->message);
        if (blocker->lapses_ms)
            json_set_string(entry, "lapsesAt", time_format(blocker->lapses_ms).text);
    }
    if (verdict.outcome)
        json_set_string(json, "outcome", verdict.outcome);
    if (verdict.held_back)
        json_set_bool(json, "heldBack", true);
    return json;
}

static struct json *node_json(const struct writer *w, const struct host *host)
{
    SCOPED_ARENA(scratch);
    const struct node_pool *pool = candidacy_pool(w->report->candidacy, host);
    struct json *json = json_new_object();

    json_set_string(json, "name", host_name(host));
    json_set_string(json, "nodeClaim", host->claim ? host->claim->meta.name : "");
    json_set_string(json, "nodePool", pool ? pool->meta.name : "");
    if (scale_down(w, host))
        json_set_string(json, "scaleDown", scale_down(w, host));

    struct json *methods = json_ensure_object(json, "methods");

    for (enum disruption_method method = 0; method < METHOD_COUNT; method++)
        json_set(methods, disruption_method_name(method),
                 verdict_json(judge(w, host, method, &scratch), &scratch));
    return json;
}

struct json *pool_budget_json(const struct nodes_report *report, const struct node_pool *pool)
{
    struct pool_budget budget = candidacy_pool_budget(report->candidacy, pool);
    struct json *json = json_new_object();

    json_set_string(json, "name", pool->meta.name);
    json_set_int(json, "nodes", budget.nodes);
    json_set_int(json, "disrupted", budget.disrupted);
    json_set_bool(json, "paused", pool->disruption.paused);
    if (pool->is_static)
        json_set_int(json, "replicas", pool->replicas);

    struct json *allowed = json_ensure_object(json, "allowedDisruptions");

    for (enum disruption_reason reason = 0; reason < REASON_COUNT; reason++)
        json_set_int(allowed, disruption_reason_name(reason),
                     MIN(budget.allowed[reason], budget.nodes - budget.disrupted));
    return json;
}

static struct json *document(const struct writer *w)
{
    struct json *json = json_new_object();
    struct json *nodes = json_ensure_array(json, "nodes");
    struct json *pools = json_ensure_array(json, "nodePools");

    VEC_EACH(host, &w->report->hosts)
        json_append(nodes, node_json(w, *host));
    VEC_EACH(pool, &w->report->pools)
        json_append(pools, pool_budget_json(w->report, (const struct node_pool *)*pool));
    return json;
}

static void write_method(const struct page *page, const char *name, bool candidate)
{
    buf_printf(page->out, "  %s: ", name);
    terminal_add_toned(page->out, candidate ? "candidate" : "blocked",
                       candidate ? TONE_GOOD : TONE_PLAIN, page->screen);
    buf_add_char(page->out, '\n');
}

static void write_detail(const struct writer *w, const struct page *page, const struct host *host)
{
    SCOPED_ARENA(scratch);
    const struct node_pool *pool = candidacy_pool(w->report->candidacy, host);

    page_say_toned(page, TONE_STRONG, "%s, %s%s, with %s", host_name(host),
                   pool ? "of pool " : "of no pool", pool ? pool->meta.name : "",
                   page_count(page, host->pods.count, "pod"));
    if (scale_down(w, host)) {
        write_method(page, "scale-down", true);
        page_indent(page, TONE_PLAIN, scale_down(w, host));
    }
    for (enum disruption_method method = 0; method < METHOD_COUNT; method++) {
        struct ruling verdict = judge(w, host, method, &scratch);

        write_method(page, disruption_method_name(method), verdict.outcome != NULL);
        if (verdict.outcome)
            page_indent(page, TONE_PLAIN, verdict.outcome);
        if (verdict.held_back)
            page_indent(page, TONE_PLAIN, "Adopted: " HELD_BACK_NOTE);
        VEC_EACH(blocker, &verdict.blockers)
            page_indent(
                page, TONE_PLAIN,
                arena_printf(&scratch, "%s: %s%s%s", blocker->code, blocker->message,
                             blocker->lapses_ms ? "; until " : "",
                             blocker->lapses_ms ? time_format(blocker->lapses_ms).text : ""));
    }
    buf_add_char(page->out, '\n');
}

static const char *list_codes(const struct page *page, struct blockers blockers)
{
    SCOPED_BUF(list);
    size_t distinct = 0;

    VEC_EACH(blocker, &blockers) {
        if ((blocker == blockers.items || blocker->code != blocker[-1].code) &&
            distinct++ < LISTED_CODES) {
            buf_separate(&list, ", ");
            buf_add_text(&list, blocker->code);
        }
    }
    return page_finish_list(page, &list, distinct, MIN(distinct, LISTED_CODES));
}

/* The method that would act first; else one that is held back; else the way to shrink. */
static enum disruption_method foremost_method(const struct writer *w, const struct host *host)
{
    static const enum disruption_method order[] = {
        METHOD_REPAIR, METHOD_EXPIRATION, METHOD_EMPTINESS, METHOD_DRIFT, METHOD_CONSOLIDATION};
    SCOPED_ARENA(scratch);

    for (size_t i = 0; i < LENGTH(order); i++)
        if (candidacy_allows(w->report->candidacy, host, order[i]))
            return order[i];
    for (size_t i = 0; i < LENGTH(order); i++)
        if (!candidacy_blockers(w->report->candidacy, host, order[i], &scratch).routine)
            return order[i];
    return host_is_empty(host) ? METHOD_EMPTINESS : METHOD_CONSOLIDATION;
}

static void write_summary(const struct writer *w, const struct page *page)
{
    static const char *const headings[] = {"NODE", "PODS", "METHOD", "CANDIDATE", "WHY"};
    struct grid grid = page_start_grid(page, "lrlll", headings);
    bool any_held = false;

    VEC_EACH(host, &w->report->hosts) {
        SCOPED_ARENA(scratch);
        enum disruption_method method = foremost_method(w, *host);
        const char *surplus = scale_down(w, *host);
        struct ruling verdict =
            surplus ? (struct ruling){.outcome = surplus} : judge(w, *host, method, &scratch);

        grid_add(&grid, "%s", host_name(*host));
        grid_add(&grid, "%u", (*host)->pods.count);
        grid_add(&grid, "%s", surplus ? "scale-down" : disruption_method_name(method));
        grid_add(&grid, "%s", verdict.outcome ? "yes" : "no");
        grid_tone(&grid, verdict.outcome ? TONE_GOOD : TONE_PLAIN);
        any_held |= verdict.held_back;
        grid_add(&grid, "%s%s",
                 verdict.outcome ? verdict.outcome : list_codes(page, verdict.blockers),
                 verdict.held_back ? " (held)" : "");
    }
    page_end_grid(page, &grid);
    if (any_held) {
        page_say(page, "Held: " HELD_BACK_NOTE ".");
        buf_add_char(page->out, '\n');
    }
}

static void write_pools(const struct nodes_report *report, const struct page *page)
{
    static const char *const headings[] = {"POOL",           "NODES",         "DISRUPTED",
                                           "ALLOWED: EMPTY", "UNDERUTILIZED", "DRIFTED"};
    struct grid grid = page_start_grid(page, "srrrrr", headings);

    VEC_EACH(object, &report->pools) {
        const struct node_pool *pool = (const struct node_pool *)*object;
        struct pool_budget budget = candidacy_pool_budget(report->candidacy, pool);

        grid_add(&grid, "%s%s", pool->meta.name, pool->disruption.paused ? " (paused)" : "");
        grid_add(&grid, "%u", budget.nodes);
        grid_add(&grid, "%u", budget.disrupted);
        for (enum disruption_reason reason = 0; reason < REASON_COUNT; reason++)
            grid_add(&grid, "%u", MIN(budget.allowed[reason], budget.nodes - budget.disrupted));
    }
    page_end_grid(page, &grid);
}

void nodes_report_each(const struct nodes_report *report, node_visit_fn *visit, void *context)
{
    SCOPED_ARENA(arena);
    struct writer w = {report, &arena, index_outcomes(report->plan, &arena)};

    VEC_EACH(host, &report->hosts) {
        AUTO_JSON struct json *explanation = node_json(&w, *host);

        visit(context, *host, explanation, foremost_method(&w, *host));
    }
}

void nodes_report_write(struct buf *out, const struct nodes_report *report,
                        enum report_format format)
{
    SCOPED_ARENA(arena);
    struct writer w = {report, &arena, index_outcomes(report->plan, &arena)};
    struct page page = {out, &arena, report->screen, format == REPORT_WIDE};
    bool detailed = page.wide || report->hosts.count == 1;

    if (report_is_document(format)) {
        report_write_document_take(out, document(&w), format);
        return;
    }
    if (detailed)
        VEC_EACH(host, &report->hosts)
            write_detail(&w, &page, *host);
    else if (report->hosts.count)
        write_summary(&w, &page);
    if (report->pools.count)
        write_pools(report, &page);
    if (!report->hosts.count)
        page_say(&page, "There are no nodes.");
    else if (!detailed)
        page_say(&page, "Name a node, or add -o wide, for every method and blocker.");
    else
        buf_truncate(out, out->length - 1);
}
