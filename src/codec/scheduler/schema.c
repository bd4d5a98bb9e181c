#include "codec/scheduler/schema.h"

#include <string.h>
#include <strings.h>

#include "base/spelling.h"
#include "base/text.h"
#include "base/time.h"
#include "model/labels.h"

#define MOST_EDITS 2

static const struct schema_field *find_field(const struct schema_field *fields, const char *key,
                                             enum schema_case letter_case)
{
    for (; fields->name; fields++)
        if (letter_case == SCHEMA_ANY_CASE ? strcasecmp(fields->name, key) == 0
                                           : text_equal(fields->name, key))
            return fields;
    return NULL;
}

static void report_unknown(struct decoder *d, const struct json *member,
                           const struct schema_field *fields)
{
    struct guess guess = {json_key(member), MOST_EDITS};

    for (; fields->name; fields++)
        guess_offer(&guess, fields->name);
    if (guess.best)
        field_malformed(d, member, NULL, "unknown field; did you mean %s?", guess.best);
    else
        field_malformed(d, member, NULL, "unknown field");
}

static bool check_keys(struct decoder *d, struct json *object, const struct schema_field *fields,
                       enum schema_case letter_case)
{
    for (struct json *member = json_first(object), *next = NULL; member; member = next) {
        const struct schema_field *field = find_field(fields, json_key(member), letter_case);
        const struct json *first = field ? json_get(object, field->name) : NULL;

        next = json_next(member);
        if (!field)
            report_unknown(d, member, fields);
        else if (!first)
            json_add(object, field->name, json_detach(object, member));
        else if (first != member)
            field_malformed(d, member, NULL, "is given twice");
        if (d->malformed.text)
            return false;
    }
    return true;
}

static bool is_zero(const struct json *value, const struct schema_field *field)
{
    int64_t ns = 0;
    struct error err;

    if (field->list)
        return json_type(value) == JSON_ARRAY && !json_first(value);
    if (field->type == SCHEMA_DURATION)
        return duration_parse_ns(json_string_or(value, ""), &ns, &err) && ns == 0;
    if (field->type == SCHEMA_INT || field->type == SCHEMA_NUMBER)
        return json_number_or(value, 1) == 0;
    return text_equal(json_string(value), "");
}

static void check_duration(struct decoder *d, const struct json *value)
{
    int64_t ns = 0;
    struct error err;

    if (!json_string(value) || !duration_parse_ns(json_string(value), &ns, &err))
        field_malformed(d, value, NULL, "must be a duration such as 500ms, 10s or 1m30s");
    else if (ns != 0 && ns < NS_PER_MS)
        field_objection(d, value, NULL, "must be at least 1ms");
}

static void check_value(struct decoder *d, struct json *value, const struct schema_field *field,
                        enum schema_case letter_case)
{
    if (json_type(value) == JSON_NULL)
        field_malformed(d, value, NULL, "must not be empty");
    switch (field->type) {
    case SCHEMA_STRING:
        value_is(d, value, JSON_STRING);
        break;
    case SCHEMA_KEY:
        if (value_is(d, value, JSON_STRING) && !label_key_is_valid(json_string(value)))
            field_objection(d, value, NULL, "\"%.80s\" is not a name such as zone or example.com/a",
                            json_string(value));
        break;
    case SCHEMA_BOOL:
        value_is(d, value, JSON_BOOL);
        break;
    case SCHEMA_INT:
        break; /* read through its parent */
    case SCHEMA_NUMBER:
        if (json_type(value) != JSON_NUMBER)
            field_malformed(d, value, NULL, "must be a number, not %s", json_type_name(value));
        break;
    case SCHEMA_DURATION:
        check_duration(d, value);
        break;
    case SCHEMA_OBJECT:
        if (value_is(d, value, JSON_OBJECT) && field->fields)
            schema_apply(d, value, field->fields, letter_case);
        break;
    }
}

static struct json *value_or_default(struct json *object, const struct schema_field *field)
{
    struct json *value = json_get(object, field->name);
    struct error err;

    if (json_type(value) != JSON_NULL && !(field->zero_is_unset && is_zero(value, field)))
        return value;
    json_remove(object, field->name);
    if (!field->fallback)
        return NULL;
    return json_add(object, field->name,
                    json_parse(field->fallback, strlen(field->fallback), &err));
}

bool schema_apply(struct decoder *d, struct json *object, const struct schema_field *fields,
                  enum schema_case letter_case)
{
    if (!check_keys(d, object, fields, letter_case))
        return false;
    for (const struct schema_field *field = fields; field->name; field++) {
        struct json *value = value_or_default(object, field);

        if (field->required)
            field_require(d, object, field->name);
        if (!value)
            continue;
        if (field->type == SCHEMA_INT && (field->min || field->max))
            field_int_within(d, object, field->name, 0, field->min, field->max);
        else if (field->type == SCHEMA_INT)
            field_int(d, object, field->name, 0);
        else if (!field->list)
            check_value(d, value, field, letter_case);
        else if (value_is(d, value, JSON_ARRAY))
            JSON_EACH(item, value)
                check_value(d, item, field, letter_case);
    }
    return !d->malformed.text && !d->objection.text;
}
