/* Snapshots. Bound pods are reached through their hosts, so taking one never visits them. */
#include "state/snapshot.h"

#include "base/alloc.h"
#include "base/text.h"
#include "model/catalog.h"
#include "model/object_sort.h"
#include "state/internal.h"
#include "state/pool_catalogs.h"

static int compare_objects(const void *a, const void *b)
{
    return object_compare(*(const struct object *const *)a, *(const struct object *const *)b);
}

static struct object_list pin_objects(const struct object_set *set)
{
    VEC(const struct object *) objects = {0};
    uint32_t cursor = 0;

    for (const struct object *object; (object = table_next(&set->table, &cursor));) {
        object_retain(object);
        vec_push(&objects, object);
    }
    objects_sort(objects.items, objects.count);
    return (struct object_list){objects.items, objects.count};
}

void state_set_gates(struct state *state, struct gates gates)
{
    state->gates = gates;
}

static struct object_list pin_pool_catalogs(const struct state *state)
{
    VEC(const struct object *) pinned = {0};
    struct object_list changed = state_pool_catalogs(state);

    VEC_EACH(catalog, &changed) {
        object_retain(*catalog);
        vec_push(&pinned, *catalog);
    }
    return (struct object_list){pinned.items, pinned.count};
}

static void unpin(struct object_list objects)
{
    VEC_EACH(object, &objects)
        object_release(*object);
    free((void *)objects.items);
}

struct snapshot *snapshot_take(struct state *state, int64_t now_ms)
{
    struct snapshot *snapshot = NEW(struct snapshot);
    host_vec hosts = state_counted_hosts(state);

    *snapshot = (struct snapshot){.now_ms = now_ms, .hosts = {hosts.items, hosts.count}};
    snapshot->gates = state->gates;
    VEC_EACH(host, &hosts)
        host_retain(*host);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        if (kind != KIND_NODE && kind != KIND_NODE_CLAIM)
            snapshot->objects[kind] =
                pin_objects(kind == KIND_POD ? &state->unbound : &state->shown[kind]);
    snapshot->pool_catalogs = pin_pool_catalogs(state);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    VEC_EACH(host, &snapshot->hosts)
        host_release(*host);
    free((void *)snapshot->hosts.items);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        unpin(snapshot->objects[kind]);
    unpin(snapshot->pool_catalogs);
    free(snapshot);
}

const void *snapshot_find(const struct snapshot *snapshot, enum kind kind,
                          const struct atom *namespace, const char *name)
{
    const struct object_list *list = &snapshot->objects[kind];
    const struct object *key = &(struct object){.kind = kind, .namespace = namespace, .name = name};

    if (!list->count)
        return NULL;

    const struct object *const *found =
        (const struct object *const *)bsearch((const void *)&key, (const void *)list->items,
                                              list->count, sizeof(void *), compare_objects);

    return found ? *found : NULL;
}

const struct catalog *snapshot_catalog(const struct snapshot *snapshot, const char *pool,
                                       const char *class_key)
{
    VEC_EACH(object, &snapshot->pool_catalogs) {
        const struct catalog *catalog = (const struct catalog *)*object;

        if (text_equal(catalog->pool, pool) && text_equal(catalog->meta.name, class_key))
            return catalog;
    }
    return snapshot_find(snapshot, KIND_CATALOG, NULL, class_key);
}
