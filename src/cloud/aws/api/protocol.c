#include "cloud/aws/api/protocol.h"

#include <string.h>

#include "base/text.h"
#include "cloud/aws/api/xml.h"
#include "net/encoding.h"

/* Spaces go as "+", as botocore sends them: moto accepts nothing else. */
static void add_form_text(struct buf *out, const char *text)
{
    SCOPED_BUF(escaped);

    url_escape(&escaped, text);

    const char *rest = buf_text(&escaped);

    for (const char *space = NULL; (space = strstr(rest, "%20")); rest = space + 3) {
        buf_add(out, rest, (size_t)(space - rest));
        buf_add_char(out, '+');
    }
    buf_add_text(out, rest);
}

static void add_field(struct buf *out, const char *key, const char *text)
{
    buf_separate(out, "&");
    add_form_text(out, key);
    buf_add_char(out, '=');
    add_form_text(out, text);
}

/* `key` is the path to `value`, and is the same afterwards. */
static void add_fields(struct buf *out, struct buf *key, const struct json *value,
                       const char *before_index)
{
    size_t length = key->length;
    size_t index = 0;
    SCOPED_BUF(scalar);

    switch (json_type(value)) {
    case JSON_NULL:
        break;
    case JSON_STRING:
        add_field(out, buf_text(key), json_string(value));
        break;
    case JSON_BOOL:
    case JSON_NUMBER:
        json_write(&scalar, value);
        add_field(out, buf_text(key), buf_text(&scalar));
        break;
    case JSON_ARRAY:
    case JSON_OBJECT:
        JSON_EACH(member, value) {
            buf_separate(key, ".");
            if (json_type(value) == JSON_ARRAY)
                buf_printf(key, "%s%zu", before_index, ++index);
            else
                buf_add_text(key, json_key(member));
            add_fields(out, key, member, before_index);
            buf_truncate(key, length);
        }
        break;
    }
}

struct aws_message aws_encode(struct arena *arena, const struct aws_request *request,
                              const char *endpoint)
{
    const struct aws_service_facts *service = &AWS_SERVICES[request->service];
    struct aws_message message = {
        .method = "POST",
        .url = arena_printf(arena, "%s%s", endpoint, request->path ? request->path : "/"),
    };
    SCOPED_BUF(body);
    SCOPED_BUF(key);

    switch (service->protocol) {
    case AWS_PROTOCOL_REST:
        message.method = "GET";
        return message;
    case AWS_PROTOCOL_EC2:
    case AWS_PROTOCOL_QUERY:
        vec_push_in(arena, &message.headers,
                    "Content-Type: application/x-www-form-urlencoded; charset=utf-8");
        add_field(&body, "Action", request->action);
        add_field(&body, "Version", service->version);
        add_fields(&body, &key, request->parameters,
                   service->protocol == AWS_PROTOCOL_QUERY ? "member." : "");
        break;
    case AWS_PROTOCOL_JSON:
        vec_push_in(
            arena, &message.headers,
            arena_printf(arena, "Content-Type: application/x-amz-json-%s", service->version));
        vec_push_in(arena, &message.headers,
                    arena_printf(arena, "X-Amz-Target: %s.%s", service->target, request->action));
        json_write(&body, request->parameters);
        break;
    }
    message.body = arena_strdup(arena, buf_text(&body));
    return message;
}

/* Some other server's page must not pass for an empty list. */
static struct json *decode_xml(const struct aws_request *request, const struct buf *body,
                               struct error *err)
{
    AUTO_JSON struct json *document = aws_xml_parse(buf_text(body), body->length, err);
    struct json *parent = document;
    struct json *content = json_first(document);
    SCOPED_ARENA(arena);

    if (!document)
        return NULL;
    if (!text_equal(json_key(content), arena_printf(&arena, "%sResponse", request->action))) {
        error_set(err, ERROR_INVALID, "its root element is %s", json_key(content));
        return NULL;
    }
    if (AWS_SERVICES[request->service].protocol == AWS_PROTOCOL_QUERY) {
        parent = content;
        content = json_get(parent, arena_printf(&arena, "%sResult", request->action));
    }
    return json_type(content) == JSON_OBJECT ? json_detach(parent, content) : json_new_object();
}

static struct json *decode_json(const struct buf *body, struct error *err)
{
    struct json *value =
        body->length ? json_parse(body->data, body->length, err) : json_new_object();

    if (!value || json_type(value) == JSON_OBJECT)
        return value;
    error_set(err, ERROR_INVALID, "it is %s", json_type_name(value));
    json_free(value);
    return NULL;
}

struct json *aws_decode(const struct aws_request *request, const struct buf *body,
                        struct error *err)
{
    enum aws_protocol protocol = AWS_SERVICES[request->service].protocol;
    struct json *value = protocol == AWS_PROTOCOL_EC2 || protocol == AWS_PROTOCOL_QUERY
                             ? decode_xml(request, body, err)
                             : decode_json(body, err);

    if (!value)
        error_set(err, ERROR_UNKNOWN, "the reply cannot be read: %s", err->text);
    return value;
}

const char *aws_page_token(enum aws_service service, const struct json *body)
{
    const char *name = AWS_SERVICES[service].token_reply;
    const char *token = name ? json_string(json_get(body, name)) : NULL;

    if (service == AWS_IAM && !aws_is_true(json_get(body, "IsTruncated")))
        return NULL;
    return token && token[strspn(token, " \t\r\n")] ? token : NULL;
}
