/* Selectors, node selector terms and claims' requirements. */
#include "base/text.h"
#include "codec/parts.h"
#include "model/catalog.h"
#include "model/names.h"

enum operation {
    OP_IN,
    OP_NOT_IN,
    OP_EXISTS,
    OP_DOES_NOT_EXIST,
    OP_GT,
    OP_LT,
    OP_GTE,
    OP_LTE,
};

/* Each in the order of enum operation. */
static const char *const field_operators[] = {"In", "NotIn", NULL};
static const char *const label_operators[] = {"In", "NotIn", "Exists", "DoesNotExist", NULL};
static const char *const node_operators[] = {"In", "NotIn", "Exists", "DoesNotExist",
                                             "Gt", "Lt",    NULL};
static const char *const claim_operators[] = {"In",  "NotIn", "Exists", "DoesNotExist", "Gt", "Lt",
                                              "Gte", "Lte",   NULL};

enum {
    MOST_MIN_VALUES = 50
};

struct gathered {
    VEC(struct requirement) list;
};

static void gather(struct decoder *d, struct gathered *all, struct requirement requirement)
{
    vec_push_in(d->scratch, &all->list, requirement);
}

static struct requirements combined(struct decoder *d, const struct gathered *all)
{
    if (!all->list.count)
        return (struct requirements){0};
    return requirements_make(d->arena, all->list.items, all->list.count);
}

struct atoms field_atoms(struct decoder *d, const struct json *parent, const char *key)
{
    VEC(const struct atom *) values = {0};

    JSON_EACH(member, field_strings(d, parent, key))
        vec_push_in(d->scratch, &values, decoder_atom(d, json_string(member)));
    if (!values.count)
        return (struct atoms){0};

    struct requirement sorted = requirement_in(d->arena, NULL, values.items, values.count);

    return (struct atoms){sorted.items, sorted.count};
}

static struct requirement one_of(const struct atom *key, struct atoms values)
{
    return (struct requirement){.key = key, .items = values.items, .count = values.count};
}

/* The API server accepts a bound that is no integer, and the scheduler then matches nothing. */
static struct requirement bounded(const struct atom *key, enum operation operation,
                                  const char *text)
{
    struct requirement range = {
        .key = key, .complement = true, .bounded = true, .min = INT64_MIN, .max = INT64_MAX};
    int64_t bound = 0;

    if (!text_to_int(text, &bound) || (operation == OP_GT && bound == INT64_MAX) ||
        (operation == OP_LT && bound == INT64_MIN))
        return (struct requirement){.key = key};
    if (operation == OP_GT || operation == OP_GTE)
        range.min = bound + (operation == OP_GT);
    else
        range.max = bound - (operation == OP_LT);
    return range;
}

/* An expression that draws an objection allows nothing. */
static struct requirement expression_decode(struct decoder *d, const struct json *expression,
                                            const char *const *operators)
{
    const struct atom *key = decoder_atom(d, field_string(d, expression, "key", ""));
    struct atoms values = field_atoms(d, expression, "values");
    struct requirement result = {.key = key};
    int operation = field_choice(d, expression, "operator", operators, -1);

    /* Not malformed: servers once stored spread constraints' selectors unchecked. */
    if (!key->length || operation < 0)
        field_objection(d, expression, key->length ? "operator" : "key", "is required");
    if (operation == OP_IN || operation == OP_NOT_IN) {
        result = one_of(key, values);
        result.complement = result.may_be_absent = operation == OP_NOT_IN;
        if (!values.count && (operation == OP_IN || operators != claim_operators))
            field_objection(d, expression, "values", "%s needs a value", operators[operation]);
    } else if (operation == OP_EXISTS || operation == OP_DOES_NOT_EXIST) {
        result.complement = operation == OP_EXISTS;
        result.may_be_absent = operation == OP_DOES_NOT_EXIST;
        if (values.count && operators != claim_operators)
            field_objection(d, expression, "values", "%s takes no values", operators[operation]);
    } else if (operation >= OP_GT) {
        if (values.count == 1)
            return bounded(key, (enum operation)operation, values.items[0]->text);
        field_objection(d, expression, "values", "%s takes one value", operators[operation]);
    }
    return result;
}

static void gather_matches(struct decoder *d, const struct json *mapping, struct gathered *all)
{
    JSON_EACH(member, mapping) {
        const struct atom *value =
            decoder_atom(d, value_is(d, member, JSON_STRING) ? json_string(member) : "");

        gather(d, all, requirement_in(d->arena, decoder_atom(d, json_key(member)), &value, 1));
    }
}

struct requirements field_label_matches(struct decoder *d, const struct json *parent,
                                        const char *key)
{
    struct gathered all = {0};

    gather_matches(d, field_object(d, parent, key), &all);
    return combined(d, &all);
}

struct selector field_selector(struct decoder *d, const struct json *parent, const char *key)
{
    const struct json *selector = field_object(d, parent, key);
    struct gathered all = {0};

    gather_matches(d, field_object(d, selector, "matchLabels"), &all);
    JSON_EACH(expression, field_objects(d, selector, "matchExpressions"))
        gather(d, &all, expression_decode(d, expression, label_operators));
    return (struct selector){combined(d, &all), selector != NULL};
}

bool node_term_decode(struct decoder *d, const struct json *term, struct requirements *out)
{
    struct gathered all = {0};

    JSON_EACH(expression, field_objects(d, term, "matchExpressions"))
        gather(d, &all, expression_decode(d, expression, node_operators));
    JSON_EACH(expression, field_objects(d, term, "matchFields")) {
        struct requirement name = expression_decode(d, expression, field_operators);

        if (!text_equal(name.key->text, "metadata.name"))
            field_objection(d, expression, "key", "must be metadata.name");
        name.key = KNOWN(FIELD_NODE_NAME);
        gather(d, &all, name);
    }
    *out = combined(d, &all);
    return out->count > 0;
}

struct node_terms field_node_terms(struct decoder *d, const struct json *parent, const char *key)
{
    const struct json *selector = field_object(d, parent, key);
    const struct json *list = field_objects(d, selector, "nodeSelectorTerms");
    struct requirements *items = FIELD_ARRAY(d, struct requirements, list);
    uint32_t count = 0;

    JSON_EACH(term, list)
        count += node_term_decode(d, term, &items[count]);
    return (struct node_terms){items, count, selector != NULL};
}

struct node_terms field_topologies(struct decoder *d, const struct json *parent, const char *key)
{
    const struct json *list = field_objects(d, parent, key);
    struct requirements *items = FIELD_ARRAY(d, struct requirements, list);
    uint32_t count = 0;

    JSON_EACH(term, list) {
        struct gathered all = {0};

        JSON_EACH(expression, field_objects(d, term, "matchLabelExpressions")) {
            const struct atom *label = decoder_atom(d, field_required_string(d, expression, "key"));

            gather(d, &all, one_of(label, field_atoms(d, expression, "values")));
        }
        if (all.list.count)
            items[count++] = combined(d, &all);
    }
    return (struct node_terms){items, count, json_first(list) != NULL};
}

struct requirements field_claim_requirements(struct decoder *d, const struct json *spec)
{
    struct gathered all = {0};

    JSON_EACH(expression, field_objects(d, spec, "requirements")) {
        struct requirement requirement = expression_decode(d, expression, claim_operators);

        requirement.key = label_canonical_key(requirement.key);
        requirement.min_values =
            (uint32_t)field_int_within(d, expression, "minValues", 0, 1, MOST_MIN_VALUES);
        gather(d, &all, requirement);
    }
    return combined(d, &all);
}
