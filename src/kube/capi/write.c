/* A write: sent, sent again if that may settle it, and followed by a read if the cache may be
 * wrong. At any time it has one call under way or its timer set. */
#include "kube/capi/write.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/capi/internal.h"

#define ATTEMPTS 3
#define PAUSE_MS SECOND_MS
#define NAME_LIMIT 63
#define SUFFIX_LENGTH 5

struct write {
    struct operation operation;
    struct arena arena;
    struct capi_cache *cache;
    struct source *source; /* NULL for a kind that is not cached */
    struct kube_resource resource;
    struct kube_request request;
    const char *key;
    struct operation *call;
    struct timer timer;
    int attempts;
    bool in_doubt; /* an attempt to create or delete may have taken effect */
    enum error_kind failure;
    const char *failure_text;
    kube_reply_fn *done;
    void *context;
};

static void write_free(struct operation *operation)
{
    struct write *write = CONTAINER_OF(operation, struct write, operation);

    operation_free(write->call);
    timer_stop(&write->timer);
    arena_done(&write->arena);
    free(write);
}

static void succeed(struct write *write, const struct json *object)
{
    write->done(write->context, &(struct kube_reply){.status = 200, .object = object});
}

static void fail(void *context)
{
    struct write *write = context;
    struct kube_reply reply = {0};

    error_set(&reply.error, write->failure, "%s", write->failure_text);
    write->done(write->context, &reply);
}

static void after_pause(struct write *write, timer_fn *next)
{
    timer_init(&write->timer, write->cache->platform, next, write);
    timer_after(&write->timer, PAUSE_MS);
}

static void learn(struct write *write, const struct json *object)
{
    if (write->source)
        source_learn(write->source, object);
}

static void bury(struct write *write)
{
    if (write->source && write->request.uid)
        source_bury(write->source, write->key, write->request.uid);
}

static bool is_absent(const struct kube_reply *reply)
{
    return reply->error.kind == ERROR_NOT_FOUND && !reply->unserved;
}

static void check(void *context);

static void checked(void *context, const struct kube_reply *reply)
{
    struct write *write = context;
    enum kube_verb verb = write->request.verb;
    bool found = kube_reply_ok(reply);

    operation_clear(&write->call);
    if (!found && !is_absent(reply)) {
        if (write->in_doubt && !reply->unserved)
            after_pause(write, check);
        else
            write->done(write->context, reply);
        return;
    }

    bool gone = !found || !text_equal(capi_uid(reply->object), write->request.uid);

    if (gone)
        bury(write);
    if (found)
        learn(write, reply->object);
    if (verb == KUBE_CREATE && found && write->in_doubt)
        succeed(write, reply->object);
    else if (verb == KUBE_DELETE && (gone || capi_is_deleting(reply->object)))
        succeed(write, NULL);
    else
        fail(write);
}

static void check(void *context)
{
    struct write *write = context;
    struct kube_request request = {KUBE_GET, &write->resource, write->request.namespace,
                                   strchr(write->key, '/') + 1};

    write->call = kube_call(write->cache->cluster, &request, checked, write);
}

static void attempt(void *context);

static void answered(void *context, const struct kube_reply *reply)
{
    struct write *write = context;
    enum kube_verb verb = write->request.verb;
    enum error_kind kind = reply->error.kind;

    operation_clear(&write->call);
    if (kind == ERROR_NONE) {
        if (verb == KUBE_DELETE && !capi_is_deleting(reply->object))
            bury(write);
        else
            learn(write, reply->object);
        write->done(write->context, reply);
        return;
    }
    write->failure = kind;
    write->failure_text = arena_strdup(&write->arena, reply->error.text);
    write->in_doubt |= kind == ERROR_UNKNOWN && verb != KUBE_MERGE_PATCH;
    if (write->in_doubt && kind == ERROR_UNKNOWN && write->attempts < ATTEMPTS)
        after_pause(write, attempt);
    else if (write->in_doubt || kind == ERROR_CONFLICT || kind == ERROR_EXISTS ||
             (is_absent(reply) && verb != KUBE_CREATE))
        check(write);
    else
        write->done(write->context, reply);
}

static void attempt(void *context)
{
    struct write *write = context;

    write->attempts++;
    write->call = kube_call(write->cache->cluster, &write->request, answered, write);
}

static const char *plural_of(struct write *write, const char *group, const char *kind)
{
    const struct capi_definition *definition =
        capi_definition(write->cache->definitions, group, kind);

    if (definition)
        return arena_strdup(&write->arena, definition->plural);
    if (!*group && text_equal(kind, KUBE_SECRETS.kind))
        return KUBE_SECRETS.plural;
    return !*group && text_equal(kind, KUBE_CONFIG_MAPS.kind) ? KUBE_CONFIG_MAPS.plural : NULL;
}

static struct write *write_new(struct capi_cache *cache, enum kube_verb verb,
                               const struct json *object, kube_reply_fn *done, void *context)
{
    struct write *write = NEW(struct write);
    struct arena *arena = &write->arena;
    const char *api_version = json_string_or(json_get(object, "apiVersion"), "");
    const char *slash = strchr(api_version, '/');
    const char *group = arena_strdup(arena, capi_group_of(arena, object));
    const char *kind = arena_strdup(arena, capi_kind_name(object));

    write->operation.free = write_free;
    write->cache = cache;
    write->done = done;
    write->context = context;
    write->source = cache_source_for(cache, group, kind);
    write->key = arena_printf(arena, "%s/%s", capi_namespace(object), capi_name(object));
    write->resource =
        (struct kube_resource){group, arena_strdup(arena, slash ? slash + 1 : api_version),
                               plural_of(write, group, kind), kind};
    write->request =
        (struct kube_request){verb, &write->resource, arena_strdup(arena, capi_namespace(object))};
    if (verb != KUBE_CREATE) {
        write->request.name = arena_strdup(arena, capi_name(object));
        write->request.uid = arena_strdup(arena, capi_uid(object));
    }
    return write;
}

static struct operation *start(struct write *write)
{
    if (write->resource.plural) {
        attempt(write);
        return &write->operation;
    }
    write->failure = ERROR_INVALID;
    write->failure_text = arena_printf(&write->arena, "no CRD defines %s in the group %s",
                                       write->resource.kind, write->resource.group);
    timer_init(&write->timer, write->cache->platform, fail, write);
    timer_after(&write->timer, 0);
    return &write->operation;
}

struct operation *capi_write_create(struct capi_cache *cache, const struct json *object,
                                    kube_reply_fn *done, void *context)
{
    struct write *write = write_new(cache, KUBE_CREATE, object, done, context);
    struct json *body = json_copy(object);

    json_give(&write->arena, body);
    write->request.body = body;
    return start(write);
}

struct operation *capi_write_patch(struct capi_cache *cache, const struct json *object,
                                   const char *subresource, const struct json *patch,
                                   kube_reply_fn *done, void *context)
{
    struct write *write = write_new(cache, KUBE_MERGE_PATCH, object, done, context);

    /* Borrowed, as a patch is sent only once. */
    write->request.subresource = subresource;
    write->request.resource_version = kube_metadata(object, "resourceVersion");
    write->request.body = patch;
    return start(write);
}

struct operation *capi_write_delete(struct capi_cache *cache, const struct json *object,
                                    bool if_unchanged, kube_reply_fn *done, void *context)
{
    struct write *write = write_new(cache, KUBE_DELETE, object, done, context);

    if (if_unchanged)
        write->request.resource_version =
            arena_strdup(&write->arena, kube_metadata(object, "resourceVersion"));
    return start(write);
}

const char *capi_random_name(struct platform *platform, struct arena *arena, const char *prefix)
{
    char suffix[SUFFIX_LENGTH + 1];

    rng_suffix(&platform->rng, suffix, SUFFIX_LENGTH);
    return arena_printf(arena, "%.*s%s", NAME_LIMIT - SUFFIX_LENGTH, prefix, suffix);
}
