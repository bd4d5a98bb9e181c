#include "base/shared.h"

#include <assert.h>

static bool destroy_unused(void *value, void *context)
{
    struct shared_pool *pool = context;

    if (((struct shared *)value)->refs)
        return false;
    pool->destroy(value);
    return true;
}

void shared_pool_sweep(struct shared_pool *pool)
{
    table_drop_if(&pool->table, destroy_unused, pool);
}

void shared_pool_done(struct shared_pool *pool)
{
    /* A value that is still held stays allocated, for the leak checker to report. */
    shared_pool_sweep(pool);
    table_done(&pool->table);
}

void *shared_pool_find(struct shared_pool *pool, uint64_t hash, table_match_fn *match,
                       const void *key)
{
    void *value = table_find(&pool->table, hash, match, key);

    shared_retain(value);
    return value;
}

void shared_pool_add(struct shared_pool *pool, uint64_t hash, void *value)
{
    if (table_is_full(&pool->table))
        shared_pool_sweep(pool);
    table_add(&pool->table, hash, value);
}

void shared_retain(const void *value)
{
    struct shared *shared = (struct shared *)value;

    if (shared && shared->refs != SHARED_FOREVER)
        shared->refs++;
}

void shared_release(const void *value)
{
    struct shared *shared = (struct shared *)value;

    if (shared && shared->refs != SHARED_FOREVER) {
        assert(shared->refs > 0);
        shared->refs--;
    }
}

static void release_deferred(void *value)
{
    shared_release(value);
}

void shared_give(struct arena *arena, const void *value)
{
    if (value && ((const struct shared *)value)->refs != SHARED_FOREVER)
        arena_defer(arena, release_deferred, (void *)value);
}
