#include "base/table.h"

#include "base/alloc.h"

void table_done(struct table *table)
{
    free(table->items);
    free(table->hashes);
    *table = (struct table){0};
}

void **table_slot(const struct table *table, uint64_t hash, table_match_fn *match, const void *key)
{
    uint32_t mask = table->capacity - 1;

    if (!table->count)
        return NULL;
    for (uint32_t at = hash & mask; table->items[at]; at = (at + 1) & mask)
        if (table->hashes[at] == (uint32_t)hash && match(table->items[at], key))
            return &table->items[at];
    return NULL;
}

void *table_find(const struct table *table, uint64_t hash, table_match_fn *match, const void *key)
{
    void **slot = table_slot(table, hash, match, key);

    return slot ? *slot : NULL;
}

static void place(struct table *table, uint32_t hash, void *item)
{
    uint32_t mask = table->capacity - 1;
    uint32_t at = hash & mask;

    while (table->items[at])
        at = (at + 1) & mask;
    table->items[at] = item;
    table->hashes[at] = hash;
    table->count++;
}

static void rebuild(struct table *table, uint32_t capacity)
{
    struct table old = *table;

    *table = (struct table){
        .items = xcalloc(capacity, sizeof(void *)),
        .hashes = xcalloc(capacity, sizeof(uint32_t)),
        .capacity = capacity,
    };
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.items[i])
            place(table, old.hashes[i], old.items[i]);
    table_done(&old);
}

struct table table_copy(const struct table *table)
{
    struct table copy = {0};

    if (table->count)
        rebuild(&copy, table->capacity);
    for (uint32_t i = 0; i < table->capacity; i++)
        if (table->items[i])
            place(&copy, table->hashes[i], table->items[i]);
    return copy;
}

bool table_is_full(const struct table *table)
{
    return table->count >= table->capacity / 4 * 3;
}

void table_add(struct table *table, uint64_t hash, void *item)
{
    if (table_is_full(table))
        rebuild(table, MAX(table->capacity * 2, 8));
    place(table, (uint32_t)hash, item);
}

void table_remove(struct table *table, void **slot)
{
    uint32_t mask = table->capacity - 1;
    uint32_t hole = (uint32_t)(slot - table->items);

    /* Pull back each later item of the run that probed past the hole. */
    for (uint32_t at = (hole + 1) & mask; table->items[at]; at = (at + 1) & mask) {
        if (((at - table->hashes[at]) & mask) >= ((at - hole) & mask)) {
            table->items[hole] = table->items[at];
            table->hashes[hole] = table->hashes[at];
            hole = at;
        }
    }
    table->items[hole] = NULL;
    table->count--;
}

void table_drop_if(struct table *table, bool (*drop)(void *item, void *context), void *context)
{
    uint32_t kept = 0;
    uint32_t capacity = 8;

    for (uint32_t i = 0; i < table->capacity; i++) {
        if (table->items[i] && drop(table->items[i], context))
            table->items[i] = NULL;
        kept += table->items[i] != NULL;
    }
    /* Leave room, so that a caller who sweeps whenever the table is full does so rarely. */
    while (capacity < kept * 2)
        capacity *= 2;
    rebuild(table, capacity);
}

void *table_next(const struct table *table, uint32_t *cursor)
{
    while (*cursor < table->capacity) {
        void *item = table->items[(*cursor)++];

        if (item)
            return item;
    }
    return NULL;
}
