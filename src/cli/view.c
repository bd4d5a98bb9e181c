/* `tenon view`: the page, from a cluster that it follows or from files that it reads again. */
#include <signal.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/planning.h"
#include "cli/progress.h"
#include "view/follower.h"
#include "view/site.h"

#define USUAL_PORT 8377
#define ANY_PORT (-1)

#define FOLLOWED_REST_MS 500
#define FILES_REST_MS SECOND_MS
#define LISTED_REST_MS (10 * SECOND_MS)
#define TIME_MATTERS_MS (10 * SECOND_MS) /* a node may turn into a candidate by time alone */
#define SYNC_POLL_MS 50

struct view_options {
    struct planning_options planning;
    int64_t port;
};

struct view {
    struct planning_options options;
    struct planning planning;
    struct loop *loop;
    struct site *site;
    struct follower *follower; /* NULL with files */
    struct timer sync_poll;
    struct buf cluster_api; /* as it was when the picture began */
    int64_t painted_ms;
};

static const struct flag serving[] = {
    {"port", FLAG_INT, offsetof(struct view_options, port),
     "The port on " SITE_ADDRESS "; 0 takes a free one. -1 tries 8377 first.", "-1",
     .value_name = "PORT", .letter = 'p', .min = ANY_PORT, .max = UINT16_MAX},
};

static const struct flag_group serving_flags = {"Serving", serving, LENGTH(serving)};

static const struct flag_section sections[] = {
    {&serving_flags, 0},
    PLANNING_SECTIONS(offsetof(struct view_options, planning)),
};

static void paint(struct view *view, struct painting *painting)
{
    planning_solve(&view->planning, &view->options);
    planning_search(&view->planning, &view->options);
    planning_write_picture(&painting->picture, &view->planning, buf_text(&view->cluster_api));
    painting->at_ms = view->planning.snapshot->now_ms;
}

static void copy_machines(struct view *view)
{
    buf_truncate(&view->cluster_api, 0);
    machines_write(&view->cluster_api, &view->planning.input.machines);
}

static bool files_begin(void *context)
{
    (void)context;
    return true;
}

/* The worker has an interner and a state of its own, from the first byte to the last. */
static void files_paint(void *context, struct painting *painting)
{
    struct view *view = context;

    if (planning_load(&view->planning, &view->options, &painting->error)) {
        copy_machines(view);
        paint(view, painting);
    }
    planning_done(&view->planning);
    view->planning = (struct planning){0};
}

static void files_end(void *context)
{
    ((struct view *)context)->options.input.quiet = true;
}

static const char *files_problem(void *context)
{
    (void)context;
    return NULL;
}

/* A pipe can be read only once. */
static int64_t files_rest_ms(const struct input_options *input)
{
    VEC_EACH(path, &input->paths) {
        struct stat status;

        if (text_equal(*path, "-") || text_starts_with(*path, "/dev/") ||
            (stat(*path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
            return NEVER_MS;
    }
    return input->live ? LISTED_REST_MS : FILES_REST_MS;
}

static bool followed_begin(void *context)
{
    struct view *view = context;
    const struct platform *platform = loop_platform(view->loop);

    if (!follower_take_news(view->follower) && view->painted_ms &&
        platform_monotonic_ms(platform) < view->painted_ms + TIME_MATTERS_MS)
        return false;
    view->painted_ms = platform_monotonic_ms(platform);
    if (!view->options.input.now)
        view->planning.input.now_ms = platform_now_ms(platform);
    planning_pin(&view->planning, &view->options);
    copy_machines(view);
    return true;
}

static void followed_paint(void *context, struct painting *painting)
{
    paint(context, painting);
}

static void followed_end(void *context)
{
    planning_forget_plan(&((struct view *)context)->planning);
}

static const char *followed_problem(void *context)
{
    const struct error *err = follower_error(((struct view *)context)->follower);

    return err ? err->text : NULL;
}

static void poll_sync(void *context)
{
    struct view *view = context;

    progress_show("Listing the cluster", state_count(view->planning.input.state, KIND_POD) +
                                             state_count(view->planning.input.state, KIND_NODE));
    if (follower_synced(view->follower) || follower_error(view->follower))
        loop_stop(view->loop);
    else
        timer_after(&view->sync_poll, SYNC_POLL_MS);
}

static bool follow(struct view *view, struct error *err)
{
    struct input *input = &view->planning.input;
    struct kube_config *config = NULL;
    struct files_options files;

    view->options.input.gated_on = solve_settings_gated_kinds(&view->options.solve);
    if (!input_prepare_to_follow(input, &view->options.input, &config, &files, err))
        return false;
    view->follower = follower_new_take(loop_platform(view->loop), config, input->state,
                                       &input->machines, &files);
    timer_after(&view->sync_poll, 0);
    loop_run(view->loop);
    timer_stop(&view->sync_poll);
    progress_clear();
    if (!follower_error(view->follower))
        return true;
    *err = *follower_error(view->follower);
    return error_wrap(err, "cannot read the cluster (%s)", input->source);
}

static bool open_port(struct view *view, int port, struct error *err)
{
    struct easel files = {files_begin,   files_paint, files_end,
                          files_problem, view,        files_rest_ms(&view->options.input)};
    struct easel followed = {followed_begin,   followed_paint, followed_end,
                             followed_problem, view,           FOLLOWED_REST_MS};
    const struct easel *easel = view->options.input.paths.count ? &files : &followed;

    view->site = site_new(view->loop, port == ANY_PORT ? USUAL_PORT : port, easel, err);
    if (!view->site && port == ANY_PORT)
        view->site = site_new(view->loop, 0, easel, err);
    return view->site;
}

static void stop(void *context)
{
    struct view *view = context;

    loop_stop(view->loop);
}

static void view_done(struct view *view)
{
    site_free(view->site);
    planning_forget_plan(&view->planning);
    follower_free(view->follower);
    planning_done(&view->planning);
    buf_done(&view->cluster_api);
    loop_free(view->loop);
}

static bool run_view(const void *context, struct flag_list operands, struct error *err)
{
    const struct view_options *options = context;
    CLEANUP(view_done) struct view view = {options->planning};
    SCOPED_BUF(out);

    (void)operands;
    view.options.input.machines = true;
    if (!solve_settings_check(&view.options.solve, err) || !(view.loop = loop_new(err)))
        return false;
    timer_init(&view.sync_poll, loop_platform(view.loop), poll_sync, &view);
    if (!open_port(&view, (int)options->port, err) ||
        (!view.options.input.paths.count && !follow(&view, err)) || !site_open(view.site, err))
        return false;
    loop_on_signal(view.loop, SIGINT, stop, &view);
    loop_on_signal(view.loop, SIGTERM, stop, &view);
    buf_printf(&out, "Serving http://" SITE_ADDRESS ":%d/ until Ctrl-C.\n", site_port(view.site));
    if (!command_print(&out, err))
        return false;
    loop_run(view.loop);
    return true;
}

const struct command view_command = {
    .name = "view",
    .summary = "Serve a read-only page of the cluster and its bill",
    .description =
        "Serves a page on loopback that shows the nodes, their cost, the moves that tenon\n"
        "would make, the pods that wait and why, budgets, and Cluster API's Machines.\n"
        "It reads what \"tenon plan\" reads, and never writes. An open page follows the\n"
        "cluster, or the files, as they change.\n",
    .examples = "  tenon view --context prod\n"
                "  tenon view -f examples/nodepool.yaml -f examples/deployment.yaml\n"
                "  tenon view --live -f edited-pool.yaml --port 8080\n",
    .flags = {sections, LENGTH(sections)},
    .options_size = sizeof(struct view_options),
    .run = run_view,
};
