/* Sets of labels, interned: equal sets are one pointer. Annotations are held the same way.
 * Every reader takes NULL as the empty set. */
#pragma once

#include "model/interner.h"

struct label {
    const struct atom *key;
    const struct atom *value;
};

struct labels {
    struct shared shared;
    uint32_t count;
    struct label items[]; /* by key */
};

/* The empty set, a constant. */
RETURNS_NONNULL const struct labels *labels_none(void);

/* Frees a set that nobody holds; for its pool. */
void labels_destroy(void *labels);

/* Returns a new reference, never NULL. Of two items with one key, the later wins. */
const struct labels *labels_intern(struct interner *interner, const struct label *items,
                                   size_t count);

/* `base` with `over` laid on top; a new reference. */
const struct labels *labels_merge(struct interner *interner, const struct labels *base,
                                  const struct labels *over);

/* NULL if the key is absent. */
const struct atom *labels_get(const struct labels *labels, const struct atom *key);
const char *labels_get_text(const struct labels *labels, const char *key);

/* Whether the API server would accept the text as a label's key, or as its value. */
bool label_key_is_valid(const char *key);
bool label_value_is_valid(const char *value);

/* Whether the key's prefix is `domain` or a subdomain of it. */
bool label_key_in_domain(const char *key, const char *domain);
