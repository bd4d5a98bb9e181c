/* The JSON store. Each object remembers the latest list that brought it; the others are swept. */
#include "kube/store.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"

struct stored {
    struct json *object;
    uint64_t list;
};

struct kube_store {
    struct kube_informer *informer;
    struct kube_store_handler handler;
    void *context;
    struct map objects;
    uint64_t list;
};

static void stored_free(void *value)
{
    struct stored *stored = value;

    json_free(stored->object);
    free(stored);
}

static void notify(struct kube_store *store, const char *key, const struct json *before,
                   const struct json *after)
{
    if (store->handler.changed)
        store->handler.changed(store->context, key, before, after);
}

static void drop(struct kube_store *store, const char *key)
{
    struct stored *stored = map_remove(&store->objects, key);

    if (!stored)
        return;
    notify(store, key, stored->object, NULL);
    stored_free(stored);
}

static bool share(const struct json *a, const struct json *b, const char *key)
{
    return text_equal(kube_metadata(a, key), kube_metadata(b, key));
}

static void put(struct kube_store *store, const char *key, struct json *object, bool listed)
{
    struct stored *stored = map_get(&store->objects, key);

    if (stored && !share(stored->object, object, "uid")) {
        drop(store, key);
        stored = NULL;
    }
    if (!stored) {
        stored = NEW(struct stored);
        map_put(&store->objects, key, stored);
    }
    stored->list = store->list;
    if (listed && stored->object && share(stored->object, object, "resourceVersion"))
        return;

    AUTO_JSON struct json *before = stored->object;

    if (store->handler.trim)
        store->handler.trim(store->context, object);
    stored->object = json_copy(object);
    notify(store, key, before, stored->object);
}

static void on_object(void *context, enum kube_change change, struct json *object)
{
    SCOPED_BUF(key);

    kube_object_key(&key, object);
    if (change == KUBE_DELETED)
        drop(context, buf_text(&key));
    else
        put(context, buf_text(&key), object, change == KUBE_LISTED);
}

static void on_list_begin(void *context)
{
    struct kube_store *store = context;

    store->list++;
}

static void on_list_end(void *context, const char *resource_version)
{
    struct kube_store *store = context;
    SCOPED_ARENA(arena);
    VEC(const char *) missing = {0};

    (void)resource_version;
    MAP_EACH(entry, &store->objects)
        if (((struct stored *)entry->value)->list != store->list)
            vec_push_in(&arena, &missing, arena_strdup(&arena, entry->key));
    VEC_EACH(key, &missing)
        drop(store, *key);
    if (store->handler.synced)
        store->handler.synced(store->context);
}

struct kube_store *kube_store_new(struct kube_cluster *cluster,
                                  const struct kube_selection *selection,
                                  const struct kube_store_handler *handler, void *context)
{
    static const struct kube_informer_handler FOLLOW = {on_list_begin, on_object, on_list_end};
    struct kube_store *store = NEW(struct kube_store);

    if (handler)
        store->handler = *handler;
    store->context = context;
    store->informer = kube_informer_new(cluster, selection, &FOLLOW, store);
    return store;
}

void kube_store_free(struct kube_store *store)
{
    if (!store)
        return;
    kube_informer_free(store->informer);
    map_done_with(&store->objects, stored_free);
    free(store);
}

const struct kube_informer *kube_store_informer(const struct kube_store *store)
{
    return store->informer;
}

const struct json *kube_store_get(const struct kube_store *store, const char *key)
{
    const struct stored *stored = map_get(&store->objects, key);

    return stored ? stored->object : NULL;
}

size_t kube_store_count(const struct kube_store *store)
{
    return map_count(&store->objects);
}
