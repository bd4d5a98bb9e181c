/* Catalog files: what `tenon catalog` writes and `--catalog` reads. docs/catalog.md has the format.
 *
 * No figure stands in a file twice, so that editing one cannot leave another stale. */
#pragma once

#include "catalog/ec2.h"

#define CATALOG_MIB (1 << 20)

/* Reads and checks a catalog file or a KWOK instance types file. Returns NULL on an error, which
 * names the file. */
MUST_CHECK struct json *catalog_file_load(const char *path, struct error *err);

/* The same for KWOK's alone. */
MUST_CHECK struct json *kwok_types_load(const char *path, struct error *err);

/* The first field of a loaded file that means nothing to tenon, or NULL. */
const char *catalog_file_unknown_field(const struct json *file);

/* `market` and the built-in table supply what the file leaves out. `key` is the class's class_ref
 * key. The caller gets the one reference; on an error, NULL. */
MUST_CHECK struct catalog *catalog_file_read(struct interner *interner, const char *key,
                                             const struct json *file,
                                             const struct ec2_market *market, struct error *err);

/* Leaves out the spot prices that follow from `spot_discount`. The caller owns the result. */
struct json *catalog_file_encode(const struct catalog *catalog, double spot_discount);
