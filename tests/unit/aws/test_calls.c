/* Calls to AWS: the protocols, errors, retries, paging and the gate. */
#include <string.h>

#include "aws/api_rig.h"

static const struct aws_request SUBNETS = {AWS_EC2, "DescribeSubnets"};
static const struct aws_request PAGED = {AWS_EC2, "DescribeSubnets", .paged = true};
static const struct aws_request FLEET = {AWS_EC2, "CreateFleet", .writes = true};
static const struct aws_request PARAMETER = {AWS_SSM, "GetParameter"};

/* A server that sends exactly this, and keeps the last request's body and type. */
struct raw {
    int status;
    const char *body;
    const char *headers;
    char received[512];
};

static void send_raw(void *context, const struct fake_aws_request *request,
                     struct fake_exchange *exchange)
{
    struct raw *raw = context;
    const char *body = exchange->request.body;

    snprintf(raw->received, sizeof(raw->received), "%s %s %s", exchange->request.method,
             body ? fake_header(exchange, "Content-Type") : exchange->path, body ? body : "");
    fake_begin(exchange, raw->status, raw->headers);
    fake_send(exchange, raw->body, strlen(raw->body));
    fake_finish(exchange);
}

static struct api_outcome *call_raw(struct api_rig *rig, struct aws_request request,
                                    const char *parameters, struct raw *raw)
{
    fake_aws_handle(rig->aws, request.action, send_raw, raw);
    return api_call(rig, request, parameters);
}

static void ec2_speaks_forms_and_xml(void **state)
{
    struct raw raw = {200, "<?xml version=\"1.0\"?>\n<DescribeSubnetsResponse xmlns=\"x\">\n"
                           " <subnetSet>\n  <item><id>a</id><tagSet/></item>\n"
                           "  <item><id> &lt;b&amp;\n\xc3\xa9</id></item>\n </subnetSet>\n"
                           "</DescribeSubnetsResponse>"};
    struct api_outcome *outcome = call_raw(
        *state, SUBNETS,
        "{Filter: [{Name: 'tag:a b', Value: ['*', \"+&=%20~\\n\xc3\xa9\", '']}], Max: 1e15,"
        " Price: 0.25, DryRun: true, Unset: null, Empty: []}",
        &raw);

    assert_string_equal(raw.received,
                        "POST application/x-www-form-urlencoded; charset=utf-8 "
                        "Action=DescribeSubnets&Version=2016-11-15&Filter.1.Name=tag%3Aa+b"
                        "&Filter.1.Value.1=%2A&Filter.1.Value.2=%2B%26%3D%2520~%0A%C3%A9"
                        "&Filter.1.Value.3=&Max=1000000000000000&Price=0.25&DryRun=true");
    assert_string_equal(
        buf_text(outcome->pages),
        "{\"subnetSet\":[{\"id\":\"a\",\"tagSet\":\"\"},{\"id\":\" <b&\\n\xc3\xa9\"}]}");
}

static void iam_lists_have_members_and_replies_a_result(void **state)
{
    struct aws_request request = {AWS_IAM, "Tag"};
    struct raw raw = {200, "<TagResponse><TagResult><Roles><member>r</member></Roles></TagResult>"
                           "<ResponseMetadata/></TagResponse>"};

    assert_string_equal(buf_text(call_raw(*state, request, "Tags: [{Key: k}]", &raw)->pages),
                        "{\"Roles\":[\"r\"]}");
    assert_contains(raw.received, "Version=2010-05-08&Tags.member.1.Key=k");
    raw.body = "<TagResponse><ResponseMetadata><RequestId/></ResponseMetadata></TagResponse>";
    assert_string_equal(buf_text(call_raw(*state, request, NULL, &raw)->pages), "{}");
}

static void json_services_and_eks(void **state)
{
    struct aws_request eks = {AWS_EKS, "DescribeCluster", .path = "/clusters/c"};
    struct raw raw = {200, "{\"a\": 1}"};

    assert_string_equal(buf_text(call_raw(*state, PARAMETER, "Name: p", &raw)->pages), "{\"a\":1}");
    assert_string_equal(raw.received, "POST application/x-amz-json-1.1 {\"Name\":\"p\"}");
    assert_string_equal(buf_text(call_raw(*state, eks, NULL, &raw)->pages), "{\"a\":1}");
    assert_string_equal(raw.received, "GET /clusters/c ");
    raw.body = "";
    assert_string_equal(
        buf_text(call_raw(*state, (struct aws_request){AWS_SQS, "Purge"}, NULL, &raw)->pages),
        "{}");
    assert_string_equal(raw.received, "POST application/x-amz-json-1.0 {}");
}

static void a_reply_that_is_not_aws_is_no_empty_list(void **state)
{
    SCOPED_BUF(deep);

    for (int i = 0; i < 100; i++)
        buf_add_text(&deep, i < 50 ? "<DescribeSubnetsResponse>" : "</DescribeSubnetsResponse>");

    const char *bodies[] = {"",
                            "<html><body>Sign in</body></html>",
                            "<DescribeSubnetsResponse><subnetSet><item><id>a</id></item>",
                            "<!DOCTYPE a [<!ENTITY b \"c\">]><DescribeSubnetsResponse/>",
                            "[]",
                            deep.data};

    for (size_t i = 0; i < LENGTH(bodies); i++) {
        struct raw raw = {200, bodies[i]};
        struct api_outcome *outcome = call_raw(*state, SUBNETS, NULL, &raw);

        assert_int_equal(outcome->error.kind, ERROR_UNKNOWN);
        assert_contains(outcome->error.text, "ec2:DescribeSubnets: the reply cannot be read");
        if (*bodies[i])
            assert_int_equal(call_raw(*state, PARAMETER, NULL, &raw)->error.kind, ERROR_UNKNOWN);
    }
}

static void codes_decide_the_kind_and_the_attempts(void **state)
{
    static const struct {
        enum aws_service service;
        int status;
        const char *code;
        enum error_kind kind;
        size_t attempts;
    } CASES[] = {
        {AWS_EC2, 403, "UnauthorizedOperation", ERROR_DENIED, 1},
        {AWS_SSM, 400, "AccessDeniedException", ERROR_DENIED, 1},
        {AWS_EC2, 400, "AuthFailure.ServiceLinkedRoleCreationNotPermitted", ERROR_DENIED, 1},
        {AWS_EC2, 401, "AuthFailure", ERROR_DENIED, 2},
        {AWS_EC2, 412, "DryRunOperation", ERROR_INVALID, 1},
        {AWS_EC2, 400, "InvalidInstanceID.NotFound", ERROR_NOT_FOUND, 1},
        {AWS_EC2, 400, "InvalidLaunchTemplateName.NotFoundException", ERROR_NOT_FOUND, 1},
        {AWS_IAM, 404, "NoSuchEntity", ERROR_NOT_FOUND, 1},
        {AWS_SQS, 400, "QueueDoesNotExist", ERROR_NOT_FOUND, 1},
        {AWS_IAM, 409, "EntityAlreadyExists", ERROR_EXISTS, 1},
        {AWS_EC2, 400, "InvalidLaunchTemplateName.AlreadyExistsException", ERROR_EXISTS, 1},
        {AWS_IAM, 409, "LimitExceeded", ERROR_INVALID, 1},
        {AWS_EC2, 400, "VcpuLimitExceeded", ERROR_INVALID, 1},
        {AWS_EC2, 500, "InsufficientInstanceCapacity", ERROR_INVALID, 1},
        {AWS_EC2, 503, "RequestLimitExceeded", ERROR_THROTTLED, 3},
        {AWS_PRICING, 400, "ThrottlingException", ERROR_THROTTLED, 3},
        {AWS_EC2, 503, "Unavailable", ERROR_UNKNOWN, 3},
    };
    struct api_rig *rig = *state;

    for (size_t i = 0; i < LENGTH(CASES); i++) {
        const char *action = arena_printf(&rig->arena, "Action%zu", i);

        fake_aws_always_refuse(rig->aws, action, CASES[i].status, CASES[i].code);

        struct api_outcome *outcome =
            api_call(rig, (struct aws_request){CASES[i].service, action}, NULL);

        assert_string_equal(outcome->code, CASES[i].code);
        assert_int_equal(outcome->error.kind, CASES[i].kind);
        assert_int_equal(fake_aws_count(rig->aws, action), CASES[i].attempts);
    }
}

static void refusals_come_in_many_shapes(void **state)
{
    struct {
        struct raw raw;
        const char *text;
    } cases[] = {
        {{400, "{\"__type\": \"com.amazonaws.sqs#Odd\", \"Message\": \"m\"}"}, "Parameter: Odd: m"},
        {{404, "{\"message\": \"m\"}", "x-amzn-errortype: Odd:http://a/#b\n"}, "Parameter: Odd: m"},
        {{400, "<ErrorResponse><Error><Code>Odd</Code></Error></ErrorResponse>"}, "Parameter: Odd"},
        {{404, "<html>not here"}, "ssm:GetParameter: HTTP 404"},
        {{302, ""}, "ssm:GetParameter: HTTP 302"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct api_outcome *outcome = call_raw(*state, PARAMETER, NULL, &cases[i].raw);

        assert_contains(outcome->error.text, cases[i].text);
        assert_int_equal(outcome->error.kind, ERROR_INVALID);
    }
}

static void a_denial_names_the_action_and_no_secret(void **state)
{
    struct raw raw = {403, "<Response><Errors><Error><Code>UnauthorizedOperation</Code><Message>No."
                           " Encoded authorization failure message: x</Message></Error></Errors>"
                           "</Response>"};

    api_set(*state, "AWS_SESSION_TOKEN=hush");
    assert_string_equal(call_raw(*state, FLEET, NULL, &raw)->error.text,
                        "ec2:CreateFleet is denied: UnauthorizedOperation: No.");
    raw.body = "{\"__type\": \"InvalidSignatureException\", \"message\": \"Saw:hush\\nhush\"}";
    assert_string_equal(call_raw(*state, PARAMETER, NULL, &raw)->error.text,
                        "ssm:GetParameter is denied: AWS refuses the credentials from the "
                        "environment: InvalidSignatureException: Saw:");
    assert_null(strstr(api_log(*state), "hush"));
}

static int64_t gap_ms(struct api_rig *rig, const char *action, int index)
{
    return fake_aws_request(rig->aws, action, index)->at_ms -
           fake_aws_request(rig->aws, action, index - 1)->at_ms;
}

static void throttling_backs_off_up_to_a_limit(void **state)
{
    struct api_rig *rig = *state;
    struct raw raw = {429, "", "Retry-After: 7\n"};

    api_set(rig, "AWS_MAX_ATTEMPTS=9");
    fake_aws_always_refuse(rig->aws, "CreateFleet", 503, "RequestLimitExceeded");
    assert_int_equal(api_call(rig, FLEET, NULL)->error.kind, ERROR_THROTTLED);
    assert_int_equal(fake_aws_count(rig->aws, "CreateFleet"), 9);
    assert_in_range(gap_ms(rig, "CreateFleet", 1), 500, 1001);
    assert_in_range(gap_ms(rig, "CreateFleet", 3), 2000, 4001);
    assert_in_range(gap_ms(rig, "CreateFleet", 8), 10000, 20001);
    assert_int_equal(call_raw(rig, PARAMETER, NULL, &raw)->error.kind, ERROR_THROTTLED);
    assert_in_range(gap_ms(rig, "GetParameter", 1), 7000, 7001);
}

static void an_outage_uses_up_the_retries_until_calls_succeed(void **state)
{
    struct api_rig *rig = *state;

    fake_aws_always_refuse(rig->aws, "CreateFleet", 500, "InternalError");
    fake_aws_always(rig->aws, "DescribeSubnets", "{}");
    for (int i = 0; i < 60; i++)
        api_call(rig, FLEET, NULL);
    assert_int_equal(fake_aws_count(rig->aws, "CreateFleet"), 60 + 100);
    for (int i = 0; i < 5; i++)
        api_call(rig, SUBNETS, NULL);
    api_call(rig, FLEET, NULL);
    assert_int_equal(fake_aws_count(rig->aws, "CreateFleet"), 160 + 2);
}

static void a_lost_write_stays_unknown_until_one_succeeds(void **state)
{
    struct api_rig *rig = *state;
    struct aws_request once = FLEET;

    fake_aws_once_cut(rig->aws, "CreateFleet");
    fake_aws_once(rig->aws, "CreateFleet", "fleetId: f");
    assert_int_equal(api_call(rig, FLEET, "ClientToken: t")->error.kind, ERROR_NONE);
    assert_string_equal(
        fake_aws_parameter(fake_aws_request(rig->aws, "CreateFleet", 1), "ClientToken"), "t");

    fake_aws_once_cut(rig->aws, "CreateFleet");
    fake_aws_once_refuse(rig->aws, "CreateFleet", 400, "InvalidLaunchTemplateId.NotFound");
    assert_int_equal(api_call(rig, FLEET, NULL)->error.kind, ERROR_UNKNOWN);

    once.once = true;
    fake_aws_once_refuse(rig->aws, "CreateFleet", 503, "RequestLimitExceeded");
    fake_aws_once_cut(rig->aws, "CreateFleet");
    assert_int_equal(api_call(rig, once, NULL)->error.kind, ERROR_UNKNOWN);
    assert_int_equal(fake_aws_count(rig->aws, "CreateFleet"), 6);

    rig->fake->serve = NULL;
    assert_int_equal(api_call(rig, FLEET, NULL)->error.kind, ERROR_UNREACHABLE);
}

static void the_gate_is_asked_at_every_attempt(void **state)
{
    struct api_rig *rig = *state;

    fake_aws_once_cut(rig->aws, "CreateFleet");
    fake_aws_always(rig->aws, "DescribeSubnets", "{}");

    struct api_outcome *lost = api_start(rig, FLEET, NULL);

    fake_platform_run(rig->fake, 10);
    rig->fake->latency_ms = 20;

    struct api_outcome *connecting = api_start(rig, FLEET, NULL);

    fake_platform_run(rig->fake, 10);
    rig->aws->read_only = true;
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_int_equal(lost->error.kind, ERROR_UNKNOWN);
    assert_int_equal(connecting->error.kind, ERROR_READ_ONLY);
    assert_int_equal(api_call(rig, FLEET, NULL)->error.kind, ERROR_READ_ONLY);
    assert_int_equal(api_call(rig, SUBNETS, NULL)->error.kind, ERROR_NONE);
    assert_int_equal(fake_aws_count(rig->aws, "CreateFleet"), 1);

    /* Calls that are not declared as writes. */
    static const struct aws_request unmarked[] = {
        {AWS_EC2, "CreateTags"}, {AWS_SQS, "ReceiveMessage"}, {AWS_IAM, "TagInstanceProfile"}};

    for (size_t i = 0; i < LENGTH(unmarked); i++) {
        assert_int_equal(api_call(rig, unmarked[i], NULL)->error.kind, ERROR_READ_ONLY);
        assert_int_equal(fake_aws_count(rig->aws, unmarked[i].action), 0);
    }
}

static void paging_goes_through_empty_and_throttled_pages(void **state)
{
    struct api_rig *rig = *state;
    const char *pages[] = {"{s: [a], nextToken: A}", "nextToken: B", "{s: [b], nextToken: ''}"};

    for (size_t i = 0; i < LENGTH(pages); i++) {
        fake_aws_once_refuse(rig->aws, "DescribeSubnets", 503, "RequestLimitExceeded");
        fake_aws_once(rig->aws, "DescribeSubnets", pages[i]);
    }
    assert_string_equal(buf_text(api_call(rig, PAGED, "MaxResults: 5")->pages),
                        "{\"s\":[\"a\"],\"nextToken\":\"A\"}{\"nextToken\":\"B\"}"
                        "{\"s\":[\"b\"],\"nextToken\":\"\"}");

    const struct fake_aws_request *last = fake_aws_request(rig->aws, "DescribeSubnets", -1);

    assert_string_equal(fake_aws_parameter(last, "NextToken"), "B");
    assert_string_equal(fake_aws_parameter(last, "MaxResults"), "5");

    fake_aws_once(rig->aws, "List", "{IsTruncated: true, Marker: m}");
    fake_aws_once(rig->aws, "List", "{IsTruncated: false, Marker: m}");
    assert_int_equal(
        api_call(rig, (struct aws_request){AWS_IAM, "List", .paged = true}, NULL)->error.kind,
        ERROR_NONE);
    assert_string_equal(fake_aws_parameter(fake_aws_request(rig->aws, "List", 1), "Marker"), "m");
}

static void a_circle_of_pages_is_an_error(void **state)
{
    struct api_rig *rig = *state;

    fake_aws_once(rig->aws, "DescribeSubnets", "nextToken: A");
    fake_aws_once(rig->aws, "DescribeSubnets", "nextToken: B");
    fake_aws_always(rig->aws, "DescribeSubnets", "nextToken: A");
    assert_contains(api_call(rig, PAGED, NULL)->error.text, "a page token came twice");
    assert_int_equal(api_call(rig, SUBNETS, NULL)->error.kind, ERROR_NONE);
    assert_int_equal(fake_aws_count(rig->aws, "DescribeSubnets"), 4);
}

static void cancel(void *context, const struct aws_reply *reply)
{
    assert_false(reply->last);
    operation_clear(context);
}

static void a_callback_may_stop_the_paging(void **state)
{
    struct api_rig *rig = *state;
    struct operation *call = NULL;

    rig->client = fake_aws_client(rig->aws);
    fake_aws_always(rig->aws, "DescribeSubnets", "nextToken: A");
    call = aws_call(rig->client, &PAGED, cancel, &call);
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_int_equal(fake_aws_count(rig->aws, "DescribeSubnets"), 1);
}

static void leaves_read_alike_from_xml_and_json(void **state)
{
    const char *text = "{\"i\":\"12\",\"n\":1.5,\"s\":\"0.25\",\"bad\":\"1x\",\"t\":\"true\","
                       "\"tags\":[{\"key\":\"a\",\"value\":\"1\"},{\"Key\":\"b\"}]}";
    struct error err;
    AUTO_JSON struct json *value = json_parse(text, strlen(text), &err);

    assert_int_equal(aws_int(json_get(value, "i"), -1), 12);
    assert_int_equal(aws_int(json_get(value, "bad"), 7), 7);
    assert_true(aws_number(json_get(value, "n"), 0) + aws_number(json_get(value, "s"), 0) == 1.75);
    assert_true(aws_number(json_get(value, "bad"), 7) == 7);
    assert_true(aws_is_true(json_get(value, "t")) && !aws_is_true(NULL));
    assert_string_equal(aws_tag(json_get(value, "tags"), "a"), "1");
    assert_string_equal(aws_tag(json_get(value, "tags"), "b"), "");
    assert_null(aws_tag(json_get(value, "tags"), "c"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(ec2_speaks_forms_and_xml),
        API_TEST(iam_lists_have_members_and_replies_a_result),
        API_TEST(json_services_and_eks),
        API_TEST(a_reply_that_is_not_aws_is_no_empty_list),
        API_TEST(codes_decide_the_kind_and_the_attempts),
        API_TEST(refusals_come_in_many_shapes),
        API_TEST(a_denial_names_the_action_and_no_secret),
        API_TEST(throttling_backs_off_up_to_a_limit),
        API_TEST(an_outage_uses_up_the_retries_until_calls_succeed),
        API_TEST(a_lost_write_stays_unknown_until_one_succeeds),
        API_TEST(the_gate_is_asked_at_every_attempt),
        API_TEST(paging_goes_through_empty_and_throttled_pages),
        API_TEST(a_circle_of_pages_is_an_error),
        API_TEST(a_callback_may_stop_the_paging),
        cmocka_unit_test(leaves_read_alike_from_xml_and_json),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
