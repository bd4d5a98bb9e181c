/* The requirement algebra against brute force. Random expressions are judged, value by value, by
 * the plain meaning of their operators; a set of values is a mask over a small universe. */
#include <string.h>

#include "base/rng.h"
#include "base/text.h"
#include "codec/encode.h"
#include "support/decoding.h"

/* Expressions list only the first LISTABLE. The rest stand for all other values: another text for
 * each integer, integers beyond every bound, a word, and absence. */
static const char *const universe[] = {"0",  "1",  "2",  "3",  "a",   "",  "00",
                                       "01", "02", "03", "99", "-99", "z", NULL};
enum {
    LISTABLE = 6,
    BOUNDS = 4,
    ROUNDS = 3000,
    SEED = 20,
};

struct sample {
    struct requirement requirement;
    unsigned mask;
};

static bool means(const char *operation, unsigned listed, int64_t bound, size_t index)
{
    const char *value = universe[index];
    int64_t number = 0;

    if (strstr(operation, "In"))
        return (listed >> index & 1) == text_equal(operation, "In");
    if (strstr(operation, "Exist"))
        return (value != NULL) == text_equal(operation, "Exists");
    if (!value || !text_to_int(value, &number))
        return false;
    if (number == bound)
        return text_ends_with(operation, "e");
    return (number > bound) == (operation[0] == 'G');
}

static unsigned add_expression(struct rng *rng, struct json *list)
{
    static const char *const operations[] = {"In", "NotIn", "NotIn", "Exists", "DoesNotExist",
                                             "Gt", "Lt",    "Gte",   "Lte"};
    const char *operation = operations[rng_below(rng, LENGTH(operations))];
    unsigned listed = 1 + (unsigned)rng_below(rng, (1U << LISTABLE) - 1);
    int64_t bound = (int64_t)rng_below(rng, BOUNDS);
    struct json *expression = json_append(list, json_new_object());
    struct json *values = json_ensure_array(expression, "values");
    unsigned mask = 0;

    json_set_string(expression, "key", "k");
    json_set_string(expression, "operator", operation);
    if (strchr("GL", operation[0]))
        json_append(values, json_new_string(universe[bound]));
    for (size_t i = 0; i < LENGTH(universe); i++) {
        if (strstr(operation, "In") && listed >> i & 1)
            json_append(values, json_new_string(universe[i]));
        mask |= (unsigned)means(operation, listed, bound, i) << i;
    }
    return mask;
}

static struct requirement decode_take(struct decoding *t, struct json *list)
{
    AUTO_JSON struct json *json = json_new_object();
    struct json *class_ref = json_ensure_object(json, "spec.nodeClassRef");
    struct object *claim = NULL;

    json_set_string(json_ensure_object(json, "metadata"), "name", "claim");
    json_set_string(class_ref, "group", "g");
    json_set_string(class_ref, "kind", "K");
    json_set_string(class_ref, "name", "n");
    json_set(json_get(json, "spec"), "requirements", list);
    assert_ok(object_decode(&t->interner, KIND_NODE_CLAIM, json, &claim, &t->err), &t->err);
    object_give(&t->arena, claim);

    struct requirements all = ((struct node_claim *)claim)->spec.requirements;

    assert_int_equal(all.count, 1);
    return all.items[0];
}

static struct sample random_sample(struct decoding *t, struct rng *rng)
{
    struct json *list = json_new_array();
    unsigned mask = add_expression(rng, list);

    for (uint64_t more = rng_below(rng, 3); more; more--)
        mask &= add_expression(rng, list);
    return (struct sample){decode_take(t, list), mask};
}

static unsigned mask_of(struct decoding *t, const struct requirement *requirement)
{
    unsigned mask = 0;

    for (size_t i = 0; i < LENGTH(universe); i++) {
        const struct atom *value = universe[i] ? decoding_atom(t, universe[i]) : NULL;

        mask |= (unsigned)requirement_allows(requirement, value) << i;
    }
    return mask;
}

static void check_spelling(struct decoding *t, const struct requirement *requirement, unsigned mask)
{
    struct requirement again =
        decode_take(t, requirements_encode((struct requirements){requirement, 1}));
    const char *picked = requirement_pick_value(&t->arena, requirement);

    assert_int_equal(mask_of(t, &again), mask);
    if (picked)
        assert_true(requirement_allows(requirement, decoding_atom(t, picked)));
    else
        assert_int_equal(mask & ((1U << LISTABLE) - 1), 0);
}

static void algebra_agrees_with_brute_force(void **state)
{
    struct decoding *t = *state;
    struct rng rng = {SEED};

    print_message("seed %d\n", SEED);
    for (int round = 0; round < ROUNDS; round++) {
        struct sample a = random_sample(t, &rng);
        struct sample b = random_sample(t, &rng);
        struct requirement both = requirement_intersect(&t->arena, &a.requirement, &b.requirement);

        assert_int_equal(mask_of(t, &a.requirement), a.mask);
        assert_int_equal(mask_of(t, &both), a.mask & b.mask);
        assert_int_equal(requirement_is_empty(&both), !(a.mask & b.mask));
        assert_int_equal(requirement_overlaps(&a.requirement, &b.requirement), !!(a.mask & b.mask));
        assert_int_equal(requirement_implies(&a.requirement, &b.requirement), !(a.mask & ~b.mask));
        check_spelling(t, &both, a.mask & b.mask);
        arena_done(&t->arena);
    }
}

static void lists_intersect_by_key_and_read_well(void **state)
{
    struct decoding *t = *state;
    const struct atom *values[20];

    for (size_t i = 0; i < LENGTH(values); i++)
        values[i] = decoding_atom(t, (char[]){(char)('t' - i), 0});

    struct requirement left[] = {
        requirement_in(&t->arena, values[0], values, LENGTH(values)),
        {.key = values[2], .complement = true, .bounded = true, .min = 3, .max = 7},
    };
    struct requirement right[] = {
        {.key = values[1], .may_be_absent = true},
        {values[0], values, 1, .min_values = 2, .complement = true, .may_be_absent = true},
    };
    struct requirements both = requirements_intersect(
        &t->arena, requirements_make(&t->arena, left, 2), requirements_make(&t->arena, right, 2));

    assert_string_equal(requirements_text(t, both),
                        "r > 2 and < 8; s is absent; t in [a, b, c, d, e and 14 more]");
    assert_int_equal(requirements_find(both, values[0])->min_values, 2);
    assert_true(requirement_allows(requirements_find(both, values[0]), values[9]));
    assert_null(requirements_find(both, values[3]));
    assert_ptr_equal(requirements_unmet(both, NULL)->key, values[2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(algebra_agrees_with_brute_force),
        DECODING_TEST(lists_intersect_by_key_and_read_well),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
