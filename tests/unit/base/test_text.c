/* Strings, buffers, times, errors and log lines. */
#include <stdlib.h>

#include "base/base64.h"
#include "base/buf.h"
#include "base/log.h"
#include "base/text.h"
#include "base/time.h"
#include "support/test.h"

#define NOON_MS INT64_C(1780315200000)

static void integers_are_read_whole(void **state)
{
    static const char *const bad[] = {"", "-", " 1", "1 ", "1.0", "0x1", "9223372036854775808"};
    int64_t number = 0;

    assert_true(text_to_int("-012", &number));
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_false(text_to_int(bad[i], &number));
    assert_int_equal(number, -12);
}

static void names_sort_by_their_numbers(void **state)
{
    static const char *const sorted[] = {"", "web", "web-2", "web-2a", "web-10", "web-11", "web-a"};

    for (size_t i = 0; i < LENGTH(sorted); i++)
        for (size_t j = 0; j < LENGTH(sorted); j++)
            assert_int_equal(text_compare_natural(sorted[i], sorted[j]), COMPARE(i, j));
}

static void malformed_utf8_is_noticed(void **state)
{
    static const char *const bad[] = {"\x80", "\xc3", "\xc0\xaf", "\xed\xa0\x80",
                                      "\xf4\x90\x80\x80"};

    assert_int_equal(utf8_length("€"), 3);
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_int_equal(utf8_length(bad[i]), 0);
}

static void a_buffer_grows_and_shrinks(void **state)
{
    SCOPED_BUF(buf);

    assert_string_equal(buf_text(&buf), "");
    buf_separate(&buf, ",");
    buf_printf(&buf, "%5000d", 12);
    buf_separate(&buf, ",");
    buf_consume(&buf, 4998);
    assert_string_equal(buf_text(&buf), "12,");
    buf_truncate(&buf, 1);
    assert_string_equal(buf_text(&buf), "1");
}

static void a_file_is_read_within_its_limit(void **state)
{
    SCOPED_BUF(buf);
    struct error err;

    assert_ok(buf_add_file(&buf, TENON_SOURCE_DIR "/LICENSE", 1 << 20, &err), &err);
    assert_contains(buf.data, "Apache License");
    assert_false(buf_add_file(&buf, TENON_SOURCE_DIR "/LICENSE", 100, &err));
    assert_contains(err.text, "LICENSE");
    assert_false(buf_add_file(&buf, TENON_SOURCE_DIR "/no-such-file", 100, &err));
    assert_contains(err.text, "no-such-file");
}

static void instants_are_rfc_3339(void **state)
{
    static const char *const bad[] = {"", "2026-06-01", "2026-06-01T12:00:00",
                                      "2026-02-30T00:00:00Z", "2026-06-01T12:00:00Zz"};
    struct error err;
    int64_t at_ms = 0;

    assert_ok(time_parse("2026-06-01T14:30:00.250999+02:30", &at_ms, &err), &err);
    assert_int_equal(at_ms, NOON_MS + 250);
    assert_string_equal(time_format(at_ms).text, "2026-06-01T12:00:00Z");
    assert_string_equal(time_format_micro(at_ms).text, "2026-06-01T12:00:00.250000Z");
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_false(time_parse(bad[i], &at_ms, &err));
}

static void years_have_four_digits(void **state)
{
    struct error err;
    int64_t at_ms = 0;

    assert_ok(time_parse("0001-01-01T00:00:00Z", &at_ms, &err), &err);
    assert_string_equal(time_format(at_ms).text, "0001-01-01T00:00:00Z");
    assert_string_equal(time_format(INT64_MIN).text, "0000-01-01T00:00:00Z");
    assert_string_equal(time_format(NEVER_MS).text, "9999-12-31T23:59:59Z");
}

static void base64_passes_over_nothing_but_white_space(void **state)
{
    static const char *const bad[] = {"YWJj-", "-YWJj", "YWJj----", "YW-j", "YQ=", "=", "YQ==YQ=="};
    SCOPED_BUF(out);
    struct error err;

    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_false(base64_decode(&out, bad[i], &err));
    assert_ok(base64_decode(&out, " YW\nI= ", &err), &err);
    assert_string_equal(out.data, "ab");
}

static void durations_are_gos(void **state)
{
    static const char *const same[] = {"0s", "1h30m", "-1.5s", "720h", "1h5s"};
    static const char *const bad[] = {"", "5", "1d", "h", "1h 5m", "9999999999h"};
    struct error err;
    int64_t duration_ms = 0;

    assert_ok(duration_parse("1.5m250ms", &duration_ms, &err), &err);
    assert_int_equal(duration_ms, 90250);
    for (size_t i = 0; i < LENGTH(same); i++) {
        assert_ok(duration_parse(same[i], &duration_ms, &err), &err);
        assert_string_equal(duration_format(duration_ms).text, same[i]);
    }
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_false(duration_parse(bad[i], &duration_ms, &err));
}

static void errors_gather_context(void **state)
{
    struct error err;

    error_set(&err, ERROR_GONE, "too %s", "old");
    assert_false(error_wrap(&err, "list %s", "pods"));
    assert_int_equal(err.kind, ERROR_GONE);
    assert_string_equal(err.text, "list pods: too old");
}

static void a_log_entry_is_one_line(void **state)
{
    char *text = NULL;
    size_t size = 0;
    struct log log = {open_memstream(&text, &size), LOG_LEVEL_INFO, .name = "test"};

    log_debug(&log, "hidden");
    log_info(&log, "launched", "count", LOG_VALUE("%d", 2), "none", NULL, "why", "a\nb");
    log.json = true;
    log_error(&log, "failed", "error", "\"x\"");
    fclose(log.stream);
    assert_string_equal(text, "level=INFO logger=test message=launched count=2 why=\"a\\nb\"\n"
                              "{\"level\":\"ERROR\",\"logger\":\"test\",\"message\":\"failed\","
                              "\"error\":\"\\\"x\\\"\"}\n");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_read_whole),
        cmocka_unit_test(names_sort_by_their_numbers),
        cmocka_unit_test(malformed_utf8_is_noticed),
        cmocka_unit_test(a_buffer_grows_and_shrinks),
        cmocka_unit_test(a_file_is_read_within_its_limit),
        cmocka_unit_test(instants_are_rfc_3339),
        cmocka_unit_test(years_have_four_digits),
        cmocka_unit_test(base64_passes_over_nothing_but_white_space),
        cmocka_unit_test(durations_are_gos),
        cmocka_unit_test(errors_gather_context),
        cmocka_unit_test(a_log_entry_is_one_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
