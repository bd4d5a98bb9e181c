/* What is known of the cluster's instances: what EC2 has described, and what has been launched but
 * may not show yet, since EC2's descriptions lag behind its launches. */
#pragma once

#include "cloud/aws/launch/batcher.h"
#include "cloud/aws/launch/instances.h"

/* How long an instance that is known to have been launched may be missing from descriptions. */
#define LAUNCHED_LAG_MS (5 * MINUTE_MS)

/* How long one that may have been launched is waited for. */
#define DOUBTED_LAG_MS MINUTE_MS

struct aws_instances {
    struct aws *aws;
    struct batcher *batchers[BATCH_KIND_COUNT];
    struct map known;    /* by instance ID */
    struct map launches; /* recent ones, by claim UID, batch ID or "ID/INDEX" */
    struct map absences; /* of int64_t, by instance ID: since when EC2 has denied it; monotonic */
    struct namer *namer; /* NULL unless started */
};

void inventory_done(struct aws_instances *instances);

/* The instance ID within "aws:///ZONE/ID", or NULL if it is not of that form. */
const char *provider_id_instance(const char *provider_id);

/* Whether it is terminated, or on its way there. */
bool aws_instance_is_ending(const struct aws_instance *instance);

/* Keeps an item of DescribeInstances. Returns NULL if it is not this cluster's. What these two
 * return lasts until the instance is next described. */
const struct aws_instance *inventory_described(struct aws_instances *instances,
                                               const struct json *item);

/* Keeps what a fleet has launched. NULL strings count as "". */
const struct aws_instance *inventory_launched(struct aws_instances *instances,
                                              const struct aws_instance *instance);

/* Keeps all that a batch's fleet has launched, and whose each instance is. */
void inventory_batch_launched(struct aws_instances *instances, const struct launch_batch *batch,
                              const struct aws_instance *launched, uint32_t count);

/* Says whether a request that may launch for this claim UID or batch ID lacks a definite answer. */
void inventory_doubt(struct aws_instances *instances, const char *owner, bool doubted);

/* Forgets what has not been heard of since then, on the monotonic clock, and is not recent. */
void inventory_prune(struct aws_instances *instances, int64_t since_ms);

/* Lasts until the callback returns, even if that frees the operation. */
struct finding {
    struct error error;
    VEC(const struct aws_instance *) instances; /* those that are ending last; then oldest first */
    bool doubted;                               /* if there is none, one may yet show */
    bool left_out;     /* the fleet of the claim's batch ended with none for it */
    bool batch_is_old; /* that fleet ran so long ago that EC2 may have forgotten its token */
};

typedef void finding_fn(void *context, const struct finding *finding);

/* Asks EC2 for the instance with the provider ID or, without one, for those tagged as the claim's,
 * and then for its share of its batch. A recent launch is found even if EC2 leaves it out. */
struct operation *inventory_find(struct aws_instances *instances, const struct instance_ref *ref,
                                 finding_fn *done, void *context);

/* What a recent reply to the batch's fleet gave this member, without asking EC2. */
struct finding inventory_share(const struct aws_instances *instances, struct arena *arena,
                               const struct launch_batch *batch);
