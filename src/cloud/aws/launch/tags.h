/* The tags by which instances and templates are known to be this cluster's, and a claim's. */
#pragma once

#include "cloud/aws/context.h"

#define TAG_CLAIM_UID "tenon.sh/nodeclaim-uid"
#define TAG_BATCH "tenon.sh/launch-batch"    /* its ID, in place of a claim's name and UID */
#define TAG_CLASS_HASH "tenon.sh/class-hash" /* "VERSION/HASH", of the class at the launch */
#define TAG_NAME "Name"

/* Whether a `tagSet` names this cluster, a pool and an EC2NodeClass. The cluster alone would not
 * do: managed node groups and EKS Auto Mode name it too. */
bool tags_are_ours(const struct aws *aws, const struct json *tag_set);

/* Narrows a listing to this cluster. Check each item with tags_are_ours all the same. */
void tags_filter_cluster(const struct aws *aws, struct json *parameters);
