/* Reading the environment and the profiles. Nothing here makes a request. */
#include <string.h>

#include "aws/api_rig.h"
#include "cloud/aws/api/settings.h"

static struct aws_settings load(struct api_rig *rig, const char *assignments)
{
    struct aws_client_options options = fake_aws_options(rig->aws);
    struct aws_settings settings;
    struct error err;

    api_set(rig, assignments);
    assert_ok(aws_settings_load(&options, &rig->arena, &settings, &err), &err);
    return settings;
}

/* The hosts are those of botocore 1.43's endpoint rules. */
static void each_partition_has_its_hosts(void **state)
{
    static const struct {
        enum aws_service service;
        const char *region;
        struct aws_variant variant;
        const char *host, *signed_for, *partition;
    } CASES[] = {
        {AWS_EC2, "us-west-2", {0}, "ec2.us-west-2.amazonaws.com", "us-west-2", "aws"},
        {AWS_STS, "cn-north-1", {0}, "sts.cn-north-1.amazonaws.com.cn", "cn-north-1", "aws-cn"},
        {AWS_SQS, "us-iso-west-1", {0}, "sqs.us-iso-west-1.c2s.ic.gov", NULL, "aws-iso"},
        {AWS_SSM, "us-isob-east-1", {0}, "ssm.us-isob-east-1.sc2s.sgov.gov", NULL, "aws-iso-b"},
        {AWS_EC2, "eusc-de-east-1", {0}, "ec2.eusc-de-east-1.amazonaws.eu", NULL, "aws-eusc"},
        {AWS_IAM, "eu-west-1", {0}, "iam.amazonaws.com", "us-east-1"},
        {AWS_IAM, "cn-northwest-1", {0}, "iam.cn-north-1.amazonaws.com.cn", "cn-north-1"},
        {AWS_IAM, "us-gov-east-1", {0}, "iam.us-gov.amazonaws.com", "us-gov-west-1", "aws-us-gov"},
        {AWS_IAM, "us-isof-east-1", {0}, "iam.us-isof-south-1.csp.hci.ic.gov", "us-isof-south-1"},
        {AWS_PRICING, "sa-east-1", {0}, "api.pricing.us-east-1.amazonaws.com", "us-east-1"},
        {AWS_PRICING, "ap-east-1", {0}, "api.pricing.ap-south-1.amazonaws.com", "ap-south-1"},
        {AWS_PRICING, "eu-west-1", {0}, "api.pricing.eu-central-1.amazonaws.com", "eu-central-1"},
        {AWS_PRICING, "cn-north-1", {0}, "api.pricing.cn-northwest-1.amazonaws.com.cn"},
        {AWS_EC2, "us-west-2", {true}, "ec2-fips.us-west-2.amazonaws.com"},
        {AWS_EKS, "us-west-2", {true}, "fips.eks.us-west-2.amazonaws.com"},
        {AWS_IAM, "us-west-2", {true}, "iam-fips.amazonaws.com"},
        {AWS_EC2, "us-gov-east-1", {true}, "ec2.us-gov-east-1.amazonaws.com"},
        {AWS_EC2, "us-west-2", {false, true}, "ec2.us-west-2.api.aws"},
        {AWS_IAM, "us-west-2", {false, true}, "iam.global.api.aws"},
        {AWS_EKS, "us-west-2", {true, true}, "eks-fips.us-west-2.api.aws"},
        {AWS_STS, "us-gov-east-1", {true, true}, "sts-fips.us-gov-east-1.api.aws"},
        {AWS_IAM, "us-gov-east-1", {true, true}, "iam.us-gov.api.aws"},
    };
    SCOPED_ARENA(arena);

    for (size_t i = 0; i < LENGTH(CASES); i++) {
        const char *region = CASES[i].region;

        assert_string_equal(aws_service_url(&arena, CASES[i].service, region, CASES[i].variant),
                            arena_printf(&arena, "https://%s", CASES[i].host));
        if (CASES[i].signed_for)
            assert_string_equal(aws_service_region(CASES[i].service, region), CASES[i].signed_for);
        if (CASES[i].partition)
            assert_string_equal(aws_partition_of(region), CASES[i].partition);
    }
}

static void the_most_specific_endpoint_wins(void **state)
{
    api_write(*state, ".aws/config",
              "[default]\nendpoint_url = http://localhost:4\nservices = local\n"
              "[services local]\nec2 =\n  endpoint_url = http://localhost:3/\n"
              "sqs =\n\tendpoint_url=http://localhost:5/path/\n");

    struct aws_settings settings =
        load(*state, "AWS_ENDPOINT_URL=http://localhost:2 AWS_ENDPOINT_URL_EC2=http://localhost:1");

    assert_string_equal(settings.endpoints[AWS_EC2], "http://localhost:1");
    assert_string_equal(settings.endpoints[AWS_SQS], "http://localhost:2");
    settings = load(*state, "AWS_ENDPOINT_URL= AWS_ENDPOINT_URL_EC2=");
    assert_string_equal(settings.endpoints[AWS_EC2], "http://localhost:3");
    assert_string_equal(settings.endpoints[AWS_SQS], "http://localhost:5/path");
    assert_string_equal(settings.endpoints[AWS_IAM], "http://localhost:4");
    settings = load(*state, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=True AWS_USE_FIPS_ENDPOINT=true");
    assert_null(settings.endpoints[AWS_EC2]);
    assert_true(settings.variant.fips && !settings.variant.dual_stack);
}

static void files_are_read_as_people_write_them(void **state)
{
    api_write(*state, ".aws/config",
              "\xef\xbb\xbf# comment\r\n[dev]\r\nregion = wrong\r\n"
              "[ profile  dev ] ; comment\r\n  Region=eu-west-1 # comment\r\n  max_attempts: 7\r\n"
              "  s3 =\r\n    region = wrong\r\n  aws_access_key_id = wrong\r\n"
              "[profile unused]\nsso_session = x\n");
    api_write(*state, "keys", "[dev]\naws_access_key_id = ID\naws_secret_access_key = a#b;c=");

    struct aws_settings settings =
        load(*state, NO_KEYS "AWS_REGION= AWS_PROFILE=dev AWS_SHARED_CREDENTIALS_FILE=~/keys");

    assert_string_equal(settings.region, "eu-west-1");
    assert_int_equal(settings.max_attempts, 7);
    assert_string_equal(settings.source->keys.id, "ID");
    assert_string_equal(settings.source->keys.secret, "a#b;c=");
    assert_string_equal(load(*state, "AWS_DEFAULT_REGION=us-east-2").region, "us-east-2");
    assert_string_equal(load(*state, "AWS_REGION=sa-east-1").region, "sa-east-1");
}

static void sources_have_an_order(void **state)
{
    api_write(*state, ".aws/config", "[default]\ncredential_process = true\n");
    assert_string_equal(load(*state, "AWS_WEB_IDENTITY_TOKEN_FILE=t AWS_ROLE_ARN=r "
                                     "AWS_CONTAINER_CREDENTIALS_FULL_URI=http://localhost:1/")
                            .source->name,
                        "the environment");
    assert_int_equal(load(*state, NO_KEYS).source->kind, AWS_SOURCE_WEB_IDENTITY);
    assert_int_equal(load(*state, "AWS_WEB_IDENTITY_TOKEN_FILE=").source->kind, AWS_SOURCE_PROCESS);
    api_write(*state, ".aws/config", "[default]\nregion = us-east-1\n");
    assert_int_equal(load(*state, "").source->kind, AWS_SOURCE_CONTAINER);
    assert_int_equal(load(*state, "AWS_CONTAINER_CREDENTIALS_FULL_URI=").source->kind,
                     AWS_SOURCE_INSTANCE);
}

static void bad_settings_are_refused_by_name(void **state)
{
    static const char *const CASES[][3] = {
        {"AWS_REGION=", "", "no AWS region: set AWS_REGION"},
        {"AWS_REGION=a.test/", "", "AWS_REGION: \"a.test/\" is not a region's name"},
        {"AWS_PROFILE=x", "", "AWS_PROFILE: the config and credentials files have no profile x"},
        {"AWS_MAX_ATTEMPTS=0", "", "AWS_MAX_ATTEMPTS: expected"},
        {"AWS_USE_FIPS_ENDPOINT=yes", "", "AWS_USE_FIPS_ENDPOINT: expected true or false"},
        {"AWS_USE_FIPS_ENDPOINT=true", "", "URL cannot be combined with AWS_USE_FIPS_ENDPOINT"},
        {"AWS_ENDPOINT_URL_SQS=localhost:1", "", "AWS_ENDPOINT_URL_SQS: expected http"},
        {"AWS_ENDPOINT_URL=http://a:hush@localhost", "", "AWS_ENDPOINT_URL: expected http"},
        {"AWS_CA_BUNDLE=/dev/null", "", "AWS_CA_BUNDLE: /dev/null holds no PEM certificate"},
        {"AWS_SECRET_ACCESS_KEY=", "", "the secret access key is missing"},
        {"AWS_SESSION_TOKEN=hush\n", "", "the session token has a space, a line break"},
        {NO_KEYS "AWS_WEB_IDENTITY_TOKEN_FILE=t", "", "needs AWS_ROLE_ARN"},
        {NO_KEYS "AWS_CONTAINER_CREDENTIALS_FULL_URI=http://agent.invalid/", "", "URI: expected"},
        {NO_KEYS "AWS_CONTAINER_CREDENTIALS_FULL_URI=http://localhost.invalid", "", "expected"},
        {"", "hush", "/.aws/config: line 2: expected"},
        {"", "[profile hush", "/.aws/config: line 2: expected"},
        {"", "services = s", "profile default: services: there is no section [services s]"},
        {NO_KEYS, "sso_session = s", "profile default: sso_session is not supported"},
        {NO_KEYS, "role_arn = r\nmfa_serial = m", "default: mfa_serial is not supported"},
        {NO_KEYS, "source_profile = p", "source_profile needs role_arn"},
        {NO_KEYS, "role_arn = r\nsource_profile = p", "there is no profile p"},
        {NO_KEYS, "role_arn = r\nsource_profile = p\ncredential_source = c", "set only one"},
        {NO_KEYS, "role_arn = r\ncredential_source = c", "credential_source: expected"},
        {NO_KEYS, "role_arn = r\nduration_seconds = 1h", "duration_seconds: expected"},
        {NO_KEYS,
         "role_arn = r\nsource_profile = p\n[profile p]\nrole_arn = r\nsource_profile = default",
         "the profiles form a loop"},
    };

    for (size_t i = 0; i < LENGTH(CASES); i++) {
        api_rig_setup(state);

        struct api_rig *rig = *state;

        api_set(rig, CASES[i][0]);
        api_write(rig, ".aws/config", arena_printf(&rig->arena, "[default]\n%s\n", CASES[i][1]));
        assert_contains(api_refusal(rig), CASES[i][2]);
        assert_null(strstr(api_refusal(rig), "hush"));
        api_rig_teardown(state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_partition_has_its_hosts),
        API_TEST(the_most_specific_endpoint_wins),
        API_TEST(files_are_read_as_people_write_them),
        API_TEST(sources_have_an_order),
        cmocka_unit_test(bad_settings_are_refused_by_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
