/* Informers, decoded into the state's feeds. */
#include "sync/cluster_sync.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "codec/decode.h"
#include "kube/informer.h"
#include "state/feed.h"
#include "sync/assume.h"
#include "sync/doubt.h"
#include "sync/images.h"
#include "sync/stand_in.h"

/* A quiet watch has a bookmark about once a minute; this allows for missing one. */
#define SILENCE_LIMIT_MS (150 * SECOND_MS)

#define MISSED_LIMIT 1024

static const struct kube_resource volume_claims = {"", "v1", "persistentvolumeclaims",
                                                   "PersistentVolumeClaim"};
static const struct kube_resource volumes = {"", "v1", "persistentvolumes", "PersistentVolume"};
static const struct kube_resource storage_classes = {"storage.k8s.io", "v1", "storageclasses",
                                                     "StorageClass"};
static const struct kube_resource csi_nodes = {"storage.k8s.io", "v1", "csinodes", "CSINode"};
static const struct kube_resource services = {"", "v1", "services", "Service"};
static const struct kube_resource replica_sets = {"apps", "v1", "replicasets", "ReplicaSet"};
static const struct kube_resource replication_controllers = {"", "v1", "replicationcontrollers",
                                                             "ReplicationController"};
static const struct kube_resource stateful_sets = {"apps", "v1", "statefulsets", "StatefulSet"};
static const struct kube_resource csi_drivers = {"storage.k8s.io", "v1", "csidrivers", "CSIDriver"};
static const struct kube_resource storage_capacities = {
    "storage.k8s.io", "v1", "csistoragecapacities", "CSIStorageCapacity"};
static const struct kube_resource node_overlays = {"karpenter.sh", "v1alpha1", "nodeoverlays",
                                                   "NodeOverlay"};
static const struct kube_resource capacity_buffers = {"autoscaling.x-k8s.io", "v1beta1",
                                                      "capacitybuffers", "CapacityBuffer"};
static const struct kube_resource pod_templates = {"", "v1", "podtemplates", "PodTemplate"};
static const struct kube_resource deployments = {"apps", "v1", "deployments", "Deployment"};

struct unreadable {
    bool stood_in;
    bool listed; /* met since the latest list began */
};

/* One followed resource. */
struct source {
    struct cluster_sync *sync;
    enum kind kind;
    const struct kube_resource *resource;
    const char *fields; /* a field selector, or NULL; only until its informer is made */
    char *prefix;       /* of its objects' names in the state */
    bool optional;
    bool excused_once; /* it is optional, and its CRD has been found missing */
    struct feed *feed;
    struct kube_informer *informer;
    struct map unreadable; /* by UID */
    struct map missed;     /* the UIDs that have been doubted once */
};

struct waiter {
    void (*synced)(void *context); /* NULL once it is called or forgotten */
    void *context;
};

struct cluster_sync {
    struct kube_cluster *cluster;
    struct state *state;
    VEC(struct source *) sources;
    bool keeps_images;
    bool only_looks;
    uint32_t withheld;  /* KIND_BITs */
    struct timer check; /* whether to call the waiters */
    VEC(struct waiter) waiters;
};

static uint64_t parse_version(const char *text)
{
    int64_t version = 0;

    return text_to_int(text, &version) && version > 0 ? (uint64_t)version : 0;
}

/* An object's names, as the state has them. */
struct identity {
    const struct atom *namespace;
    const char *name;
    const char *uid;
    uint64_t version;
};

static struct identity identify(const struct source *source, const struct json *json,
                                struct arena *arena)
{
    struct atom_pool *atoms = &state_interner(source->sync->state)->atoms;
    const char *namespace = kube_metadata(json, "namespace");

    return (struct identity){
        .namespace = text_empty(namespace) ? NULL : atom_intern_in(atoms, arena, namespace),
        .name = arena_printf(arena, "%s%s", source->prefix, kube_metadata(json, "name")),
        .uid = kube_metadata(json, "uid"),
        .version = parse_version(kube_metadata(json, "resourceVersion")),
    };
}

static void note_unreadable(struct source *source, const char *uid, bool stood_in,
                            const struct error *err)
{
    struct unreadable *unreadable = map_get(&source->unreadable, uid);

    if (!unreadable) {
        unreadable = NEW(struct unreadable);
        map_put(&source->unreadable, uid, unreadable);
        log_error(kube_cluster_log(source->sync->cluster), "cannot read an object", "error",
                  err->text, "consequence",
                  stood_in ? "it is treated with caution until it is corrected"
                           : "decisions that depend on its kind wait until it is corrected");
    }
    *unreadable = (struct unreadable){.stood_in = stood_in, .listed = true};
}

static void take_in(struct source *source, const struct identity *id, const struct json *json)
{
    struct interner *interner = state_interner(source->sync->state);
    struct object *object = NULL;
    struct error err;

    if (object_decode(interner, source->kind, json, &object, &err)) {
        free(map_remove(&source->unreadable, id->uid));
    } else {
        object = stand_in_decode(interner, source->kind, json);
        note_unreadable(source, id->uid, object != NULL, &err);
    }
    if (object && object->kind == KIND_NODE_POOL && source->sync->only_looks)
        assume_ready((struct node_pool *)object);
    if (object)
        feed_put(source->feed, object);
    else
        feed_pass(source->feed, id->namespace, id->name, id->uid, id->version);
    object_release(object);
}

static void on_object(void *context, enum kube_change change, struct json *json)
{
    struct source *source = context;
    SCOPED_ARENA(arena);
    struct identity id = identify(source, json, &arena);

    if (source->kind == KIND_NODE && !source->sync->keeps_images)
        json_remove(json_get(json, "status"), "images");
    if (change == KUBE_DELETED) {
        free(map_remove(&source->unreadable, id.uid));
        feed_remove(source->feed, id.namespace, id.name, id.version);
    } else if (map_get(&source->unreadable, id.uid) ||
               !feed_keep(source->feed, id.namespace, id.name, id.uid, id.version)) {
        take_in(source, &id, json);
    }
}

static void on_list_begin(void *context)
{
    struct source *source = context;

    MAP_EACH(entry, &source->unreadable)
        ((struct unreadable *)entry->value)->listed = false;
    feed_list_begin(source->feed);
}

static void on_list_end(void *context, const char *resource_version)
{
    struct source *source = context;
    struct map listed = {0};

    MAP_EACH(entry, &source->unreadable) {
        if (((struct unreadable *)entry->value)->listed)
            map_put(&listed, entry->key, entry->value);
        else
            free(entry->value);
    }
    map_done(&source->unreadable);
    source->unreadable = listed;
    feed_list_end(source->feed, parse_version(resource_version));
    timer_after(&source->sync->check, 0);
}

static bool excuses(const struct source *source, const struct error *err)
{
    if (err->kind == ERROR_DENIED)
        return source->sync->only_looks && source->kind == KIND_NODE_CLASS &&
               source->resource != &KUBE_EC2_NODE_CLASSES;
    return err->kind == ERROR_NOT_FOUND && (source->optional || source->sync->only_looks);
}

static void on_failed(void *context, const struct error *err)
{
    struct source *source = context;

    if (excuses(source, err)) {
        source->excused_once = true;
        timer_after(&source->sync->check, 0);
    }
}

static void follow(struct cluster_sync *sync, struct source draft)
{
    static const struct kube_informer_handler handler = {
        .list_begin = on_list_begin,
        .object = on_object,
        .list_end = on_list_end,
        .failed = on_failed,
    };
    struct source *source = NEW(struct source);

    *source = draft;
    source->sync = sync;
    source->feed = feed_new(sync->state, source->kind, source->prefix);
    source->informer = kube_informer_new(sync->cluster,
                                         &(struct kube_selection){.resource = source->resource,
                                                                  .field_selector = draft.fields,
                                                                  .for_decoding = true},
                                         &handler, source);
    vec_push(&sync->sources, source);
}

static const struct source *find_source(const struct cluster_sync *sync, enum kind kind,
                                        const char *name)
{
    VEC_EACH(source, &sync->sources)
        if ((*source)->kind == kind && text_starts_with(name, (*source)->prefix))
            return *source;
    return NULL;
}

void cluster_sync_withhold(struct cluster_sync *sync, uint32_t kinds)
{
    sync->withheld |= kinds;
}

void cluster_sync_only_look(struct cluster_sync *sync)
{
    sync->only_looks = true;
}

void cluster_sync_keep_images(struct cluster_sync *sync)
{
    sync->keeps_images = true;
}

void cluster_sync_follow(struct cluster_sync *sync, uint32_t kinds)
{
    kinds &= ~sync->withheld;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct kube_resource *resource = kind_resource(kind);

        if (kinds & KIND_BIT(kind) && resource && !find_source(sync, kind, ""))
            follow(sync,
                   (struct source){.kind = kind, .resource = resource, .prefix = xstrdup("")});
    }
}

void cluster_sync_follow_some(struct cluster_sync *sync, enum kind kind, const char *fields)
{
    follow(sync, (struct source){.kind = kind,
                                 .resource = kind_resource(kind),
                                 .fields = fields,
                                 .prefix = xstrdup("")});
}

void cluster_sync_follow_class(struct cluster_sync *sync, const struct kube_resource *resource,
                               bool optional)
{
    AUTO_FREE char *prefix = xprintf("%s/%s/", resource->group, resource->kind);

    if (!find_source(sync, KIND_NODE_CLASS, prefix))
        follow(sync, (struct source){.kind = KIND_NODE_CLASS,
                                     .resource = resource,
                                     .prefix = xstrdup(prefix),
                                     .optional = optional});
}

static void check_synced(void *context)
{
    struct cluster_sync *sync = context;

    for (uint32_t i = 0; i < sync->waiters.count; i++) {
        struct waiter waiter = sync->waiters.items[i];

        if (waiter.synced && cluster_sync_synced(sync)) {
            sync->waiters.items[i].synced = NULL;
            waiter.synced(waiter.context);
        }
    }
}

struct cluster_sync *cluster_sync_new(struct kube_cluster *cluster, struct state *state)
{
    struct cluster_sync *sync = NEW(struct cluster_sync);

    *sync = (struct cluster_sync){.cluster = cluster, .state = state};
    timer_init(&sync->check, kube_cluster_platform(cluster), check_synced, sync);
    return sync;
}

void cluster_sync_free(struct cluster_sync *sync)
{
    if (!sync)
        return;
    VEC_EACH(source, &sync->sources) {
        kube_informer_free((*source)->informer);
        feed_free((*source)->feed);
        map_done_with(&(*source)->unreadable, free);
        map_done(&(*source)->missed);
        free((*source)->prefix);
        free(*source);
    }
    vec_done(&sync->sources);
    vec_done(&sync->waiters);
    timer_stop(&sync->check);
    free(sync);
}

struct kube_cluster *cluster_sync_cluster(const struct cluster_sync *sync)
{
    return sync->cluster;
}

struct state *cluster_sync_state(const struct cluster_sync *sync)
{
    return sync->state;
}

void cluster_sync_on_synced(struct cluster_sync *sync, void (*synced)(void *context), void *context)
{
    vec_push(&sync->waiters, ((struct waiter){synced, context}));
    timer_after(&sync->check, 0);
}

void cluster_sync_forget(struct cluster_sync *sync, const void *context)
{
    VEC_EACH(waiter, &sync->waiters)
        if (waiter->context == context)
            waiter->synced = NULL;
}

static bool is_excused(const struct source *source)
{
    const struct error *err = kube_informer_error(source->informer);

    return err && excuses(source, err);
}

bool cluster_sync_synced(const struct cluster_sync *sync)
{
    VEC_EACH(source, &sync->sources)
        if (!(*source)->excused_once && !kube_informer_synced((*source)->informer))
            return false;
    return true;
}

static bool is_current(const struct source *source, int64_t monotonic_ms)
{
    MAP_EACH(entry, &source->unreadable)
        if (!((const struct unreadable *)entry->value)->stood_in)
            return false;
    return kube_informer_healthy(source->informer) &&
           monotonic_ms - kube_informer_current_at_ms(source->informer) <= SILENCE_LIMIT_MS;
}

bool cluster_sync_current(const struct cluster_sync *sync, uint32_t kinds)
{
    int64_t monotonic_ms = platform_monotonic_ms(kube_cluster_platform(sync->cluster));

    VEC_EACH(source, &sync->sources)
        if (kinds & KIND_BIT((*source)->kind) && !is_excused(*source) &&
            !is_current(*source, monotonic_ms))
            return false;
    return true;
}

void cluster_sync_doubt(struct cluster_sync *sync, const struct object *object,
                        const struct error *why)
{
    VEC_EACH(each, &sync->sources) {
        struct source *source = *each;

        if (source->kind != object->kind)
            continue;
        if (map_get(&source->missed, object->uid))
            kube_informer_relist(source->informer, why);
        if (map_count(&source->missed) >= MISSED_LIMIT) {
            map_done(&source->missed);
            source->missed = (struct map){0};
        }
        map_put(&source->missed, object->uid, source);
    }
}

const struct error *cluster_sync_error(const struct cluster_sync *sync)
{
    VEC_EACH(source, &sync->sources) {
        const struct error *err = kube_informer_error((*source)->informer);

        if (err && !is_excused(*source))
            return err;
    }
    return NULL;
}

const struct kube_resource *kind_resource(enum kind kind)
{
    static const struct kube_resource *const resources[KIND_COUNT] = {
        [KIND_POD] = &KUBE_PODS,
        [KIND_NODE] = &KUBE_NODES,
        [KIND_NODE_CLAIM] = &KUBE_NODE_CLAIMS,
        [KIND_NODE_POOL] = &KUBE_NODE_POOLS,
        [KIND_DAEMON_SET] = &KUBE_DAEMON_SETS,
        [KIND_DISRUPTION_BUDGET] = &KUBE_POD_DISRUPTION_BUDGETS,
        [KIND_NAMESPACE] = &KUBE_NAMESPACES,
        [KIND_VOLUME_CLAIM] = &volume_claims,
        [KIND_VOLUME] = &volumes,
        [KIND_STORAGE_CLASS] = &storage_classes,
        [KIND_CSI_NODE] = &csi_nodes,
        [KIND_VOLUME_ATTACHMENT] = &KUBE_VOLUME_ATTACHMENTS,
        [KIND_SERVICE] = &services,
        [KIND_REPLICA_SET] = &replica_sets,
        [KIND_REPLICATION_CONTROLLER] = &replication_controllers,
        [KIND_STATEFUL_SET] = &stateful_sets,
        [KIND_CSI_DRIVER] = &csi_drivers,
        [KIND_STORAGE_CAPACITY] = &storage_capacities,
        [KIND_NODE_OVERLAY] = &node_overlays,
        [KIND_CAPACITY_BUFFER] = &capacity_buffers,
        [KIND_POD_TEMPLATE] = &pod_templates,
        [KIND_SCALABLE_DEPLOYMENT] = &deployments,
        [KIND_SCALABLE_REPLICA_SET] = &replica_sets,
        [KIND_SCALABLE_STATEFUL_SET] = &stateful_sets,
    };

    return resources[kind];
}

const struct kube_resource *cluster_sync_resource(const struct cluster_sync *sync,
                                                  const void *object)
{
    const struct object *meta = object;

    if (meta->kind != KIND_NODE_CLASS)
        return kind_resource(meta->kind);

    const struct source *source = find_source(sync, meta->kind, meta->name);

    return source ? source->resource : NULL;
}
