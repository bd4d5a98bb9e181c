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

/* A find begins its validation delay; and has been planned afresh, and started if it held. */
void notice_proposal(const struct notices *notices, const struct disruption *found);
void notice_recheck(const struct notices *notices, const struct disruption_request *request);

/* Publishes a search that took so long. */
void notice_survey(struct notices *notices, const struct survey *survey, int64_t took_ms);
