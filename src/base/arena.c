#include "base/arena.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/arena_room.h"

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

/* Allocations fill it from the start, and deferrals from the end. */
struct arena_chunk {
    struct arena_chunk *previous;
    size_t size;
    size_t used;
    size_t end;
    char memory[];
};

/* Calls of one function. Their resources lie just before it, the newest first. */
struct arena_deferral {
    struct arena_deferral *previous;
    void (*release)(void *);
    size_t count;
};

static void **resources_of(struct arena_deferral *calls)
{
    return (void **)calls - calls->count;
}

void arena_done(struct arena *arena)
{
    /* The arena may live inside its own memory. */
    struct arena ending = *arena;

    *arena = (struct arena){0};
    for (struct arena_deferral *calls = ending.deferrals; calls; calls = calls->previous)
        for (size_t i = 0; i < calls->count; i++)
            calls->release(resources_of(calls)[i]);
    while (ending.chunk) {
        struct arena_chunk *previous = ending.chunk->previous;

        free(ending.chunk);
        ending.chunk = previous;
    }
}

static size_t aligned(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static struct arena_chunk *chunk_new(size_t size, struct arena_chunk *previous)
{
    struct arena_chunk *chunk = xmalloc(sizeof(*chunk) + size);

    *chunk = (struct arena_chunk){.previous = previous, .size = size, .end = size};
    ASAN_POISON_MEMORY_REGION(chunk->memory, size);
    return chunk;
}

struct arena arena_with_room(size_t room)
{
    return (struct arena){chunk_new(aligned(room), NULL)};
}

size_t arena_room_for(size_t size)
{
    return aligned(size) + RED_ZONE;
}

size_t arena_room_used(const struct arena *arena)
{
    size_t room = 0;

    for (const struct arena_chunk *chunk = arena->chunk; chunk; chunk = chunk->previous)
        room += chunk->used + chunk->size - chunk->end;
    return room;
}

static struct arena_chunk *add_chunk(struct arena *arena, size_t needed)
{
    struct arena_chunk *current = arena->chunk;
    size_t usual = MIN(MAX(current ? current->size * 2 : 0, FIRST_CHUNK), LARGEST_CHUNK);
    struct arena_chunk *chunk = chunk_new(MAX(usual, needed), current);

    if (current && needed > usual) {
        /* An outsize block goes behind the current chunk, whose free room stays in use. */
        chunk->previous = current->previous;
        current->previous = chunk;
    } else {
        arena->chunk = chunk;
    }
    return chunk;
}

static struct arena_chunk *chunk_for(struct arena *arena, size_t needed)
{
    struct arena_chunk *chunk = arena->chunk;

    return chunk && chunk->end - chunk->used >= needed ? chunk : add_chunk(arena, needed);
}

static void *take(struct arena *arena, size_t size)
{
    size_t padded = arena_room_for(size);
    struct arena_chunk *chunk = chunk_for(arena, padded);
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

static void *take_from_end(struct arena_chunk *chunk, size_t size)
{
    chunk->end -= size;
    ASAN_UNPOISON_MEMORY_REGION(chunk->memory + chunk->end, size);
    return chunk->memory + chunk->end;
}

static bool may_join_latest(const struct arena *arena, void (*release)(void *))
{
    const struct arena_chunk *chunk = arena->chunk;

    return arena->deferrals && arena->deferrals->release == release &&
           (char *)resources_of(arena->deferrals) == chunk->memory + chunk->end &&
           chunk->end - chunk->used >= sizeof(void *);
}

void arena_defer(struct arena *arena, void (*release)(void *), void *resource)
{
    if (!may_join_latest(arena, release)) {
        struct arena_chunk *chunk =
            chunk_for(arena, sizeof(struct arena_deferral) + sizeof(void *));
        struct arena_deferral *calls = take_from_end(chunk, sizeof(*calls));

        *calls = (struct arena_deferral){arena->deferrals, release};
        arena->deferrals = calls;
    }
    *(void **)take_from_end(arena->chunk, sizeof(void *)) = resource;
    arena->deferrals->count++;
}
