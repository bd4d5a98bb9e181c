#include "fit/memo.h"

#include "base/vec.h"

void memo_add_pointer(struct buf *key, const void *pointer)
{
    buf_add(key, &pointer, sizeof(pointer));
}

void memo_add_number(struct buf *key, int64_t number)
{
    buf_add(key, &number, sizeof(number));
}

void memo_add_requirements(struct buf *key, struct requirements requirements)
{
    memo_add_number(key, requirements.count);
    VEC_EACH(requirement, &requirements) {
        memo_add_pointer(key, requirement->key);
        memo_add_number(key, (int64_t)requirement->count << 3 | requirement->complement << 2 |
                                 requirement->may_be_absent << 1 | requirement->bounded);
        VEC_EACH(value, requirement)
            memo_add_pointer(key, *value);
        if (requirement->bounded) {
            memo_add_number(key, requirement->min);
            memo_add_number(key, requirement->max);
        }
    }
}

void memo_add_terms(struct buf *key, const struct node_terms *terms)
{
    memo_add_number(key, terms->present ? (int64_t)terms->count : -1);
    VEC_EACH(term, terms)
        memo_add_requirements(key, *term);
}

void memo_add_tolerations(struct buf *key, struct tolerations tolerations)
{
    memo_add_number(key, tolerations.count);
    VEC_EACH(toleration, &tolerations) {
        memo_add_pointer(key, toleration->key);
        memo_add_pointer(key, toleration->value);
        memo_add_number(key, toleration->effect);
    }
}

void **memo_slot(struct map *map, const struct buf *key)
{
    return &map_entry_for(map, buf_text(key), key->length)->value;
}

uint32_t *memo_tally(struct map *map, const void *owner, struct arena *arena)
{
    struct map_entry *entry = map_entry_for(map, (const void *)&owner, sizeof(owner));

    if (!entry->value)
        entry->value = ARENA_NEW(arena, uint32_t);
    return entry->value;
}
