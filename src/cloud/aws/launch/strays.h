/* Gives a claim of Karpenter's the stray (cloud/stray.h) that was launched for it, or one as good.
 */
#pragma once

#include "cloud/aws/launch/inventory.h"
#include "cloud/stray.h"

struct strays *strays_new(struct aws *aws);

/* Free its operations first. */
void strays_free(struct strays *strays);

/* Finds at most one instance, which no other claim is given. `claim` must outlive the operation. */
struct operation *strays_find(struct strays *strays, const struct node_claim *claim,
                              finding_fn *done, void *context);

/* Whether Karpenter could have launched the instance for the claim. */
bool stray_suits(struct aws *aws, const struct aws_instance *instance,
                 const struct node_claim *claim);
