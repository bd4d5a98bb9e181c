#include "base/bitset.h"

#include <string.h>

uint64_t *bitset_new_full(struct arena *arena, uint32_t bits)
{
    uint64_t *set = bitset_new(arena, bitset_words(bits));

    memset(set, 0xff, bits / 64 * sizeof(*set));
    if (bits % 64)
        set[bits / 64] = (UINT64_C(1) << (bits % 64)) - 1;
    return set;
}

bool bitset_intersect(uint64_t *set, const uint64_t *other, uint32_t words)
{
    uint64_t left = 0;

    for (uint32_t i = 0; i < words; i++) {
        set[i] &= other[i];
        left |= set[i];
    }
    return left != 0;
}

void bitset_unite(uint64_t *set, const uint64_t *other, uint32_t words)
{
    for (uint32_t i = 0; i < words; i++)
        set[i] |= other[i];
}

bool bitset_overlaps(const uint64_t *a, const uint64_t *b, uint32_t words)
{
    for (uint32_t i = 0; i < words; i++)
        if (a[i] & b[i])
            return true;
    return false;
}

bool bitset_is_subset(const uint64_t *part, const uint64_t *whole, uint32_t words)
{
    for (uint32_t i = 0; i < words; i++)
        if (part[i] & ~whole[i])
            return false;
    return true;
}

uint32_t bitset_count(const uint64_t *set, uint32_t words)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < words; i++)
        count += (uint32_t)__builtin_popcountll(set[i]);
    return count;
}
