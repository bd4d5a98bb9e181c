/* Paths, parameters and selectors. */
#include "sim/api_request.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/resource.h"
#include "net/encoding.h"

#define PATH_PARTS 10

static void parse_path(struct api_request *request, const char *path)
{
    char *rest = arena_strdup(&request->arena, path + 1);
    const char *parts[PATH_PARTS] = {0};

    for (size_t i = 0; rest && i < PATH_PARTS; i++)
        parts[i] = strsep(&rest, "/");

    /* Past "api/v1" or "apis/GROUP/VERSION". */
    const char **part = parts + (text_equal(parts[0], "api") ? 2 : 3);

    if (text_equal(part[0], "namespaces") && part[2]) {
        request->key.namespace = part[1];
        part += 2;
    }
    request->custom = parts[1] && text_starts_with(parts[1], "karpenter.");
    request->key.plural = part[0] ? part[0] : "";
    request->key.name = part[1];
    request->subresource = part[2];
}

struct api_request *api_request_new(const struct fake_exchange *exchange)
{
    struct api_request *request = NEW(struct api_request);
    const char *content_type = fake_header(exchange, "Content-Type");
    const char *agent = fake_header(exchange, "User-Agent");
    struct error err;

    request->agent = arena_strdup(&request->arena, agent ? agent : "");
    request->method = arena_strdup(&request->arena, exchange->request.method);
    request->query = arena_strdup(&request->arena, exchange->query);
    request->content_type = arena_strdup(&request->arena, content_type ? content_type : "");
    parse_path(request, exchange->path);
    if (exchange->request.body_length)
        request->body = json_parse(exchange->request.body, exchange->request.body_length, &err);
    return request;
}

void api_request_free(struct api_request *request)
{
    if (!request)
        return;
    json_free(request->body);
    arena_done(&request->arena);
    free(request);
}

const char *api_request_parameter(struct api_request *request, const char *name)
{
    SCOPED_BUF(value);

    if (!url_query_value(request->query, name, &value))
        return "";
    return arena_strdup(&request->arena, buf_text(&value));
}

uint64_t api_request_number(struct api_request *request, const char *name)
{
    return strtoull(api_request_parameter(request, name), NULL, 10);
}

bool api_request_is_write(const struct api_request *request)
{
    return !text_equal(request->method, "GET");
}

bool api_request_is_watch(struct api_request *request)
{
    const char *watch = api_request_parameter(request, "watch");

    return text_equal(watch, "true") || text_equal(watch, "1");
}

static bool meets_term(char *term, const struct json *object, bool on_labels)
{
    char *sign = term + strcspn(term, "!=");
    char operator_start = *sign;
    const char *wanted = sign + strspn(sign, "!=");

    *sign = '\0';

    const char *value = on_labels ? json_string(json_get(json_at(object, "metadata.labels"), term))
                                  : json_string_or(json_at(object, term), "");

    if (!operator_start)
        return value != NULL;
    return text_equal(value, wanted) == (operator_start == '=');
}

static bool meets_selector(const struct api_request *request, const char *parameter,
                           const struct json *object)
{
    SCOPED_BUF(selector);

    if (!url_query_value(request->query, parameter, &selector) || !selector.length)
        return true;
    for (char *rest = selector.data; rest;)
        if (!meets_term(strsep(&rest, ","), object, text_equal(parameter, "labelSelector")))
            return false;
    return true;
}

bool api_request_selects(struct api_request *request, const char *plural, const struct json *object)
{
    return object && text_equal(plural, request->key.plural) &&
           (!request->key.namespace ||
            text_equal(request->key.namespace, kube_metadata(object, "namespace"))) &&
           meets_selector(request, "labelSelector", object) &&
           meets_selector(request, "fieldSelector", object);
}
