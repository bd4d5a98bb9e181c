#include "codec/encode.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/time.h"
#include "base/vec.h"
#include "model/names.h"

struct json *resources_encode(struct resources resources)
{
    struct json *object = json_new_object();

    VEC_EACH(resource, &resources)
        json_add(object, resource->name->text,
                 json_new_string(quantity_format(resource->name, resource->amount).text));
    return object;
}

struct json *labels_encode(const struct labels *labels)
{
    struct json *object = json_new_object();

    for (uint32_t i = 0; labels && i < labels->count; i++)
        json_add(object, labels->items[i].key->text, json_new_string(labels->items[i].value->text));
    return object;
}

struct json *taint_encode(const struct taint *taint)
{
    struct json *object = json_new_object();

    json_set_string(object, "key", taint->key->text);
    if (taint->value->length)
        json_set_string(object, "value", taint->value->text);
    json_set_string(object, "effect", taint_effect_name(taint->effect));
    if (taint->added_ms)
        json_set_string(object, "timeAdded", time_format(taint->added_ms).text);
    return object;
}

struct json *taints_encode(struct taints taints)
{
    struct json *list = json_new_array();

    VEC_EACH(taint, &taints)
        json_append(list, taint_encode(taint));
    return list;
}

struct json *condition_encode(const struct condition *condition)
{
    struct json *object = json_new_object();

    json_set_string(object, "type", condition->type);
    json_set_string(object, "status", condition_status_name(condition->status));
    json_set_string(object, "reason",
                    text_empty(condition->reason) ? condition->type : condition->reason);
    json_set_string(object, "message", condition->message ? condition->message : "");
    json_set_string(object, "lastTransitionTime", time_format(condition->changed_ms).text);
    if (condition->generation)
        json_set_int(object, "observedGeneration", condition->generation);
    return object;
}

struct json *conditions_encode(struct conditions conditions)
{
    struct json *list = json_new_array();

    VEC_EACH(condition, &conditions)
        json_append(list, condition_encode(condition));
    return list;
}

struct json *condition_patch(struct conditions stored, const struct condition *wanted)
{
    const struct condition *replaced = conditions_find(stored, wanted->type);
    struct json *patch = json_new_object();
    struct json *list = json_ensure_array(patch, "status.conditions");

    VEC_EACH(other, &stored)
        if (other != replaced)
            json_append(list, condition_encode(other));
    json_append(list, condition_encode(wanted));
    return patch;
}

static struct json *add_entry(struct json *list, const struct requirement *requirement,
                              const char *operation)
{
    struct json *entry = json_append(list, json_new_object());
    uint32_t min_values = requirement->min_values;

    json_set_string(entry, "key", requirement->key->text);
    json_set_string(entry, "operator", operation);
    if (!requirement->complement)
        min_values = MIN(min_values, requirement->count); /* the CRD refuses more */
    if (min_values)
        json_set_int(entry, "minValues", min_values);
    return entry;
}

static void add_values(struct json *list, const struct requirement *requirement,
                       const char *operation)
{
    struct json *values = json_ensure_array(add_entry(list, requirement, operation), "values");

    VEC_EACH(value, requirement)
        json_append(values, json_new_string((*value)->text));
}

static void add_bound(struct json *list, const struct requirement *requirement,
                      const char *operation, int64_t bound)
{
    SCOPED_BUF(text);

    buf_printf(&text, "%" PRId64, bound);
    json_append(json_ensure_array(add_entry(list, requirement, operation), "values"),
                json_new_string(text.data));
}

/* The CRD refuses negative bounds, and no label's value is negative. */
static void add_bounds(struct json *list, const struct requirement *requirement)
{
    if (requirement->min > 0)
        add_bound(list, requirement, "Gt", requirement->min - 1);
    else if (requirement->min == 0 || requirement->max == INT64_MAX)
        add_bound(list, requirement, "Gte", 0);
    if (requirement->max < INT64_MAX)
        add_bound(list, requirement, "Lt", MAX(requirement->max + 1, 0));
}

static void add_requirement(struct json *list, const struct requirement *requirement)
{
    if (requirement->count)
        add_values(list, requirement, requirement->complement ? "NotIn" : "In");
    else if (!requirement->complement)
        add_entry(list, requirement, "DoesNotExist");

    if (requirement->bounded)
        add_bounds(list, requirement);
    else if (!requirement->may_be_absent && (requirement->complement || !requirement->count))
        add_entry(list, requirement, "Exists");
}

struct json *requirements_encode(struct requirements requirements)
{
    struct json *list = json_new_array();

    VEC_EACH(requirement, &requirements)
        if (requirement->key != KNOWN(FIELD_NODE_NAME))
            add_requirement(list, requirement);
    return list;
}

const char *seats_encode(struct arena *arena, struct seats seats)
{
    SCOPED_BUF(text);

    VEC_EACH(seat, &seats) {
        buf_separate(&text, ",");
        buf_printf(&text, "%" PRIx64 "=%" PRIu32, seat->key, seat->count);
    }
    return arena_strdup(arena, buf_text(&text));
}

static bool lists_text(const struct requirement *requirement, const char *text)
{
    const struct atom *wanted = &(struct atom){.text = text};

    return requirement->count && bsearch(&wanted, requirement->items, requirement->count,
                                         sizeof(const struct atom *), atom_compare_indirect);
}

const char *requirement_pick_value(struct arena *arena, const struct requirement *requirement)
{
    if (!requirement->complement) {
        VEC_EACH(value, requirement)
            if (label_value_is_valid((*value)->text))
                return (*value)->text;
        return NULL;
    }

    int64_t first = requirement->bounded ? MAX(requirement->min, 0) : 0;
    int64_t last = requirement->bounded ? requirement->max : INT64_MAX;

    /* Of count + 1 candidates, one is not listed. */
    for (int64_t i = 0; first <= last && i <= MIN(last - first, requirement->count); i++) {
        const char *text = arena_printf(arena, "%" PRId64, first + i);

        if (!lists_text(requirement, text))
            return text;
    }
    return NULL;
}

void stamp_encode(struct json *annotations, const struct spec_hash *parent, struct stamp stamp)
{
    json_set_string(annotations, parent->key, stamp.hash);
    json_set_string(annotations, parent->version_key, stamp.version);
}
