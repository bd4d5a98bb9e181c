#include "support/fake_aws.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "codec/yaml.h"
#include "net/encoding.h"
#include "support/test.h"

#define ENDPOINT "http://127.0.0.1:4566"

struct fake_aws_rule {
    const char *action;
    bool once, used;
    const char *body; /* or else a handler, or a refusal; with none of them, the reply is lost */
    fake_aws_fn *handle;
    void *context;
    int status;
    const char *code;
};

static bool is_form(const struct fake_exchange *exchange)
{
    return exchange->request.body && text_starts_with(exchange->request.body, "Action=");
}

static bool is_ec2(const struct fake_exchange *exchange)
{
    return strstr(exchange->request.body, "&Version=2016-11-15") != NULL;
}

static struct json *read_form(const char *form)
{
    struct json *fields = json_new_object();

    while (*form) {
        AUTO_FREE char *key = xstrndup(form, strcspn(form, "="));
        SCOPED_BUF(value);

        assert_true(url_query_value(form, key, &value));
        json_add(fields, key, json_new_string(buf_text(&value)));
        form += strcspn(form, "&");
        form += *form == '&';
    }
    return fields;
}

static struct fake_aws_request *record(struct fake_aws *aws, const struct fake_exchange *exchange)
{
    struct fake_aws_request *request = ARENA_NEW(&aws->arena, struct fake_aws_request);
    const char *target = fake_header(exchange, "X-Amz-Target");
    const char *authorization = fake_header(exchange, "Authorization");
    const char *key = authorization ? strstr(authorization, "Credential=") : NULL;
    const char *action = exchange->path;
    struct error err;

    if (is_form(exchange)) {
        request->parameters = read_form(exchange->request.body);
        action = fake_aws_parameter(request, "Action");
    } else if (target) {
        request->parameters =
            json_parse(exchange->request.body, exchange->request.body_length, &err);
        assert_ok(request->parameters, &err);
        action = strchr(target, '.') + 1;
    } else if (text_starts_with(exchange->path, "/clusters/")) {
        action = "DescribeCluster";
    }
    json_give(&aws->arena, request->parameters);
    key = key ? strchr(key, '=') + 1 : "";
    request->action = arena_strdup(&aws->arena, action);
    request->key_id = arena_strndup(&aws->arena, key, strcspn(key, "/"));
    request->at_ms = aws->fake->monotonic_ms;
    vec_push_in(&aws->arena, &aws->requests, request);
    return request;
}

static struct fake_aws_rule *find_rule(struct fake_aws *aws, const char *action)
{
    struct fake_aws_rule *standing = NULL;

    VEC_EACH(item, &aws->rules) {
        struct fake_aws_rule *rule = *item;

        if (rule->used || !text_equal(rule->action, action))
            continue;
        if (rule->once) {
            rule->used = true;
            return rule;
        }
        standing = rule;
    }
    return standing;
}

static void serve(void *context, struct fake_exchange *exchange)
{
    const struct fake_aws_request *request = record(context, exchange);
    const struct fake_aws_rule *rule = find_rule(context, request->action);

    if (!rule)
        fail_msg("no reply is scripted for %s", request->action);
    else if (rule->body)
        fake_aws_answer(exchange, rule->body);
    else if (rule->handle)
        rule->handle(rule->context, request, exchange);
    else if (rule->code)
        fake_aws_refuse(exchange, rule->status, rule->code, "scripted");
    else
        fake_fail(exchange, ERROR_UNKNOWN);
}

bool fake_aws_serve(struct fake_aws *aws, struct fake_exchange *exchange)
{
    if (!text_starts_with(exchange->request.url, ENDPOINT "/"))
        return false;
    serve(aws, exchange);
    return true;
}

struct fake_aws *fake_aws_new(struct fake_platform *fake)
{
    struct fake_aws *aws = NEW(struct fake_aws);

    aws->fake = fake;
    aws->environment = json_new_object();
    json_set_string(aws->environment, "AWS_ACCESS_KEY_ID", "AKIDTEST");
    json_set_string(aws->environment, "AWS_SECRET_ACCESS_KEY", "test-secret");
    json_set_string(aws->environment, "AWS_REGION", "us-west-2");
    json_set_string(aws->environment, "AWS_ENDPOINT_URL", ENDPOINT);
    json_set_string(aws->environment, "AWS_EC2_METADATA_DISABLED", "true");
    fake->serve = serve;
    fake->serve_context = aws;
    return aws;
}

void fake_aws_free(struct fake_aws *aws)
{
    if (!aws)
        return;
    json_free(aws->environment);
    arena_done(&aws->arena);
    free(aws);
}

static const char *fake_aws_getenv(void *aws, const char *name)
{
    return json_string(json_get(((struct fake_aws *)aws)->environment, name));
}

static bool may_write(void *aws)
{
    return !((struct fake_aws *)aws)->read_only;
}

struct aws_client_options fake_aws_options(struct fake_aws *aws)
{
    return (struct aws_client_options){.platform = &aws->fake->platform,
                                       .getenv = fake_aws_getenv,
                                       .may_write = may_write,
                                       .context = aws};
}

struct aws_client *fake_aws_client(struct fake_aws *aws)
{
    struct aws_client_options options = fake_aws_options(aws);
    struct error err;
    struct aws_client *client = aws_client_new(&options, &err);

    assert_ok(client, &err);
    return client;
}

static void add_rule(struct fake_aws *aws, struct fake_aws_rule rule)
{
    rule.action = arena_strdup(&aws->arena, rule.action);
    rule.body = rule.body ? arena_strdup(&aws->arena, rule.body) : NULL;
    rule.code = arena_strdup_or_null(&aws->arena, rule.code);
    vec_push_in(&aws->arena, &aws->rules, arena_copy(&aws->arena, &rule, 1, sizeof(rule)));
}

void fake_aws_always(struct fake_aws *aws, const char *action, const char *body)
{
    add_rule(aws, (struct fake_aws_rule){action, .body = body});
}

void fake_aws_handle(struct fake_aws *aws, const char *action, fake_aws_fn *handle, void *context)
{
    add_rule(aws, (struct fake_aws_rule){action, .handle = handle, .context = context});
}

void fake_aws_always_refuse(struct fake_aws *aws, const char *action, int status, const char *code)
{
    add_rule(aws, (struct fake_aws_rule){action, .status = status, .code = code});
}

void fake_aws_once(struct fake_aws *aws, const char *action, const char *body)
{
    add_rule(aws, (struct fake_aws_rule){action, .once = true, .body = body});
}

void fake_aws_once_refuse(struct fake_aws *aws, const char *action, int status, const char *code)
{
    add_rule(aws, (struct fake_aws_rule){action, .once = true, .status = status, .code = code});
}

void fake_aws_once_cut(struct fake_aws *aws, const char *action)
{
    add_rule(aws, (struct fake_aws_rule){action, .once = true});
}

static void add_xml_text(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\r", *text))
            buf_printf(out, "&#%d;", *text);
        else
            buf_add_char(out, *text);
    }
}

static void add_element(struct buf *out, const char *name, const struct json *value,
                        const char *item_name)
{
    buf_printf(out, "<%s>", name);
    if (json_type(value) == JSON_BOOL || json_type(value) == JSON_NUMBER)
        json_write(out, value);
    add_xml_text(out, json_string_or(value, ""));
    JSON_EACH(member, value)
        add_element(out, json_type(value) == JSON_ARRAY ? item_name : json_key(member), member,
                    item_name);
    buf_printf(out, "</%s>", name);
}

void fake_aws_answer_json(struct fake_exchange *exchange, const struct json *body)
{
    SCOPED_ARENA(arena);
    SCOPED_BUF(action);
    SCOPED_BUF(out);

    if (!is_form(exchange) || !url_query_value(exchange->request.body, "Action", &action)) {
        json_write(&out, body);
    } else if (is_ec2(exchange)) {
        add_element(&out, arena_printf(&arena, "%sResponse", action.data), body, "item");
    } else {
        buf_printf(&out, "<%sResponse>", action.data);
        add_element(&out, arena_printf(&arena, "%sResult", action.data), body, "member");
        buf_printf(&out, "</%sResponse>", action.data);
    }
    fake_reply(exchange, 200, buf_text(&out));
}

void fake_aws_answer(struct fake_exchange *exchange, const char *body)
{
    struct error err;
    AUTO_JSON struct json *value = *body ? yaml_parse(body, strlen(body), &err) : json_new_object();

    assert_ok(value, &err);
    fake_aws_answer_json(exchange, value);
}

void fake_aws_refuse(struct fake_exchange *exchange, int status, const char *code,
                     const char *message)
{
    AUTO_JSON struct json *body = json_new_object();
    SCOPED_BUF(out);

    if (is_form(exchange)) {
        struct json *error = json_ensure_object(body, is_ec2(exchange) ? "Errors.Error" : "Error");

        json_set_string(error, "Code", code);
        json_set_string(error, "Message", message);
        add_element(&out, is_ec2(exchange) ? "Response" : "ErrorResponse", body, "");
    } else {
        json_set_string(body, "__type", code);
        json_set_string(body, "message", message);
        json_write(&out, body);
    }
    fake_reply(exchange, status, buf_text(&out));
}

size_t fake_aws_count(const struct fake_aws *aws, const char *action)
{
    size_t count = 0;

    VEC_EACH(request, &aws->requests)
        count += text_equal((*request)->action, action);
    return count;
}

const struct fake_aws_request *fake_aws_request(const struct fake_aws *aws, const char *action,
                                                int index)
{
    int left = index < 0 ? (int)fake_aws_count(aws, action) + index : index;

    VEC_EACH(request, &aws->requests)
        if (text_equal((*request)->action, action) && left-- == 0)
            return *request;
    fail_msg("there is no request %d of %s", index, action);
    return NULL;
}

const char *fake_aws_parameter(const struct fake_aws_request *request, const char *key)
{
    return json_string(json_get(request->parameters, key));
}
