/* What reaches the AWS client: replies, notices, the shared files and credentials. */
#include <string.h>

#include "base/text.h"
#include "cloud/aws/api/protocol.h"
#include "cloud/aws/api/refusal.h"
#include "cloud/aws/notices/events.h"
#include "fuzz.h"
#include "support/fake_aws.h"

#define SECRET "s3cr3t-t0ken"

/* The body as a success in each protocol, and as a refusal. */
void fuzz_aws_reply(const struct fuzz_input *in)
{
    static const enum aws_service services[] = {AWS_EC2, AWS_IAM, AWS_SQS};
    static const char *const secrets[] = {SECRET};
    struct http_response response = {.status = 400};
    struct aws_refusal refusal;

    buf_add(&response.body, in->text, in->length);
    for (size_t i = 0; i < LENGTH(services); i++) {
        AUTO_JSON struct json *body =
            aws_decode(&(struct aws_request){services[i], "Get"}, &response.body, in->err);

        if (fuzz_accepted(in, body))
            assert(json_type(body) == JSON_OBJECT);
        aws_page_token(services[i], body);
    }
    aws_refusal_read(&response, secrets, LENGTH(secrets), &refusal);
    assert(refusal.error.kind != ERROR_NONE);
    assert(strstr(refusal.code, SECRET) || !strstr(refusal.error.text, SECRET));
    http_response_done(&response);
}

void fuzz_aws_notice(const struct fuzz_input *in)
{
    struct aws_event event;

    if (fuzz_accepted(in, aws_event_parse(in->text, in->arena, &event, in->err)))
        VEC_EACH(id, &event.instance_ids)
            assert(**id);
}

static struct fake_aws *keyless_account(void)
{
    struct fake_aws *aws = fake_aws_new(fake_platform_new(1));

    json_remove(aws->environment, "AWS_ACCESS_KEY_ID");
    json_remove(aws->environment, "AWS_SECRET_ACCESS_KEY");
    return aws;
}

static void account_free(struct fake_aws *aws)
{
    struct fake_platform *fake = aws->fake;

    fake_aws_free(aws);
    fake_platform_free(fake);
}

/* The input is both files. No call is made, and the environment's CA bundle hides the input's. */
void fuzz_aws_profiles(const struct fuzz_input *in)
{
    struct fake_aws *aws = keyless_account();
    struct aws_client_options options = fake_aws_options(aws);
    const char *path = fuzz_write_file(in, "config", in->text, in->length);

    json_remove(aws->environment, "AWS_REGION");
    json_remove(aws->environment, "AWS_ENDPOINT_URL");
    json_set_string(aws->environment, "AWS_CONFIG_FILE", path);
    json_set_string(aws->environment, "AWS_SHARED_CREDENTIALS_FILE", path);
    json_set_string(aws->environment, "AWS_CA_BUNDLE", path);

    struct aws_client *client = aws_client_new(&options, in->err);

    fuzz_accepted(in, client);
    aws_client_free(client);
    account_free(aws);
}

static void serve_keys(void *context, struct fake_exchange *exchange)
{
    const struct fuzz_input *in = context;

    for (const char *const *header = exchange->request.headers; header && *header; header++)
        assert(!strpbrk(*header, "\r\n"));
    fake_reply(exchange, 200, text_equal(exchange->path, "/keys") ? in->text : "{}");
}

static void note_reply(void *ended, const struct aws_reply *reply)
{
    *(bool *)ended = true;
}

/* The input is a container agent's answer, which is read as every other source's is. */
void fuzz_aws_keys(const struct fuzz_input *in)
{
    struct fake_aws *aws = keyless_account();
    bool ended = false;

    json_set_string(aws->environment, "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                    "http://127.0.0.1/keys");
    aws->fake->serve = serve_keys;
    aws->fake->serve_context = (void *)in;

    struct aws_client *client = fake_aws_client(aws);
    struct operation *call =
        aws_call(client, &(struct aws_request){AWS_SSM, "GetParameter"}, note_reply, &ended);

    fake_platform_run(aws->fake, 5 * MINUTE_MS);
    assert(ended);
    operation_free(call);
    aws_client_free(client);
    account_free(aws);
}
