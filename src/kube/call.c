/* A call's life: wait for admission, send, then either wait to try again or answer. */
#include "kube/call.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/admission.h"
#include "kube/clock.h"
#include "kube/protobuf_list.h"
#include "kube/server_json.h"
#include "kube/wire.h"
#include "net/pace.h"

#define DEFAULT_TIMEOUT_MS (30 * SECOND_MS)
#define LONGEST_RETRY_AFTER_MS MINUTE_MS
#define REPLY_LIMIT ((size_t)64 << 20)

enum {
    THROTTLED_RETRIES = 8,
    READ_RETRIES = 2
};

struct call {
    struct operation operation;
    struct kube_cluster *cluster;
    struct arena arena;
    struct wire_request wire;
    int64_t timeout_ms;
    bool takes_protobuf;
    void (*data)(void *context, const char *bytes, size_t length);
    kube_reply_fn *done;
    void *context;

    struct ticket ticket;
    struct operation *http;
    struct timer timer;    /* until another try, or until `refusal` is reported */
    struct error *refusal; /* why it will not be sent */
    struct backoff backoff;
    uint64_t generation; /* of the credentials sent */
    bool reauthenticated;
    int64_t sent_ms; /* monotonic */
};

static void call_free(struct operation *operation)
{
    struct call *call = CONTAINER_OF(operation, struct call, operation);

    admission_leave(call->cluster, &call->ticket);
    timer_stop(&call->timer);
    operation_free(call->http);
    arena_done(&call->arena);
    free(call);
}

static bool passes_gate(void *context)
{
    const struct call *call = context;

    if (!call->wire.writes)
        return true;
    if (call->ticket.class == ADMISSION_LEASE)
        return !kube_cluster_options(call->cluster)->read_only;
    return kube_cluster_may_write(call->cluster);
}

static void explain_gate(const struct call *call, struct error *err)
{
    bool read_only = kube_cluster_options(call->cluster)->read_only;

    error_set(err, ERROR_READ_ONLY, "not sent: this process is %s",
              read_only ? "read-only" : "not the leader");
}

static void refuse(struct call *call, const struct error *err)
{
    call->refusal = arena_copy(&call->arena, err, 1, sizeof(*err));
    timer_after(&call->timer, 0);
}

/* Refuses the call unless it passes the gate. */
static bool check_gate(struct call *call)
{
    struct error error;

    if (passes_gate(call))
        return true;
    explain_gate(call, &error);
    refuse(call, &error);
    return false;
}

static void answer(struct call *call, struct kube_reply *reply)
{
    if (!kube_reply_ok(reply))
        wire_describe(&call->wire, &reply->error);
    call->done(call->context, reply);
}

static void on_timer(void *context)
{
    struct call *call = context;

    admission_leave(call->cluster, &call->ticket);
    if (call->refusal)
        answer(call, &(struct kube_reply){.error = *call->refusal});
    else
        admission_wait(call->cluster, &call->ticket);
}

/* How long to wait before trying again, or NEVER_MS. */
static int64_t retry_delay_ms(struct call *call, const struct kube_reply *reply)
{
    enum error_kind kind = reply->error.kind;
    uint32_t retries = 0;

    if (reply->status == 401 && !call->reauthenticated) {
        call->reauthenticated = true;
        return credentials_reject(kube_cluster_credentials(call->cluster), call->generation)
                   ? 0
                   : NEVER_MS;
    }
    if (kind == ERROR_THROTTLED && !text_equal(call->wire.subresource, "eviction"))
        retries = THROTTLED_RETRIES;
    if ((kind == ERROR_UNKNOWN || kind == ERROR_UNREACHABLE) && !call->wire.writes && !call->data)
        retries = READ_RETRIES;
    /* An election keeps its own time. */
    if (call->backoff.failures >= retries || call->ticket.class == ADMISSION_LEASE ||
        reply->retry_after_ms > LONGEST_RETRY_AFTER_MS)
        return NEVER_MS;

    struct rng *rng = &kube_cluster_platform(call->cluster)->rng;
    int64_t own_ms = backoff_next_ms(&call->backoff, rng);
    int64_t asked_ms = jitter_ms(rng, reply->retry_after_ms, 0.25);

    return MAX(own_ms, asked_ms);
}

/* Its caller would take it for an empty list. Paths such as /version are asked for as lists too. */
static bool lacks_items(const struct wire_request *wire, const struct json *object)
{
    return wire->verb == KUBE_LIST && !text_empty(wire->resource->version) &&
           !text_empty(wire->resource->plural) && !json_get(object, "items");
}

/* Fills the reply, and returns its object. */
static struct json *interpret(const struct call *call, const struct http_response *response,
                              struct kube_reply *reply)
{
    bool success = http_is_success(response->status);
    struct error error;

    if (success && call->data)
        return NULL;

    struct json *object =
        server_json_parse(buf_text(&response->body), response->body.length, &error);

    if (!object && call->takes_protobuf)
        object = protobuf_status(buf_text(&response->body), response->body.length);
    reply->object = object;
    if (!success)
        wire_explain(&call->wire, reply);
    else if (json_type(object) != JSON_OBJECT)
        error_set(&reply->error, ERROR_UNKNOWN, "the reply is not a JSON object");
    else if (lacks_items(&call->wire, object))
        error_set(&reply->error, ERROR_UNKNOWN, "the reply is not a list");
    return object;
}

static const char *verb_label(const struct wire_request *wire)
{
    if (wire->verb == KUBE_LIST)
        return "LIST";
    if (wire->verb == KUBE_CREATE)
        return "CREATE";
    return wire->verb == KUBE_UPDATE ? "UPDATE" : wire->method;
}

static void time_request(const struct call *call)
{
    const struct wire_request *wire = &call->wire;
    int64_t took_ms = platform_monotonic_ms(kube_cluster_platform(call->cluster)) - call->sent_ms;

    if (wire->verb == KUBE_WATCH || text_empty(wire->resource->version))
        return;
    metric_observe(
        metrics_geometric(kube_cluster_metrics(call->cluster), "client_go_request_duration_seconds",
                          "Time that a request to the API server took.",
                          METRIC_LABELS("verb", "group", "version", "kind", "subresource"), 0.001,
                          1.5, 20),
        METRIC_LABELS(verb_label(wire), wire->resource->group, wire->resource->version,
                      wire->resource->plural, wire->subresource),
        (double)took_ms / SECOND_MS);
}

static void on_http_done(void *context, const struct http_response *response,
                         const struct error *err)
{
    struct call *call = context;
    struct kube_reply reply = {.status = response->status,
                               .retry_after_ms = http_retry_after_ms(response)};
    AUTO_JSON struct json *object = err ? NULL : interpret(call, response, &reply);

    if (err && err->kind == ERROR_READ_ONLY) {
        explain_gate(call, &reply.error);
    } else {
        if (err)
            error_set(&reply.error, err->kind, "%s: %s", kube_cluster_config(call->cluster)->server,
                      err->text);
        kube_cluster_count(call->cluster, call->wire.method, response->status);
        kube_clock_note(call->cluster, response, call->sent_ms);
        time_request(call);
    }
    operation_clear(&call->http);
    admission_leave(call->cluster, &call->ticket);
    timer_after(&call->timer, retry_delay_ms(call, &reply));
    if (!timer_is_set(&call->timer))
        answer(call, &reply);
}

static void on_http_data(void *context, const char *bytes, size_t length)
{
    struct call *call = context;

    call->data(call->context, bytes, length);
}

static const char *const *request_headers(struct arena *arena, const struct call *call,
                                          const struct identity *identity)
{
    const char *const *extra = kube_cluster_config(call->cluster)->headers;
    VEC(const char *) headers = {0};

    vec_push_in(arena, &headers,
                call->takes_protobuf ? "Accept: " PROTOBUF_MEDIA_TYPE ", application/json"
                                     : "Accept: application/json");
    vec_push_in(
        arena, &headers,
        arena_printf(arena, "User-Agent: %s", kube_cluster_options(call->cluster)->user_agent));
    if (call->wire.content_type)
        vec_push_in(arena, &headers,
                    arena_printf(arena, "Content-Type: %s", call->wire.content_type));
    if (identity->token)
        vec_push_in(arena, &headers,
                    arena_printf(arena, "Authorization: Bearer %s", identity->token));
    for (; extra && *extra; extra++)
        vec_push_in(arena, &headers, *extra);
    vec_push_in(arena, &headers, NULL);
    return headers.items;
}

static void send_request(struct call *call, const struct identity *identity)
{
    SCOPED_ARENA(arena);
    struct http_handler handler = {passes_gate, call->data ? on_http_data : NULL, on_http_done};
    struct http_request request = {
        .method = call->wire.method,
        .url = call->wire.url,
        .headers = request_headers(&arena, call, identity),
        .body = call->wire.body,
        .body_length = call->wire.body ? strlen(call->wire.body) : 0,
        .connection = identity->connection,
        .timeout_ms = call->data ? 0 : call->timeout_ms,
        .idle_timeout_ms = call->data ? call->timeout_ms : 0,
        .body_limit = REPLY_LIMIT,
    };

    /* A renewal must not queue behind a large list on a shared connection. */
    if (call->ticket.class == ADMISSION_LEASE)
        request.connection.pool = "lease";
    else if (call->data)
        request.connection.pool = "streams";
    else
        request.frequent = kube_cluster_options(call->cluster)->busy;
    call->generation = identity->generation;
    call->sent_ms = platform_monotonic_ms(kube_cluster_platform(call->cluster));
    call->http = platform_http(kube_cluster_platform(call->cluster), &request, &handler, call);
}

static void on_admitted(struct ticket *ticket, const struct identity *identity,
                        const struct error *err)
{
    struct call *call = CONTAINER_OF(ticket, struct call, ticket);

    if (err)
        refuse(call, err);
    else if (check_gate(call))
        send_request(call, identity);
}

static enum admission_class class_of(enum kube_lane lane)
{
    switch (lane) {
    case KUBE_LANE_SPARE:
        return ADMISSION_SPARE;
    case KUBE_LANE_LEASE:
        return ADMISSION_LEASE;
    case KUBE_LANE_NORMAL:
        break;
    }
    return ADMISSION_NORMAL;
}

struct operation *kube_stream(struct kube_cluster *cluster, const struct kube_request *request,
                              void (*data)(void *context, const char *bytes, size_t length),
                              kube_reply_fn *done, void *context)
{
    struct call *call = NEW(struct call);
    struct error error;

    *call = (struct call){
        .operation = {call_free},
        .cluster = cluster,
        .timeout_ms = request->timeout_ms ? request->timeout_ms : DEFAULT_TIMEOUT_MS,
        .takes_protobuf = request->takes_protobuf,
        .data = data,
        .done = done,
        .context = context,
        .ticket = {.class = data ? ADMISSION_STREAM : class_of(request->lane),
                   .admit = on_admitted},
        .backoff = {.first_ms = 250, .limit_ms = 8 * SECOND_MS},
    };
    timer_init(&call->timer, kube_cluster_platform(cluster), on_timer, call);
    if (!wire_encode(&call->arena, kube_cluster_config(cluster)->server, request, &call->wire,
                     &error))
        refuse(call, &error);
    else if (check_gate(call))
        admission_wait(cluster, &call->ticket);
    return &call->operation;
}

struct operation *kube_call(struct kube_cluster *cluster, const struct kube_request *request,
                            kube_reply_fn *done, void *context)
{
    return kube_stream(cluster, request, NULL, done, context);
}

static struct operation *create_for_pod(struct kube_cluster *cluster, const char *subresource,
                                        const struct json *body, kube_reply_fn *done, void *context)
{
    struct kube_request request = {
        .verb = KUBE_CREATE, .resource = &KUBE_PODS, .subresource = subresource, .body = body};

    return kube_call(cluster, &request, done, context);
}

struct operation *kube_evict(struct kube_cluster *cluster, const char *namespace, const char *name,
                             const char *uid, kube_reply_fn *done, void *context)
{
    static const struct kube_resource EVICTION = {"policy", "v1", NULL, "Eviction"};
    AUTO_JSON struct json *body = kube_object_new(&EVICTION, namespace, name);

    if (!text_empty(uid))
        json_set_string(json_ensure_object(body, "deleteOptions.preconditions"), "uid", uid);
    return create_for_pod(cluster, "eviction", body, done, context);
}

struct operation *kube_bind(struct kube_cluster *cluster, const char *namespace, const char *name,
                            const char *uid, const char *node, kube_reply_fn *done, void *context)
{
    static const struct kube_resource BINDING = {"", "v1", NULL, "Binding"};
    AUTO_JSON struct json *body = kube_object_new(&BINDING, namespace, name);
    struct json *target = json_ensure_object(body, "target");

    if (!text_empty(uid))
        json_set_string(json_get(body, "metadata"), "uid", uid);
    json_set_string(target, "kind", "Node");
    json_set_string(target, "name", node);
    return create_for_pod(cluster, "binding", body, done, context);
}
