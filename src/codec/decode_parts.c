/* Labels, quantities, taints and conditions. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "codec/parts.h"

const struct labels *field_labels(struct decoder *d, const struct json *parent, const char *key,
                                  bool (*keep)(const char *key))
{
    const struct json *mapping = field_object(d, parent, key);
    struct atom_pool *atoms = &d->interner->atoms;
    struct label *items = ARENA_ARRAY(d->scratch, struct label, json_count(mapping));
    size_t count = 0;

    JSON_EACH(member, mapping) {
        if (keep && !keep(json_key(member)))
            continue;
        items[count].key = atom_intern(atoms, json_key(member));
        items[count++].value =
            atom_intern(atoms, value_is(d, member, JSON_STRING) ? json_string(member) : "");
    }

    const struct labels *labels = labels_intern(d->interner, items, count);

    for (size_t i = 0; i < count; i++) {
        shared_release(items[i].key);
        shared_release(items[i].value);
    }
    shared_give(d->arena, labels);
    return labels;
}

struct texts field_texts(struct decoder *d, const struct json *parent, const char *key)
{
    const struct json *list = field_strings(d, parent, key);
    const char **items = FIELD_ARRAY(d, const char *, list);
    uint32_t count = 0;

    JSON_EACH(member, list)
        items[count++] = arena_strdup(d->arena, json_string(member));
    return (struct texts){items, count};
}

bool quantity_read(const struct json *value, quantity_milli *out, struct error *err)
{
    if (json_type(value) == JSON_STRING)
        return quantity_parse_milli(json_string(value), out, err);
    if (json_type(value) != JSON_NUMBER && json_type(value) != JSON_NULL)
        return error_set(err, ERROR_INVALID, "must be a quantity, not %s", json_type_name(value));

    double number = json_number_or(value, 0);
    char text[32];

    /* Fifteen digits give back the decimal that was written; more would turn 0.1 into 101m. */
    snprintf(text, sizeof(text), "%.*g", number == floor(number) ? 20 : 15, number);
    return quantity_parse_milli(text, out, err);
}

quantity_milli value_quantity(struct decoder *d, const struct json *value)
{
    quantity_milli milli = 0;
    struct error err;

    if (!quantity_read(value, &milli, &err))
        field_objection(d, value, NULL, "%s", err.text);
    return milli;
}

struct resources field_resources(struct decoder *d, const struct json *parent, const char *key)
{
    const struct json *mapping = field_object(d, parent, key);
    struct resource *items = ARENA_ARRAY(d->scratch, struct resource, json_count(mapping));
    size_t count = 0;

    JSON_EACH(member, mapping) {
        const struct atom *name = decoder_atom(d, json_key(member));

        items[count++] = (struct resource){name, quantity_round(value_quantity(d, member), name)};
    }
    return resources_make(d->arena, items, count);
}

enum taint_effect field_effect(struct decoder *d, const struct json *parent,
                               enum taint_effect fallback)
{
    const char *const names[] = {taint_effect_name(EFFECT_NO_SCHEDULE),
                                 taint_effect_name(EFFECT_PREFER_NO_SCHEDULE),
                                 taint_effect_name(EFFECT_NO_EXECUTE), NULL};
    int index = field_choice(d, parent, "effect", names, -1);

    return index < 0 ? fallback : (enum taint_effect)(EFFECT_NO_SCHEDULE + index);
}

struct taints field_taints(struct decoder *d, const struct json *parent, const char *key)
{
    const struct json *list = field_objects(d, parent, key);
    struct taint *items = FIELD_ARRAY(d, struct taint, list);
    uint32_t count = 0;

    JSON_EACH(member, list) {
        struct taint *taint = &items[count++];

        taint->key = decoder_atom(d, field_required_string(d, member, "key"));
        taint->value = decoder_atom(d, field_string(d, member, "value", ""));
        field_require(d, member, "effect");
        taint->effect = field_effect(d, member, EFFECT_NO_SCHEDULE);
        taint->added_ms = field_time(d, member, "timeAdded");
    }
    return (struct taints){items, count};
}

/* The API server lets a Node's condition have any status. */
static enum condition_status status_decode(const char *text)
{
    if (text_equal(text, condition_status_name(CONDITION_TRUE)))
        return CONDITION_TRUE;
    return text_equal(text, condition_status_name(CONDITION_FALSE)) ? CONDITION_FALSE
                                                                    : CONDITION_UNKNOWN;
}

/* A text that many objects have, and so share. */
static const char *common_text(struct decoder *d, const struct json *parent, const char *key)
{
    return atom_text(field_atom(d, parent, key));
}

struct conditions field_conditions(struct decoder *d, const struct json *status, bool messages)
{
    const struct json *list = field_objects(d, status, "conditions");
    struct condition *items = FIELD_ARRAY(d, struct condition, list);
    uint32_t count = 0;

    JSON_EACH(member, list) {
        struct condition *condition = &items[count++];

        condition->type = common_text(d, member, "type");
        condition->status = status_decode(field_string(d, member, "status", ""));
        condition->reason = common_text(d, member, "reason");
        condition->message = messages ? field_text(d, member, "message", "") : "";
        condition->changed_ms = field_time(d, member, "lastTransitionTime");
        condition->generation = field_int(d, member, "observedGeneration", 0);
    }
    return (struct conditions){items, count};
}
