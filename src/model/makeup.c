#include "model/makeup.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/vec.h"

static bool same_requests(struct padded_requests a, struct padded_requests b)
{
    return a.cpu_milli == b.cpu_milli && a.memory_bytes == b.memory_bytes;
}

static bool is_makeup(const void *item, const void *key)
{
    const struct makeup *a = item;
    const struct makeup *b = key;

    return same_requests(a->arriving, b->arriving) && same_requests(a->resident, b->resident) &&
           resources_equal(a->limits, b->limits) && a->images.count == b->images.count &&
           (!a->images.count ||
            !memcmp(a->images.items, b->images.items, a->images.count * sizeof(struct image)));
}

static uint64_t makeup_hash(const struct makeup *makeup)
{
    uint64_t hash =
        hash_mix((uint64_t)makeup->resident.cpu_milli, (uint64_t)makeup->resident.memory_bytes);

    VEC_EACH(image, &makeup->images)
        hash = hash_mix(hash_mix(hash, (uintptr_t)image->name), (uint64_t)image->size_bytes);
    VEC_EACH(limit, &makeup->limits)
        hash = hash_mix(hash, (uint64_t)limit->amount);
    return hash;
}

const struct makeup *makeup_intern(struct interner *interner, const struct makeup *draft)
{
    uint64_t hash = makeup_hash(draft);
    struct makeup *makeup = shared_pool_find(&interner->makeups, hash, is_makeup, draft);

    if (makeup)
        return makeup;
    makeup = xmalloc(sizeof(*makeup) + draft->images.count * sizeof(struct image) +
                     draft->limits.count * sizeof(struct resource));

    struct image *images = (struct image *)(makeup + 1);
    struct resource *limits = (struct resource *)(images + draft->images.count);

    *makeup = *draft;
    makeup->shared.refs = 1;
    makeup->images.items = images;
    VEC_EACH(image, &draft->images) {
        shared_retain(image->name);
        *images++ = *image;
    }
    makeup->limits.items = limits;
    VEC_EACH(limit, &draft->limits) {
        shared_retain(limit->name);
        *limits++ = *limit;
    }
    shared_pool_add(&interner->makeups, hash, makeup);
    return makeup;
}

void makeup_destroy(void *makeup)
{
    VEC_EACH(image, &((struct makeup *)makeup)->images)
        shared_release(image->name);
    VEC_EACH(limit, &((struct makeup *)makeup)->limits)
        shared_release(limit->name);
    free(makeup);
}
