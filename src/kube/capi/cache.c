/* Which kinds the cache follows, as their CRDs come, change and go. */
#include "base/alloc.h"
#include "base/text.h"
#include "kube/capi/internal.h"

#define FIRST_OPTIONAL CAPI_MACHINE_DRAIN_RULE

static const struct kube_resource CORE[CAPI_CORE_COUNT] = {
    [CAPI_CLUSTER] = {CAPI_GROUP, "", "clusters", "Cluster"},
    [CAPI_MACHINE] = {CAPI_GROUP, "", "machines", "Machine"},
    [CAPI_MACHINE_SET] = {CAPI_GROUP, "", "machinesets", "MachineSet"},
    [CAPI_MACHINE_DEPLOYMENT] = {CAPI_GROUP, "", "machinedeployments", "MachineDeployment"},
    [CAPI_MACHINE_HEALTH_CHECK] = {CAPI_GROUP, "", "machinehealthchecks", "MachineHealthCheck"},
    [CAPI_MACHINE_DRAIN_RULE] = {CAPI_GROUP, "", "machinedrainrules", "MachineDrainRule"},
    [CAPI_MACHINE_POOL] = {CAPI_GROUP, "", "machinepools", "MachinePool"},
    [CAPI_CLUSTER_RESOURCE_SET] = {"addons." CAPI_GROUP, "", "clusterresourcesets",
                                   "ClusterResourceSet"},
};

const struct kube_resource *capi_core_resource(enum capi_kind kind)
{
    return &CORE[kind];
}

static const struct capi_definition *definition_of(const struct source *source)
{
    return capi_definition(source->cache->definitions, source->resource->group,
                           source->resource->kind);
}

static const struct capi_definition *cluster_definition(const struct capi_cache *cache)
{
    return definition_of(cache->sources.items[CAPI_CLUSTER]);
}

/* The version in which to follow a kind, or NULL for none. */
static const char *wanted_version(const struct source *source)
{
    const struct capi_cache *cache = source->cache;
    const struct capi_definition *definition = definition_of(source);

    if (source->kind >= CAPI_CORE_COUNT) {
        if (!definition || !definition->namespaced)
            return NULL;
        return !definition->contract_version && source->needs_no_label
                   ? definition->stored_version
                   : definition->contract_version;
    }
    if (!cache->has_version || !(cache->wanted & CAPI_BIT(source->kind)))
        return NULL;
    if (source->kind < FIRST_OPTIONAL)
        return capi_version_name(cache->version);
    return definition ? definition->stored_version : NULL;
}

/* Requests under way borrow the old resource, so that is left as it is. */
static void set_resource(struct source *source, struct kube_resource resource)
{
    struct arena *arena = &source->cache->arena;
    struct kube_resource *copy = ARENA_NEW(arena, struct kube_resource);

    *copy = (struct kube_resource){
        arena_strdup(arena, resource.group), arena_strdup(arena, resource.version),
        arena_strdup(arena, resource.plural), arena_strdup(arena, resource.kind)};
    source->resource = copy;
}

static void align(struct source *source)
{
    const struct capi_definition *definition = definition_of(source);
    const char *version = wanted_version(source);
    struct kube_resource resource = *source->resource;

    source->contract = source->kind >= CAPI_CORE_COUNT && definition ? definition->contract
                                                                     : source->cache->version;
    if (source->informer && !text_equal(version, resource.version))
        source_clear(source);
    if (!version || source_synced(source))
        return;
    resource.version = version;
    if (definition)
        resource.plural = definition->plural;
    set_resource(source, resource);
    source_follow(source);
}

static struct source *add_source(struct capi_cache *cache, struct kube_resource resource)
{
    struct source *source = NEW(struct source);

    source->cache = cache;
    source->kind = (enum capi_kind)cache->sources.count;
    set_resource(source, resource);
    vec_push(&cache->sources, source);
    return source;
}

static struct source *find_source(const struct capi_cache *cache, const char *group,
                                  const char *kind)
{
    VEC_EACH(source, &cache->sources)
        if (text_equal((*source)->resource->kind, kind) &&
            text_equal((*source)->resource->group, group))
            return *source;
    return NULL;
}

struct source *cache_source_for(struct capi_cache *cache, const char *group, const char *kind)
{
    struct source *source = find_source(cache, group, kind);
    const struct capi_definition *definition = capi_definition(cache->definitions, group, kind);

    if (!source && definition && definition->contract_version) {
        source = add_source(cache, (struct kube_resource){group, "", definition->plural, kind});
        align(source);
    }
    return source;
}

void cache_follow_unlabelled(struct capi_cache *cache, const struct capi_definition *definition)
{
    struct source *source = find_source(cache, definition->group, definition->kind);

    if (!source)
        source = add_source(cache, (struct kube_resource){definition->group, "", definition->plural,
                                                          definition->kind});
    if (source->informer || source->kind < CAPI_CORE_COUNT || !definition->namespaced)
        return;
    source->needs_no_label = true;
    align(source);
}

/* Chosen once: after an upgrade of the CRDs, the server converts. */
static void choose_version(struct capi_cache *cache)
{
    const struct capi_definition *definition = cluster_definition(cache);

    if (cache->has_version || !definition ||
        !kube_informer_synced(capi_definitions_informer(cache->definitions)))
        return;
    for (enum capi_version version = CAPI_V1BETA1; version <= CAPI_V1BETA2; version++)
        if (text_equal(definition->stored_version, capi_version_name(version))) {
            cache->has_version = true;
            cache->version = version;
        }
    for (enum capi_kind kind = 0; kind < CAPI_CORE_COUNT; kind++)
        align(cache->sources.items[kind]);
}

static void definition_changed(void *context, const char *group, const char *kind)
{
    SCOPED_ARENA(arena);
    struct capi_cache *cache = context;
    struct source *source = find_source(cache, group, kind);

    if (source)
        align(source);
    choose_version(cache);
    topic_wake(cache, topic_of_kind(&arena, group, kind));
    cache_announce(cache);
}

static void definitions_listed(void *context)
{
    struct capi_cache *cache = context;
    struct error why;

    choose_version(cache);
    if (!cache->has_version && !capi_cache_synced(cache, &why))
        log_warn(kube_cluster_log(cache->cluster), "waiting for Cluster API", "error", why.text);
    topic_wake(cache, "");
    cache_announce(cache);
}

struct capi_cache *capi_cache_new(struct kube_cluster *cluster, const char *namespace,
                                  uint32_t kinds)
{
    static const struct capi_definitions_handler HANDLER = {definition_changed, definitions_listed};
    struct capi_cache *cache = NEW(struct capi_cache);

    cache->cluster = cluster;
    cache->platform = kube_cluster_platform(cluster);
    cache->namespace = arena_strdup_or_null(&cache->arena, namespace);
    cache->wanted = kinds;
    cache->definitions = capi_definitions_new(cluster, &HANDLER, cache);
    for (enum capi_kind kind = 0; kind < CAPI_CORE_COUNT; kind++)
        add_source(cache, CORE[kind]);
    return cache;
}

void capi_cache_free(struct capi_cache *cache)
{
    if (!cache)
        return;
    VEC_EACH(source, &cache->sources)
        source_free(*source);
    vec_done(&cache->sources);
    vec_done(&cache->observations);
    topics_done(cache);
    capi_definitions_free(cache->definitions);
    arena_done(&cache->arena);
    free(cache);
}

static bool has_listed(const struct kube_informer *informer, const char *plural, struct error *why)
{
    const struct error *problem = kube_informer_error(informer);

    if (kube_informer_synced(informer))
        return true;
    if (problem)
        return error_set(why, problem->kind, "%s", problem->text);
    return error_set(why, ERROR_NOT_READY, "listing %s", plural);
}

static bool missing_crd(const struct kube_resource *resource, struct error *why)
{
    return error_set(why, ERROR_NOT_FOUND, "the CRD %s.%s is missing: install Cluster API's CRDs",
                     resource->plural, resource->group);
}

bool capi_cache_synced(const struct capi_cache *cache, struct error *why)
{
    if (!has_listed(capi_definitions_informer(cache->definitions), "CRDs", why))
        return false;
    if (!cache->has_version && !cluster_definition(cache))
        return missing_crd(&CORE[CAPI_CLUSTER], why);
    if (!cache->has_version)
        return error_set(why, ERROR_INVALID,
                         "Clusters are stored as %s; only v1beta1 and v1beta2 are supported",
                         cluster_definition(cache)->stored_version);
    for (enum capi_kind kind = 0; kind < CAPI_CORE_COUNT; kind++) {
        const struct source *source = cache->sources.items[kind];

        if (source->informer && !has_listed(source->informer, CORE[kind].plural, why))
            return definition_of(source) ? false : missing_crd(&CORE[kind], why);
    }
    return true;
}

void cache_announce(struct capi_cache *cache)
{
    struct error why;
    bool known = cache->announced;

    cache->announced = capi_cache_synced(cache, &why);
    if (known || !cache->announced)
        return;
    VEC_EACH(each, &cache->observations)
        if (each->observer.synced)
            each->observer.synced(each->context);
}

void capi_cache_relist(struct capi_cache *cache)
{
    cache->announced = false;
    VEC_EACH(source, &cache->sources)
        if ((*source)->informer)
            source_follow(*source);
}

enum capi_version capi_cache_version(const struct capi_cache *cache)
{
    return cache->version;
}

const struct kube_resource *capi_resource(const struct capi_cache *cache, enum capi_kind kind)
{
    return cache->sources.items[kind]->resource;
}

void capi_cache_observe(struct capi_cache *cache, const struct capi_observer *observer,
                        void *context)
{
    vec_push(&cache->observations, ((struct observation){*observer, context}));
}
