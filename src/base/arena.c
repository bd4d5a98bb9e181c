#include "base/arena.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define POISONING
#endif
#endif
#if defined(POISONING) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define RED_ZONE 8
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
#define RED_ZONE 0
#endif

enum {
    FIRST_CHUNK = 512,
    LARGEST_CHUNK = 64 * 1024,
};

struct arena_chunk {
    struct arena_chunk *previous;
    size_t size;
    size_t used;
    char memory[];
};

struct arena_deferral {
    struct arena_deferral *previous;
    void (*release)(void *);
    void *resource;
};

void arena_done(struct arena *arena)
{
    /* The arena may live inside its own memory. */
    struct arena ending = *arena;

    *arena = (struct arena){0};
    for (struct arena_deferral *call = ending.deferrals; call; call = call->previous)
        call->release(call->resource);
    while (ending.chunk) {
        struct arena_chunk *previous = ending.chunk->previous;

        free(ending.chunk);
        ending.chunk = previous;
    }
}

static struct arena_chunk *add_chunk(struct arena *arena, size_t needed)
{
    struct arena_chunk *current = arena->chunk;
    size_t usual = current ? MIN(current->size * 2, LARGEST_CHUNK) : FIRST_CHUNK;
    size_t size = MAX(usual, needed);
    struct arena_chunk *chunk = xmalloc(sizeof(*chunk) + size);

    *chunk = (struct arena_chunk){.previous = current, .size = size};
    ASAN_POISON_MEMORY_REGION(chunk->memory, size);
    if (current && needed > usual) {
        /* An outsize block goes behind the current chunk, whose free room stays in use. */
        chunk->previous = current->previous;
        current->previous = chunk;
    } else {
        arena->chunk = chunk;
    }
    return chunk;
}

static void *take(struct arena *arena, size_t size)
{
    size_t padded = ((size + 7) & ~(size_t)7) + RED_ZONE;
    struct arena_chunk *chunk = arena->chunk;

    if (!chunk || chunk->size - chunk->used < padded)
        chunk = add_chunk(arena, padded);

    void *memory = chunk->memory + chunk->used;

    chunk->used += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t total = checked_size(count, size);

    return memset(take(arena, total), 0, total);
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    size_t total = checked_size(count, size);
    void *copy = take(arena, total);

    return total ? memcpy(copy, items, total) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);

    return length ? memcpy(copy, text, length) : copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    va_list measuring;

    va_copy(measuring, arguments);
    int length = vsnprintf(NULL, 0, format, measuring);
    va_end(measuring);

    size_t size = (size_t)MAX(length, 0) + 1;
    char *text = arena_alloc(arena, size, 1);

    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_defer(struct arena *arena, void (*release)(void *), void *resource)
{
    struct arena_deferral *call = ARENA_NEW(arena, struct arena_deferral);

    *call = (struct arena_deferral){arena->deferrals, release, resource};
    arena->deferrals = call;
}
