/* The record of each command: what it set out to do, and what came of it. */
#pragma once

#include "control/autoscaler/disruption/command.h"

/* What the claim's machine costs in dollars per hour; 0 if its catalog does not say. */
double claim_price(const struct state *state, const struct node_claim *claim);

/* Logs the command, and notes the pods that it displaces. */
void record_start(struct command *command, struct pod_list pods, struct census *census);
void record_rollback(const struct command *command, const char *why);

/* Hears of a pod that waits for a node. A successor may ask for more than the pod before it. */
void record_note_successor(struct disrupter *disrupter, const struct pod *pod);

/* Hears of a pod that is being preempted. If that may be for a consolidation's pods, it counts as
 * displaced too: else a node that is bought back for it would pass for a saving, again and again.
 */
void record_note_victim(struct disrupter *disrupter, const struct pod *pod);

/* Charges a claim of the provisioner's to the commands whose pods it has seats for. */
void record_attribute_claim(struct disrupter *disrupter, const struct node_claim *claim);

/* How long after deleting its nodes the command waits for its pods' successors. */
int64_t record_patience_ms(const struct command *command);

/* Ends the command if its outcome is known, and tells its pools' paces. */
void record_settle(struct command *command, struct census *census);
