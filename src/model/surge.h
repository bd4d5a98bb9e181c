/* The annotation tenon.sh/surge: a Deployment's only pod stays until its successor is Ready.
 *
 * A drain releases the pod from its ReplicaSet by taking away the label pod-template-hash. The
 * ReplicaSet then makes a new pod, while Services and disruption budgets still count the old one.
 * The same write adds two labels, which are all that a later process needs to carry on. */
#pragma once

#include "model/pod.h"

#define LABEL_TEMPLATE_HASH "pod-template-hash"
#define LABEL_SURGE_OF "tenon.sh/surge-of"       /* a surge_family */
#define LABEL_SURGE_UNTIL "tenon.sh/surge-until" /* seconds since the Unix epoch */

#define SURGE_DEFAULT_MS (10 * MINUTE_MS)

/* Stands for a Deployment's name, which may be too long for a label. */
struct surge_family {
    char text[17];
};

/* That of the pod's Deployment; empty if it has none, or has been released. */
struct surge_family surge_family_of(const struct pod *pod);

/* Whether it asks for a surge and could have one, if it is its ReplicaSet's only pod. */
bool pod_wants_surge(const struct pod *pod);

/* When a released pod stops waiting for its successor. */
int64_t pod_surge_until_ms(const struct pod *pod);

/* Whether releasing the pod would take it out from under the budget, which rules out a surge. */
bool disruption_budget_forbids_surge(const struct disruption_budget *budget, const struct pod *pod);

/* Whether a budget that covers the pod, and has no room, would have some after a surge. */
bool disruption_budget_yields_to_surge(const struct disruption_budget *budget,
                                       const struct pod *pod);
