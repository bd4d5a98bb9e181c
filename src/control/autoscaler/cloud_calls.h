/* The provider's requests, as a task's one request: timed, and with their errors counted.
 * Each returns NEVER_MS, for reconcile to return. */
#pragma once

#include "control/autoscaler/fleet.h"

/* These pass the task to `done` as its context. */
int64_t task_launch(struct task *task, const struct node_claim *claim, provider_reply_fn *done);
int64_t task_get_instance(struct task *task, const struct instance_ref *ref,
                          provider_reply_fn *done);
int64_t task_list_instances(struct task *task, provider_reply_fn *done);

int64_t task_terminate(struct task *task, const struct instance_ref *ref, provider_reply_fn *done,
                       void *context);
