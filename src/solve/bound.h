/* A proven lower bound on what new nodes for some pods must cost. */
#pragma once

#include "solve/replicas.h"

/* For the guests of these planned sites. It honours their requests, selectors, tolerations, host
 * ports and anti-affinity by hostname, and the DaemonSets. It leaves out all that only raises the
 * cost further: preferences, spread, weights, limits and flexibility. */
double bound_for_guests(struct world *world, const struct site_list *sites);

/* The same for `counts` pods of each group. */
double bound_for_counts(struct world *world, const uint32_t *counts);

/* For `counts` pods of each group, the part of that bound that one pod of each accounts for: what
 * it would cost on perfectly packed nodes. Reservations run out, so they play no part. It is 0 for
 * a pod that no pool could take otherwise. */
double *bound_values(struct world *world, const uint32_t *counts, struct arena *arena);
