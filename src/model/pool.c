#include "model/pool.h"

#include "base/vec.h"

struct resources pool_less_headroom(const struct node_pool *pool, struct resources allocatable,
                                    struct arena *arena)
{
    if (!pool->headroom.count)
        return allocatable;

    struct resource *kept = ARENA_ARRAY(arena, struct resource, pool->headroom.count);
    size_t count = 0;

    VEC_EACH(headroom, &pool->headroom) {
        __int128 whole = resources_get(allocatable, headroom->resource);
        int64_t share = (int64_t)((whole * headroom->percent + 99) / 100);

        kept[count++] = (struct resource){headroom->resource, MAX(headroom->amount, share)};
    }
    return resources_subtract(arena, allocatable, resources_make(arena, kept, count));
}
