#include "fit/label_index.h"

#include "model/names.h"

/* The hostname tells nodes apart best. */
static const struct requirement *find_anchor(struct requirements needs)
{
    const struct requirement *anchor = NULL;

    VEC_EACH(need, &needs)
        if (!need->complement && !need->may_be_absent && need->count == 1 &&
            need->key != KNOWN(FIELD_NODE_NAME) && (!anchor || need->key == KNOWN(LABEL_HOSTNAME)))
            anchor = need;
    return anchor;
}

static struct label_bucket *bucket_for(struct label_index *index, struct label label,
                                       struct arena *arena)
{
    bool known = false;

    VEC_EACH(key, &index->keys)
        known |= *key == label.key;
    if (!known)
        vec_push_in(arena, &index->keys, label.key);
    if (!index->by_label)
        index->by_label = map_new_in(arena);

    struct map_entry *entry = map_entry_for(index->by_label, &label, sizeof(label));

    if (!entry->value)
        entry->value = ARENA_NEW(arena, struct label_bucket);
    return entry->value;
}

void label_index_add(struct label_index *index, struct requirements needs, const void *item,
                     struct arena *arena)
{
    const struct requirement *anchor = find_anchor(needs);
    struct label_bucket *bucket =
        anchor ? bucket_for(index, (struct label){anchor->key, anchor->items[0]}, arena)
               : &index->loose;

    vec_push_in(arena, bucket, item);
}

const struct label_bucket *label_index_next(const struct label_index *index,
                                            const struct labels *labels, uint32_t *cursor)
{
    while (*cursor < index->keys.count) {
        const struct atom *key = index->keys.items[(*cursor)++];
        struct label label = {key, labels_get(labels, key)};
        const struct label_bucket *bucket = map_get_bytes(index->by_label, &label, sizeof(label));

        if (bucket)
            return bucket;
    }
    return (*cursor)++ == index->keys.count ? &index->loose : NULL;
}
