/* Routing, lists and watches. */
#include "sim/api_server.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sim/api_verbs.h"

#define TICK_MS (5 * SECOND_MS)
#define BOOKMARK_MS MINUTE_MS

static struct api_result expired(void)
{
    return api_status(410, "Expired", "too old resource version");
}

static void set_version(struct json *object, uint64_t version)
{
    AUTO_FREE char *text = xprintf("%" PRIu64, version);

    json_set_string(json_ensure_object(object, "metadata"), "resourceVersion", text);
}

static bool was_current(const struct revision *revision, uint64_t version)
{
    return !revision->deleted && (!revision->superseded || revision->superseded > version);
}

/* A page token is "VERSION-INDEX": the list's version, and a place in the history. */
static struct api_result list(struct api_server *server, struct api_request *request)
{
    const char *token = api_request_parameter(request, "continue");
    char *dash = NULL;
    uint64_t version = *token ? strtoull(token, &dash, 10) : api_store_version(&server->store);
    uint64_t at = dash ? strtoull(dash + 1, NULL, 10) : 0;
    uint64_t asked = api_request_number(request, "limit");
    uint64_t room = asked ? MIN(asked, server->page_limit) : UINT64_MAX;

    if (version < server->compacted)
        return expired();

    struct json *page = json_new_object();

    json_set_string(page, "kind", "List");
    set_version(page, version);

    struct json *items = json_ensure_array(page, "items");

    for (; at < version && room; at++) {
        const struct revision *revision = server->store.history.items[at];

        if (was_current(revision, version) &&
            api_request_selects(request, revision->plural, revision->object)) {
            json_append(items, json_copy(revision->object));
            room--;
        }
    }
    if (at < version)
        json_set_string(json_get(page, "metadata"), "continue",
                        arena_printf(&request->arena, "%" PRIu64 "-%" PRIu64, version, at));
    return (struct api_result){200, page};
}

static struct api_result get(struct api_server *server, struct api_request *request)
{
    if (!request->key.name)
        return list(server, request);

    const struct json *object = api_store_get(&server->store, request->key);

    return object ? (struct api_result){200, json_copy(object)} : api_not_found(request->key);
}

static struct api_result post(struct api_store *store, const struct api_request *request)
{
    struct api_key key = request->key;

    if (text_equal(request->subresource, "eviction"))
        return api_evict(store, key, request->body);
    if (text_equal(request->subresource, "binding"))
        return api_bind(store, key, request->body);
    key.name = json_string(json_at(request->body, "metadata.name"));
    return api_store_create(store, key, request->body);
}

static struct api_result route(struct api_server *server, struct api_request *request)
{
    struct api_store *store = &server->store;
    enum api_scope scope = text_equal(request->subresource, "status") ? API_STATUS : API_MAIN;
    bool strategic = text_equal(request->content_type, "application/strategic-merge-patch+json");

    if (text_equal(request->key.plural, server->unserved))
        return api_status(404, "NotFound", "the server could not find the requested resource");
    /* The real server passes over the UID in a patch to a custom resource's status. */
    if (scope == API_STATUS && request->custom && text_equal(request->method, "PATCH"))
        json_remove(json_get(request->body, "metadata"), "uid");
    if (text_equal(request->method, "GET"))
        return get(server, request);
    if (text_equal(request->method, "POST"))
        return post(store, request);
    if (text_equal(request->method, "PUT"))
        return api_store_update(store, request->key, request->body, scope);
    if (text_equal(request->method, "DELETE"))
        return api_store_delete(store, request->key, request->body);
    if (strategic || text_equal(request->content_type, "application/merge-patch+json"))
        return api_patch(store, request->key, request->body, strategic, scope);
    return api_status(415, "UnsupportedMediaType", "the model has no such patch");
}

struct api_result api_server_handle(struct api_server *server, struct api_request *request)
{
    server->serving = request;

    struct api_result result = route(server, request);

    server->serving = NULL;
    return result;
}

void api_reply(struct fake_exchange *exchange, struct api_result result)
{
    SCOPED_BUF(text);

    json_write(&text, result.body);
    json_free(result.body);
    fake_reply(exchange, result.status, buf_text(&text));
}

static void send_event(const struct api_watch *watch, const char *type, const struct json *object)
{
    SCOPED_BUF(line);

    buf_printf(&line, "{\"type\":\"%s\",\"object\":", type);
    json_write(&line, object);
    buf_add_text(&line, "}\n");
    fake_send(watch->exchange, line.data, line.length);
}

/* An object that enters or leaves the selection is added or deleted. */
static void send_revision(const struct api_watch *watch, const struct revision *revision)
{
    bool before = api_request_selects(watch->request, revision->plural, revision->before);
    bool after = !revision->deleted &&
                 api_request_selects(watch->request, revision->plural, revision->object);

    if (after)
        send_event(watch, before ? "MODIFIED" : "ADDED", revision->object);
    else if (before)
        send_event(watch, "DELETED", revision->object);
}

static void on_commit(void *context, const struct revision *revision)
{
    struct api_server *server = context;

    VEC_EACH(watch, &server->watches)
        send_revision(watch, revision);
}

void api_server_end_watch(struct api_server *server, uint32_t index, enum error_kind how)
{
    struct api_watch watch = server->watches.items[index];

    vec_swap_remove(&server->watches, index);
    fake_fail(watch.exchange, how);
    api_request_free(watch.request);
}

void api_server_watch_take(struct api_server *server, struct fake_exchange *exchange,
                           struct api_request *request)
{
    int64_t monotonic_ms = platform_monotonic_ms(server->store.platform);
    uint64_t from = api_request_number(request, "resourceVersion");
    int64_t timeout_ms = (int64_t)api_request_number(request, "timeoutSeconds") * SECOND_MS;
    struct api_watch watch = {exchange, request, monotonic_ms + BOOKMARK_MS,
                              timeout_ms ? monotonic_ms + timeout_ms : NEVER_MS};

    vec_push(&server->watches, watch);
    fake_begin(exchange, 200, NULL);
    if (from < server->compacted) {
        AUTO_JSON struct json *status = expired().body;

        send_event(&watch, "ERROR", status);
        api_server_end_watch(server, server->watches.count - 1, ERROR_NONE);
        return;
    }
    for (uint64_t at = from; at < api_store_version(&server->store); at++)
        send_revision(&watch, server->store.history.items[at]);
}

static void on_tick(void *context)
{
    struct api_server *server = context;
    int64_t monotonic_ms = platform_monotonic_ms(server->store.platform);

    for (uint32_t i = server->watches.count; i-- > 0;) {
        struct api_watch *watch = &server->watches.items[i];

        if (watch->exchange->abandoned || monotonic_ms >= watch->ends_ms) {
            api_server_end_watch(server, i, ERROR_NONE);
        } else if (monotonic_ms >= watch->bookmark_ms) {
            AUTO_JSON struct json *bookmark = json_new_object();

            set_version(bookmark, api_store_version(&server->store));
            send_event(watch, "BOOKMARK", bookmark);
            watch->bookmark_ms = monotonic_ms + BOOKMARK_MS;
        }
    }
    timer_after(&server->tick, TICK_MS);
}

struct api_server *api_server_new(struct platform *platform)
{
    struct api_server *server = NEW(struct api_server);
    AUTO_JSON struct json *namespace = json_new_object();

    *server = (struct api_server){.store.platform = platform, .page_limit = 3};
    api_store_listen(&server->store, on_commit, server);
    timer_init(&server->tick, platform, on_tick, server);
    timer_after(&server->tick, TICK_MS);

    /* This also moves the version past 0, which in a request means "any". */
    json_set_string(json_ensure_object(namespace, "metadata"), "name", "default");
    api_succeeded(api_store_create(&server->store, api_key_of("namespaces", namespace), namespace));
    return server;
}

void api_server_free(struct api_server *server)
{
    if (!server)
        return;
    while (server->watches.count)
        api_server_end_watch(server, 0, ERROR_UNKNOWN);
    vec_done(&server->watches);
    timer_stop(&server->tick);
    api_store_done(&server->store);
    free(server);
}
