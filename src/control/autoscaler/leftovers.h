/* What a stopping leader clears, since its successor may be Karpenter, or nobody. */
#pragma once

#include "control/control.h"

/* Starts the writes that open gated nodes, withdraw nominations and delete the claims that were
 * given up. If it is `alone`, so that every unfinished command is its own, it takes back their
 * taints too. Drains are left for the successor to finish. */
void leftovers_clear(const struct control *control, bool alone);
