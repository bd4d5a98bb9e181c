/* What must hold after every write to the model API server, and once the cluster has settled.
 * The checks read the stored JSON, not the cache under test. */
#pragma once

#include "sim/testbed.h"

struct invariants {
    struct testbed *bed;
    uint32_t claims_needed; /* the scenario's to set: how many it may ever create */
    struct error broken;    /* the first to fail */
};

/* `invariants` must last until the store's last write. */
void invariants_watch(struct invariants *invariants, struct testbed *bed);

/* Whether every pod runs, and claims, instances and Nodes match one to one, all initialized.
 * If not, `err` says what is amiss. */
MUST_CHECK bool invariants_settled(const struct invariants *invariants, struct error *err);
