#include "base/map.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"

struct key {
    const void *bytes;
    size_t length;
};

static bool entry_matches(const void *item, const void *wanted)
{
    const struct map_entry *entry = item;
    const struct key *key = wanted;

    return entry->key_length == key->length && memcmp(entry->key, key->bytes, key->length) == 0;
}

static void **find(const struct map *map, uint64_t hash, const void *key, size_t length)
{
    return table_slot(&map->table, hash, entry_matches, &(struct key){key, length});
}

void map_done_with(struct map *map, void (*release)(void *value))
{
    struct map ending = *map;

    *map = (struct map){0};
    MAP_EACH(entry, &ending) {
        if (release)
            release(entry->value);
        free(entry);
    }
    table_done(&ending.table);
}

void map_done(struct map *map)
{
    map_done_with(map, NULL);
}

static void release_map(void *map)
{
    map_done(map);
}

struct map *map_new_in(struct arena *arena)
{
    struct map *map = ARENA_NEW(arena, struct map);

    arena_defer(arena, release_map, map);
    return map;
}

void *map_get_bytes(const struct map *map, const void *key, size_t length)
{
    void **slot = find(map, hash_bytes(key, length), key, length);

    return slot ? ((struct map_entry *)*slot)->value : NULL;
}

struct map_entry *map_entry_for(struct map *map, const void *key, size_t length)
{
    uint64_t hash = hash_bytes(key, length);
    void **slot = find(map, hash, key, length);

    if (slot)
        return *slot;

    struct map_entry *entry = xmalloc(sizeof(*entry) + length + 1);

    *entry = (struct map_entry){.key_length = length};
    memcpy(entry->key, key, length);
    entry->key[length] = '\0';
    table_add(&map->table, hash, entry);
    return entry;
}

void *map_remove_bytes(struct map *map, const void *key, size_t length)
{
    void **slot = find(map, hash_bytes(key, length), key, length);

    if (!slot)
        return NULL;

    struct map_entry *entry = *slot;
    void *value = entry->value;

    table_remove(&map->table, slot);
    free(entry);
    return value;
}

void *map_get(const struct map *map, const char *key)
{
    return map_get_bytes(map, key, strlen(key));
}

void *map_put(struct map *map, const char *key, void *value)
{
    struct map_entry *entry = map_entry_for(map, key, strlen(key));
    void *previous = entry->value;

    entry->value = value;
    return previous;
}

void *map_remove(struct map *map, const char *key)
{
    return map_remove_bytes(map, key, strlen(key));
}
