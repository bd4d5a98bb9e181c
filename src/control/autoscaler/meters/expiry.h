/* Drops the series that name a NodePool or a node class, a while after it has gone.
 *
 * Without this, a cluster whose pools come and go would pile up counters for ever. */
#pragma once

#include "control/controller.h"

/* Time for a scrape to see the last counts. */
#define SERIES_LINGER_MS (2 * MINUTE_MS)

/* A zeroed struct has nothing due. */
struct series_expiry {
    struct map due_ms; /* by the controller's key */
};

void series_expiry_done(struct series_expiry *expiry);

/* Hears that an object has gone, and wakes keys of `controller` for series_expiry_reconcile. */
void series_expiry_observe(struct series_expiry *expiry, struct controller *controller,
                           const struct object *gone);
int64_t series_expiry_reconcile(struct series_expiry *expiry, const struct task *task);
