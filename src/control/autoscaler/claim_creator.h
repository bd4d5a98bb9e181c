/* Creates the NodeClaims that a plan asks for, and reports how that went. */
#pragma once

#include "control/controller.h"
#include "solve/plan.h"

/* Set the first three members, of which the last two are optional; the rest starts zeroed. */
struct claim_creator {
    struct controller *controller;
    void (*ended)(void *context, bool created);
    void *context;
    struct map creations; /* by claim name */
};

void claim_creator_done(struct claim_creator *creator);

/* Returns the claim's name, in `arena`. The claim is in the state from now on, unless its creation
 * fails. `reason` labels it in the metrics. */
const char *claim_create(struct claim_creator *creator, const struct planned_claim *planned,
                         const char *reason, struct arena *arena);

/* Creates each, in order. Those that are alike are put in batches, if the provider wants that. */
void claims_create(struct claim_creator *creator, const struct planned_claim *const *planned,
                   uint32_t count, const char *reason, struct arena *arena);

/* Tells the pods where they are expected, books their seats in place of any earlier plan's, and
 * keeps disruption away from there meanwhile. */
void host_nominate(const struct control *control, const struct host *host, struct pod_list pods);

/* Adds seats for the successors of pods that a disruption moves. */
void host_book_moves(const struct control *control, const struct placement *moves);
