#include "state/pool_catalogs.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "state/internal.h"

struct entry {
    const struct catalog *listed;
    const struct catalog *overlaid;
};

/* Its arena holds all that it refers to. */
struct pool_catalogs {
    struct arena arena;
    bool current;
    struct overlay_ruling ruling;
    struct map *entries;  /* by pool */
    struct map *refusals; /* by overlay */
    VEC(const struct object *) changed;
};

struct pool_catalogs *pool_catalogs_new(void)
{
    return NEW(struct pool_catalogs);
}

void pool_catalogs_free(struct pool_catalogs *catalogs)
{
    arena_done(&catalogs->arena);
    free(catalogs);
}

static bool matters(const struct object *before, const struct object *after)
{
    enum kind kind = (after ? after : before)->kind;

    if (kind != KIND_NODE_OVERLAY && kind != KIND_NODE_POOL && kind != KIND_CATALOG)
        return false;
    if (!before || !after || kind == KIND_CATALOG)
        return true;

    /* A pool's labels name its class. */
    if (kind == KIND_NODE_POOL)
        return ((const struct node_pool *)before)->node_labels !=
               ((const struct node_pool *)after)->node_labels;

    int64_t generation = ((const struct node_overlay *)after)->generation;

    return !generation || generation != ((const struct node_overlay *)before)->generation;
}

void pool_catalogs_note(struct pool_catalogs *catalogs, const struct object *before,
                        const struct object *after)
{
    if (matters(before, after))
        catalogs->current = false;
}

static int compare_pools(const void *a, const void *b)
{
    return object_compare(&((const struct pool_catalog *)a)->pool->meta,
                          &((const struct pool_catalog *)b)->pool->meta);
}

static void work_out(struct pool_catalogs *catalogs, const struct state *state)
{
    struct arena *arena = &catalogs->arena;
    struct node_overlays overlays = {0};
    VEC(struct pool_catalog) pools = {0};

    STATE_EACH(struct node_overlay, overlay, state, KIND_NODE_OVERLAY) {
        object_retain(overlay);
        object_give(arena, overlay);
        vec_push_in(arena, &overlays, overlay);
    }
    STATE_EACH(struct node_pool, pool, state, KIND_NODE_POOL) {
        const struct catalog *listed =
            state_get(state, KIND_CATALOG, NULL, pool->spec.class_ref.key);

        if (listed && overlays.count)
            vec_push_in(arena, &pools, (struct pool_catalog){pool, listed});
    }
    vec_sort(&pools, compare_pools);
    catalogs->ruling = node_overlays_judge(overlays, pools.items, pools.count, arena);
    VEC_EACH(refusal, &catalogs->ruling.refused)
        map_put(catalogs->refusals, refusal->overlay->meta.name, refusal);
    VEC_EACH(item, &pools) {
        struct entry *entry = ARENA_NEW(arena, struct entry);

        entry->listed = item->catalog;
        entry->overlaid = node_overlays_apply(catalogs->ruling.accepted, item->pool, item->catalog);
        object_give(arena, entry->overlaid);
        map_put(catalogs->entries, item->pool->meta.name, entry);
        if (entry->overlaid != entry->listed)
            vec_push_in(arena, &catalogs->changed, &entry->overlaid->meta);
    }
}

static const struct pool_catalogs *current(const struct state *state)
{
    struct pool_catalogs *catalogs = state->pool_catalogs;

    if (!catalogs->current) {
        arena_done(&catalogs->arena);
        *catalogs = (struct pool_catalogs){.current = true};
        catalogs->entries = map_new_in(&catalogs->arena);
        catalogs->refusals = map_new_in(&catalogs->arena);
        work_out(catalogs, state);
    }
    return catalogs;
}

struct object_list state_pool_catalogs(const struct state *state)
{
    const struct pool_catalogs *catalogs = current(state);

    return (struct object_list){catalogs->changed.items, catalogs->changed.count};
}

const struct catalog *state_catalog(const struct state *state, const char *pool,
                                    const char *class_key)
{
    const struct catalog *listed = state_get(state, KIND_CATALOG, NULL, class_key);
    const struct entry *entry = pool ? map_get(current(state)->entries, pool) : NULL;

    return entry && entry->listed == listed ? entry->overlaid : listed;
}

const struct catalog *state_overlay_catalog(const struct state *state, const char *pool,
                                            const struct catalog *catalog)
{
    const struct entry *entry = pool ? map_get(current(state)->entries, pool) : NULL;

    if (entry && entry->listed == catalog)
        catalog = entry->overlaid;
    else if (entry && text_equal(entry->listed->meta.name, catalog->meta.name))
        return node_overlays_apply(current(state)->ruling.accepted,
                                   state_get(state, KIND_NODE_POOL, NULL, pool), catalog);
    object_retain(catalog);
    return catalog;
}

const struct overlay_refusal *state_overlay_refusal(const struct state *state, const char *name)
{
    return map_get(current(state)->refusals, name);
}
