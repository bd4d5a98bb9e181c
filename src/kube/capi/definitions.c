/* Follows CRDs, and keeps a few words of each. */
#include "kube/capi/definitions.h"

#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "kube/capi/object.h"

static const struct kube_resource KUBE_CUSTOM_RESOURCE_DEFINITIONS = {
    "apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition"};

struct entry {
    struct capi_definition definition;
    struct arena arena;
    uint64_t list;
};

struct capi_definitions {
    struct kube_informer *informer;
    struct capi_definitions_handler handler;
    void *context;
    struct map entries; /* by "Kind.group" */
    uint64_t list;
};

static void entry_free(void *value)
{
    struct entry *entry = value;

    if (entry)
        arena_done(&entry->arena);
    free(entry);
}

static int stability(const char *version)
{
    return strstr(version, "alpha") ? 0 : strstr(version, "beta") ? 1 : 2;
}

/* Kubernetes' order: v2, v1, v1beta2, v1beta1, v1alpha1. */
static bool is_higher(const char *a, const char *b)
{
    return stability(a) != stability(b) ? stability(a) > stability(b)
                                        : text_compare_natural(a, b) > 0;
}

static const char *highest_listed(struct arena *arena, const struct json *crd, const char *label)
{
    const char *listed = arena_printf(arena, "_%s_", label);
    const char *best = NULL;

    JSON_EACH(version, json_at(crd, "spec.versions")) {
        const char *name = json_string_or(json_get(version, "name"), "");

        if (json_is_true(json_get(version, "served")) &&
            strstr(listed, arena_printf(arena, "_%s_", name)) && (!best || is_higher(name, best)))
            best = name;
    }
    return arena_strdup_or_null(arena, best);
}

static struct entry *entry_new(const struct json *crd)
{
    struct entry *entry = NEW(struct entry);
    struct arena *arena = &entry->arena;
    const char *newer = capi_label(crd, CAPI_GROUP "/v1beta2");
    const char *label = text_empty(newer) ? capi_label(crd, CAPI_GROUP "/v1beta1") : newer;

    entry->definition = (struct capi_definition){
        .group = arena_strdup(arena, json_string_or(json_at(crd, "spec.group"), "")),
        .kind = arena_strdup(arena, json_string_or(json_at(crd, "spec.names.kind"), "")),
        .plural = arena_strdup(arena, json_string_or(json_at(crd, "spec.names.plural"), "")),
        .namespaced = text_equal(json_string(json_at(crd, "spec.scope")), "Namespaced"),
        .stored_version = "",
        .contract_version = label ? highest_listed(arena, crd, label) : NULL,
        .contract = text_empty(newer) ? CAPI_V1BETA1 : CAPI_V1BETA2,
    };
    JSON_EACH(version, json_at(crd, "spec.versions"))
        if (json_is_true(json_get(version, "storage")))
            entry->definition.stored_version =
                arena_strdup(arena, json_string_or(json_get(version, "name"), ""));
    return entry;
}

static char *key_new(const char *group, const char *kind)
{
    return xprintf("%s.%s", kind, group);
}

static void drop(struct capi_definitions *definitions, const char *key)
{
    struct entry *entry = map_remove(&definitions->entries, key);

    if (entry)
        definitions->handler.changed(definitions->context, entry->definition.group,
                                     entry->definition.kind);
    entry_free(entry);
}

static void on_object(void *context, enum kube_change change, struct json *crd)
{
    struct capi_definitions *definitions = context;
    struct entry *entry = entry_new(crd);
    AUTO_FREE char *key = key_new(entry->definition.group, entry->definition.kind);

    if (change == KUBE_DELETED) {
        drop(definitions, key);
        entry_free(entry);
        return;
    }
    entry->list = definitions->list;
    entry_free(map_put(&definitions->entries, key, entry));
    definitions->handler.changed(definitions->context, entry->definition.group,
                                 entry->definition.kind);
}

static void on_list_begin(void *context)
{
    struct capi_definitions *definitions = context;

    definitions->list++;
}

static void on_list_end(void *context, const char *resource_version)
{
    struct capi_definitions *definitions = context;
    SCOPED_ARENA(arena);
    VEC(const char *) missing = {0};

    (void)resource_version;
    MAP_EACH(slot, &definitions->entries)
        if (((struct entry *)slot->value)->list != definitions->list)
            vec_push_in(&arena, &missing, arena_strdup(&arena, slot->key));
    VEC_EACH(key, &missing)
        drop(definitions, *key);
    definitions->handler.listed(definitions->context);
}

struct capi_definitions *capi_definitions_new(struct kube_cluster *cluster,
                                              const struct capi_definitions_handler *handler,
                                              void *context)
{
    static const struct kube_informer_handler FOLLOW = {on_list_begin, on_object, on_list_end};
    struct capi_definitions *definitions = NEW(struct capi_definitions);
    struct kube_selection selection = {.resource = &KUBE_CUSTOM_RESOURCE_DEFINITIONS};

    definitions->handler = *handler;
    definitions->context = context;
    definitions->informer = kube_informer_new(cluster, &selection, &FOLLOW, definitions);
    return definitions;
}

void capi_definitions_free(struct capi_definitions *definitions)
{
    if (!definitions)
        return;
    kube_informer_free(definitions->informer);
    map_done_with(&definitions->entries, entry_free);
    free(definitions);
}

const struct kube_informer *capi_definitions_informer(const struct capi_definitions *definitions)
{
    return definitions->informer;
}

const struct capi_definition *capi_definition(const struct capi_definitions *definitions,
                                              const char *group, const char *kind)
{
    AUTO_FREE char *key = key_new(group, kind);
    const struct entry *entry = map_get(&definitions->entries, key);

    return entry ? &entry->definition : NULL;
}
