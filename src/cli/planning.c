#include "cli/planning.h"

#include <time.h>

#include "cli/command.h"

static const struct flag output[] = {
    {"output", FLAG_CHOICE, offsetof(struct planning_options, format),
     "The format. wide is the table with nothing left out.", "table",
     .value_name = "table|wide|json|yaml", .letter = 'o'},
    {"strict", FLAG_BOOL, offsetof(struct planning_options, strict),
     "Exit with status 1 if a pod in the answer cannot be placed."},
};

static const struct flag_group output_flags = {"Output", output, LENGTH(output)};

const struct flag_section planning_sections[] = {
    INPUT_SECTIONS(offsetof(struct planning_options, input)),
    {&solve_flags, offsetof(struct planning_options, solve)},
    {&output_flags, 0},
};

static double monotonic_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void planning_solve(struct planning *planning, const struct planning_options *options)
{
    struct plan_report *report = &planning->report;
    double started = monotonic_seconds();

    planning->solve = solve_settings_options(&options->solve);
    planning->snapshot = snapshot_take(planning->input.state, planning->input.now_ms);
    report->plan = solver_plan(planning->snapshot, &planning->solve, &planning->arena);
    report->solve_seconds = monotonic_seconds() - started;
    report->spot_discount = options->input.prices.spot_discount;
    report->width = command_output_width();
}

void planning_done(struct planning *planning)
{
    arena_done(&planning->arena);
    if (planning->snapshot)
        snapshot_free(planning->snapshot);
    input_done(&planning->input);
}

bool planning_check_strict(const struct planning_options *options, uint32_t unplaced,
                           struct error *err)
{
    return !(options->strict && unplaced) ||
           error_set(err, ERROR_FAILED, "--strict: %u %s cannot be placed", unplaced,
                     unplaced == 1 ? "pod" : "pods");
}
