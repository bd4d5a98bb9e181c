/* The preview of a takeover, for `tenon plan`. */
#pragma once

#include "cli/planning.h"
#include "report/takeover.h"

/* Call after planning_search. NULL unless the cluster is live, and shows a trace of Karpenter: its
 * Lease, its pod or its claims. The result lives in the planning's arena. */
const struct takeover *takeover_preview(struct planning *planning,
                                        const struct planning_options *options);
