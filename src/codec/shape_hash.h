/* Hashes JSON to the value that Karpenter gets for the Go struct that the JSON decodes to. That
 * value depends on Go's names and types, which a shape lists. */
#pragma once

#include "codec/json.h"
#include "model/spec_hash.h"

/* Beside ANNOTATION_SEEN_HASH: the stamp that the parent had then, as "VERSION/HASH". Once
 * Karpenter has stamped it anew, what tenon saw says nothing about its claims. */
#define ANNOTATION_SEEN_STAMP "tenon.sh/seen-stamp"

enum shape_type {
    SHAPE_STRING,
    SHAPE_BOOL,
    SHAPE_INT32,
    SHAPE_INT64,
    SHAPE_VOLUME_SIZE,
    SHAPE_TIME,
    SHAPE_DURATION,
    SHAPE_DURATION_OR_NEVER,
    SHAPE_STRUCT,
};

enum shape_holder {
    HELD_BY_POINTER, /* counts whenever it is present */
    HELD_BY_VALUE,   /* counts unless it is zero */
    HELD_IN_LIST,
    HELD_IN_MAP,
};

struct shape_field {
    const char *key;  /* in JSON; NULL ends a list of fields */
    const char *name; /* in Go */
    enum shape_type type;
    enum shape_holder holder;
    const struct shape *shape; /* of a SHAPE_STRUCT */
};

struct shape {
    const char *name;
    const struct shape_field *fields; /* in Go's order */
};

/* A value of the wrong type counts as its type's zero. A list's hash is the XOR of its members'. */
uint64_t shape_hash(const struct shape *shape, const struct json *object);
uint64_t shape_hash_text(const char *text);

/* Sets `hash` beside what `metadata` stores under the annotation `key`. It lives in `arena`. */
struct spec_hash spec_hash_make(struct arena *arena, const struct json *metadata, const char *key,
                                const char *version, uint64_t hash);

/* Records among a parent's annotations that `stamp` stands for its spec as it is now. */
void spec_hash_note(struct json *annotations, const struct spec_hash *parent, struct stamp stamp);

/* The hash of a NodePool's spec.template, with the CRD's defaults. */
uint64_t pool_template_hash(const struct json *template);
