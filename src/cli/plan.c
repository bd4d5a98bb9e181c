/* `tenon plan`: what would be launched now, and at what cost. */
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/solve_flags.h"
#include "report/plan.h"
#include "report/terminal.h"

struct plan_options {
    struct input_options input;
    struct solve_settings solve;
    enum report_format format;
    bool strict;
};

static const struct flag output[] = {
    {"output", FLAG_CHOICE, offsetof(struct plan_options, format),
     "The format. wide adds each node's alternative types and its pods.", "table",
     .value_name = "table|wide|json|yaml", .letter = 'o'},
    {"strict", FLAG_BOOL, offsetof(struct plan_options, strict),
     "Exit with status 1 if any pod cannot be placed."},
};

static const struct flag_group output_flags = {"Output", output, LENGTH(output)};

static const struct flag_section sections[] = {
    {&input_flags, offsetof(struct plan_options, input)},
    {&solve_flags, offsetof(struct plan_options, solve)},
    {&output_flags, 0},
};

static double monotonic_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static size_t output_width(void)
{
    struct winsize size = {0};

    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : TERMINAL_DEFAULT_WIDTH;
}

static bool solve_and_print(const struct plan_options *options, struct input *input,
                            struct error *err)
{
    SCOPED_BUF(out);
    struct arena arena = {0};
    struct solve_options solve = solve_settings_options(&options->solve);
    struct plan_report report = {.spot_discount = options->input.spot_discount,
                                 .width = output_width()};
    double started = monotonic_seconds();
    struct snapshot *snapshot = snapshot_take(input->state, input->now_ms);

    report.plan = solver_plan(snapshot, &solve, &arena);
    report.solve_seconds = monotonic_seconds() - started;
    plan_report_write(&out, &report, options->format);

    uint32_t unplaced = report.plan->unschedulable.count;

    arena_done(&arena);
    snapshot_free(snapshot);
    if (!command_print(&out, err))
        return false;
    return !(options->strict && unplaced) ||
           error_set(err, ERROR_FAILED, "--strict: %u %s cannot be placed", unplaced,
                     unplaced == 1 ? "pod" : "pods");
}

static bool run_plan(const void *context, struct flag_list operands, struct error *err)
{
    const struct plan_options *options = context;
    CLEANUP(input_done) struct input input = {0};

    (void)operands;
    return input_load(&input, &options->input, err) && solve_and_print(options, &input, err);
}

const struct command plan_command = {
    .name = "plan",
    .summary = "Show which nodes a set of manifests needs, and their cost",
    .description =
        "Reads NodePools, workloads and any existing nodes and pods from files, and shows\n"
        "which nodes tenon would launch for the pods that have none. It needs no cluster\n"
        "and no cloud account: prices are EC2's us-east-1 list prices, built in.\n"
        "\n"
        "The exit status is 0 for an answer, 1 for bad input and 2 for bad usage.\n",
    .examples = "  tenon plan -f pool.yaml -f deployment.yaml\n"
                "  helm template shop ./chart | tenon plan -f pool.yaml -f -\n"
                "  tenon plan -f manifests/ --strict -o json\n",
    .flags = {sections, LENGTH(sections)},
    .options_size = sizeof(struct plan_options),
    .run = run_plan,
};
