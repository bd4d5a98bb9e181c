/* Launching a claim's one instance with CreateFleet. */
#pragma once

#include "cloud/aws/context.h"

struct aws_launcher *aws_launcher_new(struct aws *aws);

/* Accepts NULL. Free its operations first. */
void aws_launcher_free(struct aws_launcher *launcher);

/* provider_batches. */
bool aws_launch_batches(const struct offering *offering);

/* provider_launch. */
struct operation *aws_launch(struct aws_launcher *launcher, const struct node_claim *claim,
                             provider_reply_fn *done, void *context);
