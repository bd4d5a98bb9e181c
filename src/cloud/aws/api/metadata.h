/* Reading from the machine's own services: the instance metadata and a container's agent. */
#pragma once

#include "net/platform.h"

/* `text` is NULL on an error, which never quotes what the service sent. */
typedef void aws_metadata_fn(void *context, const char *text, const struct error *err);

/* Reads `path` by IMDSv2. A path that ends in a slash is a list, whose first entry is read. */
struct operation *aws_metadata_read(struct platform *platform, const char *endpoint,
                                    const char *path, aws_metadata_fn *done, void *context);

/* `authorization` and `ca_pem` may be NULL. */
struct operation *aws_agent_read(struct platform *platform, const char *url,
                                 const char *authorization, const char *ca_pem,
                                 aws_metadata_fn *done, void *context);
