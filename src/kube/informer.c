/* List, then watch. At any time there is one request under way or one timer set. */
#include "kube/informer.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/splitter.h"
#include "kube/wire.h"
#include "net/encoding.h"
#include "net/pace.h"

#define PAGE_ITEMS 500
#define LIST_SILENCE_MS MINUTE_MS

/* The server ends each watch after 40 to 60 seconds, so a longer silence is a dead connection.
 * Resuming costs one request. */
#define WATCH_MS (40 * SECOND_MS)
#define WATCH_GRACE_MS (10 * SECOND_MS)

/* A watch that brings nothing and ends sooner than this is retried with backoff. */
#define STEADY_WATCH_MS SECOND_MS

/* Before a doubted list is asked for again. Losing most of so few objects is nothing strange. */
#define SECOND_OPINION_MS (3 * SECOND_MS)
#define FEW_OBJECTS 2

struct kube_informer {
    struct kube_cluster *cluster;
    struct platform *platform;
    struct arena arena;
    struct kube_selection selection;
    const char *name; /* of the resource, for messages */
    const char *api_version;
    struct kube_informer_handler handler;
    void *context;

    struct operation *call;
    struct timer timer;
    struct backoff backoff;
    struct splitter splitter;
    struct buf version;
    struct buf page_token; /* empty before a list's first page */
    struct error error;
    int64_t current_at_ms;
    int64_t answered_at_ms; /* when the response under way began; 0 if it has not */
    bool advanced;          /* the watch under way has brought a new version */
    int64_t held;           /* objects in the handler's picture */
    int64_t listed;         /* by the list under way */
    bool doubted;           /* the latest whole list was not believed */
    bool needs_probe;       /* the server has been away, and may have come back from a backup */
    bool needs_list;
    bool synced;
    bool busy; /* within a callback, which puts off freeing */
    bool freed;
};

void kube_informer_free(struct kube_informer *informer)
{
    if (!informer)
        return;
    informer->freed = true;
    operation_clear(&informer->call);
    timer_stop(&informer->timer);
    if (informer->busy)
        return;
    splitter_done(&informer->splitter);
    buf_done(&informer->version);
    buf_done(&informer->page_token);
    arena_done(&informer->arena);
    free(informer);
}

static void end_callback(struct kube_informer *informer)
{
    informer->busy = false;
    if (informer->freed)
        kube_informer_free(informer);
}

static void set_text(struct buf *buf, const char *text)
{
    buf_truncate(buf, 0);
    buf_add_text(buf, text);
}

/* Under load the server cuts short a watch that falls behind. Waiting would add to the lag. */
static bool watch_has_worked(const struct kube_informer *informer)
{
    int64_t lasted_ms = platform_monotonic_ms(informer->platform) - informer->answered_at_ms;

    return !informer->needs_list && informer->answered_at_ms &&
           (informer->advanced || lasted_ms >= STEADY_WATCH_MS);
}

static void end_request(struct kube_informer *informer)
{
    operation_clear(&informer->call);
    splitter_done(&informer->splitter);
    if (watch_has_worked(informer))
        informer->backoff.failures = 0;
    informer->answered_at_ms = 0;
    informer->advanced = false;
}

/* Whether the same watch, or the same page of a list, is worth asking for again. */
static bool is_passing(const struct error *err)
{
    /* A server that is behind our version has been restored, and will not catch up. */
    if (strstr(err->text, "Too large resource version"))
        return false;
    return err->kind == ERROR_UNREACHABLE || err->kind == ERROR_UNKNOWN ||
           err->kind == ERROR_THROTTLED || err->kind == ERROR_DENIED;
}

static void fail(struct kube_informer *informer, const struct error *err, int64_t at_least_ms)
{
    const struct log *log = kube_cluster_log(informer->cluster);

    informer->needs_probe |= !informer->answered_at_ms;
    end_request(informer);
    if (!is_passing(err)) {
        informer->needs_list = true;
        buf_truncate(&informer->page_token, 0);
    }

    int64_t wait_ms = backoff_next_ms(&informer->backoff, &informer->platform->rng);

    timer_after(&informer->timer, MAX(wait_ms, MIN(at_least_ms, 5 * MINUTE_MS)));
    if (err->kind == ERROR_GONE) {
        log_info(log, "version expired, listing again", "resource", informer->name);
        return;
    }
    if (informer->error.kind != err->kind || informer->backoff.failures % 8 == 0)
        log_warn(log, "cannot follow a resource, retrying", "resource", informer->name, "error",
                 err->text);
    informer->error = *err;
    if (informer->handler.failed)
        informer->handler.failed(informer->context, err);
}

static void recover(struct kube_informer *informer)
{
    if (informer->error.kind != ERROR_NONE)
        log_info(kube_cluster_log(informer->cluster), "following a resource again", "resource",
                 informer->name);
    informer->error.kind = ERROR_NONE;
}

static bool deliver(struct kube_informer *informer, enum kube_change change, struct json *object,
                    struct error *err)
{
    if (!*kube_metadata(object, "name"))
        return error_set(err, ERROR_INVALID, "an object has no metadata.name");
    json_remove(json_get(object, "metadata"), "managedFields");
    /* Items in lists of built-in kinds come without these. */
    if (!json_get(object, "kind"))
        json_set_string(object, "kind", informer->selection.resource->kind);
    if (!json_get(object, "apiVersion"))
        json_set_string(object, "apiVersion", informer->api_version);
    informer->listed += change == KUBE_LISTED;
    informer->held += (change == KUBE_ADDED) - (change == KUBE_DELETED);
    informer->handler.object(informer->context, change, object);
    return true;
}

static bool accept_event(struct kube_informer *informer, const struct json *event,
                         struct error *err)
{
    static const char *const TYPES[] = {
        [KUBE_ADDED] = "ADDED", [KUBE_MODIFIED] = "MODIFIED", [KUBE_DELETED] = "DELETED"};
    const char *type = json_string_or(json_get(event, "type"), "");
    struct json *object = json_get(event, "object");
    const char *version = kube_metadata(object, "resourceVersion");

    if (text_equal(type, "ERROR"))
        return error_set(
            err, wire_error_kind((int)json_int_or(json_get(object, "code"), 0)), "%s",
            json_string_or(json_get(object, "message"), "the server reported an error"));
    if (!*version)
        return error_set(err, ERROR_INVALID, "an event has no resourceVersion");
    informer->advanced |= !text_equal(version, buf_text(&informer->version));
    set_text(&informer->version, version);
    informer->current_at_ms = platform_monotonic_ms(informer->platform);
    for (enum kube_change change = KUBE_ADDED; change <= KUBE_DELETED; change++)
        if (text_equal(type, TYPES[change]))
            return deliver(informer, change, object, err);
    return text_equal(type, "BOOKMARK") ||
           error_set(err, ERROR_INVALID, "an event has the unknown type \"%s\"", type);
}

static bool accept_bytes(struct kube_informer *informer, const char *bytes, const char *end,
                         struct error *err)
{
    while (bytes < end && !informer->freed) {
        AUTO_JSON struct json *unit = NULL;

        if (!splitter_next(&informer->splitter, &bytes, end, &unit, err))
            return false;
        if (unit && !(informer->needs_list ? deliver(informer, KUBE_LISTED, unit, err)
                                           : accept_event(informer, unit, err)))
            return false;
    }
    return true;
}

static void fail_reading(struct kube_informer *informer, struct error *err)
{
    error_wrap(err, "%s %s", informer->needs_list ? "list" : "watch", informer->name);
    fail(informer, err, informer->doubted ? SECOND_OPINION_MS : 0);
}

static void begin_response(struct kube_informer *informer)
{
    informer->answered_at_ms = platform_monotonic_ms(informer->platform);
    if (!informer->needs_list) {
        recover(informer);
    } else if (informer->page_token.length == 0) {
        informer->listed = 0;
        if (informer->handler.list_begin)
            informer->handler.list_begin(informer->context);
    }
}

static void on_data(void *context, const char *bytes, size_t length)
{
    struct kube_informer *informer = context;
    struct error error;

    informer->busy = true;
    if (!informer->answered_at_ms)
        begin_response(informer);
    if (!accept_bytes(informer, bytes, bytes + length, &error))
        fail_reading(informer, &error);
    end_callback(informer);
}

/* Fails if the server is behind what it has already told. */
static bool check_version(const struct kube_informer *informer, const char *version,
                          struct error *err)
{
    int64_t theirs = 0;
    int64_t ours = 0;

    if (!text_to_int(version, &theirs) || !text_to_int(buf_text(&informer->version), &ours) ||
        theirs >= ours)
        return true;
    return error_set(err, ERROR_INVALID, "the server has gone back from version %s to %s",
                     buf_text(&informer->version), version);
}

static bool check_count(const struct kube_informer *informer, struct error *err)
{
    if (informer->held <= FEW_OBJECTS || 2 * informer->listed >= informer->held)
        return true;
    return error_set(err, ERROR_INVALID, "it has %" PRId64 " objects where there were %" PRId64,
                     informer->listed, informer->held);
}

/* A cache or proxy may be wrong once. What is said twice running has to be believed. */
static bool believe_list(struct kube_informer *informer, const char *version, struct error *err)
{
    informer->doubted = !informer->doubted &&
                        !(check_version(informer, version, err) && check_count(informer, err));
    return !informer->doubted;
}

static bool end_page(struct kube_informer *informer, struct error *err)
{
    AUTO_JSON struct json *list = splitter_envelope(&informer->splitter, err);
    const char *version = kube_metadata(list, "resourceVersion");

    if (!list)
        return false;
    if (!*version)
        return error_set(err, ERROR_INVALID, "the list has no resourceVersion");
    if (!*kube_metadata(list, "continue") && !believe_list(informer, version, err))
        return false;
    end_request(informer);
    timer_after(&informer->timer, 0);
    set_text(&informer->page_token, kube_metadata(list, "continue"));
    if (informer->page_token.length)
        return true;
    set_text(&informer->version, version);
    informer->held = informer->listed;
    informer->needs_probe = false;
    informer->needs_list = false;
    informer->synced = true;
    informer->current_at_ms = platform_monotonic_ms(informer->platform);
    recover(informer);
    if (informer->handler.list_end)
        informer->handler.list_end(informer->context, version);
    return true;
}

static bool end_watch(struct kube_informer *informer, struct error *err)
{
    if (informer->splitter.in_unit)
        return error_set(err, ERROR_UNKNOWN, "the watch ended within an event");
    if (!watch_has_worked(informer))
        return error_set(err, ERROR_UNKNOWN, "the server ended the watch at once");
    end_request(informer);
    informer->current_at_ms = platform_monotonic_ms(informer->platform);
    timer_after(&informer->timer, 0);
    return true;
}

static void on_done(void *context, const struct kube_reply *reply)
{
    struct kube_informer *informer = context;
    struct error error;

    informer->busy = true;
    if (!kube_reply_ok(reply))
        fail(informer, &reply->error, reply->retry_after_ms);
    else if (!(informer->needs_list ? end_page(informer, &error) : end_watch(informer, &error)))
        fail_reading(informer, &error);
    end_callback(informer);
}

static void on_probed(void *context, const struct kube_reply *reply)
{
    struct kube_informer *informer = context;
    struct error error;

    informer->busy = true;
    if (!kube_reply_ok(reply)) {
        fail(informer, &reply->error, reply->retry_after_ms);
    } else if (!check_version(informer, kube_metadata(reply->object, "resourceVersion"), &error)) {
        fail_reading(informer, &error);
    } else {
        end_request(informer);
        informer->needs_probe = false;
        timer_after(&informer->timer, 0);
    }
    end_callback(informer);
}

/* A watch from a version that the server has yet to reach is accepted, and stays silent. */
static void probe_version(struct kube_informer *informer, struct kube_request request)
{
    request.verb = KUBE_LIST;
    request.query = "limit=1";
    informer->call = kube_call(informer->cluster, &request, on_probed, informer);
}

/* A list names no version: an older one from another server's cache would turn time back. */
static void start_request(void *context)
{
    struct kube_informer *informer = context;
    const struct kube_selection *selection = &informer->selection;
    struct kube_request request = {
        .verb = informer->needs_list ? KUBE_LIST : KUBE_WATCH,
        .resource = selection->resource,
        .namespace = selection->namespace,
        .label_selector = selection->label_selector,
        .field_selector = selection->field_selector,
        .timeout_ms = LIST_SILENCE_MS,
    };
    SCOPED_BUF(query);

    if (informer->needs_probe && !informer->needs_list) {
        probe_version(informer, request);
        return;
    }
    if (informer->needs_list) {
        buf_printf(&query, "?limit=%d", PAGE_ITEMS);
        url_add_query(&query, "continue", buf_text(&informer->page_token));
    } else {
        int64_t watch_ms = jitter_ms(&informer->platform->rng, WATCH_MS, 0.5);

        buf_printf(&query, "?allowWatchBookmarks=true&timeoutSeconds=%" PRId64,
                   watch_ms / SECOND_MS);
        url_add_query(&query, "resourceVersion", buf_text(&informer->version));
        request.timeout_ms = watch_ms + WATCH_GRACE_MS;
    }
    request.query = buf_text(&query) + 1;
    informer->splitter.list = informer->needs_list;
    if (informer->needs_list && selection->for_decoding)
        informer->splitter.protobuf.items = protobuf_schema(selection->resource->kind);
    request.takes_protobuf = informer->splitter.protobuf.items != NULL;
    informer->call = kube_stream(informer->cluster, &request, on_data, on_done, informer);
}

static const char *spell(struct arena *arena, const struct kube_resource *resource,
                         void (*write)(struct buf *out, const struct kube_resource *resource))
{
    SCOPED_BUF(text);

    write(&text, resource);
    return arena_strdup(arena, buf_text(&text));
}

struct kube_informer *kube_informer_new(struct kube_cluster *cluster,
                                        const struct kube_selection *selection,
                                        const struct kube_informer_handler *handler, void *context)
{
    struct kube_informer *informer = NEW(struct kube_informer);
    struct arena *arena = &informer->arena;

    *informer = (struct kube_informer){
        .cluster = cluster,
        .platform = kube_cluster_platform(cluster),
        .handler = *handler,
        .context = context,
        .backoff = {.first_ms = 250, .limit_ms = 10 * SECOND_MS},
        .needs_list = true,
    };
    informer->selection.resource = selection->resource;
    informer->selection.for_decoding = selection->for_decoding;
    informer->selection.namespace = arena_strdup_or_null(arena, selection->namespace);
    informer->selection.label_selector = arena_strdup_or_null(arena, selection->label_selector);
    informer->selection.field_selector = arena_strdup_or_null(arena, selection->field_selector);
    informer->name = spell(arena, selection->resource, kube_resource_name);
    informer->api_version = spell(arena, selection->resource, kube_api_version);
    timer_init(&informer->timer, informer->platform, start_request, informer);
    timer_after(&informer->timer, 0);
    return informer;
}

void kube_informer_relist(struct kube_informer *informer, const struct error *why)
{
    struct error error;

    if (informer->needs_list)
        return;
    error_set(&error, ERROR_INVALID, "%s", why->text);
    informer->busy = true;
    fail_reading(informer, &error);
    end_callback(informer);
}

bool kube_informer_synced(const struct kube_informer *informer)
{
    return informer->synced;
}

bool kube_informer_healthy(const struct kube_informer *informer)
{
    return !informer->needs_list && informer->error.kind == ERROR_NONE;
}

const struct error *kube_informer_error(const struct kube_informer *informer)
{
    return informer->error.kind == ERROR_NONE ? NULL : &informer->error;
}

int64_t kube_informer_current_at_ms(const struct kube_informer *informer)
{
    return informer->current_at_ms;
}

const char *kube_informer_resource_version(const struct kube_informer *informer)
{
    return buf_text(&informer->version);
}
