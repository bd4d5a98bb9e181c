/* A machine as the cache knows it: a Node, a NodeClaim or a pair of them, and its pods.
 *
 * Snapshots share hosts. The cache copies a host before changing one that is shared. */
#pragma once

#include "base/vec.h"
#include "model/node.h"
#include "model/pod.h"

struct host {
    uint32_t refs;
    const struct node *node;        /* NULL until the machine joins */
    const struct node_claim *claim; /* NULL if no claim asked for it */
    VEC(const struct pod *) pods;   /* bound and not terminal, in no particular order */

    bool condemned;             /* a disruption command has chosen it */
    int64_t nominated_until_ms; /* a plan recently chose it for a pending pod */

    /* Until then, the pods that the plan expects on it, those that it had already included. */
    struct seat_vector booked;
};

/* The Node's name; the claim's until there is a Node. */
const char *host_name(const struct host *host);

/* The claim's labels until its Node has registered; then the Node's. */
const struct labels *host_labels(const struct host *host);

/* Whether it is a Node without a claim, or one whose claim has finished starting it. */
bool host_is_initialized(const struct host *host);

/* Whether it is being deleted or is condemned, so that its pods need room elsewhere. */
bool host_is_leaving(const struct host *host);

/* Its bookings that still stand and, `with_claim`, its claim's seats, less the pods that it has. */
struct seats host_vacant_seats(const struct host *host, bool with_claim, int64_t now_ms,
                               struct arena *arena);

/* What it has now or, until it is initialized, what the claim expects where the Node says 0. */
struct resources host_capacity(const struct host *host, struct arena *arena);
struct resources host_allocatable(const struct host *host, struct arena *arena);

/* The taints that pods must tolerate. Until it is initialized, those that it will shed are left
 * out. A cordon counts as its taint. */
struct taints host_taints(const struct host *host, struct arena *arena);
