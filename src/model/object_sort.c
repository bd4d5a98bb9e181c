/* Comparing objects costs two cache misses each time. So each name is read once, into a key that
 * orders byte by byte, and the keys are sorted by radix, eight bytes at a time. */
#include "model/object_sort.h"

#include <ctype.h>
#include <endian.h>
#include <string.h>

#include "base/alloc.h"

#define KEY_WORDS 8 /* longer keys are cut, and their ties go to object_compare */
#define KEY_BYTES (KEY_WORDS * sizeof(uint64_t))
#define FEW 24
#define PREFETCH_AHEAD 8

struct key {
    uint8_t bytes[KEY_BYTES];
};

struct entry {
    uint64_t word; /* of its key, at the present depth */
    size_t index;
};

struct sorter {
    const struct object **objects; /* in the old order */
    struct key *keys;
    struct entry *spare;
};

/* A run of digits is led by its length, so that the longer number is the greater. */
static void make_key(const struct object *object, uint8_t *key)
{
    const char *name = object->name;
    size_t at = 0;

    if (object->namespace) {
        at = MIN((size_t)object->namespace->length, KEY_BYTES);
        memcpy(key, object->namespace->text, at);
    }
    at++;
    for (size_t i = 0; name[i] && at < KEY_BYTES; i++) {
        if (isdigit((unsigned char)name[i]) && (!i || !isdigit((unsigned char)name[i - 1]))) {
            size_t digits = strspn(name + i, "0123456789");
            uint8_t lead[] = {'0', (uint8_t)MIN(digits, UINT8_MAX)};

            memcpy(key + at, lead, MIN(sizeof(lead), KEY_BYTES - at));
            at += sizeof(lead);
            if (at >= KEY_BYTES || digits >= UINT8_MAX)
                return;
        }
        key[at++] = (uint8_t)name[i];
    }
}

static int compare_entries(const void *a, const void *b, void *context)
{
    const struct sorter *sorter = context;
    size_t left = ((const struct entry *)a)->index;
    size_t right = ((const struct entry *)b)->index;
    int order = memcmp(&sorter->keys[left], &sorter->keys[right], KEY_BYTES);

    return order ? order : object_compare(sorter->objects[left], sorter->objects[right]);
}

static void sort_by_byte(struct entry *entries, size_t count, unsigned shift, struct entry *spare)
{
    size_t starts[UINT8_MAX + 2] = {0};

    for (size_t i = 0; i < count; i++)
        starts[(uint8_t)(entries[i].word >> shift) + 1]++;
    for (size_t i = 1; i < LENGTH(starts); i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        spare[starts[(uint8_t)(entries[i].word >> shift)]++] = entries[i];
    memcpy(entries, spare, count * sizeof(*entries));
}

/* The entries' keys are equal in the words before `depth`. */
static void sort_from(struct sorter *sorter, struct entry *entries, size_t count, size_t depth)
{
    uint64_t differing = 0;

    if (count <= FEW || depth == KEY_WORDS) {
        qsort_r(entries, count, sizeof(*entries), compare_entries, sorter);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        memcpy(&entries[i].word, sorter->keys[entries[i].index].bytes + (depth * sizeof(uint64_t)),
               sizeof(uint64_t));
        entries[i].word = be64toh(entries[i].word);
        differing |= entries[i].word ^ entries[0].word;
    }
    for (unsigned shift = 0; shift < 64; shift += 8)
        if ((uint8_t)(differing >> shift))
            sort_by_byte(entries, count, shift, sorter->spare);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && entries[end].word == entries[start].word)
            end++;
        if (end - start > 1)
            sort_from(sorter, entries + start, end - start, depth + 1);
    }
}

void objects_sort(const struct object **objects, size_t count)
{
    if (count < 2)
        return;

    SCOPED_ARENA(arena);
    struct entry *entries = ARENA_ARRAY(&arena, struct entry, count);
    struct sorter sorter = {
        (const struct object **)arena_copy(&arena, (const void *)objects, count, sizeof(void *)),
        ARENA_ARRAY(&arena, struct key, count), ARENA_ARRAY(&arena, struct entry, count)};

    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(objects[MIN(i + PREFETCH_AHEAD, count - 1)]);
        entries[i].index = i;
        make_key(objects[i], sorter.keys[i].bytes);
    }
    sort_from(&sorter, entries, count, 0);
    for (size_t i = 0; i < count; i++)
        objects[i] = sorter.objects[entries[i].index];
}
