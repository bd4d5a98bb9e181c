#include <string.h>

#include "kube/server_json.h"
#include "support/test.h"

static struct json *parse(const char *text)
{
    struct error err;

    return server_json_parse(text, strlen(text), &err);
}

static void a_nul_does_not_end_its_string(void **state)
{
    AUTO_JSON struct json *object = parse("{\"a\":\"true\\u0000!\",\"b\":\"\\\\u0000\"}");

    assert_string_equal(json_string(json_get(object, "a")), "true\xef\xbf\xbd!");
    assert_string_equal(json_string(json_get(object, "b")), "\\u0000");
}

static void depth_costs_only_what_is_too_deep(void **state)
{
    SCOPED_BUF(text);
    int depth = 0;

    buf_add_text(&text, "{\"deep\":");
    for (int i = 0; i < 5000; i++)
        buf_add_text(&text, "{\"]\\\"\":[");
    for (int i = 0; i < 5000; i++)
        buf_add_text(&text, "]}");
    buf_add_text(&text, ",\"after\":1}");

    AUTO_JSON struct json *object = parse(buf_text(&text));

    for (const struct json *at = object; json_type(at) != JSON_NULL; at = json_first(at))
        depth++;
    assert_int_equal(depth, SERVER_JSON_DEPTH);
    assert_int_equal(json_int_or(json_get(object, "after"), 0), 1);
}

static void broken_text_stays_an_error(void **state)
{
    static const char *const texts[] = {"", "{\"a\":\"\\u0000", "{\"a\":\"\\", "[[]", "[]]"};

    for (size_t i = 0; i < LENGTH(texts); i++)
        assert_null(parse(texts[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nul_does_not_end_its_string),
        cmocka_unit_test(depth_costs_only_what_is_too_deep),
        cmocka_unit_test(broken_text_stays_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
