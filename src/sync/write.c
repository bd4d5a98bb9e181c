/* Writes, from intent to settlement.
 *
 * A write goes round "send, read, decide" until its outcome is known. A read that does not show it
 * proves nothing while a request may still be on its way through the server, so its intent stands
 * until the server can no longer be at work on any copy that was sent. */
#include "sync/write.h"

#include "base/text.h"
#include "codec/decode.h"
#include "model/pool.h"
#include "sync/stand_in.h"

/* The API server gives up on a request after a minute. */
#define IN_FLIGHT_LIMIT_MS (90 * SECOND_MS)

/* After this long the reasons for a write may be stale, and it is not sent again. */
#define RESEND_WINDOW_MS (45 * SECOND_MS)

void write_free(struct write *write)
{
    struct writer *writer = write->writer;

    vec_last(&writer->writes)->index = write->index;
    vec_swap_remove(&writer->writes, write->index);
    if (write->ticket)
        write->ticket->write = NULL;
    operation_free(write->call);
    timer_stop(&write->timer);
    json_free((struct json *)write->request.body);
    object_release(write->object);
    arena_done(&write->arena);
    free(write);
}

static void finish(struct write *write, const struct kube_reply *reply)
{
    if (kube_reply_ok(reply) && write->type != WRITE_CREATE && write->type != WRITE_PATCH)
        intent_leave(write->intent);
    else
        intent_withdraw(write->intent);

    struct ticket ticket = write->ticket ? *write->ticket : (struct ticket){0};

    write_free(write);
    if (ticket.done)
        ticket.done(ticket.context, reply);
}

static void fail(struct write *write)
{
    finish(write, &(struct kube_reply){.error = write->failure, .status = write->failure_status});
}

static void fail_as(struct write *write, enum error_kind kind, const char *why)
{
    error_set(&write->failure, kind, "%s %s: %s", kind_name(write->object->kind),
              object_key(&write->arena, write->object), why);
    fail(write);
}

/* Reading replies. */

static bool is_status(const struct json *json)
{
    return text_equal(json_string(json_get(json, "kind")), "Status");
}

/* The server answers the write that removes an object with that object's last state. */
static bool is_last_state(const struct json *json)
{
    return json_string(json_at(json, "metadata.deletionTimestamp")) &&
           !json_count(json_at(json, "metadata.finalizers")) &&
           !json_int_or(json_at(json, "metadata.deletionGracePeriodSeconds"), 0);
}

static void learn(struct write *write, const struct json *json)
{
    struct state *state = write->writer->state;
    enum kind kind = write->object->kind;
    struct object *object = NULL;
    struct error err;

    /* The watch will bring an unreadable object too, and report it. */
    if (!object_decode(state_interner(state), kind, json, &object, &err))
        object = stand_in_decode(state_interner(state), kind, json);
    if (object)
        state_learn(state, object);
    object_release(object);
}

int64_t write_deletion_time(const struct write *write, int64_t grace_seconds)
{
    int64_t grace_ms = 0;

    if (write->object->kind == KIND_POD)
        grace_ms = grace_seconds == DEFAULT_GRACE
                       ? ((const struct pod *)write->object)->grace_period_ms
                       : multiply_saturating(grace_seconds, SECOND_MS);
    return add_saturating(platform_now_ms(write->writer->platform), grace_ms);
}

static void learn_from_success(struct write *write, const struct json *json)
{
    struct state *state = write->writer->state;

    if (write->type == WRITE_EVICT)
        write->intent =
            intent_delete(state, write->object, write_deletion_time(write, DEFAULT_GRACE));
    if (write->type == WRITE_EVICT || write->type == WRITE_BIND || !json)
        return;
    if (is_status(json) ? write->type == WRITE_DELETE : is_last_state(json))
        state_learn_gone(state, write->object);
    else
        learn(write, json);
}

/* Settling. */

static void send_request(struct write *write);
static void read_back(void *context);

static void read_back_later(struct write *write)
{
    timer_after(&write->timer, backoff_next_ms(&write->backoff, &write->writer->platform->rng));
}

static bool has_landed(const struct write *write)
{
    /* Being deleted already, it looks the same whether or not its grace period was shortened. */
    if (write->type == WRITE_DELETE && write->object->deleted_ms)
        return false;
    return write->intent && intent_is_confirmed(write->intent);
}

/* Whether the object as it now is would make the server refuse the request. */
static bool is_forestalled(const struct write *write, const struct json *current)
{
    if (write->type == WRITE_BIND)
        return !text_empty(json_string(json_at(current, "spec.nodeName")));
    return write->request.resource_version &&
           !text_equal(write->request.resource_version, kube_metadata(current, "resourceVersion"));
}

/* `current` is NULL only for a creation. */
static void decide(struct write *write, const struct json *current)
{
    if (!write->doubt_until_ms || !write->intent)
        fail(write);
    else if (has_landed(write))
        finish(write, &(struct kube_reply){.status = 200, .object = current});
    else if (is_forestalled(write, current))
        fail_as(write, ERROR_CONFLICT, "it has changed meanwhile");
    else if (write->read_ms >= write->doubt_until_ms)
        fail_as(write, ERROR_FAILED, "the request was lost and did not take effect");
    else if (platform_monotonic_ms(write->writer->platform) - write->began_ms < RESEND_WINDOW_MS)
        send_request(write);
    else
        read_back_later(write);
}

static void on_gone(struct write *write)
{
    state_learn_gone(write->writer->state, write->object);
    if (write->type == WRITE_DELETE && write->doubt_until_ms)
        finish(write, &(struct kube_reply){.status = 200});
    else
        fail_as(write, ERROR_NOT_FOUND, "it no longer exists");
}

static void on_read_failed(struct write *write, const struct kube_reply *reply)
{
    bool hopeless = write->read_ms >= write->doubt_until_ms &&
                    (reply->unserved || reply->error.kind == ERROR_DENIED);

    if (!write->doubt_until_ms || !write->intent)
        fail(write);
    else if (has_landed(write))
        finish(write, &(struct kube_reply){.status = 200});
    else if (hopeless)
        fail_as(write, ERROR_UNKNOWN, reply->error.text);
    else
        read_back_later(write);
}

static void on_read(void *context, const struct kube_reply *reply)
{
    struct write *write = context;
    const struct json *current = kube_reply_ok(reply) ? reply->object : NULL;

    operation_clear(&write->call);
    if (!current && (reply->error.kind != ERROR_NOT_FOUND || reply->unserved)) {
        on_read_failed(write, reply);
        return;
    }
    if (current)
        learn(write, current);
    if (write->type == WRITE_CREATE ||
        text_equal(kube_metadata(current, "uid"), write->object->uid))
        decide(write, current);
    else
        on_gone(write);
}

const char *object_api_name(const struct object *object)
{
    return object->kind == KIND_NODE_CLASS ? ((const struct node_class *)object)->name
                                           : object->name;
}

static void read_back(void *context)
{
    struct write *write = context;
    struct kube_request get = {.verb = KUBE_GET,
                               .resource = write->request.resource,
                               .namespace = write->request.namespace,
                               .name = object_api_name(write->object)};

    write->read_ms = platform_monotonic_ms(write->writer->platform);
    write->call = kube_call(write->writer->cluster, &get, on_read, write);
}

static void on_reply(void *context, const struct kube_reply *reply)
{
    struct write *write = context;
    enum error_kind kind = reply->error.kind;
    bool outdated = write->type != WRITE_CREATE && !reply->unserved &&
                    (kind == ERROR_CONFLICT || kind == ERROR_NOT_FOUND);

    operation_clear(&write->call);
    write->failure = reply->error;
    write->failure_status = reply->status;
    if (kind == ERROR_UNKNOWN)
        write->doubt_until_ms = platform_monotonic_ms(write->writer->platform) + IN_FLIGHT_LIMIT_MS;

    if (kind == ERROR_NONE) {
        learn_from_success(write, reply->object);
        finish(write, reply);
    } else if (write->doubt_until_ms) {
        read_back_later(write);
    } else if (outdated) {
        read_back(write);
    } else {
        finish(write, reply);
    }
}

static void send_request(struct write *write)
{
    struct kube_cluster *cluster = write->writer->cluster;
    const struct kube_request *to = &write->request;

    if (write->type == WRITE_EVICT)
        write->call = kube_evict(cluster, to->namespace, to->name, to->uid, on_reply, write);
    else if (write->type == WRITE_BIND)
        write->call =
            kube_bind(cluster, to->namespace, to->name, to->uid, write->node_name, on_reply, write);
    else
        write->call = kube_call(cluster, to, on_reply, write);
}

static void fail_on_timer(void *context)
{
    fail(context);
}

void write_begin(struct write *write)
{
    timer_init(&write->timer, write->writer->platform,
               write_is_refused(write) ? fail_on_timer : read_back, write);
    if (write_is_refused(write))
        timer_after(&write->timer, 0);
    else
        send_request(write);
}
