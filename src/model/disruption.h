/* A pool's rules for taking its nodes away. */
#pragma once

#include "base/cron.h"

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

/* A number of things, or a percentage of them. */
struct portion {
    uint32_t value;
    bool percent;
};

/* An entry of spec.disruption.budgets. */
struct node_budget {
    struct portion nodes;
    bool reasons[REASON_COUNT];
    const struct cron *schedule; /* NULL if it is always active */
    int64_t duration_ms;
};

struct pool_disruption {
    enum consolidation_policy policy;
    int64_t consolidate_after_ms; /* NEVER_MS for Never */
    bool paused;                  /* the annotation tenon.sh/pause */
    int64_t rotate_before_ms;     /* tenon.sh/rotate-before; 0 if unset */

    struct {
        const struct node_budget *items;
        uint32_t count;
    } budgets;
    const struct time_zone *time_zone; /* of the schedules */
    const char *budget_fault;          /* NULL, or why the budgets allow nothing, with the field */
};

/* "Empty", "Underutilized" or "Drifted". */
const char *disruption_reason_name(enum disruption_reason reason);

/* A percentage is rounded up. */
uint32_t portion_of(struct portion portion, uint32_t whole);

#define BUDGET_UNLIMITED ((uint32_t)INT32_MAX)

/* How many of a pool's `nodes` may be disrupted at one time, those that already are included. */
uint32_t budgets_limit(const struct pool_disruption *rules, enum disruption_reason reason,
                       uint32_t nodes, int64_t now_ms);

/* When the schedules next let budgets_limit exceed `disrupted`; 0 if they will not, or not soon. */
int64_t budgets_reopen_ms(const struct pool_disruption *rules, enum disruption_reason reason,
                          uint32_t nodes, uint32_t disrupted, int64_t now_ms);

/* The next time at which a budget may start or cease to be active, or NEVER_MS. */
int64_t budgets_next_change_ms(const struct pool_disruption *rules, int64_t now_ms);
