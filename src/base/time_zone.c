/* Reads TZif files (RFC 9636): a list of past changes, then a POSIX TZ rule for all later ones. */
#include "base/time_zone.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

enum {
    LARGEST_FILE = 64 * 1024,
    HEADER_SIZE = 44,
    TYPE_SIZE = 6,
    LARGEST_OFFSET_S = 26 * 3600,
};

/* "The `week`th `weekday` of `month`", where week 5 is the last. */
struct yearly_change {
    long month;
    long week;
    long weekday;
    int64_t clock_ms;
};

struct time_zone {
    struct zone_period *periods; /* in order; the rule holds after the last */
    uint32_t count;
    int64_t standard_ms;
    int64_t summer_ms;
    struct yearly_change start; /* its month is 0 without daylight saving */
    struct yearly_change end;
};

struct header {
    size_t changes;
    size_t types;
    size_t size; /* with the data that follows */
};

static uint32_t read_32(const unsigned char *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static bool read_header(const unsigned char *at, size_t length, size_t time_size,
                        struct header *out)
{
    if (length < HEADER_SIZE || memcmp(at, "TZif", 4) != 0)
        return false;

    size_t indicators = (size_t)read_32(at + 20) + read_32(at + 24);
    size_t leap_seconds = read_32(at + 28);

    out->changes = read_32(at + 32);
    out->types = read_32(at + 36);
    out->size = HEADER_SIZE + out->changes * (time_size + 1) + out->types * TYPE_SIZE +
                read_32(at + 40) + leap_seconds * (time_size + 4) + indicators;
    return out->types && out->size < length;
}

static bool take(const char **at, char wanted)
{
    bool found = **at == wanted;

    *at += found;
    return found;
}

static long take_number(const char **at)
{
    long number = 0;

    for (int digits = 0; digits < 3 && **at >= '0' && **at <= '9'; digits++)
        number = number * 10 + *(*at)++ - '0';
    return number;
}

static int64_t take_clock(const char **at)
{
    int64_t sign = !take(at, '+') && take(at, '-') ? -1 : 1;
    int64_t clock_ms = take_number(at) * HOUR_MS;

    for (int64_t unit = MINUTE_MS; unit >= SECOND_MS && take(at, ':'); unit /= 60)
        clock_ms += take_number(at) * unit;
    return sign * clock_ms;
}

static bool take_abbreviation(const char **at)
{
    const char *start = *at;

    *at += **at == '<' ? strcspn(*at, ">") : strspn(*at, LETTERS);
    take(at, '>');
    return *at != start;
}

static bool take_change(const char **at, struct yearly_change *out)
{
    if (!take(at, ',') || !take(at, 'M'))
        return false;
    out->month = take_number(at);
    out->week = take(at, '.') ? take_number(at) : 0;
    out->weekday = take(at, '.') ? take_number(at) : 0;
    out->clock_ms = take(at, '/') ? take_clock(at) : 2 * HOUR_MS;
    return out->month >= 1 && out->month <= 12 && out->week >= 1 && out->week <= 5;
}

/* As in "CET-1CEST,M3.5.0,M10.5.0/3". Without a rule, the last offset stays. */
static bool read_rule(const char *at, struct time_zone *zone)
{
    if (!take(&at, '\n') || !take_abbreviation(&at))
        return true;
    zone->standard_ms = -take_clock(&at);
    if (!take_abbreviation(&at))
        return true;
    zone->summer_ms = *at == ',' ? zone->standard_ms + HOUR_MS : -take_clock(&at);
    return take_change(&at, &zone->start) && take_change(&at, &zone->end);
}

/* `data` is followed by a NUL. Its first part is for 32-bit readers. */
static bool read_zone(const unsigned char *data, size_t length, struct arena *arena,
                      struct time_zone *zone)
{
    struct header old;
    struct header header;

    if (!read_header(data, length, 4, &old) ||
        !read_header(data + old.size, length - old.size, 8, &header))
        return false;

    const unsigned char *times = data + old.size + HEADER_SIZE;
    const unsigned char *indexes = times + 8 * header.changes;
    const unsigned char *types = indexes + header.changes;

    zone->periods = ARENA_ARRAY(arena, struct zone_period, header.changes + 1);
    zone->count = (uint32_t)header.changes;
    for (size_t i = 0; i <= header.changes; i++) {
        size_t type = i ? indexes[i - 1] : 0;

        if (type >= header.types)
            return false;
        zone->standard_ms = (int32_t)read_32(types + type * TYPE_SIZE) * SECOND_MS;
        if (llabs(zone->standard_ms) > LARGEST_OFFSET_S * SECOND_MS)
            return false;
        if (i < header.changes) {
            uint64_t end_s = (uint64_t)read_32(times + 8 * i) << 32 | read_32(times + 8 * i + 4);

            zone->periods[i] = (struct zone_period){zone->standard_ms,
                                                    multiply_saturating((int64_t)end_s, SECOND_MS)};
        }
    }
    return read_rule((const char *)data + old.size + header.size, zone);
}

bool time_zone_load(const char *name, struct arena *arena, const struct time_zone **out,
                    struct error *err)
{
    SCOPED_ARENA(scratch);
    const char *folder = getenv("TZDIR");
    struct time_zone *zone = ARENA_NEW(arena, struct time_zone);
    unsigned char *data = arena_alloc(&scratch, LARGEST_FILE + 1, 1);
    size_t length = 0;

    if (text_equal(name, "UTC")) {
        *out = zone;
        return true;
    }
    if (text_empty(folder))
        folder = "/usr/share/zoneinfo";

    /* With no dot allowed, the name cannot lead out of the folder. */
    bool well_formed =
        *name >= 'A' && *name <= 'Z' && !name[strspn(name, LETTERS "0123456789/_+-")];
    FILE *file = well_formed ? fopen(arena_printf(&scratch, "%s/%s", folder, name), "re") : NULL;

    if (file) {
        length = fread(data, 1, LARGEST_FILE, file);
        (void)fclose(file);
    }
    if (!read_zone(data, length, arena, zone))
        return error_set(err, ERROR_INVALID,
                         "\"%.80s\" is not a time zone in %s; give a name like Europe/Berlin, and "
                         "see that tzdata is installed",
                         name, folder);
    *out = zone;
    return true;
}

/* On the clock that is about to be set. */
static int64_t change_local_ms(const struct yearly_change *change, int year)
{
    struct tm first = {.tm_year = year, .tm_mon = (int)change->month - 1, .tm_mday = 1};
    struct tm next = {.tm_year = year, .tm_mon = (int)change->month, .tm_mday = 1};
    int64_t day_ms = timegm(&first) * SECOND_MS;

    day_ms += ((change->weekday - first.tm_wday + 7) % 7 + 7 * (change->week - 1)) * DAY_MS;
    if (day_ms >= timegm(&next) * SECOND_MS)
        day_ms -= 7 * DAY_MS;
    return day_ms + change->clock_ms;
}

static struct zone_period period_by_rule(const struct time_zone *zone, int64_t at_ms)
{
    struct zone_period period = {zone->standard_ms, NEVER_MS};
    time_t seconds = at_ms / SECOND_MS;
    struct tm tm = {0};

    if (!zone->start.month || !gmtime_r(&seconds, &tm))
        return period;
    for (int year = tm.tm_year - 1; year <= tm.tm_year + 1; year++) {
        struct zone_period both[] = {
            {zone->standard_ms, change_local_ms(&zone->start, year) - zone->standard_ms},
            {zone->summer_ms, change_local_ms(&zone->end, year) - zone->summer_ms},
        };

        for (size_t i = 0; i < LENGTH(both); i++)
            if (both[i].end_ms > at_ms && both[i].end_ms < period.end_ms)
                period = both[i];
    }
    return period;
}

struct zone_period time_zone_period(const struct time_zone *zone, int64_t at_ms)
{
    if (!zone)
        return (struct zone_period){0, NEVER_MS};
    for (uint32_t i = 0; i < zone->count; i++)
        if (zone->periods[i].end_ms > at_ms)
            return zone->periods[i];
    return period_by_rule(zone, at_ms);
}
