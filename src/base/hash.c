#include "base/hash.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t secret; /* set once, before main */

__attribute__((constructor)) static void draw_secret(void)
{
    if (getentropy(&secret, sizeof(secret)) != 0)
        abort();
}

static inline uint64_t hash_from(uint64_t seed, const void *bytes, size_t length)
{
    const char *at = bytes;
    uint64_t hash = hash_mix(seed, length);
    uint64_t word = 0;

    for (; length >= sizeof(word); at += sizeof(word), length -= sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        hash = hash_mix(hash, word);
    }
    word = 0;
    if (length)
        memcpy(&word, at, length);
    return hash_mix(hash, word);
}

uint64_t hash_bytes(const void *bytes, size_t length)
{
    return hash_from(0, bytes, length);
}

uint64_t hash_bytes_secretly(const void *bytes, size_t length)
{
    return hash_from(secret, bytes, length);
}

uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}
