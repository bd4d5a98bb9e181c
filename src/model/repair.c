#include "model/repair.h"

#include "base/time.h"
#include "base/vec.h"

struct ailment node_ailment(const struct node *node, const struct catalog *catalog)
{
    static const struct repair_rule usual[] = {
        {CONDITION_READY, CONDITION_FALSE, 30 * MINUTE_MS},
        {CONDITION_READY, CONDITION_UNKNOWN, 30 * MINUTE_MS},
        {"AcceleratedHardwareReady", CONDITION_FALSE, 10 * MINUTE_MS},
        {"ContainerRuntimeReady", CONDITION_FALSE, 30 * MINUTE_MS},
        {"KernelReady", CONDITION_FALSE, 30 * MINUTE_MS},
        {"NetworkingReady", CONDITION_FALSE, 30 * MINUTE_MS},
        {"StorageReady", CONDITION_FALSE, 30 * MINUTE_MS},
    };
    struct repair_rules rules = catalog && catalog->repair_rules.count
                                    ? catalog->repair_rules
                                    : (struct repair_rules){usual, LENGTH(usual)};
    struct ailment first = {NULL, NEVER_MS};

    VEC_EACH(rule, &rules) {
        const struct condition *condition = conditions_find(node->conditions, rule->condition);

        if (!condition || condition->status != rule->status)
            continue;

        int64_t due_ms = (condition->changed_ms ? condition->changed_ms : node->meta.created_ms) +
                         rule->toleration_ms;

        if (due_ms < first.due_ms)
            first = (struct ailment){condition, due_ms};
    }
    return first;
}

bool repair_is_halted(uint32_t unhealthy, uint32_t nodes)
{
    return unhealthy > (nodes + 4) / 5;
}
