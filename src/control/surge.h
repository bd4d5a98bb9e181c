/* The steps of a surge (model/surge.h) that need the cluster. */
#pragma once

#include "control/control.h"

/* Whether to release the pod before it is evicted. This and the next look at every pod. */
bool surge_is_needed(const struct state *state, const struct pod *pod);

/* Whether a released pod's Deployment has another that is Ready. */
bool surge_has_delivered(const struct state *state, const struct pod *pod);

/* Releases the pod from its ReplicaSet, as writer_patch. */
struct operation *surge_release(const struct control *control, const struct pod *pod,
                                int64_t until_ms, kube_reply_fn *done, void *context);
