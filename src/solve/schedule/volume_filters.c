/* Each plugin first looks at the pod's claims alone, and then, if there is anything to check, at
 * each node. The reasons are kube-scheduler's, since people and tools search for them. */
#include "solve/schedule/volume_filters.h"

#include "base/alloc.h"
#include "base/text.h"
#include "fit/volume_supply.h"
#include "model/catalog.h"
#include "solve/schedule/attach_limits.h"

/* What the pod of the current attempt asks. */
struct asks {
    const struct pod *pod;
    struct arena *arena;
    uint32_t plugins; /* that have something to check on each node */

    VEC(const char *) sole_claims; /* those that are ReadWriteOncePod */
    struct attachables attachables;
    VEC(const struct volume *) bound; /* NULL for one that does not exist */
    struct volume_supply supply;
    VEC(const struct requirement *) zones;
};

struct volume_filters {
    const struct state *state;
    struct attach_limits *limits;
    struct map users; /* "namespace/claim" -> how often the nodes' pods name it, as an int32_t */
    struct buf key;
    struct asks asks;
};

static const char *user_key(struct volume_filters *filters, const struct pod *pod,
                            const char *claim)
{
    buf_truncate(&filters->key, 0);
    buf_add_text(&filters->key, atom_text(pod->meta.namespace));
    buf_add_char(&filters->key, '/');
    buf_add_text(&filters->key, claim);
    return buf_text(&filters->key);
}

static void pod_moved(void *context, const struct node_info *info, const struct pod *pod,
                      int32_t change)
{
    struct volume_filters *filters = context;

    (void)info;
    VEC_EACH(name, &pod->extras->volume_claims) {
        const char *key = user_key(filters, pod, *name);
        int32_t *count = map_get(&filters->users, key);

        if (!count) {
            count = NEW(int32_t);
            map_put(&filters->users, key, count);
        }
        *count += change;
        if (!*count)
            free(map_remove(&filters->users, key));
    }
}

struct volume_filters *volume_filters_new(struct picture *picture)
{
    struct volume_filters *filters = NEW(struct volume_filters);

    filters->state = picture->state;
    filters->limits = attach_limits_new(picture->state);
    picture_listen(picture, (struct picture_listener){filters, pod_moved});
    return filters;
}

void volume_filters_free(struct volume_filters *filters)
{
    if (!filters)
        return;
    attach_limits_free(filters->limits);
    map_done_with(&filters->users, free);
    buf_done(&filters->key);
    free(filters);
}

static const struct volume_claim *find_claim(const struct volume_filters *filters, const char *name)
{
    return state_get(filters->state, KIND_VOLUME_CLAIM, filters->asks.pod->meta.namespace, name);
}

/* The claims that the pod names itself: those of its ephemeral volumes come before them. */
static struct texts named_claims(const struct pod *pod)
{
    uint32_t count = pod->extras->volume_claims.count - pod->extras->ephemeral_claims;

    return (struct texts){
        count ? pod->extras->volume_claims.items + pod->extras->ephemeral_claims : NULL, count};
}

static const char *not_found(const struct asks *asks, const char *resource, const char *name)
{
    return arena_printf(asks->arena, "%s \"%s\" not found", resource, name);
}

/* VolumeRestrictions. */

static const char *restrictions_begin(struct volume_filters *filters, struct asks *asks)
{
    struct texts names = named_claims(asks->pod);

    VEC_EACH(name, &names) {
        const struct volume_claim *claim = find_claim(filters, *name);

        if (!claim)
            return not_found(asks, "persistentvolumeclaim", *name);
        if (claim->modes & ACCESS_READ_WRITE_ONCE_POD)
            vec_push_in(asks->arena, &asks->sole_claims, *name);
    }
    if (asks->sole_claims.count || asks->pod->class->disks.count)
        asks->plugins |= PLUGIN_BIT(PLUGIN_VOLUME_RESTRICTIONS);
    return NULL;
}

static bool is_disk_taken(const struct inline_disk *disk, const struct node_info *info)
{
    VEC_EACH(resident, &info->pods)
        VEC_EACH(other, &resident->pod->class->disks)
            if (inline_disks_conflict(disk, other))
                return true;
    return false;
}

static struct rejection restrictions_check(struct volume_filters *filters,
                                           const struct node_info *info)
{
    const struct pod *pod = filters->asks.pod;

    VEC_EACH(disk, &pod->class->disks)
        if (is_disk_taken(disk, info))
            return (struct rejection){"node(s) had no available disk"};
    VEC_EACH(name, &filters->asks.sole_claims)
        if (map_get(&filters->users, user_key(filters, pod, *name)))
            return (struct rejection){"node(s) unavailable due to PersistentVolumeClaim with "
                                      "ReadWriteOncePod access mode already in-use by another pod"};
    return (struct rejection){0};
}

/* NodeVolumeLimits. */

static const char *limits_begin(struct volume_filters *filters, struct asks *asks)
{
    asks->attachables = attach_limits_wanted(filters->limits, asks->pod, asks->arena);
    if (asks->attachables.count)
        asks->plugins |= PLUGIN_BIT(PLUGIN_NODE_VOLUME_LIMITS);
    return NULL;
}

static struct rejection limits_check(struct volume_filters *filters, const struct node_info *info)
{
    if (attach_limits_allow(filters->limits, &filters->asks.attachables, info))
        return (struct rejection){0};
    return (struct rejection){"node(s) exceed max volume count"};
}

/* VolumeBinding. */

static const char *claim_fault(const struct volume_filters *filters, uint32_t index)
{
    const struct asks *asks = &filters->asks;
    const struct pod *pod = asks->pod;
    const char *name = pod->extras->volume_claims.items[index];
    const struct volume_claim *claim = find_claim(filters, name);
    bool ephemeral = index < pod->extras->ephemeral_claims;

    if (!claim && ephemeral)
        return arena_printf(
            asks->arena,
            "waiting for ephemeral volume controller to create the persistentvolumeclaim \"%s\"",
            name);
    if (!claim)
        return not_found(asks, "persistentvolumeclaim", name);
    if (claim->lost)
        return arena_printf(
            asks->arena,
            "persistentvolumeclaim \"%s\" bound to non-existent persistentvolume \"%s\"", name,
            claim->volume_name ? claim->volume_name : "");
    if (claim->meta.deleted_ms)
        return arena_printf(asks->arena, "persistentvolumeclaim \"%s\" is being deleted", name);
    if (ephemeral && !text_equal(claim->owner_uid, pod->meta.uid))
        return arena_printf(asks->arena, "PVC %s was not created for pod %s (pod is not owner)",
                            object_key(asks->arena, &claim->meta),
                            object_key(asks->arena, &pod->meta));
    return NULL;
}

static const char *binding_begin(struct volume_filters *filters, struct asks *asks)
{
    const struct pod *pod = asks->pod;

    for (uint32_t i = 0; i < pod->extras->volume_claims.count; i++) {
        const char *fault = claim_fault(filters, i);

        if (fault)
            return fault;
    }
    VEC_EACH(name, &pod->extras->volume_claims) {
        const struct volume_claim *claim = find_claim(filters, *name);

        if (volume_claim_is_bound(claim))
            vec_push_in(asks->arena, &asks->bound,
                        state_get(filters->state, KIND_VOLUME, NULL, claim->volume_name));
        else if (!volume_claim_awaits_consumer(filters->state, claim))
            return "pod has unbound immediate PersistentVolumeClaims";
    }
    asks->supply = volume_supply_find(filters->state, pod, asks->arena);
    if (pod->extras->volume_claims.count)
        asks->plugins |= PLUGIN_BIT(PLUGIN_VOLUME_BINDING);
    return NULL;
}

static const char *bound_fault(const struct asks *asks, const struct site *site)
{
    VEC_EACH(volume, &asks->bound) {
        if (!*volume)
            return "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)";
        if (!site_meets_terms(site, &(*volume)->stated_affinity))
            return "node(s) didn't match PersistentVolume's node affinity";
    }
    return NULL;
}

static struct rejection binding_check(struct volume_filters *filters, const struct node_info *info)
{
    static const char *const supply_faults[] = {
        [SUPPLY_NONE] = "node(s) didn't find available persistent volumes to bind",
        [SUPPLY_NO_CAPACITY] = "node(s) did not have enough free storage",
    };
    const char *bound = bound_fault(&filters->asks, &info->site);
    const char *unbound = supply_faults[volume_supply_choose(&filters->asks.supply, &info->site)];

    if (bound)
        return (struct rejection){bound, unbound, .unresolvable = true};
    return (struct rejection){unbound, .unresolvable = unbound != NULL};
}

/* VolumeZone. */

static const char *unbound_fault(const struct volume_filters *filters,
                                 const struct volume_claim *claim)
{
    if (volume_claim_awaits_consumer(filters->state, claim))
        return NULL;
    if (text_empty(claim->storage_class))
        return "PersistentVolumeClaim had no pv name and storageClass name";
    if (!state_get(filters->state, KIND_STORAGE_CLASS, NULL, claim->storage_class))
        return not_found(&filters->asks, "storageclass.storage.k8s.io", claim->storage_class);
    return "PersistentVolume had no name";
}

static const char *gather_zones(struct volume_filters *filters, const char *name)
{
    struct asks *asks = &filters->asks;
    const struct volume_claim *claim = find_claim(filters, name);

    if (!claim)
        return not_found(asks, "persistentvolumeclaim", name);
    if (!claim->volume_name)
        return unbound_fault(filters, claim);

    const struct volume *volume = state_get(filters->state, KIND_VOLUME, NULL, claim->volume_name);

    if (!volume)
        return not_found(asks, "persistentvolume", claim->volume_name);
    VEC_EACH(zone, &volume->zones)
        vec_push_in(asks->arena, &asks->zones, zone);
    return NULL;
}

static const char *zone_begin(struct volume_filters *filters, struct asks *asks)
{
    struct texts names = named_claims(asks->pod);

    VEC_EACH(name, &names) {
        const char *fault = gather_zones(filters, *name);

        if (fault)
            return fault;
    }
    if (asks->zones.count)
        asks->plugins |= PLUGIN_BIT(PLUGIN_VOLUME_ZONE);
    return NULL;
}

static bool names_its_zone(const struct labels *labels)
{
    VEC_EACH(label, labels)
        if (label_places_volumes(label->key))
            return true;
    return false;
}

/* A node with no such label at all is taken to be in a cluster of one zone. */
static struct rejection zone_check(struct volume_filters *filters, const struct node_info *info)
{
    const struct labels *labels = info->site.labels;

    VEC_EACH(zone, &filters->asks.zones) {
        const struct atom *value = labels_get(labels, (*zone)->key);

        if (!value)
            value = labels_get(labels, label_canonical_key((*zone)->key));
        if (!requirement_allows(*zone, value) && names_its_zone(labels))
            return (struct rejection){"node(s) had no available volume zone", .unresolvable = true};
    }
    return (struct rejection){0};
}

static const struct {
    const char *(*begin)(struct volume_filters *filters, struct asks *asks); /* NULL, or a fault */
    struct rejection (*check)(struct volume_filters *filters, const struct node_info *info);
} steps[PLUGIN_COUNT] = {
    [PLUGIN_VOLUME_RESTRICTIONS] = {restrictions_begin, restrictions_check},
    [PLUGIN_NODE_VOLUME_LIMITS] = {limits_begin, limits_check},
    [PLUGIN_VOLUME_BINDING] = {binding_begin, binding_check},
    [PLUGIN_VOLUME_ZONE] = {zone_begin, zone_check},
};

struct rejection volume_filters_begin(struct volume_filters *filters, const struct attempt *attempt,
                                      uint32_t *plugins)
{
    const struct pod *pod = attempt->pod;

    *plugins = 0;
    if (!pod->extras->volume_claims.count && !pod->class->disks.count)
        return (struct rejection){0};
    filters->asks = (struct asks){pod, attempt->arena};
    VEC_EACH(plugin, &attempt->profile->filters) {
        const char *fault =
            steps[*plugin].begin ? steps[*plugin].begin(filters, &filters->asks) : NULL;

        if (fault) {
            *plugins = PLUGIN_BIT(*plugin);
            return (struct rejection){fault, .unresolvable = true};
        }
    }
    *plugins = filters->asks.plugins;
    return (struct rejection){0};
}

struct rejection volume_filters_check(struct volume_filters *filters, enum plugin plugin,
                                      const struct node_info *info)
{
    return steps[plugin].check(filters, info);
}
