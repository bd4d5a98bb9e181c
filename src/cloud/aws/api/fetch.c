#include "cloud/aws/api/fetch.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/api/metadata.h"

#define TEXT_LIMIT ((size_t)64 << 10)
#define STS_TIMEOUT_MS (15 * SECOND_MS)

struct fetch {
    struct operation operation;
    struct aws_client *client;
    const struct aws_source *source;
    struct aws_credentials *base;
    aws_fetch_fn *done;
    void *context;
    struct timer start;
    struct operation *step;
};

static void fetch_free(struct operation *operation)
{
    struct fetch *fetch = CONTAINER_OF(operation, struct fetch, operation);

    timer_stop(&fetch->start);
    operation_free(fetch->step);
    free(fetch);
}

static bool read_keys(const struct json *object, struct aws_keys *out, struct error *err)
{
    const char *token = aws_property(object, "SessionToken");
    const char *code = aws_property(object, "Code");
    const struct json *end = json_get(object, "Expiration");

    *out = (struct aws_keys){
        .id = aws_property(object, "AccessKeyId"),
        .secret = aws_property(object, "SecretAccessKey"),
        .token = token ? token : aws_property(object, "Token"),
    };
    if (code && !text_equal(code, "Success"))
        return error_set(err, ERROR_FAILED, "it answered %.64s", code);
    if (json_type(end) != JSON_NULL && !time_parse(json_string_or(end, ""), &out->expires_ms, err))
        return error_set(err, ERROR_INVALID, "Expiration is not an RFC 3339 time");
    return aws_keys_check(out, err);
}

static void deliver(struct fetch *fetch, const struct json *object)
{
    struct aws_keys keys;
    struct error error;

    if (read_keys(object, &keys, &error))
        fetch->done(fetch->context, &keys, NULL);
    else
        fetch->done(fetch->context, NULL, &error);
}

static void on_text(void *context, const char *text, const struct error *err)
{
    struct fetch *fetch = context;
    struct error error;
    AUTO_JSON struct json *object = err ? NULL : json_parse(text, strlen(text), &error);
    bool is_process = fetch->source->kind == AWS_SOURCE_PROCESS;

    if (err)
        error = *err;
    else if (object && is_process && json_int_or(json_get(object, "Version"), 0) != 1)
        error_set(&error, ERROR_INVALID, "Version must be 1");
    else if (object) {
        deliver(fetch, object);
        return;
    }
    if (is_process)
        error_wrap(&error, "credential_process");
    fetch->done(fetch->context, NULL, &error);
}

static void on_process_exit(void *context, const struct buf *output, const struct error *err)
{
    on_text(context, err ? NULL : buf_text(output), err);
}

static void on_role_assumed(void *context, const struct aws_reply *reply)
{
    struct fetch *fetch = context;

    if (reply->body)
        deliver(fetch, json_get(reply->body, "Credentials"));
    else
        fetch->done(fetch->context, NULL, &reply->error);
}

/* The kubelet replaces token files, so they are read each time. */
static bool read_token(const struct aws_source *source, struct buf *token, struct error *err)
{
    if (!source->token_file)
        buf_add_text(token, source->token ? source->token : "");
    else if (!buf_add_file(token, source->token_file, TEXT_LIMIT, err))
        return false;
    while (token->length && isspace((unsigned char)token->data[token->length - 1]))
        buf_truncate(token, token->length - 1);
    if (source->token_file && !token->length)
        return error_set(err, ERROR_INVALID, "%s is empty", source->token_file);
    return !strpbrk(buf_text(token), "\r\n") ||
           error_set(err, ERROR_INVALID, "the token has a line break");
}

static struct operation *assume_role(struct fetch *fetch, const char *token)
{
    const struct aws_source *source = fetch->source;
    AUTO_JSON struct json *parameters = json_new_object();
    AUTO_FREE char *session = xprintf("tenon-%" PRId64, aws_client_now_ms(fetch->client));
    struct aws_request request = {
        .service = AWS_STS,
        .action = token ? "AssumeRoleWithWebIdentity" : "AssumeRole",
        .parameters = parameters,
        .timeout_ms = STS_TIMEOUT_MS,
    };

    json_set_string(parameters, "RoleArn", source->role_arn);
    json_set_string(parameters, "RoleSessionName",
                    source->session_name ? source->session_name : session);
    json_set_string(parameters, "WebIdentityToken", token);
    json_set_string(parameters, "ExternalId", source->external_id);
    if (source->duration_seconds)
        json_set_int(parameters, "DurationSeconds", source->duration_seconds);
    return aws_call_as(fetch->client, fetch->base, &request, on_role_assumed, fetch);
}

static struct operation *run_process(struct fetch *fetch)
{
    const char *arguments[] = {"/bin/sh", "-c", fetch->source->command, NULL};
    struct process_request request = {
        .arguments = arguments, .timeout_ms = MINUTE_MS, .output_limit = TEXT_LIMIT};

    return platform_spawn(fetch->client->platform, &request, on_process_exit, fetch);
}

static struct operation *ask_instance(struct fetch *fetch, struct error *err)
{
    const char *endpoint = fetch->client->settings.metadata_url;

    if (endpoint)
        return aws_metadata_read(fetch->client->platform, endpoint,
                                 "/latest/meta-data/iam/security-credentials/", on_text, fetch);
    error_set(err, ERROR_FAILED,
              "AWS_EC2_METADATA_DISABLED is set, and there are no keys, profile, web identity or "
              "Pod Identity");
    return NULL;
}

static void start(void *context)
{
    struct fetch *fetch = context;
    const struct aws_source *source = fetch->source;
    struct aws_client *client = fetch->client;
    struct error error;
    SCOPED_BUF(token);

    if (!read_token(source, &token, &error)) {
        fetch->done(fetch->context, NULL, &error);
        return;
    }
    switch (source->kind) {
    case AWS_SOURCE_KEYS:
        fetch->done(fetch->context, &source->keys, NULL);
        return;
    case AWS_SOURCE_WEB_IDENTITY:
    case AWS_SOURCE_ROLE:
        fetch->step = assume_role(fetch, token.length ? token.data : NULL);
        break;
    case AWS_SOURCE_PROCESS:
        fetch->step = run_process(fetch);
        break;
    case AWS_SOURCE_CONTAINER:
        fetch->step =
            aws_agent_read(client->platform, source->url, token.length ? token.data : NULL,
                           client->settings.ca_pem, on_text, fetch);
        break;
    case AWS_SOURCE_INSTANCE:
        fetch->step = ask_instance(fetch, &error);
        break;
    }
    if (!fetch->step)
        fetch->done(fetch->context, NULL, &error);
}

struct operation *aws_fetch(struct aws_client *client, const struct aws_source *source,
                            struct aws_credentials *base, aws_fetch_fn *done, void *context)
{
    struct fetch *fetch = NEW(struct fetch);

    *fetch = (struct fetch){{fetch_free}, client, source, base, done, context};
    timer_init(&fetch->start, client->platform, start, fetch);
    timer_after(&fetch->start, 0);
    return &fetch->operation;
}
