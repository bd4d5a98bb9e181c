#include "cloud/interruption.h"

#include <string.h>

#include "base/text.h"

static const char *const NAMES[INTERRUPTION_KIND_COUNT] = {
    [INTERRUPTION_SPOT] = "spot_interrupted",
    [INTERRUPTION_RESERVATION] = "capacity_reservation_interrupted",
    [INTERRUPTION_REBALANCE] = "rebalance_recommendation",
    [INTERRUPTION_STOPPED] = "instance_stopped",
    [INTERRUPTION_TERMINATED] = "instance_terminated",
    [INTERRUPTION_SCHEDULED] = "scheduled_change",
    [INTERRUPTION_MAINTENANCE] = "event_status",
    [INTERRUPTION_INSTANCE_STATUS] = "instance_status",
    [INTERRUPTION_SYSTEM_STATUS] = "system_status",
};

const char *interruption_kind_name(enum interruption_kind kind)
{
    return NAMES[kind];
}

bool interruption_kind_parse(const char *name, enum interruption_kind *out)
{
    for (enum interruption_kind kind = 0; kind < INTERRUPTION_KIND_COUNT; kind++) {
        if (text_equal(NAMES[kind], name)) {
            *out = kind;
            return true;
        }
    }
    return false;
}

const char *instance_id_of(const char *provider_id)
{
    const char *slash = strrchr(provider_id, '/');

    return slash ? slash + 1 : provider_id;
}

void interruption_count_received(struct metrics *metrics, const char *message_type)
{
    metric_add(metrics_counter(metrics, "karpenter_interruption_received_messages_total",
                               "Interruption notices received.", METRIC_LABELS("message_type")),
               METRIC_LABELS(message_type), 1);
}

void interruption_count_deleted(struct metrics *metrics)
{
    metric_add(metrics_counter(metrics, "karpenter_interruption_deleted_messages_total",
                               "Interruption notices handled and acknowledged.", NULL),
               NULL, 1);
}
