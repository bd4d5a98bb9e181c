#include "base/rng.h"

/* SplitMix64. */
uint64_t rng_next(struct rng *rng)
{
    rng->state += 0x9e3779b97f4a7c15U;

    uint64_t z = rng->state;

    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

uint64_t rng_below(struct rng *rng, uint64_t limit)
{
    return (uint64_t)((__uint128_t)rng_next(rng) * limit >> 64);
}

double rng_fraction(struct rng *rng)
{
    return (double)(rng_next(rng) >> 11) * 0x1p-53;
}

void rng_suffix(struct rng *rng, char *out, size_t length)
{
    /* No vowels, so that no words form. */
    static const char alphabet[] = "bcdfghjklmnpqrstvwxz2456789";

    for (size_t i = 0; i < length; i++)
        out[i] = alphabet[rng_below(rng, sizeof(alphabet) - 1)];
    out[length] = '\0';
}
