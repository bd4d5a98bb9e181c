/* The gate: a taint of tenon's own that keeps a starting node shut until its pods are nominated.
 *
 * Others remove a node's other starting taints when they please, and the scheduler drops a
 * nomination whenever it tries the pod in vain. Only the last taint's owner can time the two. */
#pragma once

#include "state/state.h"

extern const struct taint GATE;

/* Accepts NULL. */
bool node_is_gated(const struct node *node);

/* Whether a gated host should open now: it has shed its other starting taints, or the gate alone
 * keeps out a DaemonSet that may be the one to remove them. */
bool gate_is_ripe(const struct state *state, const struct host *host);
