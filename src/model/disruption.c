#include "model/disruption.h"

#include "base/vec.h"

/* Overlapping windows may never end. */
#define MOST_WINDOWS 200

const char *disruption_reason_name(enum disruption_reason reason)
{
    static const char *const names[REASON_COUNT] = {"Empty", "Underutilized", "Drifted"};

    return names[reason];
}

uint32_t portion_of(struct portion portion, uint32_t whole)
{
    uint64_t share = ((uint64_t)whole * portion.value + 99) / 100;

    return portion.percent ? (uint32_t)MIN(share, BUDGET_UNLIMITED) : portion.value;
}

static bool is_active(const struct node_budget *budget, const struct time_zone *zone, int64_t at_ms)
{
    return !budget->schedule ||
           cron_next(budget->schedule, zone, at_ms - budget->duration_ms) <= at_ms;
}

/* The end of the latest window that has opened, for a scheduled budget that is active. */
static int64_t window_end_ms(const struct node_budget *budget, const struct time_zone *zone,
                             int64_t at_ms)
{
    int64_t before_ms = at_ms - budget->duration_ms;
    int64_t opened_ms = at_ms;

    while (opened_ms - before_ms > 1) {
        int64_t middle_ms = before_ms + (opened_ms - before_ms) / 2;

        if (cron_next(budget->schedule, zone, middle_ms) <= at_ms)
            before_ms = middle_ms;
        else
            opened_ms = middle_ms;
    }
    return opened_ms + budget->duration_ms;
}

uint32_t budgets_limit(const struct pool_disruption *rules, enum disruption_reason reason,
                       uint32_t nodes, int64_t now_ms)
{
    uint32_t limit = rules->budget_fault ? 0 : BUDGET_UNLIMITED;

    VEC_EACH(budget, &rules->budgets)
        if (budget->reasons[reason] && portion_of(budget->nodes, nodes) < limit &&
            is_active(budget, rules->time_zone, now_ms))
            limit = portion_of(budget->nodes, nodes);
    return limit;
}

int64_t budgets_reopen_ms(const struct pool_disruption *rules, enum disruption_reason reason,
                          uint32_t nodes, uint32_t disrupted, int64_t now_ms)
{
    int64_t at_ms = now_ms;

    for (int windows = 0; windows < MOST_WINDOWS && !rules->budget_fault; windows++) {
        const struct node_budget *shut = NULL;

        VEC_EACH(budget, &rules->budgets)
            if (!shut && budget->reasons[reason] && portion_of(budget->nodes, nodes) <= disrupted &&
                is_active(budget, rules->time_zone, at_ms))
                shut = budget;
        if (!shut)
            return at_ms;
        if (!shut->schedule)
            break;
        at_ms = window_end_ms(shut, rules->time_zone, at_ms);
    }
    return 0;
}

int64_t budgets_next_change_ms(const struct pool_disruption *rules, int64_t now_ms)
{
    int64_t next_ms = NEVER_MS;

    VEC_EACH(budget, &rules->budgets) {
        if (!budget->schedule)
            continue;

        int64_t change_ms = is_active(budget, rules->time_zone, now_ms)
                                ? window_end_ms(budget, rules->time_zone, now_ms)
                                : cron_next(budget->schedule, rules->time_zone, now_ms);

        next_ms = MIN(next_ms, change_ms);
    }
    return next_ms;
}
