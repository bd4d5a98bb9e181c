#include "codec/json.h"

#include <cJSON.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static cJSON *raw(const struct json *value)
{
    return (cJSON *)value;
}

static struct json *made(cJSON *value)
{
    if (!value)
        abort(); /* out of memory */
    return (struct json *)value;
}

static void syntax_error(const char *text, size_t offset, struct error *err)
{
    size_t line = 1;

    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    error_set(err, ERROR_INVALID, "line %zu: not valid JSON", line);
}

struct json *json_parse_prefix(const char *text, size_t length, size_t *used, struct error *err)
{
    const char *end = text;
    cJSON *value = cJSON_ParseWithLengthOpts(text, length, &end, false);

    *used = end ? MIN((size_t)(end - text), length) : 0;
    if (!value)
        syntax_error(text, *used, err);
    return (struct json *)value;
}

struct json *json_parse(const char *text, size_t length, struct error *err)
{
    size_t used = 0;
    struct json *value = json_parse_prefix(text, length, &used, err);

    for (; value && used < length; used++) {
        if (!text[used] || !strchr(" \t\r\n", text[used])) {
            syntax_error(text, used, err);
            json_free(value);
            return NULL;
        }
    }
    return value;
}

struct json *json_copy(const struct json *value)
{
    return value ? made(cJSON_Duplicate(raw(value), true)) : NULL;
}

void json_free(struct json *value)
{
    cJSON_Delete(raw(value));
}

static void free_deferred(void *json)
{
    json_free(json);
}

void json_give(struct arena *arena, struct json *value)
{
    arena_defer(arena, free_deferred, value);
}

void json_free_indirect(struct json **value)
{
    json_free(*value);
}

enum json_type json_type(const struct json *value)
{
    switch (value ? raw(value)->type & 0xff : cJSON_NULL) {
    case cJSON_False:
    case cJSON_True:
        return JSON_BOOL;
    case cJSON_Number:
        return JSON_NUMBER;
    case cJSON_String:
        return JSON_STRING;
    case cJSON_Array:
        return JSON_ARRAY;
    case cJSON_Object:
        return JSON_OBJECT;
    default:
        return JSON_NULL;
    }
}

const char *json_type_name(const struct json *value)
{
    static const char *const names[] = {
        [JSON_NULL] = "null",       [JSON_BOOL] = "a boolean", [JSON_NUMBER] = "a number",
        [JSON_STRING] = "a string", [JSON_ARRAY] = "a list",   [JSON_OBJECT] = "a mapping",
    };

    return names[json_type(value)];
}

static struct json *find(const struct json *object, const char *key, size_t length)
{
    if (json_type(object) != JSON_OBJECT)
        return NULL;
    for (cJSON *member = raw(object)->child; member; member = member->next) {
        const char *name = member->string;

        if ((!length || *name == *key) && strncmp(name, key, length) == 0 && !name[length])
            return (struct json *)member;
    }
    return NULL;
}

struct json *json_get(const struct json *object, const char *key)
{
    return find(object, key, strlen(key));
}

struct json *json_at(const struct json *object, const char *path)
{
    for (const char *dot = strchr(path, '.'); dot; dot = strchr(path, '.')) {
        object = find(object, path, (size_t)(dot - path));
        path = dot + 1;
    }
    return json_get(object, path);
}

const char *json_string(const struct json *value)
{
    return json_string_or(value, NULL);
}

const char *json_string_or(const struct json *value, const char *fallback)
{
    return json_type(value) == JSON_STRING ? raw(value)->valuestring : fallback;
}

double json_number_or(const struct json *value, double fallback)
{
    return json_type(value) == JSON_NUMBER ? raw(value)->valuedouble : fallback;
}

int64_t json_int_or(const struct json *value, int64_t fallback)
{
    double number = json_number_or(value, NAN);

    return fabs(number) < 0x1p63 && number == floor(number) ? (int64_t)number : fallback;
}

bool json_is_true(const struct json *value)
{
    return cJSON_IsTrue(raw(value));
}

/* cJSON_Compare visits objects twice at each level, which is exponential in their depth. */
bool json_equal(const struct json *a, const struct json *b)
{
    enum json_type type = json_type(a);
    const struct json *other = json_first(b);

    if (type != json_type(b) || json_count(a) != json_count(b))
        return false;
    if (type == JSON_STRING)
        return strcmp(json_string(a), json_string(b)) == 0;
    JSON_EACH(member, a) {
        const struct json *twin = other;

        if (type == JSON_OBJECT && strcmp(json_key(member), json_key(other)) != 0)
            twin = json_get(b, json_key(member));
        if (!twin || !json_equal(member, twin))
            return false;
        other = json_next(other);
    }
    return json_is_true(a) == json_is_true(b) && json_number_or(a, 0) == json_number_or(b, 0);
}

size_t json_count(const struct json *container)
{
    return (size_t)cJSON_GetArraySize(raw(container));
}

struct json *json_first(const struct json *container)
{
    return container ? (struct json *)raw(container)->child : NULL;
}

struct json *json_next(const struct json *member)
{
    return member ? (struct json *)raw(member)->next : NULL;
}

const char *json_key(const struct json *member)
{
    return member && raw(member)->string ? raw(member)->string : "";
}

/* Lines are kept in `valueint`, which the library fills but tenon never reads as a number. A bit
 * of `type` that the library leaves alone tells the two apart. */
#define HAS_LINE (1 << 16)

int json_line(const struct json *value)
{
    return value && (raw(value)->type & HAS_LINE) ? raw(value)->valueint : 0;
}

void json_set_line(struct json *value, int line)
{
    if (!value)
        return;
    raw(value)->type |= HAS_LINE;
    raw(value)->valueint = line;
}

struct json *json_new_object(void)
{
    return made(cJSON_CreateObject());
}

struct json *json_new_array(void)
{
    return made(cJSON_CreateArray());
}

struct json *json_new_string(const char *text)
{
    return made(cJSON_CreateString(text));
}

struct json *json_new_number(double number)
{
    return made(cJSON_CreateNumber(number));
}

struct json *json_new_bool(bool truth)
{
    return made(cJSON_CreateBool(truth));
}

struct json *json_new_null(void)
{
    return made(cJSON_CreateNull());
}

struct json *json_append(struct json *array, struct json *value)
{
    cJSON_AddItemToArray(raw(array), raw(value));
    return value;
}

struct json *json_add(struct json *object, const char *key, struct json *value)
{
    cJSON_AddItemToObject(raw(object), key, raw(value));
    return value;
}

struct json *json_set(struct json *object, const char *key, struct json *value)
{
    struct json *old = json_get(object, key);

    json_add(object, key, value); /* first, since `key` may belong to `old` */
    json_free(json_detach(object, old));
    return value;
}

void json_set_string(struct json *object, const char *key, const char *text)
{
    json_set(object, key, text ? json_new_string(text) : json_new_null());
}

void json_set_int(struct json *object, const char *key, int64_t number)
{
    json_set_number(object, key, (double)number);
}

void json_set_number(struct json *object, const char *key, double number)
{
    json_set(object, key, json_new_number(number));
}

void json_set_bool(struct json *object, const char *key, bool truth)
{
    json_set(object, key, json_new_bool(truth));
}

static struct json *ensure_member(struct json *object, const char *key, enum json_type type)
{
    struct json *member = json_get(object, key);

    if (json_type(member) == type)
        return member;
    return json_set(object, key, type == JSON_ARRAY ? json_new_array() : json_new_object());
}

static struct json *ensure(struct json *object, const char *path, enum json_type type)
{
    for (const char *dot = strchr(path, '.'); dot; dot = strchr(path, '.')) {
        AUTO_FREE char *key = xstrndup(path, (size_t)(dot - path));

        object = ensure_member(object, key, JSON_OBJECT);
        path = dot + 1;
    }
    return ensure_member(object, path, type);
}

struct json *json_ensure_object(struct json *object, const char *path)
{
    return ensure(object, path, JSON_OBJECT);
}

struct json *json_ensure_array(struct json *object, const char *path)
{
    return ensure(object, path, JSON_ARRAY);
}

struct json *json_detach(struct json *container, struct json *member)
{
    return (struct json *)cJSON_DetachItemViaPointer(raw(container), raw(member));
}

void json_remove(struct json *object, const char *key)
{
    json_free(json_detach(object, json_get(object, key)));
}

void json_merge(struct json *object, const struct json *patch)
{
    JSON_EACH(change, patch) {
        const char *key = json_key(change);

        if (json_type(change) == JSON_NULL)
            json_remove(object, key);
        else if (json_type(change) == JSON_OBJECT)
            json_merge(ensure_member(object, key, JSON_OBJECT), change);
        else
            json_set(object, key, json_copy(change));
    }
}
