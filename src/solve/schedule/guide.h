/* What the autoscaler's plan asks of the scheduler's decisions.
 *
 * It only narrows and orders the nodes that the filters accept. It goes by the state alone, so it
 * also serves a process whose autoscaler is standing by. */
#pragma once

#include "solve/schedule/attempt.h"

#define GUIDE_KINDS                                                       \
    ((UINT32_C(1) << KIND_NODE_CLAIM) | (UINT32_C(1) << KIND_NODE_POOL) | \
     (UINT32_C(1) << KIND_DAEMON_SET))

struct guide;

struct guide *guide_new(struct picture *picture);
void guide_free(struct guide *guide);

/* Fills in `attempt->guidance`. False if the pod's planned node is still starting. */
bool guide_advise(struct guide *guide, struct attempt *attempt);

/* For the latest attempt, if it failed: how soon the advice may differ although no object has
 * changed; or 0. */
int64_t guide_retry_after_ms(const struct guide *guide);
