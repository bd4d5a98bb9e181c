#include "cli/planning.h"

#include <time.h>

#include "base/text.h"
#include "cli/command.h"
#include "model/names.h"
#include "report/picture.h"
#include "solve/fleet_bound.h"
#include "solve/held.h"

static double monotonic_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Commands live in the autoscaler's memory, but leave this mark. */
static void condemn_chosen(struct state *state)
{
    uint32_t cursor = 0;

    for (const struct host *host; (host = state_next_host(state, &cursor));)
        if (host->claim && host->condemned != conditions_true(host->claim->conditions,
                                                              CONDITION_DISRUPTION_REASON))
            state_condemn(state, host, !host->condemned);
}

bool planning_load(struct planning *planning, const struct planning_options *options,
                   struct error *err)
{
    struct input_options input = options->input;

    input.gated_on = solve_settings_gated_kinds(&options->solve);
    return solve_settings_check(&options->solve, err) && input_load(&planning->input, &input, err);
}

void planning_pin(struct planning *planning, const struct planning_options *options)
{
    state_set_gates(planning->input.state, solve_settings_gates(&options->solve));
    condemn_chosen(planning->input.state);
    planning->snapshot = snapshot_take(planning->input.state, planning->input.now_ms);
}

void planning_solve(struct planning *planning, const struct planning_options *options)
{
    struct plan_report *report = &planning->report;
    double started = monotonic_seconds();

    planning->solve = solve_settings_options(&options->solve);
    if (!planning->snapshot)
        planning_pin(planning, options);
    report->plan = solver_plan(planning->snapshot, &planning->solve, &planning->arena);
    report->solve_seconds = monotonic_seconds() - started;
    report->spot_discount = options->input.prices.spot_discount;
    report->screen = command_screen();
    report->lacks_pools = !planning->snapshot->objects[KIND_NODE_POOL].count;
}

static bool price_is_assumed(const struct planning *planning, const struct node_pool *pool,
                             const struct offering *offering)
{
    const struct catalog *catalog =
        snapshot_find(planning->snapshot, KIND_CATALOG, NULL, pool->spec.class_ref.key);

    return catalog && catalog->spot_prices_assumed &&
           labels_get(offering->labels, KNOWN(LABEL_CAPACITY_TYPE)) == KNOWN(CAPACITY_SPOT);
}

static void price_fleet(struct planning *planning)
{
    struct plan_report *report = &planning->report;

    VEC_EACH(host, &planning->snapshot->hosts) {
        const struct node_pool *pool = candidacy_pool(planning->candidacy, *host);
        const struct offering *offering = candidacy_offering(planning->candidacy, *host);

        if (pool && offering && !host_is_leaving(*host)) {
            report->fleet_price += offering->price;
            report->fleet_price_assumed |= price_is_assumed(planning, pool, offering);
        }
    }
    VEC_EACH(command, &report->disruptions.commands)
        VEC_EACH(claim, &command->replacements)
            report->fleet_price_assumed |= price_is_assumed(planning, claim->pool, claim->offering);
}

void planning_search(struct planning *planning, const struct planning_options *options)
{
    struct disruption_options search = solve_settings_disruption(&options->solve);
    double started = monotonic_seconds();

    /* What a run would hold back is shown and marked, unless the flag says to do as the run does.
     */
    planning->run_hold = search.hold_adopted;
    if (text_empty(options->solve.consolidate_adopted))
        search.hold_adopted = HOLD_NONE;
    planning->report.disruptions = *disruption_plan(planning->snapshot, &search, &planning->arena);
    planning->report.solve_seconds += monotonic_seconds() - started;
    planning->candidacy = candidacy_new(planning->snapshot, &planning->arena);
    candidacy_hold_adopted(planning->candidacy, search.hold_adopted);
    held_back_mark(&planning->report.disruptions, planning->candidacy, planning->run_hold);
    if (!solve_settings_repairs(&options->solve))
        candidacy_turn_off_repair(planning->candidacy);
    price_fleet(planning);
}

struct nodes_report planning_nodes_report(const struct planning *planning)
{
    const struct snapshot *snapshot = planning->snapshot;

    return (struct nodes_report){
        .hosts = {snapshot->hosts.items, snapshot->hosts.count},
        .pools = snapshot->objects[KIND_NODE_POOL],
        .candidacy = planning->candidacy,
        .run_hold = planning->run_hold,
        .plan = &planning->report.disruptions,
        .screen = planning->report.screen,
        .statics = planning->report.plan->statics,
    };
}

void planning_write_picture(struct buf *out, const struct planning *planning,
                            const char *cluster_api)
{
    const struct plan_report *report = &planning->report;
    struct picture picture = {
        .snapshot = planning->snapshot,
        .plan = report,
        .nodes = planning_nodes_report(planning),
        .lower_bound = fleet_bound(planning->snapshot, &planning->solve, report->plan,
                                   &report->disruptions, planning->candidacy),
        .source = planning->input.source,
        .warnings = {planning->input.warnings.items, planning->input.warnings.count},
        .cluster_api = cluster_api,
    };

    picture_write(out, &picture);
}

void planning_forget_plan(struct planning *planning)
{
    arena_done(&planning->arena);
    snapshot_free(planning->snapshot);
    planning->snapshot = NULL;
    planning->report = (struct plan_report){0};
}

void planning_done(struct planning *planning)
{
    planning_forget_plan(planning);
    input_done(&planning->input);
}

bool planning_check_strict(const struct planning_options *options, uint32_t unplaced,
                           struct error *err)
{
    return !(options->strict && unplaced) ||
           error_set(err, ERROR_FAILED, "--strict: %u %s cannot be placed", unplaced,
                     unplaced == 1 ? "pod" : "pods");
}
