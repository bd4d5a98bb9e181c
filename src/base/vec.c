#include "base/vec.h"

#include <assert.h>
#include <string.h>

#include "base/alloc.h"

void *vec_grow(struct arena *arena, void *items, uint32_t *capacity, size_t size)
{
    uint32_t count = *capacity;

    assert(count <= UINT32_MAX / 2);
    *capacity = count ? count * 2 : 4;
    if (!arena)
        return xreallocarray(items, *capacity, size);

    void *grown = arena_alloc(arena, *capacity, size);

    return count ? memcpy(grown, items, count * size) : grown;
}

void sort_array(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}
