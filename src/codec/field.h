/* Typed access to the fields of an object that is being decoded.
 *
 * A reader that meets a fault records it, with the field's path, and returns a harmless value. So
 * a decoder reads straight through and is checked once, at its end. Null counts as missing, and
 * every reader accepts a NULL parent. */
#pragma once

#include "base/vec.h"
#include "codec/json.h"
#include "model/interner.h"

struct fault {
    const char *text; /* "path: what is wrong", in the scratch arena; NULL if there is none */
    int line;
};

struct decoder {
    struct interner *interner;
    const struct json *root;
    struct arena *arena;   /* holds what is decoded */
    struct arena *scratch; /* lasts until the object is done */

    /* The first of each. A malformed object has a field of the wrong type or lacks a required one,
     * and is never decoded. An objection is to a value; it is an error too, unless the kind's
     * decoder takes it to keep in the object. */
    struct fault malformed;
    struct fault objection;
};

/* Appends the path from one value to another within it. False if it is not there. */
bool field_path(struct buf *path, const struct json *from, const struct json *wanted);

/* The fault lies in the member `key` of `parent`, or with a NULL `key` in `parent` itself. */
void field_malformed(struct decoder *d, const struct json *parent, const char *key,
                     const char *format, ...) PRINTF(4, 5);
void field_objection(struct decoder *d, const struct json *parent, const char *key,
                     const char *format, ...) PRINTF(4, 5);

/* Fails with the first fault, its path and its line. */
MUST_CHECK bool decoder_check(const struct decoder *d, struct error *err);

/* Clears the objection, and returns a copy of its text in the arena, or NULL. */
const char *decoder_take_objection(struct decoder *d);

/* Whether `value` has this type. It is malformed if it has another, and is not missing. */
bool value_is(struct decoder *d, const struct json *value, enum json_type type);

/* Returns whether the field is present; it is malformed if not. */
bool field_require(struct decoder *d, const struct json *parent, const char *key);

/* These give NULL for a missing field. The lists' members are checked too. */
const struct json *field_object(struct decoder *d, const struct json *parent, const char *key);
const struct json *field_objects(struct decoder *d, const struct json *parent, const char *key);
const struct json *field_strings(struct decoder *d, const struct json *parent, const char *key);

/* Borrowed from the JSON. The required one is never NULL. */
const char *field_string(struct decoder *d, const struct json *parent, const char *key,
                         const char *fallback);
const char *field_required_string(struct decoder *d, const struct json *parent, const char *key);

/* Copied to the arena. Missing and empty both give the fallback. */
const char *field_text(struct decoder *d, const struct json *parent, const char *key,
                       const char *fallback);

/* Held by the arena. Missing and empty both give NULL. */
const struct atom *field_atom(struct decoder *d, const struct json *parent, const char *key);
const struct atom *decoder_atom(struct decoder *d, const char *text);

bool field_bool(struct decoder *d, const struct json *parent, const char *key);

/* Saturates. */
int64_t field_int(struct decoder *d, const struct json *parent, const char *key, int64_t fallback);

/* Objects to a value outside the range, and gives the nearest within it. */
int32_t field_int_within(struct decoder *d, const struct json *parent, const char *key,
                         int32_t fallback, int32_t min, int32_t max);

/* The value's index among `names`, which end with NULL. Missing and empty give the fallback, as
 * does an unknown name, after an objection. */
int field_choice(struct decoder *d, const struct json *parent, const char *key,
                 const char *const *names, int fallback);

/* 0 if missing. */
int64_t field_time(struct decoder *d, const struct json *parent, const char *key);

/* A duration that is not negative, or "Never". */
int64_t field_duration(struct decoder *d, const struct json *parent, const char *key,
                       int64_t fallback_ms);

/* Room in the arena for one `type` per member of a list or mapping; NULL if it has none. */
#define FIELD_ARRAY(d, type, container) \
    (json_first(container) ? ARENA_ARRAY((d)->arena, type, json_count(container)) : NULL)
