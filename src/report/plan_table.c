/* A plan as text: new nodes, existing nodes, pods that fit nowhere, disruptions, and last the
 * totals, where they stay in sight after a long list. */
#include <math.h>

#include "base/map.h"
#include "model/names.h"
#include "report/plan.h"
#include "report/takeover.h"

#define LISTED_ALTERNATIVES 3
#define LISTED_PODS 3
#define LISTED_NODES 2

static const char *list_pods(const struct page *page, struct pod_list pods)
{
    SCOPED_BUF(list);
    size_t listed = page->wide ? pods.count : MIN(pods.count, LISTED_PODS);

    for (size_t i = 0; i < listed; i++) {
        buf_separate(&list, ", ");
        buf_add_text(&list, object_key(page->arena, &pods.items[i]->meta));
    }
    return page_finish_list(page, &list, pods.count, listed);
}

static const char *list_alternatives(const struct page *page, const struct planned_claim *claim)
{
    SCOPED_BUF(list);
    size_t listed = MIN(claim->alternatives.count, LISTED_ALTERNATIVES);

    for (size_t i = 0; i < listed; i++) {
        buf_separate(&list, ", ");
        buf_add_text(&list, atom_text(claim->alternatives.items[i]->name));
    }
    return page_finish_list(page, &list, claim->alternatives.count, listed);
}

static void add_utilisation(struct grid *grid, const struct planned_claim *claim,
                            const struct atom *resource)
{
    int64_t allocatable = resources_get(claim->type->allocatable, resource);
    int64_t used = resources_get(claim->used, resource);

    grid_add(grid, "%.0f%%", allocatable ? 100.0 * (double)used / (double)allocatable : 0);
}

static void write_claims(const struct page *page, const struct plan_report *report)
{
    static const char *const headings[] = {"NEW NODE", "TYPE", "ZONE",   "CAPACITY",     "PODS",
                                           "CPU",      "MEM",  "$/HOUR", "ALTERNATIVES", "FOR"};
    const char *const *names = plan_claim_names(page->arena, report);
    struct grid grid = page_start_grid(page, page->wide ? "llllrrrrll" : "ssslrrrr", headings);

    VEC_EACH(claim, &report->plan->claims) {
        grid_add(&grid, "%s", *names++);
        grid_add(&grid, "%s", atom_text(claim->type->name));
        grid_add(&grid, "%s", planned_claim_label(claim, KNOWN(LABEL_ZONE)));
        grid_add(&grid, "%s", planned_claim_label(claim, KNOWN(LABEL_CAPACITY_TYPE)));
        grid_add(&grid, "%u", claim->pods.count);
        add_utilisation(&grid, claim, KNOWN(RESOURCE_CPU));
        add_utilisation(&grid, claim, KNOWN(RESOURCE_MEMORY));
        grid_add(&grid, "%.4f", claim->price);
        if (page->wide) {
            grid_add(&grid, "%s", list_alternatives(page, claim));
            grid_add(&grid, "%s", list_pods(page, claim->pods));
        }
    }
    page_end_grid(page, &grid);
}

static void write_placements(const struct page *page, const struct plan *plan)
{
    static const char *const headings[] = {"EXISTING NODE", "NEW PODS", "FOR"};
    struct grid grid = page_start_grid(page, page->wide ? "lrl" : "sr", headings);

    VEC_EACH(placement, &plan->placements) {
        grid_add(&grid, "%s", host_name(placement->host));
        grid_add(&grid, "%u", placement->pods.count);
        if (page->wide)
            grid_add(&grid, "%s", list_pods(page, placement->pods));
    }
    page_end_grid(page, &grid);
}

struct reason_group {
    const char *reason;
    VEC(const struct pod *) pods;
};

/* Replicas fail alike, so each reason is given once. */
static void write_unschedulable(const struct page *page, const struct plan *plan)
{
    struct map *by_reason = map_new_in(page->arena);
    VEC(struct reason_group *) groups = {0};

    VEC_EACH(item, &plan->unschedulable) {
        struct reason_group *group = map_get(by_reason, item->reason);

        if (!group) {
            group = ARENA_NEW(page->arena, struct reason_group);
            group->reason = item->reason;
            map_put(by_reason, item->reason, group);
            vec_push_in(page->arena, &groups, group);
        }
        vec_push_in(page->arena, &group->pods, item->pod);
    }
    page_say_toned(page, TONE_BAD, "UNSCHEDULABLE");
    VEC_EACH(group, &groups) {
        struct pod_list pods = {(*group)->pods.items, (*group)->pods.count};

        page_say(page, "%s", list_pods(page, pods));
        page_indent(page, TONE_PLAIN, (*group)->reason);
    }
    buf_add_char(page->out, '\n');
}

static const char *list_hosts(const struct page *page, struct host_list hosts)
{
    SCOPED_BUF(list);
    size_t listed = page->wide ? hosts.count : MIN(hosts.count, LISTED_NODES);

    for (size_t i = 0; i < listed; i++) {
        buf_separate(&list, ", ");
        buf_add_text(&list, host_name(hosts.items[i]));
    }
    return page_finish_list(page, &list, hosts.count, listed);
}

static const char *list_replacements(const struct page *page, const struct disruption *command)
{
    SCOPED_BUF(list);
    uint32_t count = command->replacements.count;
    size_t listed = page->wide ? count : MIN(count, LISTED_NODES);

    for (size_t i = 0; i < listed; i++) {
        const struct planned_claim *claim = &command->replacements.items[i];

        buf_separate(&list, ", ");
        buf_add_text(&list, atom_text(claim->type->name));
        if (page->wide)
            buf_printf(&list, " (%s in %s)", planned_claim_label(claim, KNOWN(LABEL_CAPACITY_TYPE)),
                       planned_claim_label(claim, KNOWN(LABEL_ZONE)));
    }
    return page_finish_list(page, &list, count, listed);
}

static void write_disruptions(const struct page *page, const struct disruption_plan *plan)
{
    static const char *const headings[] = {"DISRUPTION",  "NODES",        "PODS",
                                           "REPLACED BY", "SAVES $/HOUR", "MOVES"};
    struct grid grid = page_start_grid(page, page->wide ? "llrlrl" : "lsrsr", headings);

    VEC_EACH(command, &plan->commands) {
        grid_add(&grid, "%s", disruption_reason_name(command->reason));
        grid_add(&grid, "%s", list_hosts(page, command->hosts));
        grid_add(&grid, "%u", command->pods.count);
        grid_add(&grid, "%s", list_replacements(page, command));
        grid_add(&grid, "%s%.4f", command->held_back ? "(held) " : "", command->savings);
        grid_tone(&grid, command->held_back || command->savings < 0 ? TONE_CAUTION : TONE_GOOD);
        if (page->wide)
            grid_add(&grid, "%s", list_pods(page, command->pods));
    }
    page_end_grid(page, &grid);
}

static void write_static_pools(const struct page *page, const struct plan *plan)
{
    static const char *const headings[] = {"STATIC POOL", "REPLICAS", "NODES", "LAUNCH", "REMOVE"};
    struct grid grid = page_start_grid(page, page->wide ? "lrrrl" : "srrrs", headings);

    VEC_EACH(step, &plan->statics) {
        grid_add(&grid, "%s", step->pool->meta.name);
        grid_add(&grid, "%lld", (long long)step->pool->replicas);
        grid_add(&grid, "%u", step->nodes);
        grid_add(&grid, "%u", step->launches);
        grid_add(&grid, "%s",
                 list_hosts(page, (struct host_list){step->removed.items, step->removed.count}));
    }
    page_end_grid(page, &grid);
    VEC_EACH(step, &plan->statics)
        if (step->obstacle)
            page_say_toned(page, TONE_CAUTION, "Pool %s is not kept at its replicas: %s.",
                           step->pool->meta.name, step->obstacle);
}

static void write_savings(const struct page *page, const struct plan_report *report)
{
    double savings = plan_report_savings(report);
    size_t nodes = 0;
    bool any_held = false;

    VEC_EACH(command, &report->disruptions.commands) {
        nodes += command->hosts.count;
        any_held |= command->held_back;
    }
    VEC_EACH(step, &report->plan->statics)
        nodes += step->removed.count;
    if (nodes)
        page_say_toned(page, TONE_STRONG, "Disrupt %s, which %s $%.4f an hour, $%.2f a month.",
                       page_count(page, nodes, "node"), savings < 0 ? "adds" : "saves",
                       fabs(savings), fabs(savings) * HOURS_PER_MONTH);
    if (nodes && report->fleet_price > 0)
        page_say(page, "The pools' nodes cost $%.4f an hour now, and $%.4f afterwards.",
                 report->fleet_price, plan_report_final_price(report));
    else if (!nodes && report->fleet_price > 0)
        page_say(page, "Nothing to disrupt; \"tenon explain nodes\" says why.");
    if (any_held)
        page_say(page, "Held: " HELD_BACK_NOTE ".");
}

static double share_used(const struct plan *plan, const struct atom *resource)
{
    double used = 0;
    double allocatable = 0;

    VEC_EACH(claim, &plan->claims) {
        used += (double)resources_get(claim->used, resource);
        allocatable += (double)resources_get(claim->type->allocatable, resource);
    }
    return allocatable > 0 ? 100 * used / allocatable : 0;
}

static void write_headroom(const struct page *page, const struct plan_report *report)
{
    double cost = plan_report_headroom_cost(report);
    uint32_t unplaced = report->plan->unschedulable.count;
    uint32_t anyway = report->without_headroom->unschedulable.count;

    if (report->plan->claims.count)
        page_say(page, "Headroom accounts for $%.4f an hour, $%.2f a month.", cost,
                 cost * HOURS_PER_MONTH);
    if (unplaced > anyway)
        page_say(page, "Without headroom, %s would fit.",
                 page_count(page, unplaced - anyway, "more pod"));
}

static void write_totals(const struct page *page, const struct plan *plan)
{
    size_t on_new = 0;
    size_t buffered = 0;
    size_t on_existing = 0;

    VEC_EACH(claim, &plan->claims) {
        on_new += claim->pods.count;
        buffered += claim->buffered;
    }
    VEC_EACH(placement, &plan->placements)
        on_existing += placement->pods.count;
    if (plan->claims.count)
        page_say_toned(
            page, TONE_STRONG, "Launch %s%s%s%s%s: $%.4f an hour, $%.2f a month.",
            page_count(page, plan->claims.count, "node"), on_new || buffered ? " for " : "",
            on_new ? page_count(page, on_new, "pod") : "", on_new && buffered ? " and " : "",
            buffered ? page_count(page, buffered, "buffer pod") : "", plan->launch_cost,
            plan->launch_cost * HOURS_PER_MONTH);
    else
        page_say_toned(page, TONE_STRONG, "Nothing to launch%s.",
                       on_existing || plan->unschedulable.count ? ""
                                                                : ": no pod is waiting for a node");
    if (plan->claims.count && plan->lower_bound > 0)
        page_say(page, "That is %.1f%% above the lower bound of $%.4f an hour.",
                 MAX(100 * (plan->launch_cost / plan->lower_bound - 1), 0), plan->lower_bound);
    if (plan->claims.count)
        page_say(page, "Requests fill %.0f%% of the new CPU and %.0f%% of the new memory.",
                 share_used(plan, KNOWN(RESOURCE_CPU)), share_used(plan, KNOWN(RESOURCE_MEMORY)));
    if (on_existing)
        page_say(page, "Existing nodes have room for %s.", page_count(page, on_existing, "pod"));
    if (plan->unschedulable.count)
        page_say_toned(page, TONE_BAD, "%s cannot be placed.",
                       page_count(page, plan->unschedulable.count, "pod"));
}

void plan_report_advise(const struct page *page, const struct plan_report *report)
{
    if (report->lacks_pools && report->plan->unschedulable.count)
        page_say(page, "A NodePool says which nodes may be launched. Add one with -f, such as the "
                       "examples/nodepool.yaml that comes with tenon.");
}

void plan_report_table(struct buf *out, const struct plan_report *report, bool wide)
{
    SCOPED_ARENA(arena);
    const struct plan *plan = report->plan;
    struct page page = {out, &arena, report->screen, wide};

    if (plan->claims.count)
        write_claims(&page, report);
    if (plan->placements.count)
        write_placements(&page, plan);
    if (plan->buffers.count)
        plan_buffers_table(&page, plan);
    if (plan->unschedulable.count)
        write_unschedulable(&page, plan);
    if (report->disruptions.commands.count)
        write_disruptions(&page, &report->disruptions);
    if (plan->statics.count)
        write_static_pools(&page, plan);
    write_totals(&page, plan);
    plan_report_advise(&page, report);
    write_savings(&page, report);
    if (report->without_headroom)
        write_headroom(&page, report);
    if (plan_report_assumes_spot_price(report))
        page_say_spot_is_assumed(&page, report->spot_discount);
    if (report->takeover)
        takeover_write(&page, report->takeover);
}
