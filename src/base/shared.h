/* Values of which each exists once, so that equality is a pointer comparison: strings, label
 * sets, pod classes.
 *
 * Holders count references. A value that nobody holds is freed the next time its pool fills up,
 * so letting go needs no pool. Only the loop's thread may intern, retain or release; any thread
 * may read a value that is held on its behalf. */
#pragma once

#include "base/arena.h"
#include "base/table.h"

#define SHARED_FOREVER UINT32_MAX /* `refs` of a constant, which is never written or freed */

/* The first member of every shared value. */
struct shared {
    uint32_t refs;
};

struct shared_pool {
    struct table table;
    void (*destroy)(void *value);
};

/* Frees the values, which nobody may hold any longer. */
void shared_pool_done(struct shared_pool *pool);

/* The value that matches `key`, with a new reference, or NULL. */
void *shared_pool_find(struct shared_pool *pool, uint64_t hash, table_match_fn *match,
                       const void *key);

/* Adds a value that shared_pool_find missed. The caller keeps its reference. */
void shared_pool_add(struct shared_pool *pool, uint64_t hash, void *value);

/* Frees the values that nobody holds, now. */
void shared_pool_sweep(struct shared_pool *pool);

/* Both accept NULL. */
void shared_retain(const void *value);
void shared_release(const void *value);

/* Passes the caller's reference to `arena`. */
void shared_give(struct arena *arena, const void *value);
