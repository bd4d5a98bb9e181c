/* Time zones from the system's tzdata. Only loading does I/O; the rest is pure, and leaves the
 * process's own zone alone, so any thread may ask. A NULL zone is UTC. */
#pragma once

#include "base/arena.h"
#include "base/time.h"

struct time_zone;

/* `name` is an IANA name like Europe/Berlin, under $TZDIR or /usr/share/zoneinfo. */
MUST_CHECK bool time_zone_load(const char *name, struct arena *arena, const struct time_zone **out,
                               struct error *err);

/* A stretch of time in which clocks are not set. */
struct zone_period {
    int64_t offset_ms; /* ahead of UTC */
    int64_t end_ms;    /* the first instant after it, or NEVER_MS */
};

struct zone_period time_zone_period(const struct time_zone *zone, int64_t at_ms);
