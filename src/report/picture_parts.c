#include "report/picture_parts.h"

#include <string.h>

#include "base/text.h"
#include "model/names.h"

static uint32_t *place_of_text(struct painter *painter, const struct buf *text)
{
    struct map_entry *entry = map_entry_for(painter->places, text->data, text->length);
    uint32_t next = map_count(painter->places) - 1;

    if (!entry->value) {
        entry->value = arena_copy(painter->arena, &next, 1, sizeof(next));
        buf_separate(&painter->shared, ",");
        buf_add(&painter->shared, text->data, text->length);
    }
    return entry->value;
}

uint32_t painter_share(struct painter *painter, const struct json *value)
{
    SCOPED_BUF(text);

    json_write(&text, value);
    return *place_of_text(painter, &text);
}

uint32_t painter_share_take(struct painter *painter, struct json *value)
{
    AUTO_JSON struct json *owned = value;

    return painter_share(painter, owned);
}

struct json *painter_labels(struct painter *painter, const struct labels *labels)
{
    struct json *places = json_new_array();
    SCOPED_BUF(text);

    VEC_EACH(label, labels) {
        buf_truncate(&text, 0);
        buf_printf(&text, "%s=%s", label->key->text, label->value->text);
        json_append(places,
                    json_new_number(painter_share_take(painter, json_new_string(text.data))));
    }
    return places;
}

/* A Deployment's pods go by its name, whatever their revision. */
static void set_workload(struct json *shape, const struct pod *pod)
{
    SCOPED_ARENA(arena);
    const char *hash = labels_get_text(pod->meta.labels, "pod-template-hash");
    const char *name = pod->owner ? pod->owner->name->text : "";

    if (hash && text_ends_with(name, arena_printf(&arena, "-%s", hash)))
        name = arena_strndup(&arena, name, strlen(name) - strlen(hash) - 1);
    json_set_string(shape, "workload", name);
}

static struct json *shape_json(struct painter *painter, const struct pod *pod)
{
    struct json *shape = json_new_object();

    json_set_string(shape, "namespace", atom_text(pod->meta.namespace));
    set_workload(shape, pod);
    json_set_int(shape, "cpu", resources_get(pod->class->requests, KNOWN(RESOURCE_CPU)));
    json_set_int(shape, "memory", resources_get(pod->class->requests, KNOWN(RESOURCE_MEMORY)));
    json_set_bool(shape, "daemon", pod_is_daemon(pod) || pod_is_mirror(pod));
    json_set(shape, "labels", painter_labels(painter, pod->meta.labels));
    return shape;
}

void painter_write_pod(struct painter *painter, struct buf *out, const struct pod *pod)
{
    const void *key[] = {pod->class, pod->owner, pod->meta.labels, pod->meta.namespace};
    struct map_entry *entry = map_entry_for(painter->shapes, key, sizeof(key));

    if (!entry->value) {
        uint32_t place = painter_share_take(painter, shape_json(painter, pod));

        entry->value = arena_copy(painter->arena, &place, 1, sizeof(place));
    }
    buf_printf(out, "%u,", *(const uint32_t *)entry->value);
    buf_add_json_string(out, pod->meta.name);
}
