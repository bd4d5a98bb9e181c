/* Whether a claim's instance differs from what its class would launch now. */
#pragma once

#include "cloud/aws/context.h"

/* provider_class_hash. */
struct spec_hash aws_class_hash(const struct aws *aws, const struct node_class *class,
                                struct arena *arena);

/* provider_drift. */
MUST_CHECK bool aws_drift(const struct aws *aws, const struct node_claim *claim,
                          const char **reason);
