/* The arithmetic is 64-bit FNV-1 over bytes, with integers in little-endian order. */
#include "codec/shape_hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/time.h"

#define FNV_BASIS UINT64_C(14695981039346656037)
#define FNV_PRIME UINT64_C(1099511628211)
#define SECONDS_FROM_YEAR_1_TO_1970 INT64_C(62135596800)

static uint64_t feed(uint64_t hash, uint64_t number, int width)
{
    for (int i = 0; i < width; i++, number >>= 8)
        hash = (hash * FNV_PRIME) ^ (number & UINT8_MAX);
    return hash;
}

static uint64_t hash_word(uint64_t word)
{
    return feed(FNV_BASIS, word, 8);
}

uint64_t shape_hash_text(const char *text)
{
    uint64_t hash = FNV_BASIS;

    for (; *text; text++)
        hash = feed(hash, (unsigned char)*text, 1);
    return hash;
}

static uint64_t hash_member(const char *name, uint64_t value)
{
    return feed(hash_word(shape_hash_text(name)), value, 8);
}

static uint64_t add_field(uint64_t hash, const char *name, uint64_t value)
{
    return hash_word(hash ^ hash_member(name, value));
}

/* The CRD allows whole numbers of G, Gi, T and Ti. What counts is the shortest spelling. */
static uint64_t hash_volume_size(const char *text)
{
    char *unit = NULL;
    uint64_t number = strtoull(text, &unit, 10);
    uint64_t step = text_equal(unit, "Gi") ? 1024 : 1000;
    char shorter[32];

    if (unit[0] != 'G' || number % step)
        return shape_hash_text(text);
    snprintf(shorter, sizeof(shorter), "%" PRIu64 "T%.1s", number / step, unit + 1);
    return shape_hash_text(shorter);
}

/* Go's binary form: a version, big-endian seconds, then nanoseconds and offset, which are 0. */
static uint64_t hash_time(const char *text)
{
    struct error err;
    int64_t at_ms = 0;

    if (!time_parse(text, &at_ms, &err))
        return 0;

    uint64_t seconds = (uint64_t)(at_ms / SECOND_MS + SECONDS_FROM_YEAR_1_TO_1970);
    uint64_t binary = feed(feed(feed(FNV_BASIS, 1, 1), __builtin_bswap64(seconds), 8), 0, 6);

    return add_field(shape_hash_text("Time"), "Time", binary);
}

static uint64_t hash_duration(const char *text, bool nillable)
{
    uint64_t hash = shape_hash_text(nillable ? "NillableDuration" : "Duration");
    struct error err;
    int64_t ns = 0;

    if (!duration_parse_ns(text, &ns, &err) || (!ns && !nillable))
        return hash;
    return add_field(hash, "Duration", hash_word((uint64_t)ns));
}

static uint64_t hash_value(const struct shape_field *field, const struct json *value)
{
    const char *text = json_string_or(value, "");

    switch (field->type) {
    case SHAPE_STRING:
        return shape_hash_text(text);
    case SHAPE_BOOL:
        return feed(FNV_BASIS, json_is_true(value), 1);
    case SHAPE_INT32:
    case SHAPE_INT64:
        return feed(FNV_BASIS, (uint64_t)json_int_or(value, 0), field->type == SHAPE_INT32 ? 4 : 8);
    case SHAPE_VOLUME_SIZE:
        return hash_volume_size(text);
    case SHAPE_TIME:
        return hash_time(text);
    case SHAPE_DURATION:
    case SHAPE_DURATION_OR_NEVER:
        return hash_duration(text, field->type == SHAPE_DURATION_OR_NEVER);
    case SHAPE_STRUCT:
        break;
    }
    return shape_hash(field->shape, value);
}

/* Returns false if the field does not count. */
static bool hash_field(const struct shape_field *field, const struct json *value, uint64_t *out)
{
    *out = 0;
    if (json_type(value) == JSON_NULL)
        return false;
    switch (field->holder) {
    case HELD_BY_POINTER:
    case HELD_BY_VALUE:
        *out = hash_value(field, value);
        return field->holder == HELD_BY_POINTER || *out != hash_value(field, NULL);
    case HELD_IN_LIST:
        JSON_EACH(member, value)
            *out ^= hash_value(field, member);
        break;
    case HELD_IN_MAP:
        JSON_EACH(member, json_type(value) == JSON_OBJECT ? value : NULL)
            *out ^= hash_member(json_key(member), hash_value(field, member));
        *out = hash_word(*out);
        break;
    }
    return true;
}

uint64_t shape_hash(const struct shape *shape, const struct json *object)
{
    uint64_t hash = shape_hash_text(shape->name);

    for (const struct shape_field *field = shape->fields; field->key; field++) {
        uint64_t value = 0;

        if (hash_field(field, json_get(object, field->key), &value))
            hash = add_field(hash, field->name, value);
    }
    return hash;
}

static const char *annotation(struct arena *arena, const struct json *metadata, const char *key)
{
    const char *text = json_string(json_get(json_get(metadata, "annotations"), key));

    return text ? arena_strdup(arena, text) : NULL;
}

static const char *stamp_text(struct arena *arena, struct stamp stamp)
{
    return arena_printf(arena, "%s/%s", stamp.version ? stamp.version : "",
                        stamp.hash ? stamp.hash : "");
}

void spec_hash_note(struct json *annotations, const struct spec_hash *parent, struct stamp stamp)
{
    SCOPED_ARENA(arena);

    json_set_string(annotations, ANNOTATION_SEEN_HASH, parent->computed.hash);
    json_set_string(annotations, ANNOTATION_SEEN_STAMP, stamp_text(&arena, stamp));
}

struct spec_hash spec_hash_make(struct arena *arena, const struct json *metadata, const char *key,
                                const char *version, uint64_t hash)
{
    const char *version_key = arena_printf(arena, "%s-version", key);
    struct stamp stored = {annotation(arena, metadata, key),
                           annotation(arena, metadata, version_key)};
    const char *seen_stamp = annotation(arena, metadata, ANNOTATION_SEEN_STAMP);
    bool overtaken = seen_stamp && !text_equal(seen_stamp, stamp_text(arena, stored));

    return (struct spec_hash){
        .key = key,
        .version_key = version_key,
        .computed = {arena_printf(arena, "%" PRIu64, hash), version},
        .stored = stored,
        .seen = overtaken ? NULL : annotation(arena, metadata, ANNOTATION_SEEN_HASH),
    };
}
