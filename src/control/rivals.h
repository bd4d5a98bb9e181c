/* Looks out for another autoscaler that leads under a Lease for which this one does not contend.
 * The two would launch for the same pods, and take away each other's nodes. */
#pragma once

#include "kube/election.h"
#include "state/state.h"

struct rivals;

struct rival_options {
    struct texts ignored; /* Leases, as "namespace/name"; borrowed */
};

/* Neither may free the lookout. */
struct rival_handler {
    /* Once: there is none, or the Leases may not be listed. The looking goes on. */
    void (*clear)(void *context);

    /* Once, before or after `clear`, and last. The error is ERROR_EXISTS, and gives the remedy. */
    void (*found)(void *context, const struct error *why);
};

/* `own` is NULL without an election. It and `state`, which should be synced, are borrowed. */
struct rivals *rivals_new(struct kube_cluster *cluster, const struct state *state,
                          const struct kube_election_options *own,
                          const struct rival_options *options, const struct rival_handler *handler,
                          void *context);
void rivals_free(struct rivals *rivals);

/* What `clear` is waiting for, or NULL once it has been called. */
const char *rivals_delay(const struct rivals *rivals);
