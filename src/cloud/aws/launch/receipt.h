/* What a claim is told of the instance that it was launched as. */
#pragma once

#include "cloud/aws/launch/instances.h"

/* `class` may be NULL, and its catalog may no longer have the instance's offering; the result
 * then says only what the instance shows. It lives in `arena`. */
struct instance receipt_for(struct aws *aws, struct arena *arena, const struct aws_class *class,
                            const struct node_claim *claim, const struct aws_instance *instance);
