/* Heap allocation that aborts on exhaustion: a restart rebuilds everything from the cluster. */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

RETURNS_NONNULL void *xmalloc(size_t size);
RETURNS_NONNULL void *xcalloc(size_t count, size_t size);
RETURNS_NONNULL void *xreallocarray(void *memory, size_t count, size_t size);
RETURNS_NONNULL char *xstrdup(const char *text);
RETURNS_NONNULL char *xstrndup(const char *text, size_t length);
RETURNS_NONNULL char *xprintf(const char *format, ...) PRINTF(1, 2);

/* count * size; aborts on overflow. */
size_t checked_size(size_t count, size_t size);

/* A zeroed `type` on the heap. */
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

/* Declares a pointer that is freed when it leaves its scope. */
#define AUTO_FREE CLEANUP(free_indirect)

static inline void free_indirect(void *pointer)
{
    free(*(void **)pointer);
}
