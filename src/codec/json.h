/* JSON values: the one door to the JSON library. YAML is read into the same values.
 *
 * Every reader accepts NULL, so look-ups chain. Keys are case-sensitive. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

struct json;

enum json_type {
    JSON_NULL, /* also the type of a missing value */
    JSON_BOOL,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

/* Returns NULL on an error, which names the line. Only white space may follow the value. */
MUST_CHECK struct json *json_parse(const char *text, size_t length, struct error *err);

/* Parses the first of several values, and reports how many bytes it took. */
MUST_CHECK struct json *json_parse_prefix(const char *text, size_t length, size_t *used,
                                          struct error *err);
struct json *json_copy(const struct json *value);
void json_free(struct json *value);

/* Frees `value` when `arena` is done. */
void json_give(struct arena *arena, struct json *value);

/* Declares a `struct json *` that is freed when it leaves its scope. */
#define AUTO_JSON CLEANUP(json_free_indirect)
void json_free_indirect(struct json **value);

/* Appends the value: compact, or indented by two spaces. Whole numbers print as integers. */
void json_write(struct buf *out, const struct json *value);
void json_write_pretty(struct buf *out, const struct json *value);

/* json_write_pretty for a value that lies `depth` levels within a document. */
void json_write_nested(struct buf *out, const struct json *value, int depth);

/* Reading. A value of another type gives NULL, or the fallback. */

enum json_type json_type(const struct json *value);
const char *json_type_name(const struct json *value); /* "a string", "a list", ... */
struct json *json_get(const struct json *object, const char *key);

/* Follows keys separated by dots, such as "metadata.name". */
struct json *json_at(const struct json *object, const char *path);
const char *json_string(const struct json *value);
const char *json_string_or(const struct json *value, const char *fallback);
double json_number_or(const struct json *value, double fallback);
int64_t json_int_or(const struct json *value, int64_t fallback); /* whole numbers only */
bool json_is_true(const struct json *value);
bool json_equal(const struct json *a, const struct json *b);

/* The members of an object or array. */
size_t json_count(const struct json *container);
struct json *json_first(const struct json *container);
struct json *json_next(const struct json *member);
RETURNS_NONNULL const char *json_key(const struct json *member); /* "" outside an object */

#define JSON_EACH(member, container) \
    for (struct json *member = json_first(container); member; (member) = json_next(member))

/* The line of a file on which a value began, or its key in a YAML mapping; 0 if unknown. */
int json_line(const struct json *value);
void json_set_line(struct json *value, int line);

/* Building. Containers take ownership of what is put in them, and these return the member. */

struct json *json_new_object(void);
struct json *json_new_array(void);
struct json *json_new_string(const char *text);
struct json *json_new_number(double number);
struct json *json_new_bool(bool truth);
struct json *json_new_null(void);

struct json *json_append(struct json *array, struct json *value);

/* Replaces a member of that key. */
struct json *json_set(struct json *object, const char *key, struct json *value);

/* json_set in constant time, for a key that the caller knows to be new. */
struct json *json_add(struct json *object, const char *key, struct json *value);

/* A NULL `text` sets null, which in a merge patch removes the key. */
void json_set_string(struct json *object, const char *key, const char *text);
void json_set_int(struct json *object, const char *key, int64_t number);
void json_set_number(struct json *object, const char *key, double number);
void json_set_bool(struct json *object, const char *key, bool truth);

/* The object or array at a dotted path, made, with the objects above it, where missing. */
struct json *json_ensure_object(struct json *object, const char *path);
struct json *json_ensure_array(struct json *object, const char *path);

/* Takes a member out, for the caller to own. Both accept a missing member. */
struct json *json_detach(struct json *container, struct json *member);
void json_remove(struct json *object, const char *key);

/* Applies a merge patch (RFC 7386) to an object, in place. */
void json_merge(struct json *object, const struct json *patch);
