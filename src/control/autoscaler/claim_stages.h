/* The stages of a claim's start, which claim_lifecycle.c runs in order.
 *
 * Each either starts a request through the task, or records in `edit` how far the claim has come.
 * Each returns its next deadline. */
#pragma once

#include "control/autoscaler/fleet.h"

#define LAUNCH_TIMEOUT_MS (5 * MINUTE_MS)
#define REGISTRATION_TIMEOUT_MS (15 * MINUTE_MS)

/* A claim is given up by turning a condition False with one of these reasons; deletion follows.
 * The verdict thus survives a restart, and others learn of it by watching. */
#define REASON_NO_CAPACITY "InsufficientCapacityError"
#define REASON_CLASS_NOT_READY "NodeClassNotReady"
#define REASON_LAUNCH_TIMEOUT "LaunchTimeout"
#define REASON_REGISTRATION_TIMEOUT "RegistrationTimeout"

#define NOT_JOINED_MESSAGE "no Node has this claim's provider ID"

struct claim_failure {
    const char *condition;
    const char *reason;
    const char *metric_reason;
    bool timeout; /* otherwise the provider has said that there is no instance */
};

/* Why the claim was given up, or NULL. Accepts NULL. */
const struct claim_failure *claim_failure_of(const struct node_claim *claim);

/* How long the claim may wait for Launched or Registered, and when that wait runs out. */
int64_t claim_timeout_ms(const struct task *task, const struct node_claim *claim,
                         const char *condition);
int64_t claim_timeout_at(const struct task *task, const struct node_claim *claim,
                         const char *condition);

int64_t claim_launch(struct task *task, const struct node_claim *claim, struct status_edit *edit);
void claim_launch_forget(void *memory);

int64_t claim_register(struct task *task, const struct node_claim *claim, struct status_edit *edit);
int64_t claim_initialize(struct task *task, const struct node_claim *claim,
                         struct status_edit *edit);
