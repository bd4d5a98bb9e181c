/* What the makers of catalogs have in common. */
#pragma once

#include "base/vec.h"
#include "model/catalog.h"

struct catalog_builder {
    struct interner *interner;
    struct catalog *catalog;
    struct arena *arena; /* the catalog's */
    VEC(struct instance_type) types;
    VEC(const struct atom *) label_keys;
    VEC(struct label) labels; /* of the set being gathered; it holds their values */
};

void catalog_builder_init(struct catalog_builder *builder, struct interner *interner,
                          const char *key);

/* An atom that the catalog holds. */
const struct atom *catalog_builder_atom(struct catalog_builder *builder, const char *text);

/* The same, and declares it a label that the provider decides. */
const struct atom *catalog_builder_key(struct catalog_builder *builder, const char *text);

/* Adds to the set being gathered, unless `value` is NULL. */
void catalog_builder_label(struct catalog_builder *builder, const struct atom *key,
                           const char *value);

/* Ends the set being gathered. The catalog holds it. */
const struct labels *catalog_builder_take_labels(struct catalog_builder *builder);

/* Sorts the types and ends the builder. The caller gets the one reference. */
struct catalog *catalog_builder_finish(struct catalog_builder *builder);

/* The same for what a file gave. Returns NULL unless it was `valid` and names each type once. */
MUST_CHECK struct catalog *catalog_builder_finish_checked(struct catalog_builder *builder,
                                                          bool valid, struct error *err);
