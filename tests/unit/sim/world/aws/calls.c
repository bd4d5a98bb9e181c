/* Routes each call to its action, and draws its fate. */
#include "base/text.h"
#include "sim/world/aws/account.h"
#include "sim/world/replicas.h"

#define LATE_MAX_MS (40 * SECOND_MS)
#define SLOW_MAX_MS (80 * SECOND_MS)

static const struct action {
    const char *name;
    action_fn *run;
    bool writes;
} ACTIONS[] = {
    {"DescribeInstances", ec2_describe_instances},
    {"DescribeInstanceStatus", ec2_describe_status},
    {"TerminateInstances", ec2_terminate, true},
    {"CreateTags", ec2_create_tags, true},
    {"CreateLaunchTemplate", ec2_create_template, true},
    {"DescribeLaunchTemplates", ec2_describe_templates},
    {"DeleteLaunchTemplate", ec2_delete_template, true},
    {"CreateFleet", ec2_create_fleet, true},
    {"RunInstances", ec2_run_instances, true},
    {"DescribeInstanceTypes", ec2_describe_types},
    {"DescribeInstanceTypeOfferings", ec2_describe_offerings},
    {"DescribeSpotPriceHistory", ec2_describe_spot_prices},
    {"DescribeSubnets", ec2_describe_subnets},
    {"DescribeSecurityGroups", ec2_describe_groups},
    {"DescribeImages", ec2_describe_images},
    {"GetParameter", ssm_get_parameter},
    {"DescribeCluster", eks_describe_cluster},
    {"GetInstanceProfile", iam_get},
    {"ListInstanceProfiles", iam_list},
    {"CreateInstanceProfile", iam_create, true},
    {"DeleteInstanceProfile", iam_delete, true},
    {"AddRoleToInstanceProfile", iam_add_role, true},
    {"RemoveRoleFromInstanceProfile", iam_remove_role, true},
    {"GetQueueUrl", sqs_get_url},
    {"ReceiveMessage", sqs_receive},
    {"DeleteMessage", sqs_delete, true},
};

static const char *const FATE_NAMES[CALL_FATE_COUNT] = {
    [CALL_SERVED] = "AWS calls served",
    [CALL_THROTTLED] = "AWS fault: calls throttled",
    [CALL_FAILED] = "AWS fault: 5xx, not applied",
    [CALL_FAILED_AFTER] = "AWS fault: 5xx, applied",
    [CALL_REPLY_LOST] = "AWS fault: replies lost",
    [CALL_REPLY_SLOW] = "AWS fault: replies slow",
    [CALL_APPLIED_LATE] = "AWS fault: calls cut, then applied",
};

struct route {
    struct account *account;
    const struct action *action;
};

struct late_call {
    const struct route *route;
    const struct fake_aws_request *request;
};

static enum call_fate draw_fate(struct account *account, const struct action *action)
{
    double draw = rng_fraction(&account->world->rng);

    if (account->weather.writes_only && !action->writes)
        return CALL_SERVED;
    if (account_now_ms(account) < account->outage_until_ms)
        return account->outage;
    for (enum call_fate fate = 0; fate < CALL_FATE_COUNT; fate++) {
        draw -= account->weather.fates[fate];
        if (draw < 0)
            return fate;
    }
    return CALL_SERVED;
}

static void apply_late(void *context)
{
    const struct late_call *late = context;

    json_free(late->route->action->run(late->route->account, late->request).body);
}

static void hold(const struct route *route, const struct fake_aws_request *request)
{
    struct account *account = route->account;
    struct late_call *late = ARENA_NEW(account->arena, struct late_call);

    *late = (struct late_call){route, request};
    timer_after(world_timer(account->world, apply_late, late),
                world_between(account->world, 0, LATE_MAX_MS));
}

static void log_call(const struct account *account, const struct fake_aws_request *request,
                     enum call_fate fate, const struct account_reply *reply)
{
    const char *token = fake_aws_parameter(request, "ClientToken");
    const char *subject = token ? token : fake_aws_parameter(request, "InstanceId.1");

    log_info(&account->world->log, "AWS call", "action", request->action, "about",
             subject ? subject : "", "fate", FATE_NAMES[fate], "code",
             reply->code ? reply->code : "");
}

/* The process dies after the write has met its fate, and before the reply arrives. */
static void count_down(struct account *account)
{
    if (!account->writes_left || --account->writes_left)
        return;

    struct replica *replica = replicas_pick(account->world);

    if (replica) {
        world_count(account->world, "process: deaths at a write to AWS", 1);
        replica_crash(replica);
    }
}

static void serve_call(void *context, const struct fake_aws_request *request,
                       struct fake_exchange *exchange)
{
    const struct route *route = context;
    struct account *account = route->account;
    enum call_fate fate = draw_fate(account, route->action);
    struct account_reply reply = {0};

    if (fate == CALL_APPLIED_LATE)
        hold(route, request);
    else if (fate != CALL_THROTTLED && fate != CALL_FAILED)
        reply = route->action->run(account, request);
    exchange->delay_ms = reply.delay_ms + world_between(account->world, 5,
                                                        fate == CALL_REPLY_SLOW ? SLOW_MAX_MS : 50);
    if (account->world->log.stream)
        log_call(account, request, fate, &reply);

    if (fate == CALL_THROTTLED)
        fake_aws_refuse(exchange, 503, "RequestLimitExceeded", "slow down");
    else if (fate == CALL_FAILED || fate == CALL_FAILED_AFTER)
        fake_aws_refuse(exchange, 500, "InternalError", "something went wrong");
    else if (fate == CALL_REPLY_LOST || fate == CALL_APPLIED_LATE)
        fake_fail(exchange, ERROR_UNKNOWN);
    else if (reply.body)
        fake_aws_answer_json(exchange, reply.body);
    else
        fake_aws_refuse(exchange, reply.status, reply.code, "refused");
    json_free(reply.body);
    world_count(account->world, FATE_NAMES[fate], 1);
    if (route->action->writes)
        count_down(account);
}

void calls_start(struct account *account)
{
    struct fake_platform *fake = account->world->bed->fake;
    struct fake_platform before = *fake;

    /* Requests come through the part's hook, so the API server keeps its place. */
    account->api = fake_aws_new(fake);
    fake->serve = before.serve;
    fake->serve_context = before.serve_context;
    for (size_t i = 0; i < LENGTH(ACTIONS); i++) {
        struct route route = {account, &ACTIONS[i]};

        fake_aws_handle(account->api, ACTIONS[i].name, serve_call,
                        arena_copy(account->arena, &route, 1, sizeof(route)));
    }
}
