/* A plan as text: new nodes, existing nodes, pods that fit nowhere, and last the totals, where
 * they stay in sight after a long list. */
#include "base/map.h"
#include "model/names.h"
#include "report/plan.h"
#include "report/terminal.h"

#define HOURS_PER_MONTH 730
#define LISTED_ALTERNATIVES 3
#define LISTED_PODS 3

struct page {
    struct buf *out;
    struct arena *arena;
    const struct plan *plan;
    size_t width;
    bool wide;
};

static const char *counted(const struct page *page, size_t count, const char *noun)
{
    return arena_printf(page->arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

/* The first `listed` of `count` names, in `list`, and how many more there are. */
static const char *finish_list(const struct page *page, struct buf *list, size_t count,
                               size_t listed)
{
    if (count > listed)
        buf_printf(list, " and %zu more", count - listed);
    return arena_strdup(page->arena, count ? buf_text(list) : "-");
}

static const char *list_pods(const struct page *page, struct pod_list pods)
{
    SCOPED_BUF(list);
    size_t listed = page->wide ? pods.count : MIN(pods.count, LISTED_PODS);

    for (size_t i = 0; i < listed; i++) {
        buf_separate(&list, ", ");
        buf_add_text(&list, object_key(page->arena, &pods.items[i]->meta));
    }
    return finish_list(page, &list, pods.count, listed);
}

static const char *list_alternatives(const struct page *page, const struct planned_claim *claim)
{
    SCOPED_BUF(list);
    size_t listed = MIN(claim->alternatives.count, LISTED_ALTERNATIVES);

    for (size_t i = 0; i < listed; i++) {
        buf_separate(&list, ", ");
        buf_add_text(&list, atom_text(claim->alternatives.items[i]->name));
    }
    return finish_list(page, &list, claim->alternatives.count, listed);
}

static struct grid start_grid(const struct page *page, const char *alignment,
                              const char *const *headings)
{
    struct grid grid = {page->arena, alignment};

    for (size_t i = 0; alignment[i]; i++)
        grid_add(&grid, "%s", headings[i]);
    return grid;
}

static void end_grid(const struct page *page, const struct grid *grid)
{
    grid_write(page->out, grid, page->wide ? SIZE_MAX : page->width);
    buf_add_char(page->out, '\n');
}

static void add_utilisation(struct grid *grid, const struct planned_claim *claim,
                            const struct atom *resource)
{
    int64_t allocatable = resources_get(claim->type->allocatable, resource);
    int64_t used = resources_get(claim->used, resource);

    grid_add(grid, "%.0f%%", allocatable ? 100.0 * (double)used / (double)allocatable : 0);
}

static void write_claims(const struct page *page)
{
    static const char *const headings[] = {"NEW NODE", "TYPE", "ZONE",   "CAPACITY",     "PODS",
                                           "CPU",      "MEM",  "$/HOUR", "ALTERNATIVES", "FOR"};
    const char *const *names = plan_claim_names(page->arena, page->plan);
    struct grid grid = start_grid(page, page->wide ? "llllrrrrll" : "ssslrrrr", headings);

    VEC_EACH(claim, &page->plan->claims) {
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
    end_grid(page, &grid);
}

static void write_placements(const struct page *page)
{
    static const char *const headings[] = {"EXISTING NODE", "NEW PODS", "FOR"};
    struct grid grid = start_grid(page, page->wide ? "lrl" : "sr", headings);

    VEC_EACH(placement, &page->plan->placements) {
        grid_add(&grid, "%s", host_name(placement->host));
        grid_add(&grid, "%u", placement->pods.count);
        if (page->wide)
            grid_add(&grid, "%s", list_pods(page, placement->pods));
    }
    end_grid(page, &grid);
}

struct reason_group {
    const char *reason;
    VEC(const struct pod *) pods;
};

/* Replicas fail alike, so each reason is given once. */
static void write_unschedulable(const struct page *page)
{
    struct map *by_reason = map_new_in(page->arena);
    VEC(struct reason_group *) groups = {0};

    VEC_EACH(item, &page->plan->unschedulable) {
        struct reason_group *group = map_get(by_reason, item->reason);

        if (!group) {
            group = ARENA_NEW(page->arena, struct reason_group);
            group->reason = item->reason;
            map_put(by_reason, item->reason, group);
            vec_push_in(page->arena, &groups, group);
        }
        vec_push_in(page->arena, &group->pods, item->pod);
    }
    buf_add_text(page->out, "UNSCHEDULABLE\n");
    VEC_EACH(group, &groups) {
        struct pod_list pods = {(*group)->pods.items, (*group)->pods.count};

        terminal_wrap(page->out, list_pods(page, pods), 0, page->width);
        terminal_wrap(page->out, (*group)->reason, 4, page->width);
    }
    buf_add_char(page->out, '\n');
}

PRINTF(2, 3)
static void say(const struct page *page, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    terminal_wrap(page->out, arena_vprintf(page->arena, format, arguments), 0, page->width);
    va_end(arguments);
}

static void write_totals(const struct page *page)
{
    const struct plan *plan = page->plan;
    size_t on_new = 0;
    size_t on_existing = 0;

    VEC_EACH(claim, &plan->claims)
        on_new += claim->pods.count;
    VEC_EACH(placement, &plan->placements)
        on_existing += placement->pods.count;
    if (plan->claims.count)
        say(page, "Launch %s for %s: $%.4f an hour, $%.2f a month.",
            counted(page, plan->claims.count, "node"), counted(page, on_new, "pod"),
            plan->launch_cost, plan->launch_cost * HOURS_PER_MONTH);
    else
        say(page, "Nothing to launch%s.",
            on_existing || plan->unschedulable.count ? "" : ": no pod is waiting for a node");
    if (plan->claims.count && plan->lower_bound > 0)
        say(page, "That is %.1f%% above the lower bound of $%.4f an hour.",
            MAX(100 * (plan->launch_cost / plan->lower_bound - 1), 0), plan->lower_bound);
    if (on_existing)
        say(page, "Existing nodes have room for %s.", counted(page, on_existing, "pod"));
    if (plan->unschedulable.count)
        say(page, "%s cannot be placed.", counted(page, plan->unschedulable.count, "pod"));
}

void plan_report_table(struct buf *out, const struct plan_report *report, bool wide)
{
    SCOPED_ARENA(arena);
    const struct plan *plan = report->plan;
    struct page page = {out, &arena, plan, report->width, wide};

    if (plan->claims.count)
        write_claims(&page);
    if (plan->placements.count)
        write_placements(&page);
    if (plan->unschedulable.count)
        write_unschedulable(&page);
    write_totals(&page);
    if (plan_assumes_spot_price(plan))
        say(&page, "Spot prices are an assumption: %g%% below on-demand (--spot-discount).",
            100 * report->spot_discount);
}
