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
    request->custom = parts[1] && (text_starts_with(parts[1], "karpenter.") ||
                                   text_ends_with(parts[1], ".x-k8s.io"));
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
    api_selector_add(&request->selector, &request->arena,
                     api_request_parameter(request, "labelSelector"), true);
    api_selector_add(&request->selector, &request->arena,
                     api_request_parameter(request, "fieldSelector"), false);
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

bool api_request_selects(const struct api_request *request, const struct json *object)
{
    return object &&
           (!request->key.namespace ||
            text_equal(request->key.namespace, kube_metadata(object, "namespace"))) &&
           api_selector_matches(&request->selector, object);
}
