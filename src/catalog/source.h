/* Which instance types a node class offers when there is no cloud to ask. */
#pragma once

#include "catalog/ec2.h"

struct catalog_source {
    struct ec2_market market;
    const struct json *kwok_types; /* for a KWOKNodeClass; NULL for its default ones */
    const struct json *file;       /* from catalog_file_load, for every class; or NULL */
};

/* `key` is the class's class_ref key, and `class_object` NULL for AL2023's defaults. The caller
 * gets the one reference; on an error, NULL. */
MUST_CHECK struct catalog *catalog_for_class(struct interner *interner, const char *key,
                                             const struct json *class_object,
                                             const struct catalog_source *source,
                                             struct error *err);
