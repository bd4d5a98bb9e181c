/* The gate: a taint of tenon's own that keeps a starting node shut until its pods are nominated.
 *
 * Others remove a node's other starting taints when they please, and the scheduler drops a
 * nomination whenever it tries the pod in vain. Only the last taint's owner can time the two. */
#pragma once

#include "control/autoscaler/autoscaler.h"

extern const struct taint GATE;

/* Whether only a nomination can tell the pod's scheduler of the plan. */
bool pod_needs_steering(const struct autoscaler_settings *settings, const struct pod *pod);

/* Whether the claim's Node is to be gated as it registers. */
bool claim_needs_gate(const struct autoscaler_settings *settings, const struct state *state,
                      const struct node_claim *claim, int64_t now_ms);

/* Accepts NULL. */
bool node_is_gated(const struct node *node);

/* Whether a gated host should open now: it has shed its other starting taints, or the gate alone
 * keeps out a DaemonSet that may be the one to remove them. */
bool gate_is_ripe(const struct state *state, const struct host *host);
