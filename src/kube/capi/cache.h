/* A cache of Cluster API's objects and of its providers', as JSON.
 *
 * Objects are kept compressed, and parsed for whoever reads them. Reads go through a view, which
 * can also note what was read, so as to run a work queue's key again when any of that changes. */
#pragma once

#include "base/vec.h"
#include "kube/capi/object.h"
#include "kube/cluster.h"
#include "kube/queue.h"

struct capi_cache;

/* Kinds that are met at run time take the numbers from CAPI_CORE_COUNT on. */
enum capi_kind {
    CAPI_CLUSTER,
    CAPI_MACHINE,
    CAPI_MACHINE_SET,
    CAPI_MACHINE_DEPLOYMENT,
    CAPI_MACHINE_HEALTH_CHECK,
    CAPI_MACHINE_DRAIN_RULE,
    CAPI_MACHINE_POOL,
    CAPI_CLUSTER_RESOURCE_SET,
    CAPI_CORE_COUNT,
};

#define CAPI_BIT(kind) (1U << (kind))

/* Follows the core `kinds`, in the version that Clusters are stored in, in `namespace` (NULL or ""
 * for all). The last three kinds are optional: without its CRD, such a kind has no objects. */
struct capi_cache *capi_cache_new(struct kube_cluster *cluster, const char *namespace,
                                  uint32_t kinds);
void capi_cache_free(struct capi_cache *cache);

/* Whether the core kinds have been listed. If not, `why` says what is awaited. */
MUST_CHECK bool capi_cache_synced(const struct capi_cache *cache, struct error *why);

/* Lists everything afresh, as a new leader must. It is not synced meanwhile. */
void capi_cache_relist(struct capi_cache *cache);

/* The group, plural and kind of a core kind, without a version. */
const struct kube_resource *capi_core_resource(enum capi_kind kind);

/* Both are known once it has synced. The resource lasts as long as the cache. */
enum capi_version capi_cache_version(const struct capi_cache *cache);
const struct kube_resource *capi_resource(const struct capi_cache *cache, enum capi_kind kind);

/* Both are optional, and may read the cache. */
struct capi_observer {
    /* `before` is NULL for a new object, and `after` for one that has gone. */
    void (*changed)(void *context, enum capi_kind kind, const struct json *before,
                    const struct json *after);
    void (*synced)(void *context); /* each time that capi_cache_synced turns true */
};

void capi_cache_observe(struct capi_cache *cache, const struct capi_observer *observer,
                        void *context);

/* What is read through a view lives in its arena, and does not change. */
struct capi_view {
    struct capi_cache *cache;
    struct arena *arena;
    struct capi_interest *interest; /* NULL, or from capi_interest_renew */
};

/* Forgets what `key` read before. From now on, a change to anything that is read with the result,
 * found or not, adds the key to `queue`. Drop it when the key's object has gone; `queue` must
 * not be freed while the loop can still turn with the cache alive. */
struct capi_interest *capi_interest_renew(struct capi_cache *cache, struct work_queue *queue,
                                          const char *key);
void capi_interest_drop(struct capi_cache *cache, struct work_queue *queue, const char *key);

/* In order of namespace and name. */
struct capi_objects {
    const struct json **items;
    uint32_t count;
    uint32_t capacity;
};

/* NULL if it is not in the cache, which does not prove it gone: see capi_resolve. */
const struct json *capi_get(const struct capi_view *view, enum capi_kind kind,
                            const char *namespace, const char *name);

/* A NULL `namespace` lists all. */
struct capi_objects capi_list(const struct capi_view *view, enum capi_kind kind,
                              const char *namespace);

/* Those of which capi_cluster_name gives `cluster_name`. */
struct capi_objects capi_list_cluster(const struct capi_view *view, enum capi_kind kind,
                                      const char *namespace, const char *cluster_name);

/* Those for which capi_is_owned_by holds. */
struct capi_objects capi_list_owned(const struct capi_view *view, enum capi_kind kind,
                                    const struct json *owner);

/* Calls `visit` with each object in turn, in no order, and keeps none: for long lists. */
void capi_each(const struct capi_cache *cache, enum capi_kind kind,
               void (*visit)(void *context, const struct json *object), void *context);

enum capi_outcome {
    CAPI_FOUND,
    CAPI_SYNCING,   /* not known yet; the view's key runs again when it is */
    CAPI_MISSING,   /* the server has just said NotFound: the only proof that it is gone */
    CAPI_NO_CRD,    /* the kind is not installed */
    CAPI_MALFORMED, /* the reference, or the CRD's contract labels */
    CAPI_FAILED,    /* it cannot be read: no permission, say */
};

struct capi_found {
    enum capi_outcome outcome;
    const struct json *object; /* NULL unless it was found */
    enum capi_kind kind;       /* these two are known if it was found or is missing */
    enum capi_version contract;
    const char *message; /* for a condition: names the object and the problem; "" if found */
};

/* The object behind a reference of either version, from an object in `namespace`. Unlike capi_get,
 * it asks the server about one that is not in the cache. Its kind is followed from then on, in the
 * version that its CRD's contract label names. */
struct capi_found capi_resolve(const struct capi_view *view, const char *namespace,
                               const struct json *reference);

/* The same for kinds that need no contract, such as remediations: if the CRD has no label, it is
 * followed in the version that is stored. */
struct capi_found capi_resolve_unlabelled(const struct capi_view *view, const char *namespace,
                                          const struct json *reference);

/* A reference to `object`, as core objects of `version` hold it. The caller frees it. */
struct json *capi_reference_new(enum capi_version version, const struct json *object);
