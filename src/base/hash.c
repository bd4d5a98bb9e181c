#include "base/hash.h"

#include <string.h>

uint64_t hash_bytes(const void *bytes, size_t length)
{
    const char *at = bytes;
    uint64_t hash = hash_mix(0, length);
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

uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}
