#include "catalog/builder.h"

#include "base/text.h"
#include "model/names.h"

void catalog_builder_init(struct catalog_builder *builder, struct interner *interner,
                          const char *key)
{
    static const char *const universal_keys[] = {LABEL_ARCH, LABEL_OS, LABEL_INSTANCE_TYPE,
                                                 LABEL_ZONE, LABEL_CAPACITY_TYPE};
    struct catalog *catalog = object_new(KIND_CATALOG);

    *builder = (struct catalog_builder){interner, catalog, catalog->meta.arena};
    catalog->meta.name = arena_strdup(builder->arena, key);
    for (size_t i = 0; i < LENGTH(universal_keys); i++)
        catalog_builder_key(builder, universal_keys[i]);
}

const struct atom *catalog_builder_atom(struct catalog_builder *builder, const char *text)
{
    return atom_intern_in(&builder->interner->atoms, builder->arena, text);
}

const struct atom *catalog_builder_key(struct catalog_builder *builder, const char *text)
{
    VEC_EACH(known, &builder->label_keys)
        if (text_equal((*known)->text, text))
            return *known;
    vec_push_in(builder->arena, &builder->label_keys, catalog_builder_atom(builder, text));
    return vec_last(&builder->label_keys);
}

void catalog_builder_label(struct catalog_builder *builder, const struct atom *key,
                           const char *value)
{
    if (value)
        vec_push(&builder->labels,
                 (struct label){key, atom_intern(&builder->interner->atoms, value)});
}

const struct labels *catalog_builder_take_labels(struct catalog_builder *builder)
{
    const struct labels *labels =
        labels_intern(builder->interner, builder->labels.items, builder->labels.count);

    VEC_EACH(label, &builder->labels)
        shared_release(label->value);
    builder->labels.count = 0;
    shared_give(builder->arena, labels);
    return labels;
}

static int by_name(const void *a, const void *b)
{
    return atom_compare(((const struct instance_type *)a)->name,
                        ((const struct instance_type *)b)->name);
}

struct catalog *catalog_builder_finish(struct catalog_builder *builder)
{
    struct catalog *catalog = builder->catalog;

    catalog_builder_take_labels(builder); /* an error may have left some gathered */
    vec_sort(&builder->types, by_name);
    vec_sort(&builder->label_keys, atom_compare_indirect);
    catalog->types.items = arena_copy(builder->arena, builder->types.items, builder->types.count,
                                      sizeof(struct instance_type));
    catalog->types.count = builder->types.count;
    catalog->label_keys.items = builder->label_keys.items;
    catalog->label_keys.count = builder->label_keys.count;
    vec_done(&builder->types);
    vec_done(&builder->labels);
    return catalog;
}

struct catalog *catalog_builder_finish_checked(struct catalog_builder *builder, bool valid,
                                               struct error *err)
{
    struct catalog *catalog = catalog_builder_finish(builder);

    VEC_EACH(type, &catalog->types)
        if (valid && type > catalog->types.items && type[-1].name == type->name)
            valid = error_set(err, ERROR_INVALID, "type %s is listed twice", type->name->text);
    if (valid)
        return catalog;
    object_release(catalog);
    return NULL;
}
