/* Seeded pseudo-random numbers, for jitter, names and tests. Not for secrets. */
#pragma once

#include "base/macros.h"

struct rng {
    uint64_t state; /* the seed, at first */
};

uint64_t rng_next(struct rng *rng);

/* From 0 to limit - 1; 0 if limit is 0. */
uint64_t rng_below(struct rng *rng, uint64_t limit);

/* From 0 up to, but not including, 1. */
double rng_fraction(struct rng *rng);

/* Fills `out` with `length` characters that are safe in an object's name, and a NUL. */
void rng_suffix(struct rng *rng, char *out, size_t length);
