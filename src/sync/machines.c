#include "sync/machines.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/vec.h"
#include "kube/capi/object.h"

const struct kube_resource MACHINES_RESOURCES[MACHINES_KINDS][MACHINES_VERSIONS] = {
    {{CAPI_GROUP, "v1beta2", "clusters", "Cluster"},
     {CAPI_GROUP, "v1beta1", "clusters", "Cluster"}},
    {{CAPI_GROUP, "v1beta2", "machines", "Machine"},
     {CAPI_GROUP, "v1beta1", "machines", "Machine"}},
};

void machines_done(struct machines *machines)
{
    map_done_with(&machines->summaries, free);
    *machines = (struct machines){0};
}

static const char *namespace_of(const struct json *object)
{
    return *capi_namespace(object) ? capi_namespace(object) : "default";
}

/* NULL for another kind. */
static char *key_of(const struct json *object)
{
    const char *kind = capi_kind_name(object);

    if (!text_starts_with(json_string_or(json_get(object, "apiVersion"), ""), CAPI_GROUP "/") ||
        !(text_equal(kind, "Cluster") || text_equal(kind, "Machine")))
        return NULL;
    return xprintf("%s/%s/%s", kind, namespace_of(object), capi_name(object));
}

/* The one that sums the others up. Early v1beta1 controllers write only the legacy list. */
static const struct json *main_condition(const struct json *object, bool is_cluster)
{
    const struct json *current = capi_field(object, CAPI_CONDITIONS);
    const char *type = is_cluster && current ? "Available" : "Ready";

    JSON_EACH(condition, current ? current : capi_field(object, CAPI_LEGACY_CONDITIONS))
        if (text_equal(json_string(json_get(condition, "type")), type))
            return condition;
    return NULL;
}

static void copy_text(struct json *summary, const char *key, const struct json *value)
{
    json_set_string(summary, key, json_string_or(value, ""));
}

static struct json *summarize(const struct json *object)
{
    bool is_cluster = text_equal(capi_kind_name(object), "Cluster");
    const struct json *condition = main_condition(object, is_cluster);
    const struct json *message = json_get(condition, "message");
    const char *deployment = capi_label(object, CAPI_DEPLOYMENT_NAME_LABEL);
    struct json *summary = json_new_object();

    json_set_string(summary, "kind", capi_kind_name(object));
    json_set_string(summary, "namespace", namespace_of(object));
    json_set_string(summary, "name", capi_name(object));
    json_set_string(summary, "cluster", capi_cluster_name(object));
    json_set_string(summary, "group",
                    capi_label(object, CAPI_CONTROL_PLANE_LABEL) ? "control plane"
                    : deployment                                 ? deployment
                                                                 : "");
    copy_text(summary, "phase", json_at(object, "status.phase"));
    copy_text(summary, "ready", json_get(condition, "status"));
    copy_text(summary, "message", message ? message : json_get(condition, "reason"));
    copy_text(summary, "version",
              json_at(object, is_cluster ? "spec.topology.version" : "spec.version"));
    copy_text(summary, "node", json_at(object, "status.nodeRef.name"));
    copy_text(summary, "zone", json_at(object, "spec.failureDomain"));
    json_set_bool(summary, "paused", capi_is_paused(is_cluster ? object : NULL, object));
    return summary;
}

void machines_note(struct machines *machines, const struct json *object)
{
    AUTO_FREE char *key = key_of(object);

    if (!key)
        return;

    SCOPED_BUF(text);
    AUTO_JSON struct json *summary = summarize(object);

    json_write(&text, summary);
    free(map_put(&machines->summaries, key, xstrdup(buf_text(&text))));
}

void machines_forget(struct machines *machines, const struct json *object)
{
    AUTO_FREE char *key = key_of(object);

    if (key)
        free(map_remove(&machines->summaries, key));
}

static int by_key(const void *a, const void *b)
{
    return text_compare_natural(*(const char *const *)a, *(const char *const *)b);
}

struct keys {
    const char **items;
    uint32_t count;
    uint32_t capacity;
};

static struct keys keys_from(const struct machines *machines, const char *prefix,
                             struct arena *arena)
{
    struct keys keys = {0};

    MAP_EACH(entry, &machines->summaries)
        if (text_starts_with(entry->key, prefix))
            vec_push_in(arena, &keys, arena_strdup(arena, entry->key));
    vec_sort(&keys, by_key);
    return keys;
}

void machines_forget_kind(struct machines *machines, const char *kind)
{
    SCOPED_ARENA(arena);
    struct keys keys = keys_from(machines, kind, &arena);

    VEC_EACH(key, &keys)
        free(map_remove(&machines->summaries, *key));
}

void machines_write(struct buf *out, const struct machines *machines)
{
    SCOPED_ARENA(arena);
    struct keys keys = keys_from(machines, "", &arena);

    buf_add_char(out, '[');
    VEC_EACH(key, &keys)
        buf_printf(out, "%s%s", key == keys.items ? "" : ",",
                   (const char *)map_get(&machines->summaries, *key));
    buf_add_char(out, ']');
}
