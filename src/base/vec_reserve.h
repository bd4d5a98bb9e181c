/* For arena vectors whose size is known: one that doubles leaves its earlier selves behind. */
#pragma once

#include "base/vec.h"

/* Gives an empty vector room for `wanted` items. */
#define vec_reserve_in(arena, vec, wanted)                                                     \
    do {                                                                                       \
        (vec)->capacity = (wanted);                                                            \
        (vec)->items = arena_alloc(arena, (vec)->capacity, sizeof(__typeof__(*(vec)->items))); \
    } while (0)
