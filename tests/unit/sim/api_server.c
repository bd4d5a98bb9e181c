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
    return !revision->deleted && revision->version <= version &&
           (!revision->superseded || revision->superseded > version);
}

/* A page token is "VERSION-INDEX": the list's version, and a place in the shelf's history. */
static void send_page(struct api_server *server, struct fake_exchange *exchange,
                      struct api_request *request)
{
    const struct api_shelf *shelf = api_store_shelf(&server->store, request->key.plural);
    const char *token = api_request_parameter(request, "continue");
    char *dash = NULL;
    uint64_t version = *token ? strtoull(token, &dash, 10) : api_store_version(&server->store);
    uint64_t at = dash ? strtoull(dash + 1, NULL, 10) : 0;
    uint64_t asked = api_request_number(request, "limit");
    uint64_t room = asked ? MIN(asked, server->page_limit) : UINT64_MAX;
    SCOPED_BUF(items);
    SCOPED_BUF(page);

    if (version < server->compacted) {
        api_reply(exchange, expired());
        return;
    }
    buf_printf(&page, "{\"kind\":\"List\",\"metadata\":{\"resourceVersion\":\"%" PRIu64 "\"",
               version);
    for (; at < shelf->history.count; at++) {
        const struct revision *revision = shelf->history.items[at];

        if (!was_current(revision, version) || !api_request_selects(request, revision->object))
            continue;
        if (room-- == 0) {
            buf_printf(&page, ",\"continue\":\"%" PRIu64 "-%" PRIu64 "\"", version, at);
            break;
        }
        buf_separate(&items, ",");
        buf_add_text(&items, revision_text(revision));
    }
    buf_printf(&page, "},\"items\":[%s]}", buf_text(&items));
    fake_reply(exchange, 200, buf_text(&page));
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
        return api_store_read(store, request->key);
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

void api_server_answer(struct api_server *server, struct fake_exchange *exchange,
                       struct api_request *request)
{
    if (api_request_is_write(request) || request->key.name ||
        text_equal(request->key.plural, server->unserved))
        api_reply(exchange, api_server_handle(server, request));
    else
        send_page(server, exchange, request);
}

void api_reply(struct fake_exchange *exchange, struct api_result result)
{
    SCOPED_BUF(text);

    if (!result.stored)
        json_write(&text, result.body);
    fake_reply(exchange, result.status,
               result.stored ? revision_text(result.stored) : buf_text(&text));
    api_succeeded(result);
}

static void send_event(const struct api_watch *watch, const char *type, const char *object)
{
    const char *const parts[] = {"{\"type\":\"", type, "\",\"object\":", object, "}\n"};
    SCOPED_BUF(line);

    for (size_t i = 0; i < LENGTH(parts); i++)
        buf_add_text(&line, parts[i]);
    fake_send(watch->exchange, line.data, line.length);
}

static void send_notice_take(const struct api_watch *watch, const char *type, struct json *object)
{
    SCOPED_BUF(text);

    json_write(&text, object);
    json_free(object);
    send_event(watch, type, buf_text(&text));
}

/* An object that enters or leaves the selection is added or deleted. */
static void send_revision(const struct api_watch *watch, const struct revision *revision)
{
    bool before = api_request_selects(watch->request, revision->before);
    bool after = !revision->deleted && api_request_selects(watch->request, revision->object);

    if (after)
        send_event(watch, before ? "MODIFIED" : "ADDED", revision_text(revision));
    else if (before)
        send_event(watch, "DELETED", revision_text(revision));
}

static void on_commit(void *context, const struct revision *revision)
{
    struct api_server *server = context;

    VEC_EACH(watch, &server->watches)
        if (!watch->exchange->abandoned && text_equal(watch->request->key.plural, revision->plural))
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
        send_notice_take(&watch, "ERROR", expired().body);
        api_server_end_watch(server, server->watches.count - 1, ERROR_NONE);
        return;
    }
    VEC_EACH(revision, &api_store_shelf(&server->store, request->key.plural)->history)
        if ((*revision)->version > from)
            send_revision(&watch, *revision);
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
            struct json *bookmark = json_new_object();

            set_version(bookmark, api_store_version(&server->store));
            send_notice_take(watch, "BOOKMARK", bookmark);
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
