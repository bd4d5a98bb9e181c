/* `tenon plan`: what would be launched and disrupted now, and at what cost. */
#include "cli/command.h"
#include "cli/takeover.h"
#include "report/html.h"

static const struct flag output[] = {PLANNING_OUTPUT_FLAGS(
    "table|wide|json|yaml|html", " html is the page of \"tenon view\" as one file.")};
static const struct flag_group output_flags = {"Output", output, LENGTH(output)};
static const struct flag_section sections[] = {PLANNING_SECTIONS(0), {&output_flags, 0}};

static bool reserves_headroom(const struct snapshot *snapshot)
{
    VEC_EACH(pool, &snapshot->objects[KIND_NODE_POOL])
        if (((const struct node_pool *)*pool)->headroom.count)
            return true;
    return false;
}

static void write_report(struct buf *out, struct planning *planning,
                         const struct planning_options *options)
{
    if (reserves_headroom(planning->snapshot)) {
        struct solve_options tight = planning->solve;

        tight.ignore_headroom = true;
        planning->report.without_headroom =
            solver_plan(planning->snapshot, &tight, &planning->arena);
    }
    planning->report.takeover = takeover_preview(planning, options);
    plan_report_write(out, &planning->report, options->format);
}

static void write_page(struct buf *out, const struct planning *planning)
{
    SCOPED_BUF(cluster_api);
    SCOPED_BUF(picture);

    machines_write(&cluster_api, &planning->input.machines);
    planning_write_picture(&picture, planning, buf_text(&cluster_api));
    frame_write_html(out, &(struct frame){buf_text(&picture), planning->snapshot->now_ms});
}

static bool run_plan(const void *context, struct flag_list operands, struct error *err)
{
    struct planning_options options = *(const struct planning_options *)context;
    CLEANUP(planning_done) struct planning planning = {0};
    SCOPED_BUF(out);

    (void)operands;
    options.input.machines = options.format == REPORT_HTML;
    if (!planning_load(&planning, &options, err))
        return false;
    planning_solve(&planning, &options);
    planning_search(&planning, &options);
    if (options.format == REPORT_HTML)
        write_page(&out, &planning);
    else
        write_report(&out, &planning, &options);
    return command_print(&out, err) &&
           planning_check_strict(&options, planning.report.plan->unschedulable.count, err);
}

const struct command plan_command = {
    .name = "plan",
    .summary = "Show which nodes tenon would launch and disrupt now, and the cost",
    .description =
        "Shows which nodes tenon would launch for the pods that have none, and which\n"
        "it would remove or replace as empty, underutilized or drifted. It reads\n"
        "manifests (-f), or else the current kubeconfig context, or both (--live -f), and\n"
        "never writes to a cluster. It needs no cloud account: prices are EC2's us-east-1\n"
        "list prices, built in. Where Karpenter runs, it also previews a takeover.\n"
        "\n"
        "The exit status is 0 for an answer, 1 for bad input and 2 for bad usage.\n",
    .examples = "  tenon plan -f pool.yaml -f deployment.yaml\n"
                "  helm template shop ./chart | tenon plan --live -f -\n"
                "  tenon plan --context prod --strict -o json\n"
                "  tenon plan --live -f edited-pool.yaml -o html > change.html\n",
    .flags = {sections, LENGTH(sections)},
    .options_size = sizeof(struct planning_options),
    .run = run_plan,
};
