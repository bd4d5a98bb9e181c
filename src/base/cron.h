/* Cron schedules: five fields with lists, ranges, steps and names, or a word like @daily. */
#pragma once

#include "base/time_zone.h"

enum cron_field {
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_FIELD_COUNT,
};

struct cron {
    uint64_t values[CRON_FIELD_COUNT]; /* a bit for each */
    bool either_day;                   /* neither day field is `*`, so one of them suffices */
};

MUST_CHECK bool cron_parse(const char *text, struct cron *out, struct error *err);

/* The first firing after `after_ms`, or NEVER_MS. A time that the zone's clocks skip fires as they
 * jump; one that they repeat fires twice. */
int64_t cron_next(const struct cron *cron, const struct time_zone *zone, int64_t after_ms);
