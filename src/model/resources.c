#include "model/resources.h"

#include "base/vec.h"

static int by_name(const void *a, const void *b)
{
    return atom_compare(((const struct resource *)a)->name, ((const struct resource *)b)->name);
}

struct resources resources_make(struct arena *arena, const struct resource *items, size_t count)
{
    struct resource *sorted = arena_copy(arena, items, count, sizeof(*items));
    uint32_t kept = 0;

    sort_array(sorted, count, sizeof(*sorted), by_name);
    for (size_t i = 0; i < count; i++) {
        if (kept && sorted[kept - 1].name == sorted[i].name)
            sorted[kept - 1].amount = add_saturating(sorted[kept - 1].amount, sorted[i].amount);
        else
            sorted[kept++] = sorted[i];
    }
    return (struct resources){sorted, kept};
}

const struct resource *resources_find(struct resources resources, const struct atom *name)
{
    VEC_EACH(resource, &resources)
        if (resource->name == name)
            return resource;
    return NULL;
}

int64_t resources_get(struct resources resources, const struct atom *name)
{
    const struct resource *resource = resources_find(resources, name);

    return resource ? resource->amount : 0;
}

/* Merges the lists. A name that only `b` has is kept if `unite` is set. */
static struct resources combine(struct arena *arena, struct resources a, struct resources b,
                                int64_t (*operation)(int64_t, int64_t), bool unite)
{
    struct resource *items = ARENA_ARRAY(arena, struct resource, a.count + (unite ? b.count : 0));
    uint32_t count = 0;

    for (uint32_t i = 0, j = 0; i < a.count || j < b.count;) {
        int order = i < a.count && j < b.count ? by_name(&a.items[i], &b.items[j])
                                               : COMPARE(j < b.count, i < a.count);

        if (order <= 0)
            items[count++] = a.items[i++];
        else if (unite)
            items[count++] = b.items[j];
        if (order == 0)
            items[count - 1].amount = operation(items[count - 1].amount, b.items[j].amount);
        j += order >= 0;
    }
    return (struct resources){items, count};
}

static int64_t larger(int64_t a, int64_t b)
{
    return MAX(a, b);
}

static int64_t remainder_of(int64_t a, int64_t b)
{
    return a > b ? a - b : 0;
}

struct resources resources_add(struct arena *arena, struct resources a, struct resources b)
{
    return combine(arena, a, b, add_saturating, true);
}

struct resources resources_max(struct arena *arena, struct resources a, struct resources b)
{
    return combine(arena, a, b, larger, true);
}

struct resources resources_subtract(struct arena *arena, struct resources a, struct resources b)
{
    return combine(arena, a, b, remainder_of, false);
}

bool resources_equal(struct resources a, struct resources b)
{
    if (a.count != b.count)
        return false;
    for (uint32_t i = 0; i < a.count; i++)
        if (a.items[i].name != b.items[i].name || a.items[i].amount != b.items[i].amount)
            return false;
    return true;
}
