/* One kind's objects, from its informer and from replies.
 *
 * A reply may overtake the watch. What it brought is then kept from the older news that follows. */
#include <assert.h>
#include <string.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/capi/internal.h"

/* Versions go back when a server is restored, so a reply does not outrank the watch for ever. */
#define LEAD_MS (5 * MINUTE_MS)

static int64_t version_number(const char *text)
{
    int64_t version = 0;

    return text_to_int(text, &version) ? version : 0;
}

static int64_t version_of(const struct json *object)
{
    return version_number(kube_metadata(object, "resourceVersion"));
}

static void item_free(void *value)
{
    struct item *item = value;

    vec_done(&item->lists);
    free(item->uid);
    free(item->packed);
    free(item);
}

static void item_pack(struct item *item, const struct json *object)
{
    SCOPED_BUF(text);

    json_write(&text, object);

    uLongf length = compressBound(text.length);
    AUTO_FREE unsigned char *room = xmalloc(length);

    if (compress2(room, &length, (const Bytef *)buf_text(&text), text.length, Z_BEST_SPEED) != Z_OK)
        abort(); /* out of memory */
    free(item->packed);
    item->packed = memcpy(xmalloc(length), room, length);
    item->packed_length = length;
    item->text_length = text.length;
}

const struct json *item_parse(const struct item *item, struct arena *arena)
{
    struct error err;
    uLongf length = item->text_length;
    AUTO_FREE char *text = xcalloc(1, length + 1);

    if (uncompress((Bytef *)text, &length, item->packed, item->packed_length) != Z_OK)
        abort(); /* out of memory */

    struct json *object = json_parse(text, length, &err);

    assert(object);
    json_give(arena, object);
    return object;
}

static void notify(struct source *source, const char *key, const struct json *before,
                   const struct json *after)
{
    SCOPED_ARENA(arena);
    struct capi_cache *cache = source->cache;

    topic_wake(cache, topic_of_object(&arena, source->kind, key));
    topic_wake(cache, topic_of_all(&arena, source->kind));
    VEC_EACH(each, &cache->observations)
        if (each->observer.changed)
            each->observer.changed(each->context, source->kind, before, after);
}

static void drop(struct source *source, const char *key)
{
    SCOPED_ARENA(arena);
    struct item *item = map_remove(&source->items, key);

    if (!item)
        return;
    topics_leave(source->cache, item);
    notify(source, key, item_parse(item, &arena), NULL);
    item_free(item);
}

static void index_item(struct source *source, struct item *item, const struct json *object)
{
    SCOPED_ARENA(arena);
    struct capi_cache *cache = source->cache;
    const char *namespace = capi_namespace(object);
    const char *cluster_name = capi_cluster_name(object);

    topics_leave(cache, item);
    if (*cluster_name)
        topic_join(cache, topic_of_cluster(&arena, source->kind, namespace, cluster_name), item);
    JSON_EACH(owner, json_at(object, "metadata.ownerReferences")) {
        const char *name = json_string_or(json_get(owner, "name"), "");

        topic_join(cache, topic_of_owner(&arena, source->kind, namespace, owner, name), item);
    }
}

static struct item *item_for(struct source *source, const char *key, const char *uid)
{
    struct item *item = map_get(&source->items, key);

    if (item && text_equal(item->uid, uid))
        return item;
    drop(source, key);

    struct map_entry *entry = map_entry_for(&source->items, key, strlen(key));

    item = NEW(struct item);
    item->key = entry->key;
    item->uid = xstrdup(uid);
    entry->value = item;
    return item;
}

static void put(struct source *source, const char *key, const struct json *object,
                int64_t learnt_ms)
{
    SCOPED_ARENA(arena);
    struct item *item = item_for(source, key, capi_uid(object));

    item->list = source->list;
    item->learnt_ms = learnt_ms;
    if (item->packed && item->version && item->version == version_of(object))
        return;

    const struct json *before = item->packed ? item_parse(item, &arena) : NULL;

    item_pack(item, object);
    item->version = version_of(object);
    index_item(source, item, object);
    inquiry_free(map_remove(&source->inquiries, key));
    notify(source, key, before, object);
}

static bool is_ahead(const struct source *source, const struct item *item, int64_t version)
{
    return item && item->learnt_ms && item->version > version &&
           platform_monotonic_ms(source->cache->platform) - item->learnt_ms < LEAD_MS;
}

static void on_object(void *context, enum kube_change change, struct json *object)
{
    struct source *source = context;
    SCOPED_BUF(key);

    kube_object_key(&key, object);
    if (map_get(&source->buried, capi_uid(object))) {
        if (change == KUBE_DELETED)
            map_remove(&source->buried, capi_uid(object));
        return;
    }
    if (is_ahead(source, map_get(&source->items, buf_text(&key)), version_of(object)))
        return;
    if (change == KUBE_DELETED)
        drop(source, buf_text(&key));
    else
        put(source, buf_text(&key), object, 0);
}

static void on_list_begin(void *context)
{
    struct source *source = context;

    source->list++;
}

static void sweep(struct source *source, int64_t version)
{
    SCOPED_ARENA(arena);
    VEC(const char *) missing = {0};

    MAP_EACH(entry, &source->items) {
        const struct item *item = entry->value;

        if (item->list != source->list && !is_ahead(source, item, version))
            vec_push_in(&arena, &missing, arena_strdup(&arena, entry->key));
    }
    VEC_EACH(key, &missing)
        drop(source, *key);
    map_done(&source->buried);
    source->buried = (struct map){0};
}

static void source_wake(const struct source *source)
{
    SCOPED_ARENA(arena);

    topic_wake(source->cache,
               topic_of_kind(&arena, source->resource->group, source->resource->kind));
}

static void on_list_end(void *context, const char *resource_version)
{
    struct source *source = context;

    sweep(source, version_number(resource_version));
    source->reported = ERROR_NONE;
    source_wake(source);
    cache_announce(source->cache);
}

static void on_failure(void *context, const struct error *err)
{
    struct source *source = context;

    if (source->reported != err->kind && !source_synced(source))
        source_wake(source);
    source->reported = err->kind;
}

void source_follow(struct source *source)
{
    static const struct kube_informer_handler FOLLOW = {on_list_begin, on_object, on_list_end,
                                                        on_failure};
    struct kube_selection selection = {source->resource, source->cache->namespace};

    kube_informer_free(source->informer);
    source->informer = kube_informer_new(source->cache->cluster, &selection, &FOLLOW, source);
    source->reported = ERROR_NONE;
}

void source_clear(struct source *source)
{
    kube_informer_free(source->informer);
    source->informer = NULL;
    source->list++;
    sweep(source, INT64_MAX);
    map_done_with(&source->inquiries, inquiry_free);
    source->inquiries = (struct map){0};
}

void source_free(struct source *source)
{
    kube_informer_free(source->informer);
    map_done_with(&source->inquiries, inquiry_free);
    map_done_with(&source->items, item_free);
    map_done(&source->buried);
    free(source);
}

bool source_synced(const struct source *source)
{
    return source->informer && kube_informer_synced(source->informer);
}

void source_bury(struct source *source, const char *key, const char *uid)
{
    const struct item *item = map_get(&source->items, key);

    if (!item || !text_equal(item->uid, uid))
        return;
    map_put(&source->buried, uid, source);
    drop(source, key);
}

static bool is_news(const struct source *source, const char *key, const struct json *object)
{
    SCOPED_BUF(api_version);
    const struct item *item = map_get(&source->items, key);
    const char *namespace = source->cache->namespace;
    int64_t version = version_of(object);

    kube_api_version(&api_version, source->resource);
    return text_equal(json_string(json_get(object, "apiVersion")), buf_text(&api_version)) &&
           (!namespace || text_equal(namespace, capi_namespace(object))) &&
           !map_get(&source->buried, capi_uid(object)) && (!item || item->version < version) &&
           version_number(kube_informer_resource_version(source->informer)) < version;
}

void source_learn(struct source *source, const struct json *object)
{
    SCOPED_BUF(key);

    if (!source->informer)
        return;
    kube_object_key(&key, object);

    /* The write that takes away the last finalizer is answered with the object. */
    if (capi_is_deleting(object) && json_count(json_at(object, "metadata.finalizers")) == 0) {
        source_bury(source, buf_text(&key), capi_uid(object));
    } else if (is_news(source, buf_text(&key), object)) {
        AUTO_JSON struct json *copy = json_copy(object);

        json_remove(json_get(copy, "metadata"), "managedFields");
        put(source, buf_text(&key), copy, platform_monotonic_ms(source->cache->platform));
    }
}
