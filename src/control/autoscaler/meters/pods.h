/* How long pods take to be bound, and to be Ready. */
#pragma once

#include "base/map.h"
#include "control/control.h"

struct pod_meters {
    struct metric *bound_seconds;
    struct metric *startup_seconds;

    /* The UIDs of pods that have left Pending and not yet been Ready. Nothing else in the cache
     * tells them from those that were Ready once. */
    struct map warming;
};

void pod_meters_init(struct pod_meters *meters, const struct control *control);
void pod_meters_done(struct pod_meters *meters);

/* `after` is NULL for a pod that has gone. */
void pod_meters_observe(struct pod_meters *meters, const struct pod *before,
                        const struct pod *after, int64_t now_ms);
