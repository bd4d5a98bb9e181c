/* `tenon catalog --provider aws`: what the region sells now. */
#pragma once

#include "cloud/aws/aws.h"

/* Waits for AWS. `class` may be NULL. Nothing built in stands in for a call that fails. The caller
 * gets the one reference; on an error, NULL. */
MUST_CHECK struct catalog *catalog_from_aws(struct interner *interner,
                                            const struct node_class *class,
                                            const struct aws_options *options, struct error *err);
