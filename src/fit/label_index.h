/* Finds, among many things that are each tied to some nodes, those that may be within reach of one.
 * Most, such as local disks, need one value of one label. A zeroed index is empty. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "model/requirement.h"

struct label_bucket {
    const void **items;
    uint32_t count;
    uint32_t capacity;
};

struct label_index {
    VEC(const struct atom *) keys;
    struct map *by_label;      /* struct label -> struct label_bucket */
    struct label_bucket loose; /* those that need no one value */
};

/* `item` is out of reach of nodes that fail `needs`. */
void label_index_add(struct label_index *index, struct requirements needs, const void *item,
                     struct arena *arena);

/* The next bucket for a node with these labels from `*cursor` (start at 0), or NULL. Its items are
 * in the order in which they were added, and have yet to be checked against the node. */
const struct label_bucket *label_index_next(const struct label_index *index,
                                            const struct labels *labels, uint32_t *cursor);
