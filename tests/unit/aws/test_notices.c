/* The interruption queue and status checks against a scripted AWS, on simulated time. */
#include "base/text.h"
#include "cloud/aws/launch/instances.h"
#include "cloud/aws/notices/notices.h"
#include "support/fake_aws.h"
#include "support/test.h"

#define EC2_EVENT(type, detail)                                                  \
    "{\"version\": \"0\", \"source\": \"aws.ec2\", \"detail-type\": \"EC2 " type \
    "\", \"detail\": {\"instance-id\": \"i-1\"" detail "}}"
#define STATE(state) EC2_EVENT("Instance State-change Notification", ", \"state\": \"" state "\"")
#define SPOT_WARNING EC2_EVENT("Spot Instance Interruption Warning", "")
#define HEALTH(category, status)                                                               \
    "{\"version\": \"0\", \"source\": \"aws.health\", \"detail-type\": \"AWS Health Event\", " \
    "\"detail\": {\"service\": \"EC2\", \"eventTypeCategory\": \"" category                    \
    "\", \"statusCode\": \"" status                                                            \
    "\", \"affectedEntities\": [{\"entityValue\": \"i-1\"}, {\"entityValue\": \"i-2\"}, "      \
    "{\"entityValue\": \"i-3\", \"status\": \"RESOLVED\"}]}}"

struct rig {
    struct fake_platform *fake;
    struct fake_aws *cloud;
    struct aws aws;
    struct arena arena;
    struct buf heard; /* "kind:instance ..." */
    VEC(const char *) ids;
};

/* Takes the place of the launcher's record of the cluster's instances. */
const struct aws_instance *aws_instances_cached(const struct aws_instances *instances,
                                                const char *provider_id)
{
    static const struct aws_instance ours;

    return text_starts_with(provider_id, "aws:///z/i-") ? &ours : NULL;
}

static void on_notice(void *context, const struct interruption *notice)
{
    struct rig *rig = context;

    buf_separate(&rig->heard, " ");
    buf_printf(&rig->heard, "%s:%s", interruption_kind_name(notice->kind), notice->instance_id);
    vec_push_in(&rig->arena, &rig->ids, arena_strdup(&rig->arena, notice->id));
}

static int setup(void **state)
{
    struct rig *rig = test_calloc(1, sizeof(*rig));

    rig->fake = fake_platform_new(1);
    rig->cloud = fake_aws_new(rig->fake);
    rig->aws = (struct aws){
        .provider = {.interruptions = {on_notice, rig}},
        .options = {.interruption_queue = "q"},
        .platform = &rig->fake->platform,
        .client = fake_aws_client(rig->cloud),
    };
    fake_aws_always(rig->cloud, "GetQueueUrl", "{QueueUrl: 'https://sqs.invalid/1/q'}");
    fake_aws_always(rig->cloud, "ReceiveMessage", "{}");
    fake_aws_always(rig->cloud, "DeleteMessage", "{}");
    fake_aws_always(rig->cloud, "DescribeInstanceStatus", "{}");
    rig->aws.notices = aws_notices_new(&rig->aws);
    aws_notices_start(rig->aws.notices);
    *state = rig;
    return 0;
}

static int teardown(void **state)
{
    struct rig *rig = *state;

    aws_notices_free(rig->aws.notices);
    aws_client_free(rig->aws.client);
    fake_aws_free(rig->cloud);
    fake_platform_free(rig->fake);
    arena_done(&rig->arena);
    buf_done(&rig->heard);
    test_free(rig);
    return 0;
}

static const char *heard_within(struct rig *rig, int64_t duration_ms)
{
    buf_truncate(&rig->heard, 0);
    rig->ids.count = 0;
    fake_platform_run(rig->fake, duration_ms);
    return buf_text(&rig->heard);
}

static const char *deliver(struct rig *rig, const char *receipt, const char *body)
{
    fake_aws_once(rig->cloud, "ReceiveMessage",
                  arena_printf(&rig->arena,
                               "{Messages: [{MessageId: m, ReceiptHandle: %s, Body: '%s'}]}",
                               receipt, body));
    return heard_within(rig, 2 * SECOND_MS);
}

static size_t deletions_after_acknowledging(struct rig *rig, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++)
        aws_notices_acknowledge(rig->aws.notices, rig->ids.items[i]);
    fake_platform_run(rig->fake, 100);
    return fake_aws_count(rig->cloud, "DeleteMessage");
}

static void each_message_is_understood_and_then_deleted(void **state)
{
    struct rig *rig = *state;
    static const char *const cases[][2] = {
        {SPOT_WARNING, "spot_interrupted:i-1"},
        {EC2_EVENT("Instance Rebalance Recommendation", ""), "rebalance_recommendation:i-1"},
        {EC2_EVENT("Capacity Reservation Instance Interruption Warning", ""),
         "capacity_reservation_interrupted:i-1"},
        {STATE("stopping"), "instance_stopped:i-1"},
        {STATE("stopped"), "instance_stopped:i-1"},
        {STATE("shutting-down"), "instance_terminated:i-1"},
        {STATE("terminated"), "instance_terminated:i-1"},
        {HEALTH("scheduledChange", "upcoming"), "scheduled_change:i-1 scheduled_change:i-2"},
        {HEALTH("scheduledChange", "closed"), ""},
        {HEALTH("issue", "open"), ""},
        {STATE("running"), ""},
        {EC2_EVENT("AMI State Change", ""), ""},
        {"[1]", ""},
        {"{broken", ""},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_string_equal(deliver(rig, "r", cases[i][0]), cases[i][1]);
        assert_int_equal(fake_aws_count(rig->cloud, "DeleteMessage"), i + !*cases[i][1]);
        assert_int_equal(deletions_after_acknowledging(rig, 0, rig->ids.count), i + 1);
    }
}

static void deletion_waits_for_every_instance_and_uses_the_last_receipt(void **state)
{
    struct rig *rig = *state;

    deliver(rig, "old", HEALTH("scheduledChange", "upcoming"));

    const char *first_id = rig->ids.items[0];

    deliver(rig, "new", HEALTH("scheduledChange", "upcoming"));
    assert_string_equal(rig->ids.items[0], first_id);
    assert_int_equal(deletions_after_acknowledging(rig, 0, 1), 0);
    assert_int_equal(deletions_after_acknowledging(rig, 0, 1), 0);
    assert_int_equal(deletions_after_acknowledging(rig, 1, 2), 1);
    assert_string_equal(
        fake_aws_parameter(fake_aws_request(rig->cloud, "DeleteMessage", 0), "ReceiptHandle"),
        "new");
}

static void errors_back_off_and_stopping_is_silent(void **state)
{
    struct rig *rig = *state;

    fake_aws_once_refuse(rig->cloud, "GetQueueUrl", 400, "QueueDoesNotExist");
    fake_aws_always_refuse(rig->cloud, "ReceiveMessage", 403, "AccessDenied");
    fake_platform_run(rig->fake, 5 * MINUTE_MS);
    assert_in_range(fake_aws_count(rig->cloud, "ReceiveMessage"), 15, 35);

    fake_aws_always(rig->cloud, "ReceiveMessage", "{}");
    fake_platform_run(rig->fake, 20 * SECOND_MS);
    assert_string_equal(deliver(rig, "r", SPOT_WARNING), "spot_interrupted:i-1");

    aws_notices_stop(rig->aws.notices);
    fake_platform_run(rig->fake, SECOND_MS);

    uint32_t requests = rig->cloud->requests.count;

    assert_int_equal(deletions_after_acknowledging(rig, 0, 1), 0);
    fake_platform_run(rig->fake, HOUR_MS);
    assert_int_equal(rig->cloud->requests.count, requests);
}

#define STATUS(id, more) "{instanceId: " id ", availabilityZone: z, " more "}, "
#define FAILED \
    "{status: impaired, details: [{status: failed, impairedSince: '2026-06-01T12:00:00Z'}]}"

static void status_checks_must_fail_for_two_minutes(void **state)
{
    struct rig *rig = *state;

    /* clang-format off */
    fake_aws_always(rig->cloud, "DescribeInstanceStatus", "{instanceStatusSet: ["
        STATUS("i-1", "instanceStatus: " FAILED)
        STATUS("i-2", "systemStatus: {status: impaired, details: [{status: failed}]}")
        STATUS("i-3", "eventsSet: [{code: instance-retirement}]")
        STATUS("i-4", "eventsSet: [{code: system-reboot, description: '[Completed] Reboot'}]")
        STATUS("i-5", "instanceStatus: {status: initializing}")
        STATUS("foreign", "instanceStatus: " FAILED) "]}");
    /* clang-format on */
    rig->aws.metrics = metrics_new();
    assert_string_equal(heard_within(rig, MINUTE_MS), "event_status:i-3");
    assert_string_equal(heard_within(rig, MINUTE_MS), "event_status:i-3");
    aws_notices_acknowledge(rig->aws.notices, rig->ids.items[0]);
    assert_string_equal(heard_within(rig, MINUTE_MS), "instance_status:i-1 system_status:i-2");
    aws_notices_acknowledge(rig->aws.notices, rig->ids.items[0]);
    assert_string_equal(heard_within(rig, MINUTE_MS), "system_status:i-2");

    SCOPED_BUF(text);

    metrics_write(rig->aws.metrics, &text);
    assert_contains(buf_text(&text), "karpenter_interruption_instance_status_unhealthy_total"
                                     "{category=\"SystemStatus\"} 1\n");
    metrics_free(rig->aws.metrics);
    rig->aws.metrics = NULL;
}

#define NOTICES_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        NOTICES_TEST(each_message_is_understood_and_then_deleted),
        NOTICES_TEST(deletion_waits_for_every_instance_and_uses_the_last_receipt),
        NOTICES_TEST(errors_back_off_and_stopping_is_silent),
        NOTICES_TEST(status_checks_must_fail_for_two_minutes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
