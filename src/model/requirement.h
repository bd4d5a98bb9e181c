/* What a label may be. One algebra serves node selectors, node affinity, label selectors and
 * the requirements of pools and claims. */
#pragma once

#include "base/buf.h"
#include "model/labels.h"

/* The allowed values are `items`, or under `complement` all others, within the bounds.
 *
 *     In            items                  NotIn    complement, items, may_be_absent
 *     DoesNotExist  may_be_absent          Exists   complement
 *     Gt, Lt, Gte, Lte   complement, bounded
 *
 * Without `complement` the items already lie within the bounds, and `bounded` is false. */
struct requirement {
    const struct atom *key;
    const struct atom *const *items; /* by text */
    uint32_t count;
    uint32_t min_values; /* 0 if unset */
    bool complement;
    bool may_be_absent;
    bool bounded; /* only integers from `min` to `max`, inclusive */
    int64_t min;
    int64_t max;
};

/* All must hold. By key, each once; a key that is not listed may be anything, or absent. */
struct requirements {
    const struct requirement *items;
    uint32_t count;
};

/* A label selector. A missing selector selects nothing; an empty one, everything. */
struct selector {
    struct requirements requirements;
    bool present;
};

/* Node selector terms, of which one must hold. Empty terms match no node and are left out, so
 * `present` with no items allows nothing. matchFields are held under FIELD_NODE_NAME. */
struct node_terms {
    const struct requirements *items;
    uint32_t count;
    bool present;
};

/* `key In values`; the values are copied, sorted and made unique. */
struct requirement requirement_in(struct arena *arena, const struct atom *key,
                                  const struct atom *const *values, size_t count);

/* A NULL `value` asks whether the label may be absent. */
bool requirement_allows(const struct requirement *requirement, const struct atom *value);

/* Whether it allows no value, and not absence either. */
bool requirement_is_empty(const struct requirement *requirement);

/* What both allow, with the larger min_values. The result borrows atoms from both. */
struct requirement requirement_intersect(struct arena *arena, const struct requirement *a,
                                         const struct requirement *b);

/* Whether the intersection would allow anything. */
bool requirement_overlaps(const struct requirement *a, const struct requirement *b);

/* Whether `b` allows all that `a` does. */
bool requirement_implies(const struct requirement *a, const struct requirement *b);

/* Appends "key in [a, b]", "key > 2", "key is absent" and so on, shortening long lists. */
void requirement_describe(struct buf *out, const struct requirement *requirement);

/* Copies and sorts `items`, intersecting those with one key. */
struct requirements requirements_make(struct arena *arena, const struct requirement *items,
                                      size_t count);
struct requirements requirements_intersect(struct arena *arena, struct requirements a,
                                           struct requirements b);
const struct requirement *requirements_find(struct requirements requirements,
                                            const struct atom *key);

/* The first requirement that `labels` fail, or NULL. */
const struct requirement *requirements_unmet(struct requirements requirements,
                                             const struct labels *labels);

bool selector_matches(const struct selector *selector, const struct labels *labels);
