/* Growable arrays of any type. A zeroed vector is empty.
 *
 * A vector grows either on the heap (vec_push, then vec_done) or in an arena (vec_push_in),
 * never both. The macros evaluate `vec` more than once. */
#pragma once

#include <stdlib.h>

#include "base/arena.h"

#define VEC(type)          \
    struct {               \
        type *items;       \
        uint32_t count;    \
        uint32_t capacity; \
    }

#define vec_push_in(arena, vec, ...)                                               \
    do {                                                                           \
        if ((vec)->count == (vec)->capacity)                                       \
            (vec)->items = vec_grow(arena, (void *)(vec)->items, &(vec)->capacity, \
                                    sizeof(__typeof__(*(vec)->items)));            \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                \
        (vec)->count++;                                                            \
    } while (0)

#define vec_push(vec, ...) vec_push_in(NULL, vec, __VA_ARGS__)
#define vec_last(vec) ((vec)->items[(vec)->count - 1])

/* Removes an item by moving the last one into its place. */
#define vec_swap_remove(vec, index) ((vec)->items[index] = vec_last(vec), (vec)->count--)

#define vec_sort(vec, compare) \
    sort_array((void *)(vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare)

#define vec_done(vec) \
    (free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* Loops with `item` pointing at each element of anything that has `items` and `count`. */
#define VEC_EACH(item, vec)                                \
    for (__typeof__((vec)->items[0]) *item = (vec)->items; \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

RETURNS_NONNULL void *vec_grow(struct arena *arena, void *items, uint32_t *capacity, size_t size);

/* qsort that accepts an empty, NULL array. */
void sort_array(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
