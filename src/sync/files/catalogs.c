/* Catalogs for the pools of an input, which has no provider to ask. */
#include <fnmatch.h>

#include "base/text.h"
#include "catalog/cluster_api.h"
#include "catalog/kwok.h"
#include "catalog/source.h"
#include "model/names.h"
#include "model/pool.h"
#include "sync/files/manifest.h"

struct zone_list {
    struct ec2_zone *items;
    uint32_t count;
    uint32_t capacity;
};

static void add_zone(struct arena *arena, struct zone_list *zones, const char *name, const char *id)
{
    if (!text_empty(name))
        vec_push_in(arena, zones, (struct ec2_zone){name, id});
}

static struct zone_list find_zones(const struct state *state, struct arena *arena)
{
    static const enum kind kinds[] = {KIND_NODE, KIND_NODE_CLAIM};
    struct zone_list zones = {0};

    for (size_t i = 0; i < LENGTH(kinds); i++) {
        STATE_EACH(struct object, object, state, kinds[i]) {
            add_zone(arena, &zones, labels_get_text(object->labels, LABEL_ZONE),
                     labels_get_text(object->labels, LABEL_EC2_ZONE_ID));
        }
    }
    STATE_EACH(struct node_class, class, state, KIND_NODE_CLASS) {
        JSON_EACH(subnet, json_at(class->json, "status.subnets"))
            add_zone(arena, &zones, json_string(json_get(subnet, "zone")),
                     json_string(json_get(subnet, "zoneID")));
    }
    return zones;
}

/* Whether objects from a real cluster show where it is: by subnets, or by another AWS region. A
 * plan that launched in the usual zones besides would be of no use there. */
static bool zones_are_known(const struct state *state)
{
    bool elsewhere = false;

    STATE_EACH(struct node_class, class, state, KIND_NODE_CLASS)
        JSON_EACH(subnet, json_at(class->json, "status.subnets"))
            if (class->meta.version && !text_empty(json_string(json_get(subnet, "zone"))))
                return true;
    STATE_EACH(struct node, node, state, KIND_NODE) {
        const char *zone = atom_text(labels_get(node->meta.labels, KNOWN(LABEL_ZONE)));

        if (text_starts_with(zone, "us-east-1"))
            return false;
        elsewhere |= node->meta.version && fnmatch("[a-z][a-z]-*-[0-9][a-z]", zone, 0) == 0;
    }
    return elsewhere;
}

/* Dedicated tenancy doubles the offerings, so it is left out unless a pool speaks of tenancy. */
static bool any_pool_names_tenancy(const struct state *state)
{
    STATE_EACH(struct node_pool, pool, state, KIND_NODE_POOL) {
        if (labels_get_text(pool->node_labels, LABEL_EC2_TENANCY))
            return true;
        VEC_EACH(requirement, &pool->spec.requirements)
            if (text_equal(requirement->key->text, LABEL_EC2_TENANCY))
                return true;
    }
    return false;
}

static void warn_of_unused(struct files *files, const struct manifest *manifest,
                           const struct node_class *class)
{
    static const char *const unknowable[] = {"spec.capacityReservationSelectorTerms",
                                             "spec.placementGroupSelector", "spec.cpuOptions"};
    static const char *const overridden[] = {"spec.kubelet", "spec.blockDeviceMappings",
                                             "spec.networkInterfaces", "spec.instanceStorePolicy"};
    bool from_file = files->options.catalog;

    for (size_t i = 0; i < LENGTH(unknowable) && !from_file; i++)
        if (json_first(json_at(class->json, unknowable[i])))
            manifest_warn(files, manifest, "%s: only AWS can resolve it; the plan leaves it out",
                          unknowable[i]);
    for (size_t i = 0; i < LENGTH(overridden) && from_file; i++)
        if (json_at(class->json, overridden[i]))
            manifest_warn(files, manifest, "%s: the figures of --catalog count instead",
                          overridden[i]);
}

/* The input's MachineDeployments stand in for the management cluster's. */
static struct catalog *make_from_deployments(struct files *files, const struct node_pool *pool,
                                             const struct node_class *class)
{
    SCOPED_ARENA(scratch);
    SCOPED_BUF(problems);
    struct interner *interner = state_interner(files->state);
    const struct manifest *blamed = manifest_find(files, "NodePool", "", pool->meta.name);
    struct members members = {0};
    int64_t timeout_ms = 0;
    struct error err;

    if (class && !class_settings_read(interner, class->json, &timeout_ms, &timeout_ms, &err))
        manifest_warn(files, blamed, CLUSTER_API_CLASS_KIND " %s would not be Ready: %s",
                      class->name, err.text);
    VEC_EACH(item, &files->waiting) {
        const struct json *json = (*item)->json;

        if ((*item)->kind == MANIFEST_MACHINE_DEPLOYMENT && json &&
            deployment_is_member(interner, class ? class->json : NULL, json))
            vec_push_in(&scratch, &members,
                        (struct member){json, .paused = deployment_is_paused(json)});
    }

    struct catalog *catalog = members_catalog_new(interner, pool->spec.class_ref.key, &members,
                                                  ec2_specs_builtin(&scratch), &problems);

    if (!members.count)
        manifest_warn(files, blamed,
                      "a " CLUSTER_API_CLASS_KIND " offers MachineDeployments, and the input has "
                      "none that it selects; add their manifests, or give --catalog");
    if (problems.length)
        manifest_warn(files, blamed, "%s", buf_text(&problems));
    return catalog;
}

static struct catalog *make_catalog(struct files *files, const struct node_pool *pool,
                                    const struct ec2_market *market, struct error *err)
{
    const struct class_ref *ref = &pool->spec.class_ref;
    const struct node_class *class = state_get(files->state, KIND_NODE_CLASS, NULL, ref->key);

    if (!files->options.catalog && text_equal(ref->kind, CLUSTER_API_CLASS_KIND))
        return make_from_deployments(files, pool, class);

    const struct manifest *manifest =
        class ? manifest_find(files, ref->kind, "", class->name) : NULL;
    struct catalog_source source = {*market, files->options.kwok_types, files->options.catalog};
    struct catalog *catalog = catalog_for_class(state_interner(files->state), ref->key,
                                                class ? class->json : NULL, &source, err);

    if (!source.file && !text_equal(ref->kind, EC2_CLASS_KIND) &&
        !text_starts_with(ref->key, KWOK_GROUP "/"))
        manifest_warn(files, manifest_find(files, "NodePool", "", pool->meta.name),
                      "there is no catalog for a %s of %s; assuming EC2 with AL2023", ref->kind,
                      ref->group);
    if (class && catalog)
        warn_of_unused(files, manifest, class);
    else if (class)
        manifest_blame(manifest, err);
    return catalog;
}

static int by_name(const void *a, const void *b)
{
    return object_compare(*(const struct object *const *)a, *(const struct object *const *)b);
}

bool catalogs_add(struct files *files, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct state *state = files->state;
    struct zone_list zones = find_zones(state, &scratch);
    struct ec2_market market = {zones.items, zones.count, files->options.spot_discount,
                                any_pool_names_tenancy(state), zones_are_known(state)};
    VEC(const struct node_pool *) pools = {0};

    STATE_EACH(struct node_pool, pool, state, KIND_NODE_POOL)
        vec_push_in(&scratch, &pools, pool);
    vec_sort(&pools, by_name);
    VEC_EACH(pool, &pools) {
        if (state_get(state, KIND_CATALOG, NULL, (*pool)->spec.class_ref.key))
            continue;

        struct catalog *catalog = make_catalog(files, *pool, &market, err);

        if (!catalog)
            return false;
        state_put(state, catalog);
        object_release(catalog);
    }
    return true;
}

static void register_live(struct files *files, const char *kind, const char *name)
{
    struct manifest manifest = {
        .kind_name = kind, .namespace = "", .name = name, .file = "the cluster"};

    manifest_register(files, arena_copy(&files->arena, &manifest, 1, sizeof(manifest)));
}

bool files_renew_catalogs(struct state *state, const struct files_options *options,
                          struct error *err)
{
    struct files *files = files_new(state, options);

    for (const struct object *old; (old = state_next(state, KIND_CATALOG, &(uint32_t){0}));)
        state_remove(state, KIND_CATALOG, NULL, arena_strdup(&files->arena, old->name));
    STATE_EACH(struct node_pool, pool, state, KIND_NODE_POOL) {
        register_live(files, "NodePool", pool->meta.name);
        register_live(files, pool->spec.class_ref.kind, pool->spec.class_ref.name);
    }

    bool ok = catalogs_add(files, err);

    files_free(files);
    return ok;
}
