/* Gets a pod's WaitForFirstConsumer claims bound, between choosing its node and binding it.
 *
 * It sets volumes aside for claims, or names the node to their provisioners, and then waits for the
 * volume controller. It remembers nothing: whoever tries the pod next, in this process or another,
 * finds what was written on the objects and carries on from there. */
#pragma once

#include "control/control.h"
#include "model/profile.h"

struct volume_binder;

/* `control` must outlive it, and follow placer_kinds. Free its operations first. */
struct volume_binder *volume_binder_new(const struct control *control);
void volume_binder_free(struct volume_binder *binder);

/* `err` is NULL once every claim is bound to a volume that the node can reach. Otherwise its text
 * says what went wrong, and the pod is to be scheduled again after a backoff. */
typedef void volumes_bound_fn(void *context, const struct error *err);

/* Call it in the turn in which the placer chose the node. NULL means that there is nothing to wait
 * for: bind the pod now. Otherwise the chosen volumes show as taken in the state from now on, which
 * ends the life of pointers borrowed from it, and the caller keeps the pod's room (placer_reserve).
 *
 * `done` runs once, from the loop, within the profile's bind timeout. The caller frees the
 * operation, before, during or after that; doing so early gives back what is not yet written. */
struct operation *volume_binder_bind(struct volume_binder *binder, const struct pod *pod,
                                     const char *node_name, const struct profile *profile,
                                     volumes_bound_fn *done, void *context);
