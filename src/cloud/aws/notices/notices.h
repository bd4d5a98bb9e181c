/* Interruptions, from the SQS queue that EventBridge fills and from EC2's status checks. They go
 * to the provider's `interruptions`. */
#pragma once

#include "cloud/aws/context.h"

struct aws_notices *aws_notices_new(struct aws *aws);

/* Accepts NULL. */
void aws_notices_free(struct aws_notices *notices);

void aws_notices_start(struct aws_notices *notices);
void aws_notices_stop(struct aws_notices *notices);

/* For provider_acknowledge. */
void aws_notices_acknowledge(struct aws_notices *notices, const char *id);
