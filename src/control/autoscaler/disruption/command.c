/* The stages of a command: prepare, read, review, delete and settle; or undo.
 *
 * Nothing is deleted until the server itself has listed the pods of nodes that the scheduler has
 * had time to see as closed. A failed request leads back to that reading. */
#include "base/text.h"
#include "control/autoscaler/claim_marks.h"
#include "control/autoscaler/disruption/notices.h"
#include "control/autoscaler/disruption/pace.h"
#include "control/autoscaler/disruption/record.h"
#include "control/autoscaler/disruption/review.h"
#include "control/autoscaler/disruption/scout.h"

#define POLL_MS SECOND_MS
#define TAINT_SPREAD_MS (2 * SECOND_MS) /* for the scheduler to see it, and end its bindings */
#define RETRY_MS (3 * SECOND_MS)

/* Other commands' evictions use up a PDB for a moment, which is no reason to turn back. */
#define PDB_PATIENCE_MS MINUTE_MS

const struct host *target_host(const struct target *target)
{
    const struct host *host =
        state_host_of_claim(target->command->disrupter->control->state, target->claim->meta.name);

    return host && text_equal(host->claim->meta.uid, target->claim->meta.uid) ? host : NULL;
}

bool target_is_going(const struct target *target)
{
    const struct host *host = target_host(target);

    if (!host || !host->node || host->node->meta.deleted_ms)
        return true;

    const struct node_claim *claim = state_get_confirmed(
        target->command->disrupter->control->state, KIND_NODE_CLAIM, NULL, host->claim->meta.name);

    return !claim || claim->meta.deleted_ms;
}

bool host_is_in_use(const struct host *host)
{
    VEC_EACH(pod, &host->pods)
        if (pod_is_reschedulable(*pod))
            return true;
    return false;
}

void command_condemn(const struct command *command, bool condemned)
{
    VEC_EACH(target, &command->targets) {
        const struct host *host = target_host(target);

        if (host)
            state_condemn(command->disrupter->control->state, host, condemned);
    }
}

static int64_t now_of(const struct command *command)
{
    return control_now_ms(command->disrupter->control);
}

static void cancel_requests(struct command *command)
{
    VEC_EACH(target, &command->targets) {
        operation_clear(&target->request);
        operation_clear(&target->listing);
    }
    VEC_EACH(purchase, &command->purchases)
        operation_clear(&purchase->request);
}

static bool has_requests(const struct command *command)
{
    VEC_EACH(target, &command->targets)
        if (target->request || target->listing)
            return true;
    return false;
}

static uint32_t count_going(const struct command *command)
{
    uint32_t count = 0;

    VEC_EACH(target, &command->targets)
        count += target_is_going(target);
    return count;
}

/* Lets go of the hosts. Those that are not being deleted lose their marks. */
static void release(struct command *command)
{
    command_condemn(command, false);
    VEC_EACH(target, &command->targets) {
        map_remove(&command->disrupter->condemned, target->claim->meta.name);
        controller_wake(command->disrupter->controller, target->claim->meta.name);
    }
}

static void roll_back(struct command *command, const char *why, bool failed)
{
    cancel_requests(command);
    release(command);
    record_rollback(command, why);
    notice_rollback(command, why);
    if (failed)
        pace_note_failure(command);
    command->not_before_ms = 0;

    /* The pods of a node that goes anyway still need the replacements. */
    command->stage = count_going(command) ? STAGE_OVER : STAGE_UNDOING;
}

static void request_ended(struct target *target, const char *complaint, const struct error *err)
{
    struct controller *controller = target->command->disrupter->controller;

    if (err->kind != ERROR_NONE) {
        log_error(&controller->log, complaint, "Node", target->node, "error", err->text, "hint",
                  control_hint(err));
        target->command->request_failed = true;
    }
    if (!has_requests(target->command))
        controller_wake(controller, COMMANDS_KEY);
}

static void pods_read(void *context, const struct kube_reply *reply)
{
    struct target *target = context;
    struct error err = reply->error;

    operation_clear(&target->listing);
    JSON_EACH(item, kube_reply_ok(reply) ? json_get(reply->object, "items") : NULL)
        if (!control_learn(target->command->disrupter->control, KIND_POD, item, &err))
            break;
    request_ended(target, "cannot list a condemned node's pods", &err);
}

static bool learn_reply(struct target *target, enum kind kind, const struct kube_reply *reply,
                        struct error *err)
{
    *err = reply->error;
    return kube_reply_ok(reply) &&
           control_learn(target->command->disrupter->control, kind, reply->object, err);
}

static void pool_read(void *context, const struct kube_reply *reply)
{
    struct target *target = context;
    struct error err;
    bool learnt = learn_reply(target, KIND_NODE_POOL, reply, &err);

    operation_clear(&target->request);
    request_ended(target, "cannot read a condemned node's pool",
                  learnt ? &(struct error){0} : &err);
}

/* The pool follows, since a watch that hangs would hide a pause or a smaller budget. */
static void node_read(void *context, const struct kube_reply *reply)
{
    struct target *target = context;
    struct kube_request get = {
        .verb = KUBE_GET, .resource = &KUBE_NODE_POOLS, .name = pool_name_of(target->claim)};
    struct error err;
    bool learnt = learn_reply(target, KIND_NODE, reply, &err);

    operation_clear(&target->request);
    if (learnt)
        target->request =
            kube_call(target->command->disrupter->control->cluster, &get, pool_read, target);
    else
        request_ended(target, "cannot read a condemned node", &err);
}

static void read_targets(struct command *command)
{
    const struct control *control = command->disrupter->control;

    command->stage = STAGE_READING;
    command->request_failed = false;
    VEC_EACH(target, &command->targets) {
        struct kube_request get = {.verb = KUBE_GET, .resource = &KUBE_NODES, .name = target->node};

        if (target_is_going(target))
            continue;
        target->request = kube_call(control->cluster, &get, node_read, target);
        target->listing = control_list_pods(control, target->node, pods_read, target);
    }
}

static void claim_deleted(void *context, const struct kube_reply *reply)
{
    struct target *target = context;
    bool outdated = reply->error.kind == ERROR_NOT_FOUND || reply->error.kind == ERROR_CONFLICT;

    operation_clear(&target->request);
    if (kube_reply_ok(reply))
        notice_deletion(target);
    request_ended(target, "cannot delete a condemned node's claim",
                  outdated ? &(struct error){0} : &reply->error);
}

static void delete_targets(struct command *command)
{
    command->stage = STAGE_DELETING;
    VEC_EACH(target, &command->targets)
        if (!target_is_going(target))
            target->request =
                writer_delete_unchanged(command->disrupter->control->writer,
                                        target_host(target)->claim, claim_deleted, target);
}

static void try_again(struct command *command)
{
    command->stage = STAGE_PREPARING;
    command->not_before_ms = now_of(command) + RETRY_MS;
}

static const char *paused_pool(struct command *command)
{
    VEC_EACH(name, &command->pools) {
        const struct node_pool *pool =
            state_get(command->disrupter->control->state, KIND_NODE_POOL, NULL, *name);

        if (pool && pool->disruption.paused)
            return *name;
    }
    return NULL;
}

/* A host that the command's pods were to go to and no longer can, or NULL. */
static const char *lost_room(const struct command *command)
{
    const struct state *state = command->disrupter->control->state;

    VEC_EACH(purchase, &command->purchases) {
        const struct host *host = state_host_of_claim(state, purchase->claim);

        if (purchase->planned && (!host || host_is_leaving(host)))
            return purchase->claim;
    }
    VEC_EACH(name, &command->destinations)
        if (!destination_stands(state, *name))
            return *name;
    return NULL;
}

/* As when an edit to the pool is taken back. */
static bool drift_is_withdrawn(const struct command *command)
{
    const struct target *target = &command->targets.items[0];
    const struct host *host = target_host(target);

    return command->reason == REASON_DRIFTED && host &&
           (drift_mark_is_stale(command->disrupter->control, host) ||
            (conditions_true(target->claim->conditions, CONDITION_DRIFTED) &&
             !conditions_true(host->claim->conditions, CONDITION_DRIFTED)));
}

/* A node that was taken for empty and is not, or NULL. The review would find it too, but by then
 * the provisioner may have launched a node for its pods. */
static const char *occupied_node(const struct command *command)
{
    if (command->reason != REASON_EMPTY)
        return NULL;
    VEC_EACH(target, &command->targets)
        if (!target_is_going(target) && !host_is_empty(target_host(target)))
            return target->node;
    return NULL;
}

/* Rolls the command back if it cannot go on, and says whether it did. */
static bool gives_up(struct command *command)
{
    struct arena *arena = &command->arena;
    const char *pool = paused_pool(command);
    const char *room = lost_room(command);
    const char *occupied = occupied_node(command);

    if (pool)
        roll_back(command, arena_printf(arena, "NodePool %s is paused", pool), false);
    else if (drift_is_withdrawn(command))
        roll_back(command, DRIFT_WITHDRAWN, false);
    else if (occupied)
        roll_back(command, arena_printf(arena, "%s has pods that would have to move", occupied),
                  true);
    else if (room)
        roll_back(command, arena_printf(arena, "%s, which was to take its pods, is lost", room),
                  true);
    else if (now_of(command) >= command->timeout_ms)
        roll_back(command, "it timed out before its nodes could be deleted", true);
    else
        return false;
    return true;
}

static bool is_marked(const struct command *command)
{
    VEC_EACH(target, &command->targets)
        if (!target_is_going(target) &&
            !marks_are_set(command->disrupter->control->state, target_host(target)))
            return false;
    return true;
}

static bool replacements_are_ready(const struct command *command)
{
    VEC_EACH(purchase, &command->purchases) {
        const struct host *host =
            state_host_of_claim(command->disrupter->control->state, purchase->claim);

        if (purchase->planned && !(host && host_is_initialized(host) && node_is_ready(host->node) &&
                                   conditions_true(host->claim->conditions, CONDITION_INITIALIZED)))
            return false;
    }
    return true;
}

static bool is_prepared(struct command *command)
{
    if (!is_marked(command))
        command->marked_ms = 0;
    else if (!command->marked_ms)
        command->marked_ms = now_of(command);
    return command->marked_ms && now_of(command) >= command->marked_ms + TAINT_SPREAD_MS &&
           replacements_are_ready(command) && disrupter_is_current(command->disrupter);
}

static void begin_settling(struct command *command)
{
    cancel_requests(command);
    release(command);
    command->stage = STAGE_SETTLING;
    command->timeout_ms = add_saturating(now_of(command), record_patience_ms(command));
}

/* Takes a command that has yet to delete all its nodes as far as its check. */
static void advance(struct command *command)
{
    if (command->stage == STAGE_DELETING && has_requests(command))
        return;
    if (count_going(command) == command->targets.count) {
        begin_settling(command);
        return;
    }
    if (gives_up(command) || has_requests(command))
        return;

    bool prepared = is_prepared(command);

    if (command->stage == STAGE_PREPARING) {
        if (prepared && now_of(command) >= command->not_before_ms)
            read_targets(command);
    } else if (command->stage == STAGE_READING && prepared && !command->request_failed) {
        command->stage = STAGE_CHECKING;
    } else {
        try_again(command);
    }
}

/* An earlier leader's deletion may still be on its way through the server, unseen by the budget.
 * Taking its mark off the claim voids it. */
static bool follows_stale_mark(const struct command *command)
{
    const struct disrupter *disrupter = command->disrupter;
    struct texts pools = {command->pools.items, command->pools.count};

    STATE_EACH(struct node_claim, claim, disrupter->control->state, KIND_NODE_CLAIM)
        if (!claim->meta.deleted_ms && marks_are_on(&claim->meta) &&
            !map_get(&disrupter->condemned, claim->meta.name) &&
            texts_contain(pools, pool_name_of(claim)) &&
            fleet_serves(disrupter->control, &claim->spec.class_ref))
            return true;
    return false;
}

static void decide(struct command *command, struct review *review)
{
    if (follows_stale_mark(command)) {
        try_again(command);
        return;
    }

    struct objection objection = review_command(review, command);

    if (!objection.text) {
        delete_targets(command);
        return;
    }
    if (!command->blocked_ms)
        command->blocked_ms = now_of(command);
    if (objection.passing && now_of(command) < command->blocked_ms + PDB_PATIENCE_MS)
        try_again(command);
    else
        roll_back(command, objection.text, true);
}

/* Candidacy speaks of hosts that are not condemned, so the check sees these as if they were not. */
static void check_commands(struct disrupter *disrupter)
{
    CLEANUP(review_done) struct review review = {0};
    VEC(struct command *) due = {0};

    VEC_EACH(command, &disrupter->commands)
        if ((*command)->stage == STAGE_CHECKING)
            vec_push_in(&review.arena, &due, *command);
    if (due.count == 0)
        return;
    VEC_EACH(command, &due)
        command_condemn(*command, false);
    review_init(&review, disrupter);
    VEC_EACH(command, &due)
        command_condemn(*command, true);
    VEC_EACH(command, &due)
        decide(*command, &review);
}

static void replacement_deleted(void *context, const struct kube_reply *reply)
{
    (void)reply; /* a claim that is still there is tried again */
    operation_clear(&((struct purchase *)context)->request);
}

static void undo(struct command *command)
{
    const struct control *control = command->disrupter->control;
    bool may_send = now_of(command) >= command->not_before_ms;
    bool waiting = false;

    VEC_EACH(purchase, &command->purchases) {
        const struct host *host = state_host_of_claim(control->state, purchase->claim);
        bool unused = purchase->planned && host && !host_is_leaving(host) && !host_is_in_use(host);

        if (unused && may_send && !purchase->request && disrupter_is_current(command->disrupter)) {
            purchase->request = writer_delete(control->writer, host->claim, DEFAULT_GRACE,
                                              replacement_deleted, purchase);
            command->not_before_ms = now_of(command) + RETRY_MS;
        }
        waiting |= unused || purchase->request;
    }
    if (!waiting)
        command->stage = STAGE_OVER;
}

static void command_free(struct command *command)
{
    struct arena arena = command->arena;

    cancel_requests(command);
    arena_done(&arena);
}

static void sweep(struct disrupter *disrupter)
{
    uint32_t kept = 0;

    VEC_EACH(command, &disrupter->commands) {
        if ((*command)->stage == STAGE_OVER)
            command_free(*command);
        else
            disrupter->commands.items[kept++] = *command;
    }
    if (kept < disrupter->commands.count)
        scout_hurry(disrupter);
    disrupter->commands.count = kept;
}

int64_t commands_step(struct disrupter *disrupter)
{
    SCOPED_ARENA(arena);
    struct census census = {disrupter->control->state, &arena};

    VEC_EACH(command, &disrupter->commands)
        if ((*command)->stage <= STAGE_DELETING)
            advance(*command);
    check_commands(disrupter);
    VEC_EACH(command, &disrupter->commands) {
        if ((*command)->stage == STAGE_UNDOING)
            undo(*command);
        else if ((*command)->stage == STAGE_SETTLING)
            record_settle(*command, &census);
    }
    sweep(disrupter);
    return disrupter->commands.count ? control_now_ms(disrupter->control) + POLL_MS : NEVER_MS;
}

void commands_done(struct disrupter *disrupter)
{
    VEC_EACH(command, &disrupter->commands)
        command_free(*command);
    vec_done(&disrupter->commands);
    map_done(&disrupter->condemned);
}
