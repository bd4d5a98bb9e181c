/* The cluster's instances: finding, listing, naming and terminating them, in batches. An instance
 * that is not tagged as this cluster's counts as not found. */
#pragma once

#include "cloud/aws/context.h"

struct aws_instances *aws_instances_new(struct aws *aws);

/* Accepts NULL. Free its operations first. */
void aws_instances_free(struct aws_instances *instances);

void aws_instances_start(struct aws_instances *instances);
void aws_instances_stop(struct aws_instances *instances);

/* While started, it gives the claim's instance the tags with the node's name and the claim's, if
 * it lacks them. */
void aws_instances_node_seen(struct aws_instances *instances, const struct node_claim *claim,
                             const struct node *node);

/* provider_get, provider_terminate and provider_list. */
struct operation *aws_instances_get(struct aws_instances *instances, const struct instance_ref *ref,
                                    provider_reply_fn *done, void *context);
struct operation *aws_instances_terminate(struct aws_instances *instances,
                                          const struct instance_ref *ref, provider_reply_fn *done,
                                          void *context);
struct operation *aws_instances_list(struct aws_instances *instances, provider_reply_fn *done,
                                     void *context);

/* An instance as EC2 last described it. A string that EC2 did not give is "". */
struct aws_instance {
    const char *id;
    const char *provider_id;
    const char *state; /* "pending", "running", ... */
    const char *type;
    const char *zone;
    const char *image_id;
    const char *subnet_id;
    VEC(const char *) security_groups; /* IDs, sorted */
    const char *reservation_id;        /* only if it was launched as reserved */
    const char *instance_profile;      /* its name */
    const char *tenancy;
    const char *partition;
    const char *placement_group_id;
    const char *placement_group_name;
    bool spot;
    int64_t launched_ms;

    /* From its tags. */
    const char *pool_name;
    const char *class_name;
    const char *claim_name;
    const char *claim_uid;
    const char *batch_id;
    const char *class_hash;
    const char *name;
};

struct aws_instance_list {
    const struct aws_instance **items;
    uint32_t count;
    uint32_t capacity;
};

/* Those that were last heard of in a reservation, and not ending. Valid as below. */
struct aws_instance_list aws_instances_reserved(const struct aws_instances *instances,
                                                struct arena *arena);

/* NULL if it has not been described yet; every listing refreshes it. Valid until the next reply
 * from EC2. */
const struct aws_instance *aws_instances_cached(const struct aws_instances *instances,
                                                const char *provider_id);
