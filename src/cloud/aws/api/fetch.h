/* Asking a source for keys, once. */
#pragma once

#include "cloud/aws/api/internal.h"

/* `keys` is NULL on an error. Both last until the callback returns. */
typedef void aws_fetch_fn(void *context, const struct aws_keys *keys, const struct error *err);

/* `base` holds the credentials of the source's base, if it has one. */
struct operation *aws_fetch(struct aws_client *client, const struct aws_source *source,
                            struct aws_credentials *base, aws_fetch_fn *done, void *context);
