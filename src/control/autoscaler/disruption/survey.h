/* What a search has to say about the nodes that it leaves. It may be made on any thread. */
#pragma once

#include "solve/disruption.h"

struct remark {
    const struct host *host;
    const char *reason; /* of an Event */
    const char *text;
};

struct survey {
    VEC(struct remark) remarks; /* at most one for a host */
    uint32_t eligible[REASON_COUNT];
    int64_t lapse_ms; /* when a blocker next lapses or a budget changes, or NEVER_MS */
};

struct survey *survey_take(const struct snapshot *snapshot, const struct disruption_plan *plan,
                           enum adopted_hold hold, struct arena *arena);
