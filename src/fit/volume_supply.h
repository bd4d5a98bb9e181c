/* Where a pod's WaitForFirstConsumer claims would get their volumes on a given node: from the
 * PersistentVolumes that exist, or else from their provisioners. */
#pragma once

#include "fit/label_index.h"
#include "fit/site.h"
#include "model/volume.h"
#include "state/state.h"

struct unbound_claim {
    const struct volume_claim *claim;
    const struct storage_class *class;
    const struct volume *set_aside; /* for this claim, which then takes no other; or NULL */
    struct label_index volumes;     /* that would serve it */
    bool needs_capacity;
    struct label_index capacities; /* that have room for it */

    const struct volume *chosen; /* by the latest volume_supply_choose; NULL to have one made */
};

/* Smallest first. It borrows from the state. */
struct volume_supply {
    struct unbound_claim *items;
    uint32_t count;
    uint32_t capacity;
};

enum supply_verdict {
    SUPPLY_FOUND,
    SUPPLY_NONE,        /* for some claim no volume exists here, and none may be made */
    SUPPLY_NO_CAPACITY, /* one may be made, but there is no room for it */
};

/* The claim's class, if the claim waits for a pod's node to be chosen; else NULL. */
const struct storage_class *volume_claim_awaits_consumer(const struct state *state,
                                                         const struct volume_claim *claim);

/* For those of the pod's claims that wait so. */
struct volume_supply volume_supply_find(const struct state *state, const struct pod *pod,
                                        struct arena *arena);

/* `site` has a Node. */
enum supply_verdict volume_supply_choose(struct volume_supply *supply, const struct site *site);
