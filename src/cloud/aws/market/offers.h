/* A class's catalog from the listings, before any shortage is taken into account. */
#pragma once

#include "cloud/aws/aws.h"
#include "cloud/aws/market/listings.h"
#include "cloud/aws/resolved.h"

struct offers_request {
    const struct listings *listings;
    const struct aws_options *options;
    const char *key;                 /* the class's class_ref key */
    const struct json *class_object; /* NULL for AL2023's defaults */

    /* NULL makes a price list: every type whatever its image, default tenancy, and only offerings
     * with a price. Otherwise the others are listed as unavailable, or their nodes would drift. */
    const struct aws_resolved *resolved;
    struct {
        const struct ec2_zone *items; /* they may repeat */
        uint32_t count;
    } zones;
    const struct map *seen_memory; /* of int64_t, by offers_memory_key; may be NULL */
};

const char *offers_memory_key(struct arena *arena, const char *type, const char *image_id);

/* A reservation's offerings are UNLIMITED: the caller supplies the counts. The caller gets the one
 * reference. Returns NULL on an error, which names the class's field. */
MUST_CHECK struct catalog *offers_catalog_new(struct interner *interner,
                                              const struct offers_request *request,
                                              struct error *err);
