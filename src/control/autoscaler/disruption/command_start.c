/* From a planned disruption to a command.
 *
 * Its hosts are condemned and its replacements enter the state in one turn of the loop. The
 * provisioner thus never sees the displaced pods without the room that was made for them. */
#include "base/text.h"
#include "control/autoscaler/claim_marks.h"
#include "control/autoscaler/disruption/notices.h"
#include "control/autoscaler/disruption/record.h"
#include "control/autoscaler/disruption/review.h"
#include "control/autoscaler/revalidate.h"

#define WAIT_PER_NODE_MS 80
#define MIN_WAIT_MS (10 * MINUTE_MS)
#define MAX_WAIT_MS HOUR_MS

static void add_target(struct command *command, const struct host *host)
{
    struct arena *arena = &command->arena;
    const char *pool = pool_name_of(host->claim);
    struct target target = {
        .command = command,
        .claim = host->claim,
        .node = arena_strdup(arena, host_name(host)),
        .price = claim_price(command->disrupter->control->state, host->claim),
    };

    object_retain(host->claim);
    object_give(arena, host->claim);
    VEC_EACH(pod, &host->pods)
        target.pods += pod_is_reschedulable(*pod);
    vec_push_in(arena, &command->targets, target);
    if (!texts_contain((struct texts){command->pools.items, command->pools.count}, pool))
        vec_push_in(arena, &command->pools, pool);
}

static struct command *command_new(struct disrupter *disrupter, const struct disruption *planned)
{
    struct arena arena = {0};
    struct command *command = ARENA_NEW(&arena, struct command);

    *command = (struct command){
        .disrupter = disrupter,
        .arena = arena,
        .id = ++disrupter->command_count,
        .reason = planned->reason,
        .replaces = planned->replacements.count > 0,
        .pod_count = planned->pods.count,
        .expected_saving = planned->savings,
        .started_ms = control_now_ms(disrupter->control),
        .edition =
            edition_of(claim_pool(disrupter->control->state, planned->hosts.items[0]->claim)),
    };
    VEC_EACH(host, &planned->hosts)
        add_target(command, *host);
    VEC_EACH(placement, &planned->placements)
        vec_push_in(&command->arena, &command->destinations,
                    arena_strdup(&command->arena, host_name(placement->host)));
    return command;
}

static void condemn_planned(struct state *state, const struct disruption *planned, bool condemned)
{
    VEC_EACH(host, &planned->hosts)
        state_condemn(state, *host, condemned);
}

/* Replacements are judged as the provisioner's claims are, so their pods' hosts must be leaving. */
static const char *replacement_objection(struct state *state, const struct disruption *planned)
{
    SCOPED_ARENA(arena);
    struct revalidation review = {
        .state = state, .arena = &arena, .lenient = true, .replacing = true};
    const char *objection = NULL;

    VEC_EACH(host, &planned->hosts) {
        const struct host *now = state_host_of_node(state, host_name(*host));

        if (!now || host_is_leaving(now))
            return "one of its nodes is already leaving";
    }
    condemn_planned(state, planned, true);
    VEC_EACH(claim, &planned->replacements)
        if (!objection)
            objection = revalidate_claim(&review, claim);
    condemn_planned(state, planned, false);
    return objection;
}

static void launch_replacements(struct command *command, const struct disruption *planned)
{
    struct disrupter *disrupter = command->disrupter;

    disrupter->launching = true;
    VEC_EACH(claim, &planned->replacements) {
        const char *name = claim_create(&disrupter->creator, claim,
                                        reason_metric_label(command->reason), &command->arena);

        vec_push_in(&command->arena, &command->purchases, (struct purchase){name, 1, true});
    }
    disrupter->launching = false;
}

static void start(struct command *command, const struct disruption *planned, struct census *census)
{
    struct disrupter *disrupter = command->disrupter;

    command_condemn(command, true);
    VEC_EACH(target, &command->targets) {
        map_put(&disrupter->condemned, target->claim->meta.name, command);
        controller_wake(disrupter->controller, target->claim->meta.name);
    }

    int64_t wait_ms = (int64_t)map_count(&disrupter->condemned) * WAIT_PER_NODE_MS;

    command->timeout_ms = command->started_ms + MIN(MAX(wait_ms, MIN_WAIT_MS), MAX_WAIT_MS);
    launch_replacements(command, planned);
    VEC_EACH(placement, &planned->placements)
        host_book_moves(disrupter->control, placement);
    vec_push(&disrupter->commands, command);
    record_start(command, planned->pods, census);
    notice_start(command);
    controller_wake(disrupter->controller, COMMANDS_KEY);
}

static const char *drift_objection(const struct control *control, const struct disruption *planned)
{
    const struct host *host =
        state_host_of_claim(control->state, planned->hosts.items[0]->claim->meta.name);

    return planned->reason == REASON_DRIFTED && host && drift_mark_is_stale(control, host)
               ? DRIFT_WITHDRAWN
               : NULL;
}

uint32_t commands_start(struct disrupter *disrupter, const struct disruption *const *planned,
                        uint32_t count)
{
    if (count == 0 || !disrupter_is_current(disrupter))
        return 0;

    CLEANUP(review_done) struct review review = {0};
    struct census census = {disrupter->control->state, &review.arena};
    uint32_t before = disrupter->command_count;

    review_init(&review, disrupter);
    for (uint32_t i = 0; i < count; i++) {
        const char *objection = replacement_objection(disrupter->control->state, planned[i]);

        if (!objection)
            objection = drift_objection(disrupter->control, planned[i]);
        if (!objection)
            objection = review_planned(&review, planned[i]);
        if (objection) {
            log_debug(&disrupter->controller->log, "dropping a planned disruption", "Node",
                      host_name(planned[i]->hosts.items[0]), "reason", objection);
            continue;
        }

        struct command *command = command_new(disrupter, planned[i]);

        command->batch = before + 1;
        start(command, planned[i], &census);
    }
    return disrupter->command_count - before;
}
