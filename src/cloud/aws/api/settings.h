/* What the environment and the profile say about reaching AWS. It is read once. */
#pragma once

#include "cloud/aws/api/services.h"
#include "cloud/aws/api/source.h"

struct aws_settings {
    const char *region;                       /* NULL if only the instance metadata knows it */
    const char *endpoints[AWS_SERVICE_COUNT]; /* without a final slash; NULL for AWS's own */
    struct aws_variant variant;
    const char *ca_pem;       /* or NULL */
    const char *metadata_url; /* NULL if the instance metadata is disabled */
    int64_t max_attempts;
    const struct aws_source *source;
};

MUST_CHECK bool aws_settings_load(const struct aws_client_options *options, struct arena *arena,
                                  struct aws_settings *out, struct error *err);

/* Whether `region` can stand in a host name. */
bool aws_region_is_valid(const char *region);
