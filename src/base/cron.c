#include "base/cron.h"

#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/text.h"

#define BLANKS " \t\r\n\v\f"

/* The longest wait for a date that exists is that for 29 February, around 2100. */
#define LONGEST_WAIT_MS (DAY_MS * 366 * 8)

static const struct field {
    const char *title;
    int64_t min;
    int64_t max;
    const char *names; /* three letters each, from `min` */
} fields[CRON_FIELD_COUNT] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"day of the week", 0, 6, "sunmontuewedthufrisat"},
};

static const char *expand(const char *text)
{
    static const char *const words[][2] = {
        {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
        {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
        {"@hourly", "0 * * * *"},
    };

    for (size_t i = 0; i < LENGTH(words); i++)
        if (text_equal(words[i][0], text))
            return words[i][1];
    return text;
}

static bool parse_value(const char *text, const struct field *field, int64_t *out)
{
    *out = field->min;
    for (const char *name = field->names; *name && strlen(text) == 3; name += 3, ++*out)
        if (strncasecmp(name, text, 3) == 0)
            return true;
    return text_to_int(text, out) && *out >= field->min && *out <= field->max;
}

/* One item of a list. A single value with a step runs to the field's end. */
static bool parse_range(char *text, const struct field *field, uint64_t *values, bool *star)
{
    char *to = strsep(&text, "/");
    const char *from = strsep(&to, "-");
    int64_t first = field->min;
    int64_t last = field->max;
    int64_t step = 1;

    if (text && (!text_to_int(text, &step) || step < 1))
        return false;
    if (text_equal(from, "*") || text_equal(from, "?"))
        *star |= step == 1;
    else if (!parse_value(from, field, &first) || (to && !parse_value(to, field, &last)))
        return false;
    else if (!to && !text)
        last = first;
    for (int64_t value = first; value <= last; value = add_saturating(value, step))
        *values |= UINT64_C(1) << value;
    return first <= last;
}

static bool parse_list(char *text, const struct field *field, uint64_t *values, bool *star)
{
    char *rest = NULL;

    for (char *item = strtok_r(text, ",", &rest); item; item = strtok_r(NULL, ",", &rest))
        if (!parse_range(item, field, values, star))
            return false;
    return *values != 0;
}

bool cron_parse(const char *text, struct cron *out, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct cron cron = {0};
    bool stars[CRON_FIELD_COUNT] = {0};
    char *words[CRON_FIELD_COUNT + 1];
    char *rest = NULL;

    for (size_t i = 0; i < LENGTH(words); i++) {
        words[i] = strtok_r(i ? NULL : arena_strdup(&scratch, expand(text)), BLANKS, &rest);
        if (!words[i] != (i == CRON_FIELD_COUNT))
            return error_set(err, ERROR_INVALID,
                             "\"%.80s\" is neither five fields, like \"0 9 * * mon-fri\", nor a "
                             "word like @daily",
                             text);
    }
    for (size_t i = 0; i < CRON_FIELD_COUNT; i++)
        if (!parse_list(words[i], &fields[i], &cron.values[i], &stars[i]))
            return error_set(err, ERROR_INVALID,
                             "\"%.80s\": the %s needs values or rising ranges from %d to %d", text,
                             fields[i].title, (int)fields[i].min, (int)fields[i].max);
    cron.either_day = !stars[CRON_DAY] && !stars[CRON_WEEKDAY];
    *out = cron;
    return true;
}

static bool has(const struct cron *cron, enum cron_field field, int value)
{
    return cron->values[field] >> value & 1;
}

static bool fires_on(const struct cron *cron, const struct tm *date)
{
    bool day = has(cron, CRON_DAY, date->tm_mday);
    bool weekday = has(cron, CRON_WEEKDAY, date->tm_wday);

    return has(cron, CRON_MONTH, date->tm_mon + 1) &&
           (cron->either_day ? day || weekday : day && weekday);
}

/* The first firing in [from, until) on a clock that is never set, or NEVER_MS. */
static int64_t first_firing(const struct cron *cron, int64_t from_ms, int64_t until_ms)
{
    int64_t at_ms = from_ms + (MINUTE_MS - from_ms % MINUTE_MS) % MINUTE_MS;

    while (at_ms < until_ms) {
        time_t seconds = at_ms / SECOND_MS;
        struct tm tm;

        if (!gmtime_r(&seconds, &tm))
            break;
        if (!fires_on(cron, &tm))
            at_ms += DAY_MS - tm.tm_hour * HOUR_MS - tm.tm_min * MINUTE_MS;
        else if (!has(cron, CRON_HOUR, tm.tm_hour))
            at_ms += HOUR_MS - tm.tm_min * MINUTE_MS;
        else if (!has(cron, CRON_MINUTE, tm.tm_min))
            at_ms += MINUTE_MS;
        else
            return at_ms;
    }
    return NEVER_MS;
}

int64_t cron_next(const struct cron *cron, const struct time_zone *zone, int64_t after_ms)
{
    int64_t horizon_ms = after_ms + LONGEST_WAIT_MS;
    int64_t earlier_offset_ms = time_zone_period(zone, after_ms).offset_ms;

    for (int64_t from_ms = after_ms + 1; from_ms < horizon_ms;) {
        struct zone_period period = time_zone_period(zone, from_ms);
        int64_t until_ms = MIN(period.end_ms, horizon_ms);
        int64_t local_ms = first_firing(cron, from_ms + MIN(period.offset_ms, earlier_offset_ms),
                                        until_ms + period.offset_ms);

        if (local_ms != NEVER_MS)
            return MAX(from_ms, local_ms - period.offset_ms);
        earlier_offset_ms = period.offset_ms;
        from_ms = until_ms;
    }
    return NEVER_MS;
}
