/* Gives instances their node's name as the tag `Name`, one a second: the account's allowance of
 * CreateTags requests is shared, and names can wait. */
#pragma once

#include "cloud/aws/launch/instances.h"

struct namer *namer_new(struct aws_instances *instances);

/* Accepts NULL. */
void namer_free(struct namer *namer);

/* An instance that has a name keeps it. */
void namer_add(struct namer *namer, const char *provider_id, const char *name);
