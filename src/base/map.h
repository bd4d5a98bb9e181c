/* A map from byte strings to pointers. A zeroed map is empty. It copies its keys and does not
 * own its values. Iteration order is arbitrary, but the same for the same history of keys. */
#pragma once

#include "base/arena.h"
#include "base/table.h"

struct map {
    struct table table;
};

struct map_entry {
    void *value;
    size_t key_length;
    char key[]; /* NUL-terminated */
};

void map_done(struct map *map);

/* map_done, calling `release` on each value first. */
void map_done_with(struct map *map, void (*release)(void *value));

/* An empty map that ends with the arena. */
struct map *map_new_in(struct arena *arena);

static inline uint32_t map_count(const struct map *map)
{
    return map->table.count;
}

void *map_get(const struct map *map, const char *key);

/* Both return the value that was there, or NULL. */
void *map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key);

/* For keys that are not text. map_entry_for adds a missing entry, with a NULL value; an entry
 * stays at its address until it is removed. */
void *map_get_bytes(const struct map *map, const void *key, size_t length);
RETURNS_NONNULL struct map_entry *map_entry_for(struct map *map, const void *key, size_t length);
void *map_remove_bytes(struct map *map, const void *key, size_t length);

/* Loops with `entry` at each struct map_entry. The map must not gain or lose keys meanwhile. */
#define MAP_EACH(entry, map)                                                              \
    for (uint32_t entry##_cursor = 0, entry##_once = 1; entry##_once; entry##_once = 0)   \
        for (struct map_entry *entry = table_next(&(map)->table, &entry##_cursor); entry; \
             (entry) = table_next(&(map)->table, &entry##_cursor))
