#include "model/shared_lists.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/vec.h"

struct resource_list {
    struct shared shared;
    uint32_t count;
    struct resource items[];
};

/* The requirements' values follow `items`. */
struct requirement_list {
    struct shared shared;
    uint32_t count;
    struct requirement items[];
};

static bool has_resources(const void *item, const void *wanted)
{
    const struct resource_list *list = item;

    return resources_equal((struct resources){list->items, list->count},
                           *(const struct resources *)wanted);
}

struct resources resources_share(struct interner *interner, struct arena *holder,
                                 struct resources draft)
{
    if (!draft.count)
        return (struct resources){0};

    size_t size = checked_size(draft.count, sizeof(struct resource));
    uint64_t hash = hash_bytes(draft.items, size);
    struct resource_list *list =
        shared_pool_find(&interner->resource_lists, hash, has_resources, &draft);

    if (!list) {
        list = xmalloc(sizeof(*list) + size);
        *list = (struct resource_list){{1}, draft.count};
        memcpy(list->items, draft.items, size);
        VEC_EACH(resource, list)
            shared_retain(resource->name);
        shared_pool_add(&interner->resource_lists, hash, list);
    }
    shared_give(holder, list);
    return (struct resources){list->items, list->count};
}

void resource_list_destroy(void *list)
{
    VEC_EACH(resource, (struct resource_list *)list)
        shared_release(resource->name);
    free(list);
}

static bool same_requirement(const struct requirement *a, const struct requirement *b)
{
    for (uint32_t i = 0; i < MIN(a->count, b->count); i++)
        if (a->items[i] != b->items[i])
            return false;
    return a->key == b->key && a->count == b->count && a->min_values == b->min_values &&
           a->complement == b->complement && a->may_be_absent == b->may_be_absent &&
           a->bounded == b->bounded && a->min == b->min && a->max == b->max;
}

static bool has_requirements(const void *item, const void *wanted)
{
    const struct requirement_list *list = item;
    const struct requirements *draft = wanted;

    for (uint32_t i = 0; i < MIN(list->count, draft->count); i++)
        if (!same_requirement(&list->items[i], &draft->items[i]))
            return false;
    return list->count == draft->count;
}

static uint64_t requirements_hash(struct requirements requirements)
{
    uint64_t hash = 0;

    VEC_EACH(requirement, &requirements) {
        hash = hash_mix(hash, (uintptr_t)requirement->key + requirement->complement);
        hash = hash_mix(hash_mix(hash, (uint64_t)requirement->min), (uint64_t)requirement->max);
        VEC_EACH(value, requirement)
            hash = hash_mix(hash, (uintptr_t)*value);
    }
    return hash;
}

static void visit_atoms(const struct requirement_list *list, void (*visit)(const void *atom))
{
    VEC_EACH(requirement, list) {
        visit(requirement->key);
        VEC_EACH(value, requirement)
            visit(*value);
    }
}

static struct requirement_list *requirement_list_new(struct requirements draft)
{
    size_t size = sizeof(struct requirement_list);

    VEC_EACH(requirement, &draft)
        size += sizeof(*requirement) + requirement->count * sizeof(const struct atom *);

    struct requirement_list *list = xmalloc(size);
    const struct atom **values = (const struct atom **)(list->items + draft.count);

    *list = (struct requirement_list){{1}, draft.count};
    for (uint32_t i = 0; i < draft.count; i++) {
        list->items[i] = draft.items[i];
        list->items[i].items = values;
        VEC_EACH(value, &draft.items[i])
            *values++ = *value;
    }
    visit_atoms(list, shared_retain);
    return list;
}

struct requirements requirements_share(struct interner *interner, struct arena *holder,
                                       struct requirements draft)
{
    if (!draft.count)
        return (struct requirements){0};

    uint64_t hash = requirements_hash(draft);
    struct requirement_list *list =
        shared_pool_find(&interner->requirement_lists, hash, has_requirements, &draft);

    if (!list) {
        list = requirement_list_new(draft);
        shared_pool_add(&interner->requirement_lists, hash, list);
    }
    shared_give(holder, list);
    return (struct requirements){list->items, list->count};
}

void requirement_list_destroy(void *list)
{
    visit_atoms(list, shared_release);
    free(list);
}
