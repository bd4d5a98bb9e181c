/* Quantities and lists of resources. */
#include "model/names.h"
#include "support/decoding.h"

#define CPU KNOWN(RESOURCE_CPU)
#define MEMORY KNOWN(RESOURCE_MEMORY)

static void every_spelling_is_read_and_rounded_up(void **state)
{
    static const struct {
        const char *text;
        int64_t cpu_milli;
        int64_t units;
    } cases[] = {
        {"0", 0, 0},
        {"-0", 0, 0},
        {"+1", 1000, 1},
        {" 2 ", 2000, 2},
        {"250m", 250, 1},
        {".5", 500, 1},
        {"5.", 5000, 5},
        {"0.0001", 1, 1},
        {"1500u", 2, 1},
        {"1n", 1, 1},
        {"1k", 1000000, 1000},
        {"1.5Ki", 1536000, 1536},
        {"0.1Gi", 107374182400, 107374183},
        {"129e6", 129000000000, 129000000},
        {"12E+2", 1200000, 1200},
        {"1e-3", 1, 1},
        {"1E", INT64_MAX, 1000000000000000000},
        {"7Ei", INT64_MAX, INT64_C(7) << 60},
        {"8Ei", INT64_MAX, INT64_MAX},
        {"9007199254740993", 9007199254740993000, 9007199254740993},
        {"1.000000000000000000000000000000000000000000001", 1001, 2},
        {"0.000000000000000001Ei", 1153, 2},
        {"1e99999999999999999999", INT64_MAX, INT64_MAX},
        {"0e99999999999999999999", 0, 0},
        {"1e-99999999999999999999", 1, 1},
    };
    struct error err;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        int64_t amount = -1;

        assert_ok(quantity_parse(cases[i].text, CPU, &amount, &err), &err);
        assert_int_equal(amount, cases[i].cpu_milli);
        assert_ok(quantity_parse(cases[i].text, MEMORY, &amount, &err), &err);
        assert_int_equal(amount, cases[i].units);
    }
}

static void other_texts_are_refused(void **state)
{
    static const char *const texts[] = {"",   ".",   "Mi",    "1GB",  "1K",  "1gi", "1 Gi",
                                        "1e", "1e+", "1.2.3", "0x10", "--1", "-1",  "-1m"};
    struct error err;
    int64_t amount = 7;

    for (size_t i = 0; i < LENGTH(texts); i++) {
        assert_false(quantity_parse(texts[i], MEMORY, &amount, &err));
        assert_contains(err.text, texts[i]);
    }
    assert_int_equal(amount, 7);
}

static void amounts_are_spelt_shortly(void **state)
{
    assert_string_equal(quantity_format(CPU, 250).text, "250m");
    assert_string_equal(quantity_format(CPU, 2000).text, "2");
    assert_string_equal(quantity_format(MEMORY, 0).text, "0");
    assert_string_equal(quantity_format(MEMORY, 512 << 20).text, "512Mi");
    assert_string_equal(quantity_format(MEMORY, 2000000000).text, "2G");
    assert_string_equal(quantity_format(MEMORY, INT64_MAX).text, "9223372036854775807");
}

static void lists_combine_by_name(void **state)
{
    struct decoding *t = *state;
    struct resource left[] = {{MEMORY, 5}, {CPU, 100}, {CPU, 200}};
    struct resource right[] = {{KNOWN(RESOURCE_PODS), 1}, {MEMORY, INT64_MAX}};
    struct resources a = resources_make(&t->arena, left, LENGTH(left));
    struct resources b = resources_make(&t->arena, right, LENGTH(right));

    assert_string_equal(resources_text(t, resources_add(&t->arena, a, b)),
                        "cpu=300m memory=9223372036854775807 pods=1");
    assert_string_equal(resources_text(t, resources_subtract(&t->arena, a, b)),
                        "cpu=300m memory=0");
    assert_true(resources_equal(resources_max(&t->arena, a, b), resources_add(&t->arena, b, a)));
    assert_false(resources_equal(a, b));
    assert_int_equal(resources_get(b, CPU), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_is_read_and_rounded_up),
        cmocka_unit_test(other_texts_are_refused),
        cmocka_unit_test(amounts_are_spelt_shortly),
        DECODING_TEST(lists_combine_by_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
