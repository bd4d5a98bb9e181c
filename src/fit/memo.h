/* Keys for remembering work by content. Atoms enter by address, so a key says only whether two
 * things are equal; nothing may be ordered by it. */
#pragma once

#include "base/map.h"
#include "model/pod_class.h"

void memo_add_pointer(struct buf *key, const void *pointer);
void memo_add_number(struct buf *key, int64_t number);
void memo_add_requirements(struct buf *key, struct requirements requirements);
void memo_add_terms(struct buf *key, const struct node_terms *terms);
void memo_add_tolerations(struct buf *key, struct tolerations tolerations);

/* Where the value for `key` is kept; it holds NULL at first, and does not move. */
void **memo_slot(struct map *map, const struct buf *key);

/* The count that `map` keeps for `owner`, zero at first. */
uint32_t *memo_tally(struct map *map, const void *owner, struct arena *arena);
