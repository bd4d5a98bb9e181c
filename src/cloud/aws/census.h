/* What the NodeClaims use, listed afresh from the API server: deletions must not trust a cache. */
#pragma once

#include "cloud/aws/context.h"

/* Lasts until the operation is freed. */
struct claim_census {
    struct map by_class;   /* a class's name, to the name of one of its claims */
    struct map by_profile; /* likewise */
    struct map by_provider_id;
    struct map unannotated; /* by_class, for the claims that do not say which profile they have */
};

typedef void census_fn(void *context, const struct claim_census *census);

/* Keeps trying until the list succeeds. */
struct operation *claim_census_start(struct aws *aws, census_fn *done, void *context);
