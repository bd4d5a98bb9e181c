/* Writes, from intent to settlement.
 *
 * A write goes round "send, read, decide" until its outcome is known. A read that does not show it
 * proves nothing while a request may still be on its way through the server, so its intent stands
 * until the server can no longer be at work on any copy that was sent. */
#include "sync/writer.h"

#include "base/alloc.h"
#include "base/text.h"
#include "codec/decode.h"
#include "codec/encode.h"
#include "model/pool.h"
#include "net/pace.h"
#include "state/overlay.h"
#include "sync/stand_in.h"

/* The API server gives up on a request after a minute. */
#define IN_FLIGHT_LIMIT_MS (90 * SECOND_MS)

/* After this long the reasons for a write may be stale, and it is not sent again. */
#define RESEND_WINDOW_MS (45 * SECOND_MS)

enum write_type {
    WRITE_CREATE,
    WRITE_PATCH,
    WRITE_DELETE,
    WRITE_EVICT,
    WRITE_BIND,
};

struct write {
    struct writer *writer;
    uint32_t index; /* in the writer */
    struct ticket *ticket;
    struct arena arena;

    enum write_type type;
    const struct object *object;
    struct kube_request request;
    const char *node_name; /* to bind to */
    struct intent *intent; /* NULL if the state does not show the write */

    struct operation *call;
    struct timer timer;
    struct backoff backoff;
    struct error failure; /* of the latest attempt */
    int failure_status;
    int64_t began_ms;
    int64_t read_ms;        /* when the latest read was started */
    int64_t doubt_until_ms; /* until when a lost request may yet land; 0 if none was lost */
};

/* The caller's handle, which may go before or after the write. */
struct ticket {
    struct operation operation;
    struct write *write;
    kube_reply_fn *done;
    void *context;
};

struct writer {
    struct cluster_sync *sync;
    struct kube_cluster *cluster;
    struct platform *platform;
    struct state *state;
    VEC(struct write *) writes;
};

struct writer *writer_new(struct cluster_sync *sync)
{
    struct writer *writer = NEW(struct writer);

    writer->sync = sync;
    writer->cluster = cluster_sync_cluster(sync);
    writer->platform = kube_cluster_platform(writer->cluster);
    writer->state = cluster_sync_state(sync);
    return writer;
}

static void write_free(struct write *write)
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

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    while (writer->writes.count) {
        /* Withdrawing would call observers, which may be half torn down by now. */
        intent_leave(vec_last(&writer->writes)->intent);
        write_free(vec_last(&writer->writes));
    }
    vec_done(&writer->writes);
    free(writer);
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

static int64_t deletion_time(const struct write *write, int64_t grace_seconds)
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
        write->intent = intent_delete(state, write->object, deletion_time(write, DEFAULT_GRACE));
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

static const char *api_name(const struct object *object)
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
                               .name = api_name(write->object)};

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

/* Starting. */

static void fail_on_timer(void *context)
{
    fail(context);
}

static struct write *write_alloc(struct writer *writer, enum write_type type)
{
    struct write *write = NEW(struct write);

    write->writer = writer;
    write->index = writer->writes.count;
    write->type = type;
    write->backoff = (struct backoff){.first_ms = 200, .limit_ms = 10 * SECOND_MS};
    write->began_ms = platform_monotonic_ms(writer->platform);
    vec_push(&writer->writes, write);
    return write;
}

static void aim(struct write *write, enum kube_verb verb, const struct object *object)
{
    bool creating = write->type == WRITE_CREATE;

    object_retain(object);
    write->object = object;
    write->request = (struct kube_request){
        .verb = verb,
        .resource = cluster_sync_resource(write->writer->sync, object),
        .namespace = atom_text(object->namespace),
        .name = creating ? NULL : api_name(object),
        .uid = creating ? NULL : object->uid,
    };
    if (!write->request.resource)
        error_set(&write->failure, ERROR_INVALID, "%s %s: tenon does not follow its resource",
                  kind_name(object->kind), object->name);
    else if (!creating && text_empty(object->uid))
        error_set(&write->failure, ERROR_NOT_READY, "%s %s: it is still being created",
                  kind_name(object->kind), object->name);
}

static struct write *write_new(struct writer *writer, enum write_type type, enum kube_verb verb,
                               const void *object)
{
    struct write *write = write_alloc(writer, type);

    aim(write, verb, object);
    return write;
}

static bool is_refused(const struct write *write)
{
    return write->failure.kind != ERROR_NONE;
}

static void ticket_free(struct operation *operation)
{
    struct ticket *ticket = CONTAINER_OF(operation, struct ticket, operation);

    if (ticket->write)
        ticket->write->ticket = NULL;
    free(ticket);
}

static struct operation *start(struct write *write, kube_reply_fn *done, void *context)
{
    timer_init(&write->timer, write->writer->platform,
               is_refused(write) ? fail_on_timer : read_back, write);
    if (is_refused(write))
        timer_after(&write->timer, 0);
    else
        send_request(write);
    if (!done)
        return NULL;
    write->ticket = NEW(struct ticket);
    *write->ticket = (struct ticket){{ticket_free}, write, done, context};
    return &write->ticket->operation;
}

struct operation *writer_create(struct writer *writer, enum kind kind, const struct json *object,
                                kube_reply_fn *done, void *context)
{
    struct write *write = write_alloc(writer, WRITE_CREATE);
    struct object *draft = NULL;

    if (object_decode(state_interner(writer->state), kind, object, &draft, &write->failure)) {
        draft->created_ms = platform_now_ms(writer->platform);
        aim(write, KUBE_CREATE, draft);
        write->request.body = json_copy(object);
        object_release(draft);
    }
    if (!is_refused(write))
        write->intent = intent_create(writer->state, write->object);
    return start(write, done, context);
}

static struct write *patch_new_take(struct writer *writer, const void *object, struct json *patch,
                                    unsigned flags)
{
    enum kube_verb verb = flags & WRITE_STRATEGIC ? KUBE_STRATEGIC_PATCH : KUBE_MERGE_PATCH;
    struct write *write = write_new(writer, WRITE_PATCH, verb, object);

    write->request.body = patch;
    if (flags & WRITE_STATUS)
        write->request.subresource = "status";
    if (flags & WRITE_IF_UNCHANGED)
        write->request.resource_version =
            arena_printf(&write->arena, "%llu", (unsigned long long)write->object->version);
    return write;
}

struct operation *writer_patch(struct writer *writer, const void *object, const struct json *patch,
                               unsigned flags, kube_reply_fn *done, void *context)
{
    return start(patch_new_take(writer, object, json_copy(patch), flags), done, context);
}

static struct write *taints_patch_new(struct writer *writer, const struct node *node,
                                      struct taints taints)
{
    struct json *patch = json_new_object();

    json_set(json_ensure_object(patch, "spec"), "taints", taints_encode(taints));
    return patch_new_take(writer, node, patch, WRITE_IF_UNCHANGED);
}

struct operation *writer_taint(struct writer *writer, const struct node *node,
                               const struct taint *taint, kube_reply_fn *done, void *context)
{
    SCOPED_ARENA(arena);
    struct write *write = taints_patch_new(writer, node, taints_with(&arena, node->taints, taint));

    if (!is_refused(write))
        write->intent = intent_taint(writer->state, node, taint);
    return start(write, done, context);
}

struct operation *writer_untaint(struct writer *writer, const struct node *node,
                                 const struct taint *taint, kube_reply_fn *done, void *context)
{
    SCOPED_ARENA(arena);
    struct write *write =
        taints_patch_new(writer, node, taints_without(&arena, node->taints, taint));

    if (!is_refused(write))
        write->intent = intent_untaint(writer->state, node, taint);
    return start(write, done, context);
}

struct operation *writer_delete(struct writer *writer, const void *object, int64_t grace_seconds,
                                kube_reply_fn *done, void *context)
{
    struct write *write = write_new(writer, WRITE_DELETE, KUBE_DELETE, object);

    if (grace_seconds != DEFAULT_GRACE) {
        struct json *options = json_new_object();

        json_set_int(options, "gracePeriodSeconds", grace_seconds);
        write->request.body = options;
    }
    if (!is_refused(write))
        write->intent = intent_delete(writer->state, object, deletion_time(write, grace_seconds));
    return start(write, done, context);
}

struct operation *writer_evict(struct writer *writer, const struct pod *pod, kube_reply_fn *done,
                               void *context)
{
    return start(write_new(writer, WRITE_EVICT, KUBE_CREATE, pod), done, context);
}

struct operation *writer_bind(struct writer *writer, const struct pod *pod, const char *node_name,
                              kube_reply_fn *done, void *context)
{
    struct write *write = write_new(writer, WRITE_BIND, KUBE_CREATE, pod);

    write->node_name = arena_strdup(&write->arena, node_name);
    if (!is_refused(write))
        write->intent = intent_bind(writer->state, pod, node_name);
    return start(write, done, context);
}
