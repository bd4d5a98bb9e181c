/* What the cache's files share. */
#pragma once

#include "base/map.h"
#include "kube/capi/cache.h"
#include "kube/capi/definitions.h"

/* A name for something that can be read: an object, a list, a kind. It exists while a key waits
 * for it to change or, for a list by Cluster or by owner, while that has members. */
struct topic {
    const char *name;
    VEC(struct item *) members;
    VEC(struct capi_interest *) waiters;
};

struct item {
    const char *key;
    char *uid;
    unsigned char *packed; /* its JSON, compressed: conditions repeat themselves */
    size_t packed_length, text_length;
    int64_t version;
    int64_t learnt_ms; /* when a reply brought it, if the watch has yet to; otherwise 0 */
    uint64_t list;     /* the latest that brought it */
    VEC(struct topic *) lists;
};

/* One kind. */
struct source {
    struct capi_cache *cache;
    enum capi_kind kind;
    const struct kube_resource *resource;
    struct kube_informer *informer; /* NULL while it is not followed */
    enum capi_version contract;
    bool needs_no_label;
    enum error_kind reported; /* the informer's failure, as readers last heard of it */
    struct map items;         /* by "namespace/name" */
    struct map buried;        /* UIDs that are known to be gone, of which the watch may yet speak */
    struct map inquiries;     /* by "namespace/name" */
    uint64_t list;
};

struct observation {
    struct capi_observer observer;
    void *context;
};

struct capi_cache {
    struct kube_cluster *cluster;
    struct platform *platform;
    struct arena arena;
    const char *namespace;
    uint32_t wanted;
    bool has_version;
    enum capi_version version;
    bool announced; /* observers know that it is synced */
    struct capi_definitions *definitions;
    VEC(struct source *) sources; /* by kind */
    VEC(struct observation) observations;
    struct map topics;
    struct map interests;
};

/* topics.c. Names live in the arena. */

const char *topic_of_kind(struct arena *arena, const char *group, const char *kind);
const char *topic_of_all(struct arena *arena, enum capi_kind kind);
const char *topic_of_object(struct arena *arena, enum capi_kind kind, const char *key);
const char *topic_of_cluster(struct arena *arena, enum capi_kind kind, const char *namespace,
                             const char *cluster_name);

/* `typed` is the owner, or a reference to it. */
const char *topic_of_owner(struct arena *arena, enum capi_kind kind, const char *namespace,
                           const struct json *typed, const char *name);
void topic_note(const struct capi_view *view, const char *name);
void topic_wake(const struct capi_cache *cache, const char *name);

/* Both wake whoever has read the lists concerned. */
void topic_join(struct capi_cache *cache, const char *name, struct item *item);
void topics_leave(struct capi_cache *cache, struct item *item);
void topics_done(struct capi_cache *cache);

/* source.c */

/* Starts, or starts again, with a list. */
void source_follow(struct source *source);

/* Stops, and drops its objects. */
void source_clear(struct source *source);
void source_free(struct source *source);
bool source_synced(const struct source *source);

/* Take in a reply: an object, or the news that the one of this UID has gone. */
void source_learn(struct source *source, const struct json *object);
void source_bury(struct source *source, const char *key, const char *uid);
const struct json *item_parse(const struct item *item, struct arena *arena);

/* cache.c */

/* Tells observers if the cache has just become synced. */
void cache_announce(struct capi_cache *cache);

/* The kind's source, which for a provider's kind with a contract is made and followed on first
 * use. NULL if there is none. */
struct source *cache_source_for(struct capi_cache *cache, const char *group, const char *kind);

/* Follows a kind that has a CRD, even if that has no contract label. */
void cache_follow_unlabelled(struct capi_cache *cache, const struct capi_definition *definition);

/* find.c */

/* Accepts NULL. */
void inquiry_free(void *value);
