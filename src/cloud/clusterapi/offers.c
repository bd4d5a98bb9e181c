/* A class's key runs whenever anything that it read from the cache changes. Its catalog is replaced
 * only if what that was made of differs, since each new one sets the planners going. */
#include "cloud/clusterapi/offers.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "cloud/clusterapi/ledger.h"
#include "codec/encode.h"
#include "kube/call.h"

/* A Machine gets its provider ID late, often only when it has booted. */
#define DEFAULT_LAUNCH_TIMEOUT_MS (15 * MINUTE_MS)
#define PATIENCE_MS (30 * SECOND_MS) /* with a silent management cluster */
#define RECHECK_MS (10 * SECOND_MS)

struct offers {
    struct capi_cloud *cloud;
    struct work_queue *queue;
    struct map classes;   /* struct entry, by key */
    struct map sightings; /* by MachineDeployment */
    struct shortages shortages;
    struct arena arena;
    struct ec2_specs prices;
    int64_t began_ms;
};

struct entry {
    struct offer offer;
    struct offers *offers;
    const struct node_class *class;
    struct error invalid; /* the class itself is */
    uint64_t fingerprint;
    struct operation *write;
};

/* The newest Node of a MachineDeployment. */
struct sighting {
    const struct node *node;
    uint64_t shape; /* what the MachineDeployment said then */
};

static void entry_free(void *item)
{
    struct entry *entry = item;

    if (!entry)
        return;
    operation_free(entry->write);
    object_release(entry->offer.catalog);
    object_release(entry->class);
    free(entry);
}

static void sighting_free(void *item)
{
    struct sighting *sighting = item;

    object_release(sighting->node);
    free(sighting);
}

static uint64_t hash_json(uint64_t hash, const struct json *value)
{
    SCOPED_BUF(text);

    if (value)
        json_write(&text, value);
    return hash_mix(hash, hash_text(buf_text(&text)));
}

static uint64_t shape_of(const struct json *deployment)
{
    return hash_json(0, json_at(deployment, "spec.template"));
}

static uint64_t fingerprint_of(const struct members *members)
{
    uint64_t hash = 1;

    VEC_EACH(member, members) {
        hash = hash_json(hash, json_at(member->deployment, "metadata.name"));
        hash = hash_json(hash, json_get(member->deployment, "spec"));
        hash = hash_json(hash, json_at(member->template, "metadata.resourceVersion"));
        hash = hash_mix(hash, member->paused << 2 | member->rolling << 1 | member->set_aside);
        JSON_EACH(annotation, json_at(member->deployment, "metadata.annotations"))
            if (!text_equal(json_key(annotation), ANNOTATION_CLAIMS))
                hash = hash_json(hash_mix(hash, hash_text(json_key(annotation))), annotation);
        VEC_EACH(resource, &member->seen)
            hash = hash_mix(hash, (uint64_t)resource->amount);
    }
    return hash;
}

/* Returns false while a template is still being fetched. */
static bool gather_members(const struct entry *entry, const struct capi_view *view,
                           const struct json *cluster, struct members *out)
{
    const struct offers *offers = entry->offers;
    const struct capi_cloud *cloud = offers->cloud;
    struct capi_objects deployments = cloud_list(cloud, view, CAPI_MACHINE_DEPLOYMENT);

    /* Machines change too often to be waited on. A rollout shows in the deployment's status. */
    struct capi_objects machines =
        cloud_list(cloud, &(struct capi_view){view->cache, view->arena}, CAPI_MACHINE);
    bool complete = true;

    VEC_EACH(item, &deployments) {
        const struct json *deployment = *item;

        if (!deployment_is_member(cloud->options.interner, entry->class->json, deployment))
            continue;

        const struct sighting *sighting = map_get(&offers->sightings, capi_name(deployment));
        struct capi_found template =
            capi_resolve(view, cloud->options.namespace,
                         json_at(deployment, "spec.template.spec.infrastructureRef"));
        struct member member = {
            deployment,
            template.object,
            template.object ? NULL : template.message,
            .paused = capi_is_paused(cluster, NULL) || deployment_is_paused(deployment),
            .rolling = deployment_is_rolling(deployment, machines),
            .set_aside = shortages_has(&offers->shortages, capi_name(deployment)),
        };

        if (sighting && sighting->shape == shape_of(deployment))
            member.seen = sighting->node->allocatable;
        complete &= template.outcome != CAPI_SYNCING;
        vec_push_in(view->arena, out, member);
    }
    return complete;
}

static void on_status_written(void *context, const struct kube_reply *reply)
{
    struct entry *entry = context;

    if (!kube_reply_ok(reply) && reply->error.kind != ERROR_CONFLICT)
        log_warn(kube_cluster_log(entry->offers->cloud->options.workload),
                 "cannot write a node class's status", "class", entry->class->name, "error",
                 reply->error.text);
    operation_clear(&entry->write);
}

/* `reason` is NULL for a class that is ready. A write that fails is repeated at the next recheck.
 */
static void write_status(struct entry *entry, const char *reason, const char *message)
{
    const struct capi_cloud *cloud = entry->offers->cloud;
    const struct node_class *class = entry->class;
    const struct condition *current = conditions_find(class->conditions, CONDITION_READY);
    struct condition ready = {CONDITION_READY,
                              reason ? CONDITION_FALSE : CONDITION_TRUE,
                              reason ? reason : CONDITION_READY,
                              message,
                              platform_now_ms(cloud->platform),
                              class->generation};

    entry->offer.problem = (struct error){0};
    if (reason)
        error_set(&entry->offer.problem, ERROR_NOT_READY, "%s %s: %s", CLUSTER_API_CLASS_KIND,
                  class->name, message);
    if (current && current->status == ready.status) {
        if (current->generation == ready.generation && text_equal(current->message, message))
            return;
        ready.changed_ms = current->changed_ms;
    }
    if (!cloud->started || entry->write)
        return;

    AUTO_JSON struct json *patch = condition_patch(class->conditions, &ready);

    entry->write =
        kube_call(cloud->options.workload,
                  &(struct kube_request){
                      KUBE_MERGE_PATCH, &KUBE_CLUSTER_API_NODE_CLASSES, NULL, class->name, "status",
                      patch, .resource_version = kube_metadata(class->json, "resourceVersion")},
                  on_status_written, entry);
}

static void publish(struct entry *entry, const struct members *members)
{
    SCOPED_BUF(problems);
    struct capi_cloud *cloud = entry->offers->cloud;
    const struct catalog *catalog =
        members_catalog_new(cloud->options.interner, entry->class->meta.name, members,
                            entry->offers->prices, &problems);
    uint64_t fingerprint = fingerprint_of(members);

    if (!members->count)
        buf_printf(&problems,
                   "no MachineDeployment of Cluster %s/%s has the label " LABEL_MEMBER
                   " and meets spec.scalableResourceSelector",
                   cloud->options.namespace, cloud->options.cluster_name);
    if (entry->invalid.kind != ERROR_NONE)
        write_status(entry, "Invalid", entry->invalid.text);
    else
        write_status(entry, catalog->types.count ? NULL : "NoMachineDeployments",
                     buf_text(&problems));
    if (fingerprint == entry->fingerprint) {
        object_release(catalog);
        return;
    }
    object_release(entry->offer.catalog);
    entry->offer.catalog = catalog;
    entry->fingerprint = fingerprint;
    cloud->provider.handler.catalog_changed(cloud->provider.context, catalog);
}

static int64_t reconcile(void *context, const char *key)
{
    SCOPED_ARENA(arena);
    struct offers *offers = context;
    struct capi_cloud *cloud = offers->cloud;
    struct entry *entry = map_get(&offers->classes, key);
    int64_t now_ms = platform_now_ms(cloud->platform);
    struct members members = {0};
    struct error err;

    if (!entry)
        return NEVER_MS;

    struct capi_view view = {cloud->cache, &arena,
                             capi_interest_renew(cloud->cache, offers->queue, key)};
    const struct json *cluster = cloud_cluster(cloud, &view, &err);

    shortages_expire(&offers->shortages, now_ms);
    if (cluster && gather_members(entry, &view, cluster, &members))
        publish(entry, &members);
    else if (!cluster && err.kind == ERROR_INVALID)
        write_status(entry, "ClusterNotFound", err.text);
    else if (!cluster && now_ms - offers->began_ms >= PATIENCE_MS)
        write_status(entry, "ManagementClusterUnavailable", err.text);
    return now_ms + RECHECK_MS;
}

void offers_put_class(struct offers *offers, const struct node_class *class)
{
    struct entry *entry = map_get(&offers->classes, class->meta.name);
    struct start_timeouts timeouts = {DEFAULT_LAUNCH_TIMEOUT_MS};

    if (!entry) {
        entry = NEW(struct entry);
        *entry = (struct entry){{.timeouts = timeouts}, offers};
        map_put(&offers->classes, class->meta.name, entry);
    }
    object_retain(class);
    object_release(entry->class);
    entry->class = class;
    entry->invalid = (struct error){0};
    if (class_settings_read(offers->cloud->options.interner, class->json, &timeouts.launch_ms,
                            &timeouts.registration_ms, &entry->invalid))
        entry->offer.timeouts = timeouts;
    work_queue_add(offers->queue, class->meta.name);
}

void offers_remove_class(struct offers *offers, const char *key)
{
    capi_interest_drop(offers->cloud->cache, offers->queue, key);
    entry_free(map_remove(&offers->classes, key));
}

void offers_refresh(struct offers *offers)
{
    MAP_EACH(entry, &offers->classes)
        work_queue_add(offers->queue, entry->key);
}

const struct offer *offers_find(const struct offers *offers, const char *key)
{
    const struct entry *entry = map_get(&offers->classes, key);

    return entry ? &entry->offer : NULL;
}

void offers_set_aside(struct offers *offers, const char *deployment)
{
    shortages_add(&offers->shortages, deployment, platform_now_ms(offers->cloud->platform));
    offers_refresh(offers);
}

void offers_learn(struct offers *offers, const struct node_claim *claim, const struct node *node)
{
    SCOPED_ARENA(arena);
    const struct capi_cloud *cloud = offers->cloud;
    const char *name = labels_get_text(claim->meta.labels, LABEL_MACHINE_DEPLOYMENT);
    struct sighting *sighting = name ? map_get(&offers->sightings, name) : NULL;
    struct error err;

    if (!name || (sighting && sighting->node->meta.created_ms >= node->meta.created_ms) ||
        !capi_cache_synced(cloud->cache, &err))
        return;
    if (!sighting) {
        sighting = NEW(struct sighting);
        map_put(&offers->sightings, name, sighting);
    }
    object_retain(node);
    object_release(sighting->node);
    sighting->node = node;
    sighting->shape = shape_of(capi_get(&(struct capi_view){cloud->cache, &arena},
                                        CAPI_MACHINE_DEPLOYMENT, cloud->options.namespace, name));
    offers_refresh(offers);
}

static void on_synced(void *offers)
{
    offers_refresh(offers);
}

struct offers *offers_new(struct capi_cloud *cloud)
{
    static const struct capi_observer observer = {.synced = on_synced};
    struct offers *offers = NEW(struct offers);

    offers->cloud = cloud;
    offers->queue = work_queue_new(cloud->platform, reconcile, offers);
    offers->prices = ec2_specs_builtin(&offers->arena);
    offers->began_ms = platform_now_ms(cloud->platform);
    capi_cache_observe(cloud->cache, &observer, offers);
    return offers;
}

void offers_free(struct offers *offers)
{
    map_done_with(&offers->classes, entry_free);
    map_done_with(&offers->sightings, sighting_free);
    shortages_done(&offers->shortages);
    work_queue_free(offers->queue);
    arena_done(&offers->arena);
    free(offers);
}
