/* Sets of small integers as arrays of words. The owner of a family of sets knows their length. */
#pragma once

#include "base/arena.h"

#define BITSET_END UINT32_MAX

static inline uint32_t bitset_words(uint32_t bits)
{
    return (bits + 63) / 64;
}

static inline uint64_t *bitset_new(struct arena *arena, uint32_t words)
{
    return ARENA_ARRAY(arena, uint64_t, words);
}

static inline uint64_t *bitset_copy(struct arena *arena, const uint64_t *set, uint32_t words)
{
    return arena_copy(arena, set, words, sizeof(*set));
}

static inline bool bitset_has(const uint64_t *set, uint32_t bit)
{
    return set[bit / 64] >> (bit % 64) & 1;
}

static inline void bitset_add(uint64_t *set, uint32_t bit)
{
    set[bit / 64] |= UINT64_C(1) << (bit % 64);
}

static inline void bitset_remove(uint64_t *set, uint32_t bit)
{
    set[bit / 64] &= ~(UINT64_C(1) << (bit % 64));
}

/* The lowest member from `bit` up, or BITSET_END. */
static inline uint32_t bitset_next(const uint64_t *set, uint32_t words, uint32_t bit)
{
    uint64_t mask = ~UINT64_C(0) << (bit % 64);

    for (uint32_t word = bit / 64; word < words; word++, mask = ~UINT64_C(0))
        if (set[word] & mask)
            return word * 64 + (uint32_t)__builtin_ctzll(set[word] & mask);
    return BITSET_END;
}

/* Loops over the members in rising order. The body may remove members. */
#define BITSET_EACH(bit, set, words)                                     \
    for (uint32_t bit = bitset_next(set, words, 0); (bit) != BITSET_END; \
         (bit) = bitset_next(set, words, (bit) + 1))

/* The set of 0 to bits - 1. */
uint64_t *bitset_new_full(struct arena *arena, uint32_t bits);

/* Both change `set`. bitset_intersect returns whether anything is left. */
bool bitset_intersect(uint64_t *set, const uint64_t *other, uint32_t words);
void bitset_unite(uint64_t *set, const uint64_t *other, uint32_t words);

bool bitset_overlaps(const uint64_t *a, const uint64_t *b, uint32_t words);
bool bitset_is_subset(const uint64_t *part, const uint64_t *whole, uint32_t words);
uint32_t bitset_count(const uint64_t *set, uint32_t words);
