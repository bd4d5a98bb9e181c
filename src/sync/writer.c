/* Turns each kind of write into a request and an intent. */
#include "sync/writer.h"

#include "base/alloc.h"
#include "base/text.h"
#include "codec/decode.h"
#include "codec/encode.h"
#include "sync/write.h"

struct writer *writer_new(struct cluster_sync *sync, struct kube_cluster *cluster)
{
    struct writer *writer = NEW(struct writer);

    writer->sync = sync;
    writer->cluster = cluster;
    writer->platform = kube_cluster_platform(writer->cluster);
    writer->state = cluster_sync_state(sync);
    return writer;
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

bool writer_is_idle(const struct writer *writer)
{
    return !writer->writes.count;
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
        .name = creating ? NULL : object_api_name(object),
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

static void ticket_free(struct operation *operation)
{
    struct ticket *ticket = CONTAINER_OF(operation, struct ticket, operation);

    if (ticket->write)
        ticket->write->ticket = NULL;
    free(ticket);
}

static struct operation *start(struct write *write, kube_reply_fn *done, void *context)
{
    write_begin(write);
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
    if (!write_is_refused(write))
        write->intent = intent_create(writer->state, write->object);
    return start(write, done, context);
}

static bool is_custom(enum kind kind)
{
    return kind == KIND_NODE_CLAIM || kind == KIND_NODE_POOL || kind == KIND_NODE_CLASS;
}

static void require_version(struct write *write)
{
    write->request.resource_version =
        arena_printf(&write->arena, "%llu", (unsigned long long)write->object->version);
}

static struct write *patch_new_take(struct writer *writer, const void *object, struct json *patch,
                                    unsigned flags)
{
    enum kube_verb verb = flags & WRITE_STRATEGIC ? KUBE_STRATEGIC_PATCH : KUBE_MERGE_PATCH;
    struct write *write = write_new(writer, WRITE_PATCH, verb, object);

    write->request.body = patch;
    if (flags & WRITE_STATUS)
        write->request.subresource = "status";

    /* A custom resource's status ignores the UID, so only the version protects a successor. */
    if (flags & WRITE_IF_UNCHANGED || (flags & WRITE_STATUS && is_custom(write->object->kind)))
        require_version(write);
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

    if (!write_is_refused(write))
        write->intent = intent_taint(writer->state, node, taint);
    return start(write, done, context);
}

struct operation *writer_untaint(struct writer *writer, const struct node *node,
                                 const struct taint *taint, kube_reply_fn *done, void *context)
{
    SCOPED_ARENA(arena);
    struct write *write =
        taints_patch_new(writer, node, taints_without(&arena, node->taints, taint));

    if (!write_is_refused(write))
        write->intent = intent_untaint(writer->state, node, taint);
    return start(write, done, context);
}

static struct write *deletion_new(struct writer *writer, const void *object, int64_t grace_seconds)
{
    struct write *write = write_new(writer, WRITE_DELETE, KUBE_DELETE, object);

    if (grace_seconds != DEFAULT_GRACE) {
        struct json *options = json_new_object();

        json_set_int(options, "gracePeriodSeconds", grace_seconds);
        write->request.body = options;
    }
    if (!write_is_refused(write))
        write->intent =
            intent_delete(writer->state, object, write_deletion_time(write, grace_seconds));
    return write;
}

struct operation *writer_delete(struct writer *writer, const void *object, int64_t grace_seconds,
                                kube_reply_fn *done, void *context)
{
    return start(deletion_new(writer, object, grace_seconds), done, context);
}

struct operation *writer_delete_unchanged(struct writer *writer, const void *object,
                                          kube_reply_fn *done, void *context)
{
    struct write *write = deletion_new(writer, object, DEFAULT_GRACE);

    require_version(write);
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
    if (!write_is_refused(write))
        write->intent = intent_bind(writer->state, pod, node_name);
    return start(write, done, context);
}
