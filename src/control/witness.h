/* Has the API server confirm what the cache says of one object, before something is deleted on the
 * strength of it. A list may have been wrong, and a watch can hang for a minute unnoticed. */
#pragma once

#include "control/controller.h"

/* Part of a task's memory, for one object. It starts zeroed. */
struct witness {
    struct task *task;
    enum kind kind;
    char name[256];
    int64_t good_until_ms; /* monotonic */
};

/* Whether the cache has just been brought into line with the server on this object, which has no
 * namespace and need not exist. If not, the task asks: return NEVER_MS, and look at the cache again
 * in the next run. An empty name needs no witness. */
bool witness_confirms(struct witness *witness, struct task *task, enum kind kind, const char *name);
