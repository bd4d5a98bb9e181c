#include "base/time.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

#define DIGITS "0123456789"

/* RFC 3339 has the years 0000 to 9999, and the API server refuses any other. */
#define FIRST_INSTANT_MS (INT64_C(-62167219200) * SECOND_MS)
#define LAST_INSTANT_MS (INT64_C(253402300800) * SECOND_MS - 1)

static int64_t nearest_instant(int64_t at_ms)
{
    return MAX(FIRST_INSTANT_MS, MIN(at_ms, LAST_INSTANT_MS));
}

/* Reads exactly `count` digits, then one of `followers` if any are given. */
static bool take_digits(const char **at, size_t count, const char *followers, int *out)
{
    if (strspn(*at, DIGITS) < count)
        return false;
    for (*out = 0; count; count--)
        *out = *out * 10 + *(*at)++ - '0';
    return !followers || (**at && strchr(followers, *(*at)++));
}

/* Reads ".digits", if present, as that fraction of `whole`. */
static int64_t take_fraction(const char **at, int64_t whole)
{
    __int128 numerator = 0;
    __int128 denominator = 1;

    if (**at != '.')
        return 0;
    for ((*at)++; **at >= '0' && **at <= '9'; (*at)++) {
        if (denominator < INT64_MAX) {
            numerator = numerator * 10 + (**at - '0');
            denominator *= 10;
        }
    }
    return (int64_t)(numerator * whole / denominator);
}

static bool take_offset(const char **at, int64_t *out_ms)
{
    char sign = *(*at)++;
    int hours = 0;
    int minutes = 0;

    if (sign == 'Z' || sign == 'z')
        return true;
    if ((sign != '+' && sign != '-') || !take_digits(at, 2, ":", &hours) ||
        !take_digits(at, 2, NULL, &minutes))
        return false;
    *out_ms = (hours * HOUR_MS + minutes * MINUTE_MS) * (sign == '-' ? -1 : 1);
    return hours < 24 && minutes < 60;
}

static bool take_date_time(const char **at, int64_t *out_ms)
{
    struct tm tm = {0};

    if (!take_digits(at, 4, "-", &tm.tm_year) || !take_digits(at, 2, "-", &tm.tm_mon) ||
        !take_digits(at, 2, "Tt ", &tm.tm_mday) || !take_digits(at, 2, ":", &tm.tm_hour) ||
        !take_digits(at, 2, ":", &tm.tm_min) || !take_digits(at, 2, NULL, &tm.tm_sec))
        return false;
    tm.tm_year -= 1900;
    tm.tm_mon--;

    struct tm given = tm;

    *out_ms = timegm(&tm) * SECOND_MS;
    /* timegm carries an overflowing field into the next, which shows here. */
    return tm.tm_mon == given.tm_mon && tm.tm_mday == given.tm_mday &&
           tm.tm_hour == given.tm_hour && tm.tm_min == given.tm_min;
}

bool time_parse(const char *text, int64_t *out_ms, struct error *err)
{
    const char *at = text;
    int64_t local_ms = 0;
    int64_t offset_ms = 0;

    if (take_date_time(&at, &local_ms)) {
        local_ms += take_fraction(&at, SECOND_MS);
        if (take_offset(&at, &offset_ms) && !*at) {
            *out_ms = nearest_instant(local_ms - offset_ms);
            return true;
        }
    }
    return error_set(err, ERROR_INVALID, "\"%s\" is not a time like 2026-06-01T12:00:00Z", text);
}

static struct time_text format_instant(int64_t at_ms, bool micro)
{
    at_ms = nearest_instant(at_ms);

    struct time_text out = {""};
    int64_t part_ms = (at_ms % SECOND_MS + SECOND_MS) % SECOND_MS;
    time_t seconds = at_ms / SECOND_MS - (at_ms % SECOND_MS < 0);
    struct tm tm = {0};
    size_t length = 0;

    if (gmtime_r(&seconds, &tm))
        length = strftime(out.text, sizeof(out.text), "%04Y-%m-%dT%H:%M:%S", &tm);
    if (micro)
        snprintf(out.text + length, sizeof(out.text) - length, ".%03" PRId64 "000Z", part_ms);
    else
        snprintf(out.text + length, sizeof(out.text) - length, "Z");
    return out;
}

struct time_text time_format(int64_t at_ms)
{
    return format_instant(at_ms, false);
}

struct time_text time_format_micro(int64_t at_ms)
{
    return format_instant(at_ms, true);
}

/* Reads one number and its unit. The result saturates. */
static bool take_duration_term(const char **at, int64_t *out_ns)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {
        {"ns", 1},
        {"us", 1000},
        {"\u00b5s", 1000},
        {"\u03bcs", 1000},
        {"ms", NS_PER_MS},
        {"s", SECOND_MS * NS_PER_MS},
        {"m", MINUTE_MS * NS_PER_MS},
        {"h", HOUR_MS * NS_PER_MS},
    };
    const char *fraction = *at + strspn(*at, DIGITS);
    size_t decimals = *fraction == '.' ? strspn(fraction + 1, DIGITS) : 0;
    const char *unit = *fraction == '.' ? fraction + 1 + decimals : fraction;
    int64_t whole = 0;

    if (fraction == *at && !decimals)
        return false;
    for (; *at < fraction; (*at)++)
        whole = add_saturating(multiply_saturating(whole, 10), **at - '0');
    for (size_t i = 0; i < LENGTH(units); i++) {
        if (text_starts_with(unit, units[i].name)) {
            *out_ns = add_saturating(multiply_saturating(whole, units[i].ns),
                                     take_fraction(at, units[i].ns));
            *at = unit + strlen(units[i].name);
            return true;
        }
    }
    return false;
}

bool duration_parse_ns(const char *text, int64_t *out_ns, struct error *err)
{
    const char *at = text + (*text == '-' || *text == '+');
    int64_t total_ns = 0;
    bool too_long = false;

    if (text_equal(at, "0"))
        at = "0s";
    do {
        int64_t term_ns = 0;

        if (!take_duration_term(&at, &term_ns))
            return error_set(err, ERROR_INVALID, "\"%s\" is not a duration like 90s or 1h30m",
                             text);
        /* A term saturates. A sum may be the largest exactly, which is how Go spells "for ever". */
        too_long |= term_ns == INT64_MAX || term_ns > INT64_MAX - total_ns;
        total_ns = add_saturating(total_ns, term_ns);
    } while (*at);
    if (too_long)
        return error_set(err, ERROR_INVALID, "\"%s\" is longer than the limit of 292 years", text);
    *out_ns = *text == '-' ? -total_ns : total_ns;
    return true;
}

bool duration_parse(const char *text, int64_t *out_ms, struct error *err)
{
    int64_t ns = 0;

    if (!duration_parse_ns(text, &ns, err))
        return false;
    *out_ms = ns / NS_PER_MS;
    return true;
}

struct time_text duration_format(int64_t duration_ms)
{
    struct time_text out = {""};
    uint64_t ms = duration_ms < 0 ? -(uint64_t)duration_ms : (uint64_t)duration_ms;
    char hours[24] = "";
    char minutes[8] = "";
    char seconds[15] = "";

    if (ms >= HOUR_MS)
        snprintf(hours, sizeof(hours), "%" PRIu64 "h", ms / HOUR_MS);
    if (ms % HOUR_MS >= MINUTE_MS)
        snprintf(minutes, sizeof(minutes), "%um", (unsigned)(ms / MINUTE_MS % 60));
    if (ms % MINUTE_MS || !ms)
        snprintf(seconds, sizeof(seconds), "%gs", (double)(ms % MINUTE_MS) / SECOND_MS);
    snprintf(out.text, sizeof(out.text), "%s%s%s%s", duration_ms < 0 ? "-" : "", hours, minutes,
             seconds);
    return out;
}
