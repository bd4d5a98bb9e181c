/* A pool's rules for taking its nodes away. */
#pragma once

#include "base/macros.h"

/* Why nodes are disrupted voluntarily; budgets are kept for each. */
enum disruption_reason {
    REASON_EMPTY,
    REASON_UNDERUTILIZED,
    REASON_DRIFTED,
    REASON_COUNT,
};

enum consolidation_policy {
    POLICY_WHEN_EMPTY_OR_UNDERUTILIZED,
    POLICY_WHEN_EMPTY,
    POLICY_BALANCED,
};

struct pool_disruption {
    enum consolidation_policy policy;
    int64_t consolidate_after_ms; /* NEVER_MS for Never */
    bool paused;                  /* the annotation tenon.sh/pause */
    int64_t rotate_before_ms;     /* the annotation tenon.sh/rotate-before; 0 without it */
};

/* "Empty", "Underutilized" or "Drifted". */
const char *disruption_reason_name(enum disruption_reason reason);
