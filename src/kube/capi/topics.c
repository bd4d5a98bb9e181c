/* The cache's indexes, and the record of which key has read what. */
#include <string.h>

#include "base/alloc.h"
#include "kube/capi/internal.h"

struct capi_interest {
    struct work_queue *queue;
    char *key;
    VEC(struct topic *) topics;
};

#define REMOVE(vec, value)                         \
    for (uint32_t at = 0; at < (vec)->count; at++) \
        if ((vec)->items[at] == (value)) {         \
            vec_swap_remove(vec, at);              \
            break;                                 \
        }

const char *topic_of_kind(struct arena *arena, const char *group, const char *kind)
{
    return arena_printf(arena, "%s.%s", kind, group);
}

const char *topic_of_all(struct arena *arena, enum capi_kind kind)
{
    return arena_printf(arena, "%d", (int)kind);
}

const char *topic_of_object(struct arena *arena, enum capi_kind kind, const char *key)
{
    return arena_printf(arena, "%d=%s", (int)kind, key);
}

const char *topic_of_cluster(struct arena *arena, enum capi_kind kind, const char *namespace,
                             const char *cluster_name)
{
    return arena_printf(arena, "%d@%s/%s", (int)kind, namespace, cluster_name);
}

const char *topic_of_owner(struct arena *arena, enum capi_kind kind, const char *namespace,
                           const struct json *typed, const char *name)
{
    return arena_printf(arena, "%d<%s/%s/%s/%s", (int)kind, capi_group_of(arena, typed),
                        capi_kind_name(typed), namespace, name);
}

static struct topic *topic_for(struct capi_cache *cache, const char *name)
{
    struct map_entry *entry = map_entry_for(&cache->topics, name, strlen(name));

    if (!entry->value) {
        struct topic *topic = NEW(struct topic);

        topic->name = entry->key;
        entry->value = topic;
    }
    return entry->value;
}

static void topic_free(void *value)
{
    struct topic *topic = value;

    vec_done(&topic->members);
    vec_done(&topic->waiters);
    free(topic);
}

static void drop_if_unused(struct capi_cache *cache, struct topic *topic)
{
    if (topic->members.count == 0 && topic->waiters.count == 0)
        topic_free(map_remove(&cache->topics, topic->name));
}

static void wake(const struct topic *topic)
{
    VEC_EACH(waiter, &topic->waiters)
        work_queue_add((*waiter)->queue, (*waiter)->key);
}

void topic_wake(const struct capi_cache *cache, const char *name)
{
    const struct topic *topic = map_get(&cache->topics, name);

    if (topic)
        wake(topic);
}

void topic_note(const struct capi_view *view, const char *name)
{
    struct capi_interest *interest = view->interest;

    if (!interest)
        return;

    struct topic *topic = topic_for(view->cache, name);

    /* A key does all its reading at once, so a repeat finds it last in line. */
    if (topic->waiters.count > 0 && vec_last(&topic->waiters) == interest)
        return;
    vec_push(&topic->waiters, interest);
    vec_push(&interest->topics, topic);
}

void topic_join(struct capi_cache *cache, const char *name, struct item *item)
{
    struct topic *topic = topic_for(cache, name);

    VEC_EACH(joined, &item->lists)
        if (*joined == topic)
            return;
    vec_push(&topic->members, item);
    vec_push(&item->lists, topic);
    wake(topic);
}

void topics_leave(struct capi_cache *cache, struct item *item)
{
    VEC_EACH(topic, &item->lists) {
        REMOVE(&(*topic)->members, item)
        wake(*topic);
        drop_if_unused(cache, *topic);
    }
    item->lists.count = 0;
}

static void interest_free(void *value)
{
    struct capi_interest *interest = value;

    vec_done(&interest->topics);
    free(interest->key);
    free(interest);
}

static char *interest_name_new(const struct work_queue *queue, const char *key)
{
    return xprintf("%p %s", (const void *)queue, key);
}

void capi_interest_drop(struct capi_cache *cache, struct work_queue *queue, const char *key)
{
    AUTO_FREE char *name = interest_name_new(queue, key);
    struct capi_interest *interest = map_remove(&cache->interests, name);

    if (!interest)
        return;
    VEC_EACH(topic, &interest->topics) {
        REMOVE(&(*topic)->waiters, interest)
        drop_if_unused(cache, *topic);
    }
    interest_free(interest);
}

struct capi_interest *capi_interest_renew(struct capi_cache *cache, struct work_queue *queue,
                                          const char *key)
{
    AUTO_FREE char *name = interest_name_new(queue, key);
    struct capi_interest *interest = NEW(struct capi_interest);

    capi_interest_drop(cache, queue, key);
    interest->queue = queue;
    interest->key = xstrdup(key);
    map_put(&cache->interests, name, interest);
    return interest;
}

void topics_done(struct capi_cache *cache)
{
    map_done_with(&cache->interests, interest_free);
    map_done_with(&cache->topics, topic_free);
}
