/* YAML and JSON streams read as kubectl reads them, and YAML that reads back equal. */
#include <string.h>

#include "codec/yaml.h"
#include "support/test.h"

static bool collect(void *context, struct json *document, struct error *err)
{
    buf_separate(context, " ");
    json_write(context, document);
    json_free(document);
    return true;
}

static void expect_bytes(const char *text, size_t length, const char *documents)
{
    SCOPED_BUF(out);
    struct error err;

    assert_ok(yaml_parse_each(text, length, collect, &out, &err), &err);
    assert_string_equal(buf_text(&out), documents);
}

static void expect(const char *text, const char *documents)
{
    expect_bytes(text, strlen(text), documents);
}

static void expect_error(const char *text, const char *message)
{
    SCOPED_BUF(out);
    struct error err;

    assert_false(yaml_parse_each(text, strlen(text), collect, &out, &err));
    assert_contains(err.text, message);
}

static void scalars_follow_kubectl(void **state)
{
    expect("[yes, No, on, y, 'yes', ~, nULL, !!str 1, !!int '2']",
           "[true,false,true,true,\"yes\",null,\"nULL\",\"1\",2]");
    expect("[0644, 0o17, 0x1F, -0b11, 1_000, 08, 1e3, .5, +1.]",
           "[420,15,31,-3,1000,8,1000,0.5,1]");
    expect("[2026-01-02, 1:30, 100m, 1.2.3, 0x, 1e, ., +]",
           "[\"2026-01-02\",\"1:30\",\"100m\",\"1.2.3\",\"0x\",\"1e\",\".\",\"+\"]");
    expect("{1: a, on: b, 1.5: c}", "{\"1\":\"a\",\"true\":\"b\",\"1.5\":\"c\"}");
    expect_error("a: 1\nb: -.inf", "line 2: a number is not finite");
    expect_error("a: \"x\\0y\"", "NUL");
    expect_error("{\"a\": \"x\\u0000y\"}", "NUL");
}

static void long_numbers_keep_their_digits(void **state)
{
    const char *kept = "[9007199254740992,\"9007199254740993\",\"100000000000000000000001\","
                       "\"1.0000000000000000001\",\"1e999\"]";

    expect("[9007199254740992,9007199254740993,100000000000000000000001,1.0000000000000000001,"
           "1e999]",
           kept);
    expect("---\n[9007199254740992, 0x20000000000001, 100000000000000000000001, "
           "1.0000000000000000001, 1e999]",
           kept);
}

static void later_keys_and_earlier_merges_win(void **state)
{
    expect("- &a {p: 1, q: 1}\n- &b {q: 2, r: 2}\n- {<<: [*a, *b], p: 3}",
           "[{\"p\":1,\"q\":1},{\"q\":2,\"r\":2},{\"r\":2,\"q\":1,\"p\":3}]");
    expect("a: {k: &old [1], k: 2}\n&key b: *old\nc: *key",
           "{\"a\":{\"k\":2},\"b\":[1],\"c\":\"b\"}");
    expect("{\"a\": 1, \"a\": 2}", "{\"a\":2}");
    expect_error("a: &a [*a]", "inside its own anchor");
    expect_error("a: &a 1\n---\nb: *a", "line 3: alias *a has no anchor");
    expect_error("<<: 1", "<< needs a mapping");
}

static void streams_hold_several_documents(void **state)
{
    expect("---\n# nothing\n---\r\na: 1\r\n...\n---\nb: 2\n---\n", "{\"a\":1} {\"b\":2}");
    expect("{\"a\":\"\\ud83d\\ude00\"}{\"b\":[ ]}\n\t{}\n\t", "{\"a\":\"😀\"} {\"b\":[]} {}");
    expect("{\"a\": 1}\n---\n{b: 2}", "{\"a\":1} {\"b\":2}");
    expect("  a: 1\n  b: 2", "{\"a\":1,\"b\":2}");
    expect("", "");
    expect_error("{\"a\": 1}\n---\nb: [\n", "line 4: not valid YAML");
    expect_error("a: 1\nb: \xff", "line 2");
    expect_error("name: {{ .Values.name }}", "template");
}

static void encodings_are_recognized(void **state)
{
    expect("\xef\xbb\xbf"
           "a: 1\n---\n\xef\xbb\xbf"
           "b: 2\nc: 3",
           "{\"a\":1} {\"b\":2,\"c\":3}");
    expect_bytes("\xff\xfe[\0\xe9\0,\0\x3d\xd8\0\xde]\0", 14, "[\"é\",\"😀\"]");
    expect_bytes("\xfe\xff\0[\0]", 6, "[]");
    expect_error("\xff\xfe\x3d\xd8", "UTF-16");
}

static void values_know_their_lines(void **state)
{
    static const char *const texts[] = {"\na:\n  b: x\n", "\n{\"n\": 1, \"a\": {\n\"b\": \"x\"}}"};

    for (size_t i = 0; i < LENGTH(texts); i++) {
        struct error err;
        AUTO_JSON struct json *value = yaml_parse(texts[i], strlen(texts[i]), &err);

        assert_int_equal(json_line(value), 2);
        assert_int_equal(json_line(json_at(value, "a.b")), 3);
    }
}

static void limits_are_enforced(void **state)
{
    SCOPED_BUF(deep);
    SCOPED_BUF(chained);
    SCOPED_BUF(wide);

    buf_add_text(&chained, "- &a0 x\n");
    buf_printf(&wide, "- &a0 '%100000s'\n", "");
    for (int i = 0; i <= YAML_MAX_DEPTH; i++) {
        buf_add_text(&deep, "[[");
        buf_printf(&chained, "- &a%d [*a%d]\n", i + 1, i);
        buf_printf(&wide, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    }
    expect_error(buf_text(&deep), "levels deep");
    expect_error(buf_text(&chained), "levels deep");
    expect_error(buf_text(&wide), "aliases expand");
}

static void large_mappings_keep_the_last_of_each_key(void **state)
{
    SCOPED_BUF(text);
    struct error err;

    for (int i = 0; i < 40000; i++)
        buf_printf(&text, "k%d: %d\n", i % 20000, i);

    AUTO_JSON struct json *value = yaml_parse(text.data, text.length, &err);

    assert_int_equal(json_count(value), 20000);
    assert_int_equal(json_int_or(json_get(value, "k7"), 0), 20007);
}

static void written_yaml_reads_back_equal(void **state)
{
    SCOPED_BUF(source);
    SCOPED_BUF(out);
    struct error err;

    buf_printf(&source,
               "{a: [{b: 1e-5, c: [[x, 'no'], []]}, {}], '<<': '', 'on': ['1', 'a: b', ~, true],"
               " d: \"\\e\\n\\N\\L\\uffff é\", ? '%2000s' : {e: 1}}",
               "");

    AUTO_JSON struct json *value = yaml_parse(source.data, source.length, &err);

    assert_ok(value, &err);
    yaml_write(&out, value);
    assert_contains(out.data, "a:\n  - b: 1.0e-05\n    c:\n      - - x\n        - \"no\"\n");

    AUTO_JSON struct json *again = yaml_parse(out.data, out.length, &err);

    assert_ok(again, &err);
    assert_true(json_equal(value, again));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_follow_kubectl),
        cmocka_unit_test(long_numbers_keep_their_digits),
        cmocka_unit_test(later_keys_and_earlier_merges_win),
        cmocka_unit_test(streams_hold_several_documents),
        cmocka_unit_test(encodings_are_recognized),
        cmocka_unit_test(values_know_their_lines),
        cmocka_unit_test(limits_are_enforced),
        cmocka_unit_test(large_mappings_keep_the_last_of_each_key),
        cmocka_unit_test(written_yaml_reads_back_equal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
