/* Disruption's Events and metrics. */
#pragma once

#include "control/autoscaler/disruption/command.h"
#include "control/autoscaler/disruption/survey.h"

struct notices *notices_new(struct disrupter *disrupter);
void notices_free(struct notices *notices);

/* "empty", "underutilized" or "drifted". */
const char *reason_metric_label(enum disruption_reason reason);

void notice_start(const struct command *command);
void notice_rollback(const struct command *command, const char *why);
void notice_deletion(const struct target *target);
void notice_failed_validations(struct notices *notices, uint32_t count);

/* Publishes a search that took so long. */
void notice_survey(struct notices *notices, const struct survey *survey, int64_t took_ms);
