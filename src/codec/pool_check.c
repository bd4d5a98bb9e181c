/* The rules for a pool's template: those that its CRD cannot express, and those of the CRD's that
 * a file would otherwise escape. Types have been checked. */
#include "base/map.h"
#include "base/text.h"
#include "codec/encode.h"
#include "codec/parts.h"
#include "model/names.h"

#define NAME_RULE "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"

static const char *text_of(const struct json *parent, const char *key)
{
    return json_string_or(json_get(parent, key), "");
}

static void check_key(struct decoder *d, const struct json *where, const char *key)
{
    if (!label_key_is_valid(key))
        field_objection(
            d, where, NULL,
            "\"%.320s\" is not a valid key: an optional DNS prefix and '/', then " NAME_RULE, key);
}

static void check_label_key(struct decoder *d, const struct json *where, const char *key)
{
    check_key(d, where, key);
    if (text_equal(key, LABEL_HOSTNAME) ||
        (label_key_in_domain(key, "karpenter.sh") && !text_equal(key, LABEL_CAPACITY_TYPE)))
        field_objection(d, where, NULL, "the label %.320s is restricted: a pool cannot set it",
                        key);
}

static void check_value(struct decoder *d, const struct json *value)
{
    const char *text = json_string_or(value, "");

    if (!label_value_is_valid(text))
        field_objection(d, value, NULL, "\"%.80s\" is not a valid value: " NAME_RULE, text);
}

static void check_taints(struct decoder *d, const struct json *taints, struct map *seen)
{
    JSON_EACH(taint, taints) {
        const char *key = text_of(taint, "key");
        const char *pair = arena_printf(d->scratch, "%s:%s", key, text_of(taint, "effect"));

        check_key(d, json_get(taint, "key"), key);
        check_value(d, json_get(taint, "value"));
        if (map_put(seen, pair, taint))
            field_objection(d, taint, NULL, "duplicate taint %.400s", pair);
    }
}

static bool is_capacity_type(const char *text)
{
    return text_equal(text, CAPACITY_ON_DEMAND) || text_equal(text, CAPACITY_SPOT) ||
           text_equal(text, CAPACITY_RESERVED);
}

static void check_choices(struct decoder *d, const struct json *requirement)
{
    bool capacity_type = text_equal(text_of(requirement, "key"), LABEL_CAPACITY_TYPE);
    int64_t usable = 0;

    JSON_EACH(value, json_get(requirement, "values"))
        usable += !capacity_type || is_capacity_type(json_string(value));
    if (capacity_type && !usable)
        field_objection(d, requirement, "values",
                        "needs one of " CAPACITY_ON_DEMAND ", " CAPACITY_SPOT
                        " or " CAPACITY_RESERVED);
    if (json_int_or(json_get(requirement, "minValues"), 0) > usable)
        field_objection(d, requirement, "minValues", "is more than the number of usable values");
}

void pool_requirement_check(struct decoder *d, const struct json *requirement)
{
    const char *operation = text_of(requirement, "operator");
    const struct json *values = json_get(requirement, "values");
    int64_t bound = 0;

    check_label_key(d, json_get(requirement, "key"), text_of(requirement, "key"));
    if ((text_starts_with(operation, "Gt") || text_starts_with(operation, "Lt")) &&
        (!text_to_int(json_string_or(json_first(values), ""), &bound) || bound < 0))
        field_objection(d, requirement, "values", "%s needs an integer, 0 or more", operation);
    JSON_EACH(value, values)
        check_value(d, value);
    if (text_equal(operation, "In"))
        check_choices(d, requirement);
}

void pool_template_check(struct decoder *d, const struct json *template)
{
    const struct json *spec = json_get(template, "spec");
    const struct json *requirements = json_get(spec, "requirements");
    struct map *seen = map_new_in(d->scratch);

    if (d->malformed.text)
        return;
    JSON_EACH(label, json_at(template, "metadata.labels")) {
        check_label_key(d, label, json_key(label));
        check_value(d, label);
    }
    check_taints(d, json_get(spec, "taints"), seen);
    check_taints(d, json_get(spec, "startupTaints"), seen);
    JSON_EACH(requirement, requirements)
        pool_requirement_check(d, requirement);
    if (json_count(requirements) > CLAIM_REQUIREMENTS_MAX)
        field_objection(d, spec, "requirements", "has more than %d entries",
                        CLAIM_REQUIREMENTS_MAX);
    check_value(d, json_at(spec, "nodeClassRef.name")); /* nodes carry it as a label */
}
