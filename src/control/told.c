#include "control/told.h"

#define GENERATION_LIMIT 100000

bool told_is_news(struct told *told, uint64_t identity, uint64_t state)
{
    if (map_count(&told->recent) >= GENERATION_LIMIT) {
        map_done(&told->older);
        *told = (struct told){.older = told->recent};
    }

    struct map_entry *entry = map_entry_for(&told->recent, &identity, sizeof(identity));
    const void *last =
        entry->value ? entry->value : map_get_bytes(&told->older, &identity, sizeof(identity));

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): never followed */
    entry->value = (void *)((uintptr_t)state | 1U);
    return entry->value != last;
}

void told_done(struct told *told)
{
    map_done(&told->recent);
    map_done(&told->older);
}
