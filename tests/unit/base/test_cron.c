/* Schedules, and the time zones that they are read in. */
#include "support/test.h"

#include <stdlib.h>
#include <time.h>

#include "base/cron.h"

static int64_t instant(const char *text)
{
    struct error err;
    int64_t at_ms = 0;

    assert_ok(time_parse(text, &at_ms, &err), &err);
    return at_ms;
}

static struct time_text next(const char *schedule, const char *zone_name, const char *after)
{
    SCOPED_ARENA(arena);
    const struct time_zone *zone = NULL;
    struct cron cron = {0};
    struct error err;

    assert_ok(cron_parse(schedule, &cron, &err), &err);
    assert_ok(time_zone_load(zone_name, &arena, &zone, &err), &err);

    int64_t next_ms = cron_next(&cron, zone, instant(after));

    return next_ms == NEVER_MS ? (struct time_text){"never"} : time_format(next_ms);
}

static void schedules_fire_when_they_say(void **state)
{
    /* After noon on Monday, 1 June 2026. */
    static const char *const cases[][2] = {
        {"* * * * *", "2026-06-01T12:01:00Z"},
        {"0 12 * * *", "2026-06-02T12:00:00Z"},
        {"*/25 12 ? * ?", "2026-06-01T12:25:00Z"},
        {"50/5  11,13 * * *", "2026-06-01T13:50:00Z"},
        {"0 1-9/4 * * Sat,SUN", "2026-06-06T01:00:00Z"},
        {"0 9 * * wed-fri", "2026-06-03T09:00:00Z"},
        {"0 0 1 jan-mar *", "2027-01-01T00:00:00Z"},
        {"0 0 13 * fri", "2026-06-05T00:00:00Z"},  /* either day */
        {"0 0 */2 * fri", "2026-06-03T00:00:00Z"}, /* a step is no star */
        {"0 0 29 2 *", "2028-02-29T00:00:00Z"},
        {"0 0 30 2 *", "never"},
        {"@hourly", "2026-06-01T13:00:00Z"},
        {"@daily", "2026-06-02T00:00:00Z"},
        {"@midnight", "2026-06-02T00:00:00Z"},
        {"@weekly", "2026-06-07T00:00:00Z"},
        {"@monthly", "2026-07-01T00:00:00Z"},
        {"@yearly", "2027-01-01T00:00:00Z"},
        {"@annually", "2027-01-01T00:00:00Z"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_string_equal(next(cases[i][0], "UTC", "2026-06-01T12:00:00Z").text, cases[i][1]);
}

static void bad_schedules_are_refused(void **state)
{
    static const char *const texts[] = {
        "",           "* * * *",       "* * * * * *", "60 * * * *",     "* 24 * * *",
        "* * 0 * *",  "* * * 13 *",    "* * * * 7",   "5-1 * * * *",    "*/0 * * * *",
        "1- * * * *", "1/2/3 * * * *", ", * * * *",   "* * * * monday", "@sometimes",
    };
    struct cron cron;
    struct error err;

    (void)state;
    for (size_t i = 0; i < LENGTH(texts); i++)
        if (cron_parse(texts[i], &cron, &err))
            fail_msg("accepted \"%s\"", texts[i]);
}

static void schedules_follow_daylight_saving(void **state)
{
    static const char *const cases[][4] = {
        {"0 9 * * *", "Europe/Berlin", "2026-03-27T12:00:00Z", "2026-03-28T08:00:00Z"},
        {"0 9 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "2026-03-29T07:00:00Z"},
        /* Half past two is skipped in spring, and comes twice in autumn. */
        {"30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "2026-03-29T01:00:00Z"},
        {"30 2 * * *", "Europe/Berlin", "2026-03-29T00:59:59.999Z", "2026-03-29T01:00:00Z"},
        {"30 2 * * *", "Europe/Berlin", "2026-03-29T01:00:00Z", "2026-03-30T00:30:00Z"},
        {"30 2 * * *", "Europe/Berlin", "2026-10-24T12:00:00Z", "2026-10-25T00:30:00Z"},
        {"30 2 * * *", "Europe/Berlin", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"},
        {"0 0 * * tue", "Asia/Kathmandu", "2026-06-01T12:00:00Z", "2026-06-01T18:15:00Z"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_string_equal(next(cases[i][0], cases[i][1], cases[i][2]).text, cases[i][3]);
}

static int64_t libc_offset_ms(int64_t at_ms)
{
    time_t seconds = at_ms / SECOND_MS;
    struct tm tm;

    assert_non_null(localtime_r(&seconds, &tm));
    return tm.tm_gmtoff * SECOND_MS;
}

/* The files list changes up to 2037 at most, so this covers their rules too. */
static void zones_agree_with_the_c_library(void **state)
{
    static const char *const names[] = {"America/New_York", "Europe/Dublin",  "Australia/Lord_Howe",
                                        "America/Nuuk",     "Asia/Jerusalem", "America/Santiago",
                                        "Asia/Kolkata",     "Etc/GMT+5"};
    SCOPED_ARENA(arena);
    struct error err;

    (void)state;
    for (size_t i = 0; i < LENGTH(names); i++) {
        const struct time_zone *zone = NULL;

        assert_ok(time_zone_load(names[i], &arena, &zone, &err), &err);
        assert_int_equal(setenv("TZ", names[i], 1), 0);
        tzset();
        for (int64_t at_ms = instant("2020-01-01T00:00:00Z");
             at_ms < instant("2060-01-01T00:00:00Z");) {
            struct zone_period period = time_zone_period(zone, at_ms);

            assert_int_equal(period.offset_ms, libc_offset_ms(at_ms));
            at_ms = MIN(period.end_ms, at_ms + 100 * DAY_MS);
            assert_int_equal(period.offset_ms, libc_offset_ms(at_ms - SECOND_MS));
        }
    }
}

static void unknown_zones_are_refused(void **state)
{
    static const char *const names[] = {"", "Mars/Olympus", "Europe", "zone.tab", "Europe/../UTC"};
    SCOPED_ARENA(arena);
    const struct time_zone *zone = NULL;
    struct error err;

    (void)state;
    for (size_t i = 0; i < LENGTH(names); i++) {
        assert_false(time_zone_load(names[i], &arena, &zone, &err));
        assert_contains(err.text, "is not a time zone");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(schedules_fire_when_they_say),
        cmocka_unit_test(bad_schedules_are_refused),
        cmocka_unit_test(schedules_follow_daylight_saving),
        cmocka_unit_test(zones_agree_with_the_c_library),
        cmocka_unit_test(unknown_zones_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
