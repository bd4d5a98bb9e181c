#include "codec/field.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/time.h"

static void add_step(struct buf *path, const char *key)
{
    buf_separate(path, ".");
    buf_printf(path, "%.320s", key);
}

/* Paths are found by a search after the fault, so that sound objects never pay for them. */
bool field_path(struct buf *path, const struct json *from, const struct json *wanted)
{
    size_t length = path->length;
    size_t index = 0;

    if (from == wanted)
        return true;
    JSON_EACH(member, from) {
        if (json_type(from) == JSON_ARRAY)
            buf_printf(path, "[%zu]", index++);
        else
            add_step(path, json_key(member));
        if (field_path(path, member, wanted))
            return true;
        buf_truncate(path, length);
    }
    return false;
}

PRINTF(4, 0)
static struct fault describe(struct decoder *d, const struct json *parent, const char *key,
                             const char *format, va_list arguments)
{
    SCOPED_BUF(text);
    int line = key ? json_line(json_get(parent, key)) : 0;

    field_path(&text, d->root, parent);
    if (key)
        add_step(&text, key);
    buf_separate(&text, ": ");
    buf_vprintf(&text, format, arguments);
    return (struct fault){arena_strdup(d->scratch, text.data), line ? line : json_line(parent)};
}

void field_malformed(struct decoder *d, const struct json *parent, const char *key,
                     const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!d->malformed.text)
        d->malformed = describe(d, parent, key, format, arguments);
    va_end(arguments);
}

void field_objection(struct decoder *d, const struct json *parent, const char *key,
                     const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!d->objection.text)
        d->objection = describe(d, parent, key, format, arguments);
    va_end(arguments);
}

bool decoder_check(const struct decoder *d, struct error *err)
{
    struct fault fault = d->malformed.text ? d->malformed : d->objection;

    return !fault.text ||
           error_set(err, ERROR_INVALID, "%s%s", fault.text,
                     fault.line ? arena_printf(d->scratch, " (line %d)", fault.line) : "");
}

const char *decoder_take_objection(struct decoder *d)
{
    const char *text = d->objection.text;

    d->objection = (struct fault){0};
    return text ? arena_strdup(d->arena, text) : NULL;
}

static void wrong_type(struct decoder *d, const struct json *value, enum json_type type)
{
    static const char *const wanted[] = {
        [JSON_NULL] = "null",       [JSON_BOOL] = "true or false", [JSON_NUMBER] = "an integer",
        [JSON_STRING] = "a string", [JSON_ARRAY] = "a list",       [JSON_OBJECT] = "a mapping",
    };
    bool unquoted = json_type(value) == JSON_BOOL || json_type(value) == JSON_NUMBER;

    field_malformed(d, value, NULL, "must be %s, not %s%s", wanted[type], json_type_name(value),
                    type == JSON_STRING && unquoted ? "; put it in quotes" : "");
}

bool value_is(struct decoder *d, const struct json *value, enum json_type type)
{
    enum json_type actual = json_type(value);

    if (actual != type && actual != JSON_NULL)
        wrong_type(d, value, type);
    return actual == type;
}

bool field_require(struct decoder *d, const struct json *parent, const char *key)
{
    if (json_type(json_get(parent, key)) != JSON_NULL)
        return true;
    field_malformed(d, parent, key, "is required");
    return false;
}

static const struct json *typed(struct decoder *d, const struct json *parent, const char *key,
                                enum json_type type)
{
    const struct json *value = parent ? json_get(parent, key) : NULL;

    return value && value_is(d, value, type) ? value : NULL;
}

const struct json *field_object(struct decoder *d, const struct json *parent, const char *key)
{
    return typed(d, parent, key, JSON_OBJECT);
}

static const struct json *list_of(struct decoder *d, const struct json *parent, const char *key,
                                  enum json_type type)
{
    const struct json *list = typed(d, parent, key, JSON_ARRAY);

    JSON_EACH(member, list) {
        if (json_type(member) != type) {
            wrong_type(d, member, type);
            return NULL;
        }
    }
    return list;
}

const struct json *field_objects(struct decoder *d, const struct json *parent, const char *key)
{
    return list_of(d, parent, key, JSON_OBJECT);
}

const struct json *field_strings(struct decoder *d, const struct json *parent, const char *key)
{
    return list_of(d, parent, key, JSON_STRING);
}

const char *field_string(struct decoder *d, const struct json *parent, const char *key,
                         const char *fallback)
{
    return json_string_or(typed(d, parent, key, JSON_STRING), fallback);
}

const char *field_required_string(struct decoder *d, const struct json *parent, const char *key)
{
    const char *text = field_string(d, parent, key, "");

    if (!*text)
        field_malformed(d, parent, key, "is required");
    return text;
}

const char *field_text(struct decoder *d, const struct json *parent, const char *key,
                       const char *fallback)
{
    const char *text = field_string(d, parent, key, "");

    return *text ? arena_strdup(d->arena, text) : fallback;
}

const struct atom *decoder_atom(struct decoder *d, const char *text)
{
    return atom_intern_in(&d->interner->atoms, d->arena, text);
}

const struct atom *field_atom(struct decoder *d, const struct json *parent, const char *key)
{
    const char *text = field_string(d, parent, key, "");

    return *text ? decoder_atom(d, text) : NULL;
}

bool field_bool(struct decoder *d, const struct json *parent, const char *key)
{
    return json_is_true(typed(d, parent, key, JSON_BOOL));
}

int64_t field_int(struct decoder *d, const struct json *parent, const char *key, int64_t fallback)
{
    int64_t huge = 0;

    /* The YAML reader keeps an integer that a double cannot hold as text. */
    if (text_to_int(json_string_or(json_get(parent, key), ""), &huge) &&
        fabs((double)huge) >= 0x1p53)
        return huge;

    const struct json *value = typed(d, parent, key, JSON_NUMBER);
    double number = json_number_or(value, 0);

    if (value && number == floor(number))
        return json_int_or(value, number > 0 ? INT64_MAX : INT64_MIN);
    if (value)
        field_malformed(d, parent, key, "must be an integer, not %g", number);
    return fallback;
}

int32_t field_int_within(struct decoder *d, const struct json *parent, const char *key,
                         int32_t fallback, int32_t min, int32_t max)
{
    if (json_type(json_get(parent, key)) == JSON_NULL)
        return fallback;

    int64_t number = field_int(d, parent, key, min);

    if (number >= min && number <= max)
        return (int32_t)number;
    field_objection(d, parent, key, "must be from %" PRId32 " to %" PRId32, min, max);
    return number < min ? min : max;
}

int field_choice(struct decoder *d, const struct json *parent, const char *key,
                 const char *const *names, int fallback)
{
    const char *text = field_string(d, parent, key, "");

    if (!*text)
        return fallback;
    for (int i = 0; names[i]; i++)
        if (text_equal(text, names[i]))
            return i;

    SCOPED_BUF(known);

    for (int i = 0; names[i]; i++) {
        buf_separate(&known, ", ");
        buf_add_text(&known, names[i]);
    }
    field_objection(d, parent, key, "\"%.64s\" is not one of %s", text, buf_text(&known));
    return fallback;
}

int64_t field_time(struct decoder *d, const struct json *parent, const char *key)
{
    const char *text = field_string(d, parent, key, "");
    struct error err;
    int64_t at_ms = 0;

    if (!*text)
        return 0;
    if (!time_parse(text, &at_ms, &err))
        field_malformed(d, parent, key, "%s", err.text);
    return at_ms ? at_ms : 1; /* 0 would mean unset */
}

int64_t field_duration(struct decoder *d, const struct json *parent, const char *key,
                       int64_t fallback_ms)
{
    const char *text = field_string(d, parent, key, NULL);
    struct error err;
    int64_t duration_ms = 0;

    if (!text)
        return fallback_ms;
    if (text_equal(text, "Never"))
        return NEVER_MS;
    if (!duration_parse(text, &duration_ms, &err))
        field_objection(d, parent, key, "%s", err.text);
    else if (duration_ms < 0)
        field_objection(d, parent, key, "must not be negative");
    else
        return duration_ms;
    return NEVER_MS;
}
