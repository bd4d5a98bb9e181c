/* Memory that is released all at once: for one pass, or for one cached object.
 *
 * A zeroed arena is ready for use. Chunks start small and double, so an arena suits a single
 * object as well as a whole solve. Allocations are zeroed and 8-byte aligned. */
#pragma once

#include <stdarg.h>

#include "base/macros.h"

struct arena {
    struct arena_chunk *chunk;
    struct arena_deferral *deferrals;
};

/* Runs the deferred calls, newest first, and frees everything. The arena may be used again. */
void arena_done(struct arena *arena);

/* Declares an arena that lasts for the scope. */
#define SCOPED_ARENA(name) CLEANUP(arena_done) struct arena name = {0}

RETURNS_NONNULL void *arena_alloc(struct arena *arena, size_t count, size_t size);
RETURNS_NONNULL void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size);
RETURNS_NONNULL char *arena_strdup(struct arena *arena, const char *text);
RETURNS_NONNULL char *arena_strndup(struct arena *arena, const char *text, size_t length);
RETURNS_NONNULL char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
RETURNS_NONNULL char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
    PRINTF(2, 0);

/* NULL for a `text` that is NULL or empty. */
static inline char *arena_strdup_or_null(struct arena *arena, const char *text)
{
    return text && *text ? arena_strdup(arena, text) : NULL;
}

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Calls `release(resource)` when the arena is done, while its memory is still valid. */
void arena_defer(struct arena *arena, void (*release)(void *), void *resource);
