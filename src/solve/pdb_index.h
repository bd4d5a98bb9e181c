/* Finds the PodDisruptionBudgets over a pod without trying each. It lives in an arena. */
#pragma once

#include "state/snapshot.h"

struct pdb_list {
    const struct disruption_budget *const *items; /* by name */
    uint32_t count;
};

struct pdb_index;

struct pdb_index *pdb_index_new(const struct snapshot *snapshot, struct arena *arena);
struct pdb_list pdb_index_covering(struct pdb_index *index, const struct pod *pod);

/* How many evictions it allows now: by its status or, lacking one, by its spec and its pods. */
uint32_t pdb_index_allowed(struct pdb_index *index, const struct disruption_budget *budget);
