/* A controller's runs and its queue, under the names of controller-runtime's metrics.
 *
 * A run lasts from reconcile until the request that it started, if any, has ended. */
#pragma once

#include "control/controller.h"

struct run_meters *run_meters_new(const struct controller *controller);
void run_meters_free(struct run_meters *meters);

/* Call from the queue's callback. */
void run_meters_begin(struct task *task);

/* `result` is success, error, requeue or requeue_after. */
void run_meters_end(struct task *task, const char *result);
