/* Instants and durations as text. Instants are milliseconds since the Unix epoch; 0 is "unset".
 * Nothing here reads a clock. */
#pragma once

#include "base/error.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define NEVER_MS INT64_MAX /* as a deadline or a duration */
#define NS_PER_MS INT64_C(1000000)

/* Returned by value, so that `time_format(t).text` can be an argument. */
struct time_text {
    char text[48];
};

/* RFC 3339, with any fraction and offset. */
MUST_CHECK bool time_parse(const char *text, int64_t *out_ms, struct error *err);

/* 2026-06-01T12:00:00Z, and the same with six decimals. */
struct time_text time_format(int64_t at_ms);
struct time_text time_format_micro(int64_t at_ms);

/* Go's notation: "1h30m", "-1.5s", "0". */
MUST_CHECK bool duration_parse_ns(const char *text, int64_t *out_ns, struct error *err);
MUST_CHECK bool duration_parse(const char *text, int64_t *out_ms, struct error *err);

/* "1h30m", "2.5s", "0s". */
struct time_text duration_format(int64_t duration_ms);
