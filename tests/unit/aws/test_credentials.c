/* Each source of credentials, and their expiry, against services on the fake platform. */
#include <string.h>

#include "aws/api_rig.h"
#include "base/text.h"

#define LOCAL "http://127.0.0.1:4566"
#define POD_IDENTITY NO_KEYS "AWS_CONTAINER_CREDENTIALS_FULL_URI=" LOCAL "/agent "
#define INSTANCE NO_KEYS "AWS_EC2_METADATA_DISABLED= AWS_EC2_METADATA_SERVICE_ENDPOINT=" LOCAL "/ "
#define TOKEN_PATH "/latest/api/token"
#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"
#define DOCUMENT_PATH "/latest/dynamic/instance-identity/document"
#define WEB_IDENTITY "AssumeRoleWithWebIdentity"

static const struct aws_request SUBNETS = {AWS_EC2, "DescribeSubnets"};

/* Hands out KEY1, KEY2 and so on. */
struct issuer {
    struct api_rig *rig;
    int64_t lifetime_ms;
    int issued;
    const char *authorization; /* of the last request */
};

static const char *next_keys(struct issuer *issuer, const char *token_name)
{
    int64_t end_ms = platform_now_ms(&issuer->rig->fake->platform) + issuer->lifetime_ms;

    return arena_printf(&issuer->rig->arena,
                        "{\"Version\": 1, \"AccessKeyId\": \"KEY%d\", \"SecretAccessKey\": "
                        "\"hush-secret\", \"%s\": \"hush-token\", \"Expiration\": \"%s\"}",
                        ++issuer->issued, token_name, time_format(end_ms).text);
}

static void serve_sts(void *context, const struct fake_aws_request *request,
                      struct fake_exchange *exchange)
{
    struct issuer *issuer = context;

    fake_aws_answer(exchange, arena_printf(&issuer->rig->arena, "Credentials: %s",
                                           next_keys(issuer, "SessionToken")));
}

static void serve_agent(void *context, const struct fake_aws_request *request,
                        struct fake_exchange *exchange)
{
    struct issuer *issuer = context;

    assert_string_equal(exchange->request.connection.proxy_url, "");
    issuer->authorization =
        arena_strdup_or_null(&issuer->rig->arena, fake_header(exchange, "Authorization"));
    fake_reply(exchange, 200, next_keys(issuer, "Token"));
}

static void serve_metadata(void *context, const struct fake_aws_request *request,
                           struct fake_exchange *exchange)
{
    assert_string_equal(exchange->request.connection.proxy_url, "");
    if (text_equal(exchange->path, TOKEN_PATH)) {
        assert_string_equal(exchange->request.method, "PUT");
        assert_non_null(fake_header(exchange, "X-aws-ec2-metadata-token-ttl-seconds"));
        fake_reply(exchange, 200, "session");
        return;
    }
    assert_string_equal(exchange->request.method, "GET");
    assert_string_equal(fake_header(exchange, "X-aws-ec2-metadata-token"), "session");
    if (text_equal(exchange->path, DOCUMENT_PATH))
        fake_reply(exchange, 200, "{\"region\": \"cn-north-1\"}");
    else if (text_equal(exchange->path, ROLES_PATH))
        fake_reply(exchange, 200, "node\n");
    else
        fake_reply(exchange, 200, next_keys(context, "Token"));
}

static bool run_process(void *context, const struct process_request *request, struct buf *output,
                        struct error *err)
{
    if (!text_equal(request->arguments[2], "vault 'a b'"))
        return error_set(err, ERROR_FAILED, "exit status 1");
    buf_add_text(output, next_keys(context, "SessionToken"));
    return true;
}

static struct issuer *issuer_new(struct api_rig *rig, const char *assignments)
{
    const char *paths[] = {TOKEN_PATH, ROLES_PATH, ROLES_PATH "node", DOCUMENT_PATH};
    struct issuer *issuer = ARENA_NEW(&rig->arena, struct issuer);

    *issuer = (struct issuer){rig, HOUR_MS};
    api_set(rig, assignments);
    fake_aws_always(rig->aws, "DescribeSubnets", "{}");
    fake_aws_handle(rig->aws, "AssumeRole", serve_sts, issuer);
    fake_aws_handle(rig->aws, WEB_IDENTITY, serve_sts, issuer);
    fake_aws_handle(rig->aws, "/agent", serve_agent, issuer);
    for (size_t i = 0; i < LENGTH(paths); i++)
        fake_aws_handle(rig->aws, paths[i], serve_metadata, issuer);
    rig->fake->process = run_process;
    rig->fake->process_context = issuer;
    return issuer;
}

/* The key that a call succeeds with. */
static const char *key_in_use(struct api_rig *rig)
{
    struct api_outcome *outcome = api_call(rig, SUBNETS, NULL);

    assert_ok(outcome->error.kind == ERROR_NONE, &outcome->error);
    assert_null(strstr(api_log(rig), "hush"));
    return fake_aws_request(rig->aws, "DescribeSubnets", -1)->key_id;
}

/* Why a call cannot leave. */
static const char *failure(struct api_rig *rig)
{
    struct api_outcome *outcome = api_call(rig, SUBNETS, NULL);

    assert_int_equal(outcome->error.kind, ERROR_UNREACHABLE);
    assert_null(strstr(outcome->error.text, "hush"));
    assert_null(strstr(api_log(rig), "hush"));
    return outcome->error.text;
}

static void set_token(struct api_rig *rig, const char *variable, const char *token)
{
    json_set_string(rig->aws->environment, variable, api_write(rig, "token", token));
}

static void a_web_identity_is_read_at_each_fetch(void **state)
{
    struct api_rig *rig = *state;

    issuer_new(rig, NO_KEYS "AWS_ROLE_ARN=arn:r AWS_ROLE_SESSION_NAME=s");
    set_token(rig, "AWS_WEB_IDENTITY_TOKEN_FILE", "hush-1\n");
    assert_string_equal(key_in_use(rig), "KEY1");

    const struct fake_aws_request *request = fake_aws_request(rig->aws, WEB_IDENTITY, 0);

    assert_string_equal(request->key_id, "");
    assert_string_equal(fake_aws_parameter(request, "RoleArn"), "arn:r");
    assert_string_equal(fake_aws_parameter(request, "RoleSessionName"), "s");
    assert_string_equal(fake_aws_parameter(request, "WebIdentityToken"), "hush-1");

    api_write(rig, "token", "hush-2");
    fake_platform_run(rig->fake, 2 * HOUR_MS);
    assert_string_equal(key_in_use(rig), "KEY2");
    request = fake_aws_request(rig->aws, WEB_IDENTITY, 1);
    assert_string_equal(fake_aws_parameter(request, "WebIdentityToken"), "hush-2");

    fake_aws_always_refuse(rig->aws, WEB_IDENTITY, 403, "AccessDenied");
    fake_platform_run(rig->fake, 2 * HOUR_MS);
    assert_contains(failure(rig), "no AWS credentials from AWS_WEB_IDENTITY_TOKEN_FILE: "
                                  "sts:AssumeRoleWithWebIdentity is denied");
    api_write(rig, "token", "");
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_contains(failure(rig), "/token is empty");
}

static void pod_identity_sends_the_current_token(void **state)
{
    struct api_rig *rig = *state;
    struct issuer *issuer = issuer_new(rig, POD_IDENTITY "AWS_CONTAINER_AUTHORIZATION_TOKEN=fixed");

    assert_string_equal(key_in_use(rig), "KEY1");
    assert_string_equal(issuer->authorization, "fixed");

    api_set(rig, "");
    set_token(rig, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "hush-1");
    fake_aws_once_cut(rig->aws, "/agent");
    assert_string_equal(key_in_use(rig), "KEY2");
    assert_string_equal(issuer->authorization, "hush-1");

    api_write(rig, "token", "hush-2");
    fake_platform_run(rig->fake, HOUR_MS);
    assert_string_equal(key_in_use(rig), "KEY3");
    assert_string_equal(issuer->authorization, "hush-2");
}

static void the_instance_gives_the_region_and_its_role(void **state)
{
    struct api_rig *rig = *state;

    issuer_new(rig, INSTANCE "AWS_REGION=");
    fake_aws_once_refuse(rig->aws, TOKEN_PATH, 403, "Forbidden");
    assert_contains(failure(rig),
                    "set AWS_REGION; the instance metadata: 127.0.0.1:4566: HTTP 403");
    fake_aws_once_refuse(rig->aws, ROLES_PATH, 404, "NotFound");
    assert_contains(failure(rig), "the instance has no role");
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_string_equal(key_in_use(rig), "KEY1");
    assert_string_equal(aws_client_region(rig->client), "cn-north-1");
    assert_string_equal(aws_client_partition(rig->client), "aws-cn");

    api_set(rig, "AWS_REGION=us-west-2");
    fake_aws_handle(rig->aws, TOKEN_PATH, NULL, NULL);
    assert_contains(failure(rig), "needs a hop limit of 2");

    size_t requests = rig->aws->requests.count;

    api_set(rig, "AWS_EC2_METADATA_DISABLED=true");
    assert_contains(failure(rig), "AWS_EC2_METADATA_DISABLED is set");
    assert_int_equal(rig->aws->requests.count, requests);
}

static void roles_are_assumed_along_a_chain(void **state)
{
    struct api_rig *rig = *state;

    issuer_new(rig, NO_KEYS "AWS_PROFILE=top");
    api_write(rig, ".aws/config",
              "[profile top]\nrole_arn = arn:top\nsource_profile = middle\nexternal_id = e\n"
              "duration_seconds = 1800\n"
              "[profile middle]\nrole_arn = arn:middle\nsource_profile = vault\n"
              "[profile vault]\ncredential_process = vault 'a b'\n");
    assert_string_equal(key_in_use(rig), "KEY3");

    const struct fake_aws_request *middle = fake_aws_request(rig->aws, "AssumeRole", 0);
    const struct fake_aws_request *top = fake_aws_request(rig->aws, "AssumeRole", 1);

    assert_string_equal(middle->key_id, "KEY1");
    assert_string_equal(fake_aws_parameter(middle, "RoleArn"), "arn:middle");
    assert_null(fake_aws_parameter(middle, "ExternalId"));
    assert_string_equal(top->key_id, "KEY2");
    assert_string_equal(fake_aws_parameter(top, "ExternalId"), "e");
    assert_string_equal(fake_aws_parameter(top, "DurationSeconds"), "1800");
    fake_platform_run(rig->fake, HOUR_MS);
    assert_string_equal(key_in_use(rig), "KEY6");
}

static void a_role_may_start_from_any_source(void **state)
{
    struct api_rig *rig = *state;
    const char *cases[][2] = {
        {"credential_source = Ec2InstanceMetadata", "KEY1"},
        {"credential_source = EcsContainer", "KEY3"},
        {"source_profile = default\naws_access_key_id = OWN\naws_secret_access_key = s", "OWN"},
        {arena_printf(&rig->arena, "web_identity_token_file = %s", api_write(rig, "t", "t")), ""},
    };

    issuer_new(rig, INSTANCE POD_IDENTITY);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        api_set(rig, "");
        api_write(rig, ".aws/config",
                  arena_printf(&rig->arena, "[default]\nrole_arn = r\n%s\n", cases[i][0]));
        key_in_use(rig);
        assert_string_equal(
            fake_aws_request(rig->aws, *cases[i][1] ? "AssumeRole" : WEB_IDENTITY, -1)->key_id,
            cases[i][1]);
    }
}

static void bad_answers_are_named_but_not_quoted(void **state)
{
    static const char *const CASES[][2] = {
        {"hush", "the access key ID is missing"},
        {"{AccessKeyId: a, Token: hush}", "the secret access key is missing"},
        {"{AccessKeyId: a, SecretAccessKey: \"hush\\n\"}", "a line break"},
        {"{AccessKeyId: a, SecretAccessKey: s, Expiration: hush}", "Expiration is not"},
        {"{Code: AssumeRoleUnauthorizedAccess}", "it answered AssumeRoleUnauthorizedAccess"},
    };
    struct api_rig *rig = *state;

    for (size_t i = 0; i < LENGTH(CASES); i++) {
        issuer_new(rig, POD_IDENTITY);
        fake_aws_once(rig->aws, "/agent", CASES[i][0]);
        assert_contains(failure(rig), CASES[i][1]);
    }
    api_set(rig, "");
    api_write(rig, ".aws/config", "[default]\ncredential_process = vault hush\n");
    assert_contains(failure(rig), "from profile default: credential_process: exit status 1");
}

static void keys_are_renewed_early_and_outlast_a_failing_source(void **state)
{
    struct api_rig *rig = *state;
    struct issuer *issuer = issuer_new(rig, POD_IDENTITY);

    for (int i = 0; i < 20; i++)
        api_start(rig, SUBNETS, NULL);
    fake_platform_run(rig->fake, 54 * MINUTE_MS);
    assert_string_equal(key_in_use(rig), "KEY1");
    assert_int_equal(issuer->issued, 1);

    fake_platform_run(rig->fake, 2 * MINUTE_MS);
    assert_string_equal(key_in_use(rig), "KEY1"); /* it does not wait */
    fake_platform_run(rig->fake, SECOND_MS);
    assert_string_equal(key_in_use(rig), "KEY2");

    fake_aws_always_refuse(rig->aws, "/agent", 400, "Broken");
    fake_platform_run(rig->fake, 56 * MINUTE_MS);
    for (int i = 0; i < 20; i++)
        assert_string_equal(key_in_use(rig), "KEY2");
    assert_int_equal(fake_aws_count(rig->aws, "/agent"), 3);
    assert_contains(api_log(rig), "cannot refresh AWS credentials");

    fake_platform_run(rig->fake, 5 * MINUTE_MS);
    assert_contains(failure(rig), "HTTP 400");
    assert_contains(failure(rig), "HTTP 400");
    assert_int_equal(fake_aws_count(rig->aws, "/agent"), 4);
    fake_aws_handle(rig->aws, "/agent", serve_agent, issuer);
    fake_platform_run(rig->fake, 15 * SECOND_MS);
    assert_string_equal(key_in_use(rig), "KEY3");
}

static void keys_that_arrive_expired_are_tried(void **state)
{
    struct issuer *issuer = issuer_new(*state, INSTANCE);

    issuer->lifetime_ms = -HOUR_MS;
    assert_string_equal(key_in_use(*state), "KEY1");
    assert_string_equal(key_in_use(*state), "KEY1");
    fake_platform_run(issuer->rig->fake, MINUTE_MS);
    assert_string_equal(key_in_use(*state), "KEY2");
}

static void refused_keys_are_fetched_again_once(void **state)
{
    struct api_rig *rig = *state;
    struct issuer *issuer = issuer_new(rig, POD_IDENTITY);

    for (int i = 0; i < 5; i++) {
        fake_aws_once_refuse(rig->aws, "DescribeSubnets", 400, "RequestExpired");
        api_start(rig, SUBNETS, NULL);
    }
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_int_equal(fake_aws_count(rig->aws, "DescribeSubnets"), 10);
    assert_string_equal(fake_aws_request(rig->aws, "DescribeSubnets", 5)->key_id, "KEY2");
    assert_int_equal(issuer->issued, 2);

    fake_aws_always_refuse(rig->aws, "DescribeSubnets", 400, "ExpiredToken");
    for (int i = 0; i < 10; i++)
        assert_int_equal(api_call(rig, SUBNETS, NULL)->error.kind, ERROR_DENIED);
    assert_int_equal(issuer->issued, 3);
}

static void serve_an_hour_ahead(void *context, const struct fake_aws_request *request,
                                struct fake_exchange *exchange)
{
    const char *refusal = "<Response><Errors><Error><Code>RequestExpired</Code></Error></Errors>"
                          "</Response>";

    if (text_starts_with(fake_header(exchange, "X-Amz-Date"), "20260601T1300")) {
        fake_aws_answer(exchange, "{}");
        return;
    }
    fake_begin(exchange, 400, "Date: Mon, 01 Jun 2026 13:00:00 GMT\n");
    fake_send(exchange, refusal, strlen(refusal));
    fake_finish(exchange);
}

static void a_wrong_clock_is_corrected(void **state)
{
    struct api_rig *rig = *state;

    fake_aws_handle(rig->aws, "DescribeSubnets", serve_an_hour_ahead, NULL);
    key_in_use(rig);
    key_in_use(rig);
    assert_int_equal(fake_aws_count(rig->aws, "DescribeSubnets"), 3);
}

static void a_client_may_go_at_any_step(void **state)
{
    struct api_rig *rig = *state;
    bool ended = false;

    issuer_new(rig, INSTANCE "AWS_REGION=");
    api_write(rig, ".aws/config",
              "[default]\nrole_arn = r\ncredential_source = Ec2InstanceMetadata\n");
    for (int steps = 0; !ended; steps++) {
        struct api_outcome *outcome = api_start(rig, SUBNETS, NULL);

        for (int i = 0; i < steps; i++)
            fake_platform_step(rig->fake, NEVER_MS);
        ended = outcome->ended;
        operation_clear(&outcome->call);
        api_set(rig, "");
        assert_false(fake_platform_step(rig->fake, NEVER_MS));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_web_identity_is_read_at_each_fetch),
        API_TEST(pod_identity_sends_the_current_token),
        API_TEST(the_instance_gives_the_region_and_its_role),
        API_TEST(roles_are_assumed_along_a_chain),
        API_TEST(a_role_may_start_from_any_source),
        API_TEST(bad_answers_are_named_but_not_quoted),
        API_TEST(keys_are_renewed_early_and_outlast_a_failing_source),
        API_TEST(keys_that_arrive_expired_are_tried),
        API_TEST(refused_keys_are_fetched_again_once),
        API_TEST(a_wrong_clock_is_corrected),
        API_TEST(a_client_may_go_at_any_step),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
