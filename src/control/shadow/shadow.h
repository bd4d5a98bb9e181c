/* `tenon run --shadow`: controllers that plan as the autoscaler's do, and only report.
 *
 * They run in place of the autoscaler's table, with a provider that is never started. Nothing they
 * propose takes effect, so gauges describe the latest plan, and no proposal is ever summed. */
#pragma once

#include "control/autoscaler/fleet.h"

enum shadow_row {
    ROW_LAUNCHES,
    ROW_COMPARISON,
    ROW_DISRUPTION,
    ROW_INSTANCES,
};

struct controller_table shadow_table(void);

extern const struct controller_ops SHADOW_LAUNCHES;
extern const struct controller_ops SHADOW_COMPARISON;
extern const struct controller_ops SHADOW_DISRUPTION;
extern const struct controller_ops SHADOW_INSTANCES;

/* Logs a planned node, unless all its pods have been on one before. */
void shadow_tell_launch(const struct control *control, const struct planned_claim *claim);
