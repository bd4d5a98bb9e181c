/* What the autoscaler's controllers share, and the table that lists them. */
#pragma once

#include "control/autoscaler/autoscaler.h"
#include "control/status.h"
#include "model/names.h"

#define CONDITION_DRAINED "Drained"
#define CONDITION_VOLUMES_DETACHED "VolumesDetached"

/* How long to wait before asking again whether the cache is current. */
#define STALE_RETRY_MS SECOND_MS

struct fleet {
    struct control control;
    struct provider *provider;
    struct manager *manager;
    struct autoscaler_settings settings;
};

struct controller_table autoscaler_table(void);

extern const struct controller_ops PROVISIONER;
extern const struct controller_ops STATIC_SURPLUS;
extern const struct controller_ops STEERING;
extern const struct controller_ops DISRUPTION;
extern const struct controller_ops CLAIM_LIFECYCLE;
extern const struct controller_ops CLAIM_TERMINATION;
extern const struct controller_ops CLAIM_POD_EVENTS;
extern const struct controller_ops CLAIM_MARKS;
extern const struct controller_ops CLAIM_EXPIRATION;
extern const struct controller_ops CLAIM_CONSISTENCY;
extern const struct controller_ops CLAIM_CAPACITY_TYPE;
extern const struct controller_ops CLAIM_GARBAGE;
extern const struct controller_ops INSTANCE_GARBAGE;
extern const struct controller_ops INTERRUPTION;
extern const struct controller_ops NODE_REPAIR;
extern const struct controller_ops POOL_HASH;
extern const struct controller_ops CLASS_HASH;
extern const struct controller_ops NODE_TERMINATION;
extern const struct controller_ops POOL_VALIDATION;
extern const struct controller_ops POOL_READINESS;
extern const struct controller_ops POOL_HEALTH;
extern const struct controller_ops POOL_COUNTER;
extern const struct controller_ops NODE_OVERLAY_STATUS;
extern const struct controller_ops BUFFER_STATUS;
extern const struct controller_ops REPORTER;
extern const struct controller_ops METERS;

const struct fleet *fleet_of(const struct control *control);

/* Whether the provider serves this kind of class. What refers to another is left alone. */
bool fleet_serves(const struct control *control, const struct class_ref *ref);

/* The claim or pool of the task's key as the server last gave it; NULL if there is none, or it is
 * another provider's. */
const struct node_claim *task_claim(const struct task *task);
const struct node_pool *task_pool(const struct task *task);

/* The claim's Node as the state has it, or NULL. */
const struct node *claim_node(const struct state *state, const struct node_claim *claim);

/* The pool that the claim is labelled with, or NULL. */
const struct node_pool *claim_pool(const struct state *state, const struct node_claim *claim);

/* The counter by reason, nodepool and capacity_type. */
struct metric *claims_disrupted_metric(struct metrics *metrics);

/* The name of the claim that has this Node's provider ID, or NULL. */
const char *node_claim_name(const struct state *state, const struct node *node);

/* The pool that a Node or claim is labelled with, or "". */
const char *pool_name_of(const void *object);

/* Whether a change made a claim's condition True. False for a claim that came or went. */
bool claim_became(const struct node_claim *before, const struct node_claim *after,
                  const char *condition);

/* Adds an owner reference to `metadata` that blocks the owner's foreground deletion. */
void metadata_add_owner(struct json *metadata, const struct object *owner);

/* An observer that wakes a claim's key when it or its Node changes, or when its pool or class is
 * edited. */
void wake_claims(struct controller *controller, enum kind kind, const void *before,
                 const void *after);

/* An observer that wakes a pool's key when it changes, and those of a class's pools. */
void wake_pools(struct controller *controller, enum kind kind, const void *before,
                const void *after);

/* Derives the pool's Ready condition, then is status_write. */
bool pool_status_write(struct status_edit *edit, struct task *task);
