#include "control/clusterapi/template.h"

#include <string.h>

#include "base/text.h"

const char *template_product_kind(struct arena *arena, const char *kind)
{
    size_t suffix = text_ends_with(kind, "Template") ? strlen("Template") : 0;

    return arena_strndup(arena, kind, strlen(kind) - suffix);
}

static struct json *add_strings(struct json *map, const struct json *first,
                                const struct json *second)
{
    const struct json *layers[] = {first, second};

    for (size_t i = 0; i < LENGTH(layers); i++)
        JSON_EACH(member, layers[i])
            if (*json_key(member) && json_string(member))
                json_set_string(map, json_key(member), json_string(member));
    return map;
}

struct json *template_clone(const struct json *template, const struct template_use *use)
{
    SCOPED_ARENA(arena);
    const struct json *body = json_at(template, "spec.template");
    const char *api_version = json_string_or(json_get(template, "apiVersion"), "");
    const char *kind = json_string_or(json_get(template, "kind"), "");
    struct json *clone = json_type(body) == JSON_OBJECT ? json_copy(body) : json_new_object();
    struct json *metadata = json_set(clone, "metadata", json_new_object());
    struct json *labels = add_strings(json_ensure_object(metadata, "labels"),
                                      json_at(body, "metadata.labels"), use->labels);
    struct json *annotations = add_strings(json_ensure_object(metadata, "annotations"),
                                           json_at(body, "metadata.annotations"), use->annotations);

    json_set_string(clone, "apiVersion", api_version);
    json_set_string(clone, "kind", template_product_kind(&arena, kind));
    json_set_string(metadata, "name", use->name);
    json_set_string(metadata, "namespace", json_string(json_at(template, "metadata.namespace")));
    json_append(json_ensure_array(metadata, "ownerReferences"), json_copy(use->owner));
    json_set_string(labels, "cluster.x-k8s.io/cluster-name", use->cluster_name);
    json_set_string(annotations, CLONED_FROM_NAME_ANNOTATION,
                    json_string(json_at(template, "metadata.name")));
    json_set_string(
        annotations, CLONED_FROM_KIND_ANNOTATION,
        arena_printf(&arena, "%s.%.*s", kind, (int)strcspn(api_version, "/"), api_version));
    return clone;
}
