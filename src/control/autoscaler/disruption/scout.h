/* Decides when to search for disruptions, searches on a worker, and holds what it finds for the
 * validation delay. */
#pragma once

#include "control/autoscaler/disruption/disrupter.h"

struct scout *scout_new(void);
void scout_free(struct scout *scout);

/* The cluster has changed; or, for the second, in a way that is worth a search at once. */
void scout_note_change(struct disrupter *disrupter);
void scout_hurry(struct disrupter *disrupter);

int64_t scout_reconcile(struct task *task);
