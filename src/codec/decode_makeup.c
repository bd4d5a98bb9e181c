/* The images of pods and nodes. They only sway scores, so one that cannot be read is passed over.
 */
#include <string.h>

#include "codec/parts.h"

struct image_list {
    VEC(struct image) all;
};

static void add_image(struct decoder *d, struct image_list *list, const char *name, int64_t size)
{
    struct image image = {atom_intern(&d->interner->atoms, name), size};

    vec_push_in(d->scratch, &list->all, image);
}

/* A colon before the last slash belongs to a registry's port. */
static void add_pod_image(struct decoder *d, struct image_list *list, const struct json *reference)
{
    const char *name = json_string_or(reference, "");
    const char *last_part = strrchr(name, '/');

    if (!strchr(last_part ? last_part : name, ':'))
        name = arena_printf(d->scratch, "%s:latest", name);
    add_image(d, list, name, 0);
}

static const struct makeup *finish(struct decoder *d, struct makeup *draft,
                                   const struct image_list *list)
{
    draft->images.items = list->all.items;
    draft->images.count = list->all.count;

    const struct makeup *makeup = makeup_intern(d->interner, draft);

    VEC_EACH(image, &list->all)
        shared_release(image->name);
    shared_give(d->arena, makeup);
    return makeup;
}

const struct makeup *pod_makeup_decode(struct decoder *d, const struct json *spec,
                                       struct makeup *draft)
{
    struct image_list list = {0};

    JSON_EACH(container, field_objects(d, spec, "initContainers"))
        add_pod_image(d, &list, json_get(container, "image"));
    JSON_EACH(container, field_objects(d, spec, "containers"))
        add_pod_image(d, &list, json_get(container, "image"));
    return finish(d, draft, &list);
}

const struct makeup *node_makeup_decode(struct decoder *d, const struct json *status)
{
    struct image_list list = {0};

    JSON_EACH(image, json_get(status, "images")) {
        int64_t size = json_int_or(json_get(image, "sizeBytes"), 0);

        JSON_EACH(name, json_get(image, "names"))
            add_image(d, &list, json_string_or(name, ""), MAX(size, 0));
    }
    return finish(d, &(struct makeup){0}, &list);
}
