/* The made-up instance types that a KWOKNodeClass launches. */
#pragma once

#include "codec/json.h"
#include "model/catalog.h"

#define KWOK_GROUP "karpenter.kwok.sh"

/* `types` is the array of an instance types file, or NULL for the 144 default types. `key` is the
 * class's class_ref key. The caller gets the one reference; on an error, NULL. */
MUST_CHECK struct catalog *kwok_catalog_new(struct interner *interner, const char *key,
                                            const struct json *types, struct error *err);
