/* Sets of objects by name. */
#include "state/object_set.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

uint64_t object_name_hash(struct object_name name)
{
    return hash_mix(hash_text(atom_text(name.namespace)), hash_text(name.name));
}

bool object_name_equal(struct object_name a, struct object_name b)
{
    return a.namespace == b.namespace && strcmp(a.name, b.name) == 0;
}

static bool has_name(const void *object, const void *name)
{
    return object_name_equal(object_name_of(object), *(const struct object_name *)name);
}

static bool lacks_prefix(void *object, void *prefix)
{
    return !text_starts_with(((const struct object *)object)->name, prefix);
}

struct object_set object_set_select(const struct object_set *set, const char *prefix)
{
    struct object_set selected = {table_copy(&set->table)};
    uint32_t cursor = 0;

    if (*prefix)
        table_drop_if(&selected.table, lacks_prefix, (void *)prefix);
    for (const void *object; (object = table_next(&selected.table, &cursor));)
        object_retain(object);
    return selected;
}

void object_set_done(struct object_set *set)
{
    uint32_t cursor = 0;

    for (const void *object; (object = table_next(&set->table, &cursor));)
        object_release(object);
    table_done(&set->table);
}

const struct object *object_set_get(const struct object_set *set, struct object_name name)
{
    return set->table.count ? table_find(&set->table, object_name_hash(name), has_name, &name)
                            : NULL;
}

void object_set_assign(struct object_set *set, struct object_name name, const struct object *object)
{
    uint64_t hash = object_name_hash(name);
    void **slot = table_slot(&set->table, hash, has_name, &name);
    const void *old = slot ? *slot : NULL;

    object_retain(object);
    if (slot && object)
        *slot = (void *)object;
    else if (slot)
        table_remove(&set->table, slot);
    else if (object)
        table_add(&set->table, hash, (void *)object);
    object_release(old);
}
