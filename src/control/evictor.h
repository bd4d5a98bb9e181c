/* The one queue for the evictions of all of a cluster's drains.
 *
 * An evicted pod's successor is bound at once to whichever node is emptiest, so small pods that go
 * first can spoil the room that large ones need. The queue therefore sends the largest first, by
 * CPU and then memory, as the search for disruptions assumes. A pod that must wait holds up none.
 */
#pragma once

#include "control/control.h"

struct evictor;

/* `control` must follow disruption budgets. The operations must be freed before the evictor. */
struct evictor *evictor_new(const struct control *control);
void evictor_free(struct evictor *evictor);

/* Says that a drain is starting. The queue pauses briefly for others that start with it. */
void evictor_gather(struct evictor *evictor);

/* Queues one attempt, as writer_evict. `delay_ms` is 0 for a pod's first. A later one is sent
 * after that delay, or as soon as the pod's disruption budget has room. The attempt takes up a
 * place until its operation is freed. */
struct operation *evictor_evict(struct evictor *evictor, const struct pod *pod, int64_t delay_ms,
                                kube_reply_fn *done, void *context);
