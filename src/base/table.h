/* An open-addressed set of items that carry their own keys: the ground under maps, interned
 * values and the cache. A zeroed table is empty. It does not own its items. */
#pragma once

#include "base/macros.h"

struct table {
    void **items; /* `capacity` slots; NULL where empty */
    uint32_t *hashes;
    uint32_t count;
    uint32_t capacity;
};

typedef bool table_match_fn(const void *item, const void *key);

void table_done(struct table *table);

/* Adding one table's items to a smaller one in slot order crowds them together, and takes
 * quadratic time: copy it with this. */
struct table table_copy(const struct table *table);

/* The slot holding the item that matches `key`, or NULL. The caller may store another item with
 * the same key in it. Valid until the next addition or removal. */
void **table_slot(const struct table *table, uint64_t hash, table_match_fn *match, const void *key);
void *table_find(const struct table *table, uint64_t hash, table_match_fn *match, const void *key);

/* The item's key must not be present. */
void table_add(struct table *table, uint64_t hash, void *item);
void table_remove(struct table *table, void **slot);

/* Removes the items for which `drop` returns true; it may free them, but not use the table. */
void table_drop_if(struct table *table, bool (*drop)(void *item, void *context), void *context);

/* The next item from `*cursor` (start at 0), or NULL. The table must not change meanwhile. */
void *table_next(const struct table *table, uint32_t *cursor);

/* Whether the next addition would enlarge the table. */
bool table_is_full(const struct table *table);
