/* Reads from the cache. */
#include <assert.h>
#include <string.h>

#include "base/text.h"
#include "kube/capi/internal.h"

/* A kind that was never asked for would seem to have no objects. */
static const struct source *source_of(const struct capi_cache *cache, enum capi_kind kind)
{
    assert(kind >= CAPI_CORE_COUNT || (cache->wanted & CAPI_BIT(kind)));
    return cache->sources.items[kind];
}

const struct json *capi_get(const struct capi_view *view, enum capi_kind kind,
                            const char *namespace, const char *name)
{
    const char *key = arena_printf(view->arena, "%s/%s", namespace, name ? name : "");
    const struct item *item = map_get(&source_of(view->cache, kind)->items, key);

    topic_note(view, topic_of_object(view->arena, kind, key));
    return item ? item_parse(item, view->arena) : NULL;
}

static int compare_objects(const void *left, const void *right)
{
    const struct json *a = *(const struct json *const *)left;
    const struct json *b = *(const struct json *const *)right;
    int order = strcmp(capi_namespace(a), capi_namespace(b));

    return order ? order : strcmp(capi_name(a), capi_name(b));
}

struct capi_objects capi_list(const struct capi_view *view, enum capi_kind kind,
                              const char *namespace)
{
    const char *prefix = text_empty(namespace) ? "" : arena_printf(view->arena, "%s/", namespace);
    struct capi_objects objects = {0};

    topic_note(view, topic_of_all(view->arena, kind));
    MAP_EACH(entry, &source_of(view->cache, kind)->items)
        if (text_starts_with(entry->key, prefix))
            vec_push_in(view->arena, &objects, item_parse(entry->value, view->arena));
    vec_sort(&objects, compare_objects);
    return objects;
}

static struct capi_objects list_topic(const struct capi_view *view, const char *name)
{
    const struct topic *topic = map_get(&view->cache->topics, name);
    struct capi_objects objects = {0};

    if (topic)
        VEC_EACH(item, &topic->members)
            vec_push_in(view->arena, &objects, item_parse(*item, view->arena));
    vec_sort(&objects, compare_objects);
    topic_note(view, name);
    return objects;
}

struct capi_objects capi_list_cluster(const struct capi_view *view, enum capi_kind kind,
                                      const char *namespace, const char *cluster_name)
{
    return list_topic(view, topic_of_cluster(view->arena, source_of(view->cache, kind)->kind,
                                             namespace, cluster_name));
}

struct capi_objects capi_list_owned(const struct capi_view *view, enum capi_kind kind,
                                    const struct json *owner)
{
    return list_topic(view, topic_of_owner(view->arena, source_of(view->cache, kind)->kind,
                                           capi_namespace(owner), owner, capi_name(owner)));
}

void capi_each(const struct capi_cache *cache, enum capi_kind kind,
               void (*visit)(void *context, const struct json *object), void *context)
{
    MAP_EACH(entry, &source_of(cache, kind)->items) {
        SCOPED_ARENA(arena);

        visit(context, item_parse(entry->value, &arena));
    }
}
