/* JSON values: reading, building and writing. */
#include <string.h>

#include "codec/json.h"
#include "support/test.h"

static struct json *parsed(const char *text)
{
    struct error err;
    struct json *value = json_parse(text, strlen(text), &err);

    assert_ok(value, &err);
    return value;
}

static void assert_written(const struct json *value, const char *text)
{
    SCOPED_BUF(out);

    json_write(&out, value);
    assert_string_equal(out.data, text);
}

static void values_survive_a_round_trip(void **state)
{
    const char *text = "{\"a\":[1000000000000000,-0.1,true,null],\"b\":\"\\\"é\",\"c\":{}}";
    AUTO_JSON struct json *value = parsed(text);

    assert_written(value, text);
}

static void bad_text_names_its_line(void **state)
{
    static const char *const texts[] = {"{\n\"a\":\n}", "{}\n\n{}"};
    struct error err;

    for (size_t i = 0; i < LENGTH(texts); i++) {
        assert_null(json_parse(texts[i], strlen(texts[i]), &err));
        assert_contains(err.text, "line 3");
    }
}

static void look_ups_chain_and_check_types(void **state)
{
    AUTO_JSON struct json *value = parsed("{\"ab\":1,\"a\":{\"b\":2,\"c\":2.5,\"d\":1e30}}");

    assert_int_equal(json_int_or(json_at(value, "a.b"), -1), 2);
    assert_int_equal(json_int_or(json_at(value, "a.c"), -1), -1);
    assert_int_equal(json_int_or(json_at(value, "a.d"), -1), -1);
    assert_null(json_at(value, "A.b"));
    assert_null(json_at(value, "ab.x.y"));
    assert_null(json_string(json_get(value, "ab")));
}

static void a_merge_patch_sets_and_removes(void **state)
{
    AUTO_JSON struct json *value = parsed("{\"a\":{\"b\":1,\"c\":2},\"d\":[1,2]}");
    AUTO_JSON struct json *patch = parsed("{\"a\":{\"b\":null},\"d\":[3],\"e\":{\"f\":null}}");
    AUTO_JSON struct json *wanted = parsed("{\"e\":{},\"d\":[3],\"a\":{\"c\":2}}");

    assert_false(json_equal(value, wanted));
    json_merge(value, patch);
    assert_true(json_equal(value, wanted));
}

static void building_makes_missing_levels(void **state)
{
    AUTO_JSON struct json *value = json_new_object();

    json_append(json_ensure_array(value, "a.b"), json_new_bool(false));
    json_set_int(json_ensure_object(value, "a"), "c", 1);
    json_set_string(json_get(value, "a"), "c", NULL);
    assert_written(value, "{\"a\":{\"b\":[false],\"c\":null}}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_survive_a_round_trip),
        cmocka_unit_test(bad_text_names_its_line),
        cmocka_unit_test(look_ups_chain_and_check_types),
        cmocka_unit_test(a_merge_patch_sets_and_removes),
        cmocka_unit_test(building_makes_missing_levels),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
