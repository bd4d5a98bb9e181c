/* What the controllers share that delete a claim outright, without a replacement or a budget. */
#pragma once

#include "control/autoscaler/fleet.h"
#include "control/witness.h"
#include "solve/candidacy.h"

/* Whether candidacy lets the method take the claim now. It takes a snapshot, so ask it last. */
bool removal_allowed(const struct control *control, const struct node_claim *claim,
                     enum disruption_method method);

/* Whether the claim's pool has tenon.sh/pause. */
bool removal_paused(const struct control *control, const struct node_claim *claim);

/* Part of a task's memory. It starts zeroed. */
struct removal {
    struct task *task;
    struct witness pool_witness;
    char reason[48];
    char pool[64];
    char capacity_type[64];
    char claim[256];
    bool deleted;
};

/* As witness_confirms, for the claim's pool: a wrong view might lack its pause, or a new size. */
bool removal_confirms_pool(struct removal *removal, struct task *task,
                           const struct node_claim *claim);

/* Deletes the claim as task_delete does and, once that has succeeded, logs and counts it under
 * `reason`, the metric's label. `removal` must outlast the request. */
int64_t removal_start(struct removal *removal, struct task *task, const struct node_claim *claim,
                      const char *reason);

/* Moves a deleted claim's deadline to now, so that nothing holds up its drain. Returns false if
 * it has passed already. It follows the deletion, lest a claim that stays be left unprotected. */
bool removal_force(struct task *task, const struct node_claim *claim);
