/* Paths, preconditions and Status objects. */
#include "kube/wire.h"

#include <string.h>

#include "base/text.h"
#include "net/encoding.h"

static const struct {
    const char *name; /* as RBAC has it */
    const char *method;
    const char *content_type;
    bool named;
} VERBS[] = {
    [KUBE_GET] = {"get", "GET", NULL, true},
    [KUBE_LIST] = {"list", "GET", NULL, false},
    [KUBE_WATCH] = {"watch", "GET", NULL, false},
    [KUBE_CREATE] = {"create", "POST", "application/json", false},
    [KUBE_UPDATE] = {"update", "PUT", "application/json", true},
    [KUBE_MERGE_PATCH] = {"patch", "PATCH", "application/merge-patch+json", true},
    [KUBE_STRATEGIC_PATCH] = {"patch", "PATCH", "application/strategic-merge-patch+json", true},
    [KUBE_JSON_PATCH] = {"patch", "PATCH", "application/json-patch+json", true},
    [KUBE_DELETE] = {"delete", "DELETE", "application/json", true},
};

static void add_segment(struct buf *url, const char *segment)
{
    if (!*segment)
        return;
    buf_add_char(url, '/');
    url_escape(url, segment);
}

static void add_path(struct buf *url, const struct wire_request *wire)
{
    if (*wire->resource->version)
        buf_add_text(url, *wire->resource->group ? "/apis" : "/api");
    add_segment(url, wire->resource->group);
    add_segment(url, wire->resource->version);
    add_segment(url, *wire->namespace ? "namespaces" : "");
    add_segment(url, wire->namespace);
    add_segment(url, wire->resource->plural);
    if (VERBS[wire->verb].named || *wire->subresource)
        add_segment(url, wire->name);
    add_segment(url, wire->subresource);
}

static void add_query(struct buf *url, const struct kube_request *request)
{
    url_add_query(url, "watch", request->verb == KUBE_WATCH ? "true" : NULL);
    url_add_query(url, "labelSelector", request->label_selector);
    url_add_query(url, "fieldSelector", request->field_selector);
    if (!text_empty(request->query))
        buf_printf(url, "%c%s", strchr(buf_text(url), '?') ? '&' : '?', request->query);
}

static void add_step(struct json *patch, const char *op, const char *path, const char *value)
{
    if (text_empty(value))
        return;

    struct json *step = json_append(patch, json_new_object());

    json_set_string(step, "op", op);
    json_set_string(step, "path", path);
    json_set_string(step, "value", value);
}

static void set_precondition(struct json *body, const char *path, const char *key,
                             const char *value)
{
    if (!text_empty(value))
        json_set_string(json_ensure_object(body, path), key, value);
}

static struct json *guarded_body(const struct kube_request *request)
{
    if (request->verb == KUBE_JSON_PATCH) {
        struct json *patch = json_new_array();

        add_step(patch, "test", "/metadata/uid", request->uid);
        add_step(patch, "replace", "/metadata/resourceVersion", request->resource_version);
        JSON_EACH(step, request->body)
            json_append(patch, json_copy(step));
        return patch;
    }

    struct json *body = request->body ? json_copy(request->body) : json_new_object();
    const char *path = request->verb == KUBE_DELETE ? "preconditions" : "metadata";

    if (request->verb != KUBE_CREATE) {
        set_precondition(body, path, "uid", request->uid);
        set_precondition(body, path, "resourceVersion", request->resource_version);
    }
    return body;
}

/* Such a name would address something else: deleting "" deletes the whole collection. */
static bool check_target(const struct wire_request *wire, struct error *err)
{
    const char *parts[] = {wire->namespace, wire->name};

    if (!*wire->name && (VERBS[wire->verb].named || *wire->subresource))
        return error_set(err, ERROR_INVALID, "the name is empty");
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (text_equal(parts[i], ".") || text_equal(parts[i], "..") || strpbrk(parts[i], "/%"))
            return error_set(err, ERROR_INVALID, "\"%s\" cannot be a name", parts[i]);
    return true;
}

static const char *copy_or(struct arena *arena, const char *text, const char *fallback)
{
    return arena_strdup(arena, text ? text : fallback);
}

bool wire_encode(struct arena *arena, const char *server, const struct kube_request *request,
                 struct wire_request *out, struct error *err)
{
    const struct json *created = request->verb == KUBE_CREATE ? request->body : NULL;
    SCOPED_BUF(text);

    *out = (struct wire_request){
        .verb = request->verb,
        .resource = request->resource,
        .namespace = copy_or(arena, request->namespace, kube_metadata(created, "namespace")),
        .name = copy_or(arena, request->name, kube_metadata(created, "name")),
        .subresource = copy_or(arena, request->subresource, ""),
        .method = VERBS[request->verb].method,
        .content_type = VERBS[request->verb].content_type,
        .writes = VERBS[request->verb].content_type != NULL,
    };
    buf_add_text(&text, server);
    add_path(&text, out);
    add_query(&text, request);
    out->url = arena_strdup(arena, buf_text(&text));
    if (out->writes) {
        AUTO_JSON struct json *guarded = created ? NULL : guarded_body(request);

        buf_truncate(&text, 0);
        json_write(&text, created ? created : guarded);
        out->body = arena_strdup(arena, buf_text(&text));
    }
    return check_target(out, err);
}

void wire_describe(const struct wire_request *request, struct error *err)
{
    SCOPED_BUF(what);

    buf_printf(&what, "%s ", VERBS[request->verb].name);
    kube_resource_name(&what, request->resource);
    if (*request->subresource)
        buf_printf(&what, "/%s", request->subresource);
    if (*request->name)
        buf_printf(&what, " %s%s%s", request->namespace, *request->namespace ? "/" : "",
                   request->name);
    error_wrap(err, "%s", buf_text(&what));
}

enum error_kind wire_error_kind(int status)
{
    switch (status) {
    case 401:
    case 403:
        return ERROR_DENIED;
    case 404:
        return ERROR_NOT_FOUND;
    case 408:
        return ERROR_UNKNOWN;
    case 409:
        return ERROR_CONFLICT;
    case 410:
        return ERROR_GONE;
    case 429:
        return ERROR_THROTTLED;
    default:
        if (status >= 500)
            return ERROR_UNKNOWN;
        return status >= 400 ? ERROR_INVALID : ERROR_FAILED;
    }
}

/* A patch for another UID is refused as invalid, not as a conflict: by validation, which names the
 * field, or by a JSON patch's failed test, which names none. */
static bool is_failed_precondition(const struct wire_request *request, const struct json *status)
{
    const struct json *causes = json_at(status, "details.causes");

    JSON_EACH(cause, causes)
        if (text_equal(json_string(json_get(cause, "field")), "metadata.uid"))
            return request->verb != KUBE_CREATE;
    return request->verb == KUBE_JSON_PATCH && json_count(causes) == 0;
}

static bool is_unserved(const struct wire_request *request, const struct json *status,
                        const char *message)
{
    if (request->verb == KUBE_LIST || request->verb == KUBE_WATCH || !status)
        return true;
    return !json_at(status, "details.name") && strstr(message, "could not find the requested");
}

static void add_advice(struct buf *text, const struct wire_request *request,
                       const struct kube_reply *reply, const char *message)
{
    const struct kube_resource *resource = request->resource;

    if (reply->unserved) {
        buf_truncate(text, 0);
        buf_printf(text, "the server does not serve %s in ", resource->kind);
        kube_api_version(text, resource);
        buf_add_text(text, strchr(resource->group, '.')
                               ? "; if its CRD is missing, install it: kubectl apply -f deploy/crds"
                               : "; check the server's URL");
    } else if (reply->status == 401) {
        buf_add_text(text, "; the server rejected the credentials: check the kubeconfig's user or "
                           "the service account's token");
    } else if (reply->status == 403 &&
               (!reply->object || strstr(message, " cannot ") || !strchr(message, ':')) &&
               !strstr(message, "impersonate")) {
        /* Admission and quotas answer 403 too, and no permission would help with those. */
        buf_printf(text,
                   "; grant the verb \"%s\" on the resource \"%s%s%s\" in the API group \"%s\" "
                   "with an RBAC role and binding",
                   VERBS[request->verb].name, resource->plural, *request->subresource ? "/" : "",
                   request->subresource, resource->group);
    }
}

void wire_explain(const struct wire_request *request, struct kube_reply *reply)
{
    const char *reason = json_string(json_get(reply->object, "reason"));
    const char *message = json_string_or(json_get(reply->object, "message"), "");
    enum error_kind kind = wire_error_kind(reply->status);
    SCOPED_BUF(text);

    if (reply->status == 409 && text_equal(reason, "AlreadyExists"))
        kind = ERROR_EXISTS;
    if (reply->status == 422 && is_failed_precondition(request, reply->object))
        kind = ERROR_CONFLICT;
    reply->unserved = reply->status == 404 && is_unserved(request, reply->object, message);
    if (*message)
        buf_printf(&text, "%.600s", message);
    else
        buf_printf(&text, "HTTP status %d", reply->status);
    add_advice(&text, request, reply, message);
    error_set(&reply->error, kind, "%s", buf_text(&text));
}
