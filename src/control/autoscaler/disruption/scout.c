/* Searches and rechecks, one at a time.
 *
 * Searches go on while earlier finds wait out their delay, so that the waits overlap. Each find is
 * planned afresh when its turn comes, and so yields to whatever has started meanwhile. */
#include "control/autoscaler/disruption/scout.h"

#include "base/alloc.h"
#include "control/autoscaler/disruption/held_notices.h"
#include "control/autoscaler/disruption/notices.h"
#include "control/autoscaler/disruption/pace.h"

#define BUSY_INTERVAL_MS (10 * SECOND_MS)
#define IDLE_INTERVAL_MS (5 * MINUTE_MS)
#define MIN_INTERVAL_MS SECOND_MS
#define ESTIMATE_REST 20 /* times as long as the search that made the last estimate */

/* What one search found, until it is due to be rechecked. */
struct proposal {
    struct arena arena;
    VEC(struct disruption_request) requests;
    int64_t due_ms;
};

/* While the worker runs, it alone touches `arena`, `plan`, `survey` and `held`. */
struct pass {
    struct snapshot *snapshot;
    struct disruption_options options;
    struct proposal proposal; /* that it rechecks, if any */
    struct arena arena;
    struct disruption_plan *plan;
    struct survey *survey;
    bool estimates; /* it also works out `held`, which takes a second search */
    struct held_back held;
};

struct scout {
    bool changed; /* since the last search began */
    bool hurried;
    int64_t ended_ms;    /* of the last search */
    int64_t gap_ms;      /* the least wait after it, so that slow searches leave the workers free */
    int64_t lapse_ms;    /* when time alone may change its result */
    int64_t estimate_ms; /* when the next estimate may be made */
    struct held_notices held;
    uint32_t turn;
    VEC(struct proposal) proposals; /* oldest first */
    struct pass pass;
};

struct scout *scout_new(void)
{
    return NEW(struct scout);
}

static void pass_done(struct pass *pass)
{
    arena_done(&pass->arena);
    arena_done(&pass->proposal.arena);
    snapshot_free(pass->snapshot);
    *pass = (struct pass){0};
}

void scout_free(struct scout *scout)
{
    pass_done(&scout->pass);
    VEC_EACH(proposal, &scout->proposals)
        arena_done(&proposal->arena);
    vec_done(&scout->proposals);
    held_notices_done(&scout->held);
    free(scout);
}

void scout_note_change(struct disrupter *disrupter)
{
    if (!disrupter->scout->changed)
        controller_wake(disrupter->controller, SEARCH_KEY);
    disrupter->scout->changed = true;
}

void scout_hurry(struct disrupter *disrupter)
{
    disrupter->scout->hurried = true;
    controller_wake(disrupter->controller, SEARCH_KEY);
}

static int64_t next_search_ms(const struct disrupter *disrupter)
{
    const struct scout *scout = disrupter->scout;
    int64_t busy_ms = MIN(BUSY_INTERVAL_MS, disrupter->settings->validation_delay_ms);
    int64_t interval_ms = scout->changed ? busy_ms : IDLE_INTERVAL_MS;
    int64_t due_ms = scout->hurried ? 0 : MIN(scout->ended_ms + interval_ms, scout->lapse_ms);

    return MAX(due_ms, scout->ended_ms + scout->gap_ms);
}

static void propose(struct proposal *proposal, const struct disruption *found)
{
    const char **nodes = ARENA_ARRAY(&proposal->arena, const char *, found->hosts.count);

    for (uint32_t i = 0; i < found->hosts.count; i++)
        nodes[i] = arena_strdup(&proposal->arena, host_name(found->hosts.items[i]));
    vec_push_in(&proposal->arena, &proposal->requests,
                (struct disruption_request){found->reason, {nodes, found->hosts.count}});
}

static struct texts proposed_nodes(const struct scout *scout, struct arena *arena)
{
    VEC(const char *) names = {0};

    VEC_EACH(proposal, &scout->proposals)
        VEC_EACH(request, &proposal->requests)
            VEC_EACH(name, &request->nodes)
                vec_push_in(arena, &names, *name);
    return (struct texts){names.items, names.count};
}

/* Drift starts at once; the rest only after a recheck. */
static void act(struct disrupter *disrupter, struct pass *pass)
{
    struct scout *scout = disrupter->scout;
    uint32_t rechecked = pass->options.recheck.count;
    struct proposal proposal = {.due_ms = control_now_ms(disrupter->control) +
                                          disrupter->settings->validation_delay_ms};
    VEC(const struct disruption *) ripe = {0};

    VEC_EACH(found, &pass->plan->commands) {
        if (rechecked || found->reason == REASON_DRIFTED) {
            vec_push_in(&pass->arena, &ripe, found);
        } else {
            propose(&proposal, found);
            notice_proposal(disrupter->notices, found);
        }
    }
    if (proposal.requests.count)
        vec_push(&scout->proposals, proposal);

    uint32_t started = commands_start(disrupter, ripe.items, ripe.count);

    scout->turn += !rechecked && started;
    scout->changed |= started < ripe.count;
    scout->hurried |= started < rechecked;
    VEC_EACH(request, &pass->options.recheck)
        notice_recheck(disrupter->notices, request);
}

static void work(void *context)
{
    const struct task *task = context;
    struct pass *pass = &((struct disrupter *)task->controller->data)->scout->pass;

    pass->plan = disruption_plan(pass->snapshot, &pass->options, &pass->arena);
    if (!pass->options.recheck.count)
        pass->survey =
            survey_take(pass->snapshot, pass->plan, pass->options.hold_adopted, &pass->arena);
    if (pass->estimates)
        pass->held = held_back_find(pass->snapshot, &pass->options, &pass->arena);
}

static void note_held(struct task *task, int64_t took_ms)
{
    struct scout *scout = ((struct disrupter *)task->controller->data)->scout;
    const struct pass *pass = &scout->pass;

    if (!pass->estimates) {
        scout->lapse_ms = MIN(scout->lapse_ms, scout->estimate_ms);
        return;
    }
    scout->estimate_ms = pass->held.pools.count ? scout->ended_ms + ESTIMATE_REST * took_ms : 0;
    held_notices_publish(&scout->held, task->control, &task->controller->log, &pass->held);
}

static void worked(void *context)
{
    struct task *task = context;
    struct disrupter *disrupter = task->controller->data;
    struct scout *scout = disrupter->scout;
    struct pass *pass = &scout->pass;

    if (pass->survey) {
        scout->ended_ms = control_now_ms(task->control);

        int64_t took_ms = scout->ended_ms - pass->snapshot->now_ms;

        scout->gap_ms = MIN(MAX(MIN_INTERVAL_MS, 4 * took_ms), BUSY_INTERVAL_MS);
        scout->lapse_ms = MIN(scout->lapse_ms, pass->survey->lapse_ms);
        notice_survey(disrupter->notices, pass->survey, took_ms);
        note_held(task, took_ms);
    }
    act(disrupter, pass);
    pass_done(pass);

    /* Passes may follow each other closely for as long as there is work. */
    task->streak = 0;
    task_finish(task, NULL);
}

static struct proposal take_proposal(struct scout *scout)
{
    struct proposal first = scout->proposals.items[0];

    for (uint32_t i = 1; i < scout->proposals.count; i++)
        scout->proposals.items[i - 1] = scout->proposals.items[i];
    scout->proposals.count--;
    return first;
}

static void begin_pass(struct task *task, bool recheck)
{
    struct disrupter *disrupter = task->controller->data;
    struct scout *scout = disrupter->scout;
    struct pass *pass = &scout->pass;

    pass->snapshot = snapshot_take(task->control->state, control_now_ms(task->control));
    pass->options = disrupter->settings->disruption;
    pass->options.turn = scout->turn;
    if (recheck) {
        pass->proposal = take_proposal(scout);
        pass->options.recheck.items = pass->proposal.requests.items;
        pass->options.recheck.count = pass->proposal.requests.count;
        pace_options(disrupter, (struct texts){0}, &pass->options, &pass->arena);
    } else {
        pass->estimates = pass->snapshot->now_ms >= scout->estimate_ms;
        scout->changed = false;
        scout->hurried = false;
        scout->lapse_ms = pace_options(disrupter, proposed_nodes(scout, &pass->arena),
                                       &pass->options, &pass->arena);
    }
    task->operation = platform_work(task->control->platform, work, worked, task);
}

int64_t scout_reconcile(struct task *task)
{
    const struct disrupter *disrupter = task->controller->data;
    const struct scout *scout = disrupter->scout;
    int64_t now_ms = control_now_ms(task->control);
    int64_t recheck_ms = scout->proposals.count ? scout->proposals.items[0].due_ms : NEVER_MS;
    int64_t due_ms = MIN(recheck_ms, next_search_ms(disrupter));

    if (now_ms < due_ms)
        return due_ms;
    if (!disrupter_is_current(disrupter))
        return now_ms + STALE_RETRY_MS;
    begin_pass(task, now_ms >= recheck_ms);
    return NEVER_MS;
}
