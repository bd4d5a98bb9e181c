/* For controllers that may have to write to every claim at once. A request that waits for the rate
 * limit holds several KiB and delays more urgent ones; a key that waits costs next to nothing. */
#pragma once

#include "control/controller.h"

#define BACKLOG_LIMIT 128
#define BACKLOG_RETRY_MS 500

/* Whether the task should come back later instead of starting a request. Its controller's tasks
 * must have no memory, so that each of the others stands for a request. */
static inline bool backlog_is_full(const struct task *task)
{
    return map_count(&task->controller->tasks) > BACKLOG_LIMIT;
}
