/* Hashing for in-memory tables. Unless it says otherwise, a value is the same on every run. */
#pragma once

#include "base/macros.h"

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    /* Scrambling one side keeps equal arguments from cancelling out. */
    uint64_t mixed = (hash + 0x2d358dccaa6c78a5U) * 0xbf58476d1ce4e5b9U ^ value;
    __uint128_t product = (__uint128_t)mixed * 0x9e3779b97f4a7c15U;

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t length);
uint64_t hash_text(const char *text);

/* Differs from run to run, so that nobody can choose texts that collide. For a table that users can
 * fill at little cost, and whose order shows nowhere. */
uint64_t hash_bytes_secretly(const void *bytes, size_t length);
