/* Gives instances their node's name as the tag `Name`, one a second: the account's allowance of
 * CreateTags requests is shared, and names can wait. */
#pragma once

#include "cloud/aws/launch/instances.h"

struct namer *namer_new(struct aws_instances *instances);

/* Accepts NULL. */
void namer_free(struct namer *namer);

/* Adds the claim's name too, which a batch's instance lacks. A tag that is set stays as it is. */
void namer_add(struct namer *namer, const struct node_claim *claim, const char *name);
