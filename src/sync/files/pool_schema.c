/* Holds a NodePool from a file against its CRD's schema, as the API server would. The CRD's rules
 * for templates are in codec/pool_check.c, and unknown fields are left to proofread.c. */
#include <assert.h>
#include <math.h>
#include <regex.h>
#include <string.h>

#include "base/text.h"
#include "codec/field.h"
#include "codec/yaml.h"
#include "sync/files/manifest.h"

extern const char node_pool_crd_yaml[];

/* POSIX lacks \d, \s and \w. The CRD has \w only inside brackets, and the others only outside. */
static bool matches(const char *pattern, const char *text)
{
    SCOPED_BUF(posix);
    regex_t regex;

    for (const char *at = pattern; *at; at++) {
        if (at[0] != '\\' || !strchr("dsw", at[1]))
            buf_printf(&posix, "%c", *at);
        else if (*++at == 'w')
            buf_add_text(&posix, "[:alnum:]_");
        else
            buf_add_text(&posix, *at == 'd' ? "[0-9]" : "[[:space:]]");
    }
    if (regcomp(&regex, buf_text(&posix), REG_EXTENDED | REG_NOSUB) != 0)
        abort(); /* out of memory */

    bool found = regexec(&regex, text, 0, NULL, 0) == 0;

    regfree(&regex);
    return found;
}

static void check_text(struct decoder *d, const struct json *schema, const struct json *value)
{
    enum {
        LONGEST_TEXT = 1024
    }; /* keeps the matching quick */
    const char *text = json_string(value);
    const char *pattern = json_string(json_get(schema, "pattern"));
    int64_t length = (int64_t)strlen(text);
    SCOPED_BUF(choices);

    if (length < json_int_or(json_get(schema, "minLength"), 0))
        field_objection(d, value, NULL, "must not be empty");
    else if (length > json_int_or(json_get(schema, "maxLength"), pattern ? LONGEST_TEXT : length))
        field_objection(d, value, NULL, "is too long");
    else if (pattern && !matches(pattern, text))
        field_objection(d, value, NULL, "\"%.80s\" does not match %s", text, pattern);
    JSON_EACH(choice, json_get(schema, "enum")) {
        if (json_equal(choice, value))
            return;
        buf_separate(&choices, ", ");
        buf_add_text(&choices, json_string(choice));
    }
    if (choices.length)
        field_objection(d, value, NULL, "\"%.80s\" is not one of %s", text, choices.data);
}

static void check_unique(struct decoder *d, const struct json *list)
{
    JSON_EACH(item, list)
        for (const struct json *later = json_next(item); later; later = json_next(later))
            if (json_equal(item, later))
                field_objection(d, later, NULL, "is listed twice");
}

static void check_value(struct decoder *d, const struct json *schema, const struct json *value);

static void check_members(struct decoder *d, const struct json *schema, const struct json *value)
{
    const struct json *properties = json_get(schema, "properties");
    bool list = json_type(value) == JSON_ARRAY;
    int most = (int)json_int_or(json_get(schema, list ? "maxItems" : "maxProperties"), INT32_MAX);

    if (json_count(value) > (size_t)most)
        field_objection(d, value, NULL, "has more than %d entries", most);
    else if (text_equal(json_string(json_get(schema, "x-kubernetes-list-type")), "set"))
        check_unique(d, value);
    JSON_EACH(name, json_get(schema, "required"))
        if (!json_get(json_get(properties, json_string(name)), "default"))
            field_require(d, value, json_string(name));
    JSON_EACH(member, value)
        check_value(d,
                    properties ? json_get(properties, json_key(member))
                               : json_get(schema, list ? "items" : "additionalProperties"),
                    member);
}

static void check_value(struct decoder *d, const struct json *schema, const struct json *value)
{
    const char *type = json_string(json_get(schema, "type"));

    if (!schema || d->malformed.text || d->objection.text)
        return;
    if (text_equal(type, "object") || text_equal(type, "array")) {
        if (value_is(d, value, *type == 'o' ? JSON_OBJECT : JSON_ARRAY))
            check_members(d, schema, value);
    } else if (!text_equal(type, "string") && json_type(value) == JSON_NUMBER) {
        double number = json_number_or(value, 0);

        if (number != floor(number))
            field_objection(d, value, NULL, "a fraction must be in quotes");
    } else if (!text_equal(type, "integer") && value_is(d, value, JSON_STRING)) {
        check_text(d, schema, value);
    }
}

static const struct json *load_schema(struct arena *arena)
{
    struct error err;
    struct json *crd = yaml_parse(node_pool_crd_yaml, strlen(node_pool_crd_yaml), &err);

    assert(crd);
    json_give(arena, crd);
    return json_at(json_first(json_at(crd, "spec.versions")),
                   "schema.openAPIV3Schema.properties.spec");
}

void pool_schema_check(struct files *files, const struct manifest *pool)
{
    SCOPED_ARENA(scratch);
    struct decoder d = {state_interner(files->state), pool->json, &scratch, &scratch};
    struct error err;

    if (!files->pool_schema)
        files->pool_schema = load_schema(&files->arena);
    check_value(&d, files->pool_schema, json_get(pool->json, "spec"));
    if (!decoder_check(&d, &err))
        manifest_warn(files, pool, "a cluster would refuse it: %s", err.text);
}
