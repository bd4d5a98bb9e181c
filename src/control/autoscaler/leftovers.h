/* What a stopping leader clears, since its successor may be Karpenter, or nobody. */
#pragma once

#include "control/control.h"

/* Starts the writes that open gated nodes, withdraw nominations, take back the taints of unfinished
 * commands and delete the claims that were given up. Drains are left for the successor to finish.
 */
void leftovers_clear(const struct control *control);
