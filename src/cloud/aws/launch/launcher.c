/* A claim never gets two instances.
 *
 * Its fleets carry the client tokens UID-0, UID-1 and so on, and EC2 runs a token once. Every
 * process starts at UID-0, and moves on only when EC2 has shown that token's fleet to be empty. So
 * at most one token launches, whoever sends it and however often.
 *
 * An unanswered request is sent again unchanged. A later process, with other prices or subnets,
 * cannot do that: EC2 refuses the token, and does not say what it did. The instance is then awaited
 * by its tag, and if none shows the claim is given up rather than launched.
 *
 * The members of a launch_batch first wait for one launch on behalf of them all. That follows the
 * same rules with the tokens ID-0, ID-1 and so on, so at most one of its fleets launches anything,
 * and the inventory shares that out by a rule which every process applies alike. A member turns to
 * its own tokens only when that fleet's reply has left it out. */
#include "cloud/aws/launch/launcher.h"
#include "cloud/aws/launch/batcher.h"

#include <string.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/text.h"
#include "cloud/aws/launch/inventory.h"
#include "cloud/aws/launch/outcome.h"
#include "cloud/aws/launch/receipt.h"
#include "cloud/aws/launch/strays.h"
#include "model/names.h"
#include "model/pool.h"
#include "net/pace.h"

/* Meant to stay within an account's default allowance of CreateFleet requests. */
#define FLEET_BURST 50
#define FLEETS_PER_SECOND 5

#define MOST_UNDER_WAY 32
#define MOST_FLEETS_PER_LAUNCH 8
#define FLEET_TIMEOUT_MS MINUTE_MS
#define HISTORY_MS (15 * MINUTE_MS)

struct aws_launcher {
    struct aws *aws;
    struct subnet_ledger ledger;
    struct strays *strays;
    struct map claim_counts; /* of uint32_t, by class */
    struct map histories;    /* by owner */
    struct list idle;        /* the histories without a launch, oldest first */
    struct list waiting;     /* launches, for their turn */
    struct list under_way;
    struct token_bucket bucket;
    struct timer turn;
};

/* What outlasts one launch of a claim or batch. Losing it costs time, not safety. */
struct history {
    struct list_link link;
    char *owner;           /* the claim's UID, or the batch's ID */
    struct launch *holder; /* NULL while it is idle */
    int64_t idle_ms;
    uint32_t token;
    struct order *order;
    bool unanswered; /* the token has been sent, and may have launched */
    bool token_taken;
    bool left_out; /* of its batch */
    struct leaning leaning;
};

struct launch {
    struct operation operation;
    struct aws_launcher *launcher;
    const struct node_claim *claim;
    struct history *history; /* NULL if another launch has it, and after the reply */
    struct list_link link;
    struct operation *step;
    bool doubted_before; /* `unanswered`, before the fleet that is under way */
    bool remade_templates;
    uint32_t fleets;
    struct error shortage; /* the latest */
    provider_reply_fn *done;
    void *context;

    /* Of a launch on behalf of a batch, which lasts while any member waits for it. */
    struct launch_batch batch;
    struct list members;

    /* Of a member. */
    struct launch *shared; /* while it waits for that */
    struct error shared_error;
    struct timer shared_ended;
};

static void drop_order(struct history *history)
{
    order_free(history->order);
    history->order = NULL;
}

static void history_free(void *value)
{
    struct history *history = value;

    list_remove(&history->link);
    drop_order(history);
    free(history->owner);
    free(history);
}

static uint32_t count_claim(struct aws_launcher *launcher, const char *class_key)
{
    struct map_entry *entry = map_entry_for(&launcher->claim_counts, class_key, strlen(class_key));

    if (!entry->value)
        entry->value = NEW(uint32_t);
    return (*(uint32_t *)entry->value)++;
}

/* NULL if another launch has it. */
static struct history *history_take(struct launch *launch, const char *owner)
{
    struct aws_launcher *launcher = launch->launcher;
    int64_t stale_ms = platform_monotonic_ms(launcher->aws->platform) - HISTORY_MS;
    struct history *history = NULL;

    while ((history = LIST_FIRST_ITEM(&launcher->idle, struct history, link)) &&
           history->idle_ms < stale_ms)
        history_free(map_remove(&launcher->histories, history->owner));
    history = map_get(&launcher->histories, owner);
    if (history && history->holder)
        return NULL;
    if (!history) {
        history = NEW(struct history);
        history->owner = xstrdup(owner);
        history->leaning.turn = count_claim(launcher, launch->claim->spec.class_ref.key);
        map_put(&launcher->histories, owner, history);
    }
    list_remove(&history->link);
    history->holder = launch;
    return history;
}

/* Gives up the launch's turn and its history. */
static void retire(struct launch *launch)
{
    struct aws_launcher *launcher = launch->launcher;
    struct history *history = launch->history;

    operation_clear(&launch->step);
    list_remove(&launch->link);
    if (launcher->waiting.count)
        timer_after(&launcher->turn, 0);
    if (!history)
        return;
    if (!history->unanswered)
        drop_order(history);
    history->idle_ms = platform_monotonic_ms(launcher->aws->platform);
    list_append(&launcher->idle, &history->link);
    history->holder = NULL;
    launch->history = NULL;
}

static void fail(struct launch *launch, const struct error *err)
{
    struct provider_reply reply = {*err};
    bool final = err->kind == ERROR_NO_CAPACITY || err->kind == ERROR_NOT_READY;

    /* Those two promise that there is no instance. */
    if (final && launch->history && launch->history->unanswered)
        reply.error.kind = ERROR_UNKNOWN;
    retire(launch);
    launch->done(launch->context, &reply);
}

static const struct aws_class *class_of(const struct launch *launch)
{
    return map_get(&launch->launcher->aws->classes, launch->claim->spec.class_ref.key);
}

static void succeed(struct launch *launch, const struct aws_instance *instance)
{
    SCOPED_ARENA(arena);
    struct instance receipt =
        receipt_for(launch->launcher->aws, &arena, class_of(launch), launch->claim, instance);

    launch->history->unanswered = false;
    retire(launch);
    launch->done(launch->context, &(struct provider_reply){.instances = &receipt, .count = 1});
}

static void keep_launched(struct launch *launch, const struct outcome *outcome)
{
    struct aws_instances *instances = launch->launcher->aws->instances;

    if (!launch->batch.size) {
        succeed(launch, inventory_launched(instances, outcome->instances.items));
        return;
    }
    inventory_batch_launched(instances, &launch->batch, outcome->instances.items,
                             outcome->instances.count);
    launch->history->unanswered = false;
    retire(launch);
    launch->done(launch->context, &(struct provider_reply){0});
}

static void await_turn(struct launch *launch)
{
    operation_clear(&launch->step);
    list_append(&launch->launcher->waiting, &launch->link);
    timer_after(&launch->launcher->turn, 0);
}

static void fail_awaiting(struct launch *launch)
{
    struct error err;

    error_set(&err, ERROR_UNKNOWN,
              "an earlier request may have launched its instance; waiting for EC2 to show it");
    fail(launch, &err);
}

/* After a fleet that launched nothing. */
static void try_again(struct launch *launch, const struct outcome *outcome)
{
    struct history *history = launch->history;
    bool again = false;

    if (outcome->token_empty)
        history->token++;
    if ((outcome->token_empty && outcome->error.kind != ERROR_THROTTLED) ||
        outcome->verdict == VERDICT_SHORTAGE)
        history->leaning.wide |= text_equal(history->order->capacity_type, CAPACITY_SPOT);
    history->unanswered = launch->doubted_before && !outcome->token_empty;
    if (!history->unanswered)
        inventory_doubt(launch->launcher->aws->instances, history->owner, false);
    if (outcome->verdict == VERDICT_NO_TEMPLATE) {
        again = !launch->remade_templates;
        launch->remade_templates = true;
    } else if (outcome->verdict == VERDICT_SHORTAGE) {
        log_info(&launch->launcher->aws->log, "offerings ran out", "NodeClaim",
                 launch->claim->meta.name, "error", outcome->error.text);
        again = launch->fleets < MOST_FLEETS_PER_LAUNCH;
        launch->shortage = outcome->error;
        drop_order(history);
    }
    if (again)
        await_turn(launch);
    else
        fail(launch, &outcome->error);
}

static void on_fleet(void *context, const struct aws_reply *reply)
{
    struct launch *launch = context;
    struct aws *aws = launch->launcher->aws;
    struct history *history = launch->history;
    SCOPED_ARENA(arena);
    struct outcome outcome = outcome_read(&arena, history->order, reply);

    switch (outcome.verdict) {
    case VERDICT_LAUNCHED:
        keep_launched(launch, &outcome);
        break;
    case VERDICT_UNKNOWN:
        inventory_doubt(aws->instances, history->owner, true);
        fail(launch, &outcome.error);
        break;
    case VERDICT_TOKEN_TAKEN:
        inventory_doubt(aws->instances, history->owner, true);
        history->token_taken = true;
        drop_order(history);
        fail_awaiting(launch);
        break;
    case VERDICT_SHORTAGE:
    case VERDICT_NO_TEMPLATE:
    case VERDICT_FAILED:
        /* The client's own earlier attempt went unanswered. */
        launch->doubted_before |= reply->error.kind == ERROR_UNKNOWN;
        try_again(launch, &outcome);
        break;
    }
}

static void on_prepared(void *context, const struct aws_template_reply *reply)
{
    struct launch *launch = context;
    struct aws *aws = launch->launcher->aws;
    struct history *history = launch->history;

    if (reply->error.kind != ERROR_NONE) {
        fail(launch, &reply->error);
        return;
    }

    AUTO_JSON struct json *parameters = order_fleet_request(history->order);
    AUTO_FREE char *token = xprintf("%s-%u", history->owner, history->token);
    struct aws_request request = {AWS_EC2, "CreateFleet", parameters, .writes = true,
                                  .timeout_ms = FLEET_TIMEOUT_MS};

    json_set_string(parameters, "ClientToken", token);
    batcher_count(aws, "create_fleet", order_size(history->order), 0); /* the plan made the batch */

    /* Noted first, since the launch may be cancelled before the reply. */
    launch->doubted_before = history->unanswered;
    history->unanswered = true;
    inventory_doubt(aws->instances, history->owner, true);
    launch->fleets++;
    operation_free(launch->step);
    launch->step = aws_call(aws->client, &request, on_fleet, launch);
}

/* A class that is only unresolved, as after a restart, is no reason to give the claim up. */
static bool check_class(const struct launch *launch, struct error *err)
{
    const struct class_ref *ref = &launch->claim->spec.class_ref;
    const struct aws_class *class = class_of(launch);

    if (!class || class->object->meta.deleted_ms)
        return error_set(err, ERROR_NOT_READY, "%s %s does not exist", ref->kind, ref->name);
    if (class->ready && class->resolved && class->catalog)
        return true;

    const struct condition *ready = conditions_find(class->object->conditions, CONDITION_READY);

    if (ready && ready->status == CONDITION_FALSE)
        return error_set(err, ERROR_NOT_READY, "%s %s is not ready: %s", ref->kind, ref->name,
                         ready->message);
    return error_set(err, ERROR_FAILED, "%s %s is still being resolved", ref->kind, ref->name);
}

static bool make_order(struct launch *launch, struct error *err)
{
    struct aws_launcher *launcher = launch->launcher;
    struct history *history = launch->history;

    if (!check_class(launch, err))
        return false;
    history->order = order_new(launcher->aws, &launcher->ledger, class_of(launch), launch->claim,
                               &launch->batch, history->leaning, err);
    if (history->order)
        return true;
    if (err->kind == ERROR_NOT_READY)
        err->kind = ERROR_FAILED; /* a fact of the cluster is on its way */
    if (err->kind == ERROR_NO_CAPACITY && launch->shortage.kind)
        error_wrap(err, "%s", launch->shortage.text);
    return false;
}

/* The order is made only now, so that it profits from what earlier fleets have found out. A turn
 * that ends without one costs no token. */
static void take_turn(void *context)
{
    struct aws_launcher *launcher = context;
    struct launch *launch = LIST_FIRST_ITEM(&launcher->waiting, struct launch, link);
    struct token_bucket bucket = launcher->bucket;
    struct error err;

    if (!launch || launcher->under_way.count >= MOST_UNDER_WAY)
        return;

    int64_t wait_ms = token_bucket_take(&bucket, platform_monotonic_ms(launcher->aws->platform));

    timer_after(&launcher->turn, wait_ms);
    if (wait_ms)
        return;
    if (!launch->history->order && !make_order(launch, &err)) {
        fail(launch, &err);
        return;
    }
    launcher->bucket = bucket;
    list_append(&launcher->under_way, &launch->link);
    launch->step = order_prepare(launch->history->order, on_prepared, launch);
}

/* Any duplicate is left to the collector of leaks, which drains its Node first. */
static void adopt(struct launch *launch, const struct finding *finding)
{
    const struct aws_instance *instance = finding->instances.items[0];
    const struct aws_class *class = class_of(launch);
    struct error err;

    if (aws_instance_is_ending(instance)) {
        launch->history->unanswered = false;
        error_set(&err, ERROR_NO_CAPACITY, "its instance %s has been terminated", instance->id);
        fail(launch, &err);
    } else if (class && !class->catalog) {
        error_set(&err, ERROR_FAILED,
                  "its instance is %s, but the instance types are not known yet", instance->id);
        fail(launch, &err);
    } else {
        log_info(&launch->launcher->aws->log, "found the instance of an earlier launch",
                 "NodeClaim", launch->claim->meta.name, "provider-id", instance->provider_id);
        succeed(launch, instance);
    }
}

/* For a claim or batch of which the look-up has found no instance. */
static void proceed(struct launch *launch, bool doubted)
{
    struct error err;

    if (!launch->history->token_taken && text_empty(launch->claim->provider_id)) {
        launch->history->unanswered &= doubted || launch->history->order;
        await_turn(launch);
    } else if (doubted) {
        fail_awaiting(launch);
    } else {
        launch->history->unanswered = false;
        error_set(&err, ERROR_NO_CAPACITY, "an earlier launch has left it no instance");
        fail(launch, &err);
    }
}

static void launch_release(struct launch *launch)
{
    retire(launch);
    timer_stop(&launch->shared_ended);
    object_release(launch->claim);
    free(launch);
}

static void launch_free(struct operation *operation)
{
    struct launch *launch = CONTAINER_OF(operation, struct launch, operation);
    struct launch *shared = launch->shared;

    launch_release(launch);
    if (shared && !shared->members.count)
        launch_release(shared);
}

static void take_share(void *context)
{
    struct launch *launch = context;
    struct launch_batch batch = launch_batch_of(launch->claim);
    SCOPED_ARENA(arena);
    struct finding finding = inventory_share(launch->launcher->aws->instances, &arena, &batch);

    if (finding.left_out) {
        launch->history->left_out = true;
        proceed(launch, false);
    } else if (!finding.instances.count) {
        if (launch->shared_error.kind == ERROR_NONE)
            error_set(&launch->shared_error, ERROR_UNKNOWN, "its batch's instances do not show");
        fail(launch, &launch->shared_error);
    } else if (aws_instance_is_ending(finding.instances.items[0])) {
        adopt(launch, &finding);
    } else {
        succeed(launch, finding.instances.items[0]);
    }
}

static struct launch *launch_new(struct aws_launcher *launcher, const struct node_claim *claim,
                                 const char *owner, provider_reply_fn *done, void *context)
{
    struct launch *launch = NEW(struct launch);

    *launch = (struct launch){{launch_free}, launcher, claim, .done = done, .context = context};
    launch->history = history_take(launch, owner);
    object_retain(claim);
    timer_init(&launch->shared_ended, launcher->aws->platform, take_share, launch);
    return launch;
}

static void release_members(void *context, const struct provider_reply *reply)
{
    struct launch *shared = context;
    struct launch *member = NULL;

    while ((member = LIST_FIRST_ITEM(&shared->members, struct launch, link))) {
        list_remove(&member->link);
        member->shared = NULL;
        member->shared_error = reply->error;
        timer_after(&member->shared_ended, 0);
    }
    launch_release(shared);
}

static void join_batch(struct launch *launch, const struct launch_batch *batch,
                       const struct finding *finding)
{
    const struct history *history = map_get(&launch->launcher->histories, batch->id);
    struct launch *shared = history ? history->holder : NULL;
    bool first = !shared;

    if (first) {
        shared = launch_new(launch->launcher, launch->claim, batch->id, release_members, NULL);
        shared->context = shared;
        shared->batch = *batch;
        shared->history->token_taken |= finding->batch_is_old;
    }
    launch->shared = shared;
    list_append(&shared->members, &launch->link);
    if (first)
        proceed(shared, finding->doubted);
}

/* Once its instances show, a batch's unanswered order need not hold addresses any longer. */
static void settle_batch(struct aws_launcher *launcher, const char *batch_id)
{
    struct history *history = map_get(&launcher->histories, batch_id);

    if (history && !history->holder)
        drop_order(history);
}

static void on_stray(void *context, const struct finding *finding)
{
    struct launch *launch = context;

    if (finding->error.kind != ERROR_NONE)
        fail(launch, &finding->error);
    else if (finding->instances.count)
        adopt(launch, finding);
    else
        proceed(launch, false);
}

static void seek_stray(struct launch *launch)
{
    struct error err;

    if (!check_class(launch, &err)) {
        fail(launch, &err);
        return;
    }
    operation_free(launch->step);
    launch->step = strays_find(launch->launcher->strays, launch->claim, on_stray, launch);
}

static void on_looked_up(void *context, const struct finding *finding)
{
    struct launch *launch = context;
    struct launch_batch batch = launch_batch_of(launch->claim);
    struct error err;

    if (finding->error.kind != ERROR_NONE) {
        fail(launch, &finding->error);
    } else if (!launch->history) {
        error_set(&err, ERROR_CONFLICT, "another launch of the claim is under way");
        fail(launch, &err);
    } else if (finding->instances.count) {
        settle_batch(launch->launcher, finding->instances.items[0]->batch_id);
        adopt(launch, finding);
    } else {
        launch->history->left_out |= finding->left_out;
        if (batch.size && !launch->history->left_out && text_empty(launch->claim->provider_id))
            join_batch(launch, &batch, finding);
        else if (claim_may_have_stray(launch->claim) && !finding->doubted &&
                 !launch->history->unanswered)
            seek_stray(launch);
        else
            proceed(launch, finding->doubted);
    }
}

struct operation *aws_launch(struct aws_launcher *launcher, const struct node_claim *claim,
                             provider_reply_fn *done, void *context)
{
    struct launch *launch = launch_new(launcher, claim, claim->meta.uid, done, context);
    struct instance_ref ref = instance_ref_of(claim);

    launch->step = inventory_find(launcher->aws->instances, &ref, on_looked_up, launch);
    return &launch->operation;
}

/* A fleet takes one reservation and one partition, and claims should spread over them. */
bool aws_launch_batches(const struct offering *offering)
{
    return !labels_get_text(offering->labels, LABEL_EC2_RESERVATION_ID) &&
           !labels_get_text(offering->labels, LABEL_EC2_PARTITION);
}

struct aws_launcher *aws_launcher_new(struct aws *aws)
{
    struct aws_launcher *launcher = NEW(struct aws_launcher);

    launcher->aws = aws;
    launcher->strays = strays_new(aws);
    launcher->bucket = (struct token_bucket){FLEETS_PER_SECOND, FLEET_BURST};
    timer_init(&launcher->turn, aws->platform, take_turn, launcher);
    return launcher;
}

void aws_launcher_free(struct aws_launcher *launcher)
{
    if (!launcher)
        return;
    timer_stop(&launcher->turn);
    map_done_with(&launcher->histories, history_free);
    map_done_with(&launcher->claim_counts, free);
    subnet_ledger_done(&launcher->ledger);
    strays_free(launcher->strays);
    free(launcher);
}
