/* The end of an instance, which the termination of a Node and that of a claim both see through. */
#pragma once

#include "control/autoscaler/fleet.h"

#define INSTANCE_POLL_MS (5 * SECOND_MS)

/* Part of a task's memory. It starts zeroed. */
struct shutdown {
    struct task *task;
    int64_t began_ms; /* when the provider first accepted */
    int64_t next_ms;
    bool gone;
};

/* Terminates the claim's instance and asks after it until `gone`. Returns the next deadline. */
int64_t shutdown_step(struct shutdown *shutdown, struct task *task, const struct node_claim *claim);

/* When the claim's pods must be gone, or NEVER_MS. Accepts NULL. */
int64_t claim_deadline_ms(const struct node_claim *claim);
