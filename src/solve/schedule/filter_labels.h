/* The filters that go by a Node alone: its cordon, taints, labels and name. */
#pragma once

#include "solve/schedule/attempt.h"

enum {
    FAILS_CORDON = 1,
    FAILS_TAINT = 2,
    FAILS_ADDED_AFFINITY = 4,
    FAILS_AFFINITY = 8,
};

/* What the attempt's pod fails at each slot. Derived, and shared by pods that ask the same. */
const uint8_t *label_failures(const struct attempt *attempt);

/* Whether the pod's node affinity allows only nodes that it lists by name; if so, `*names` gets
 * those, in order and each once. */
bool pod_names_nodes(const struct pod *pod, struct arena *arena, struct atoms *names);
