/* Which of a plan's claims launch together. */
#pragma once

#include "cloud/provider.h"
#include "solve/plan.h"

/* Each claim's place, in `arena`; zeroed for one that launches alone. The claims of a batch differ
 * only in name and seats. */
const struct launch_batch *claim_batches(struct provider *provider, struct platform *platform,
                                         const struct planned_claim *const *planned, uint32_t count,
                                         struct arena *arena);
