/* One source's keys, kept fresh. Calls drive it: the first one near the keys' end starts a fetch,
 * and none waits while the old keys are good. */
#pragma once

#include "cloud/aws/api/internal.h"

struct aws_credentials *aws_credentials_new(struct aws_client *client,
                                            const struct aws_source *source);

/* Accepts NULL. */
void aws_credentials_free(struct aws_credentials *credentials);

/* Keys that last for this turn of the loop; or NULL, and the waiter waits. */
const struct aws_keys *aws_credentials_await(struct aws_credentials *credentials,
                                             struct aws_waiter *waiter);

/* AWS has refused these keys. If they are still the current ones, calls wait for a fetch. */
void aws_credentials_reject(struct aws_credentials *credentials, const struct aws_keys *keys);

const char *aws_credentials_name(const struct aws_credentials *credentials);

struct aws_keys aws_keys_copy(struct arena *arena, const struct aws_keys *keys);
