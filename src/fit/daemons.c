#include "fit/daemons.h"

struct owner_key {
    const struct atom *namespace;
    const struct atom *name;
};

const struct daemon *daemons_find(const struct daemons *daemons, const struct pod *pod)
{
    if (!pod_is_daemon(pod))
        return NULL;

    struct owner_key key = {pod->meta.namespace, pod->owner->name};

    return map_get_bytes(daemons->by_owner, &key, sizeof(key));
}

static bool is_newer(const struct pod *pod, const struct pod *other)
{
    if (!other || pod->meta.created_ms != other->meta.created_ms)
        return !other || pod->meta.created_ms > other->meta.created_ms;
    return object_compare(&pod->meta, &other->meta) < 0;
}

static const struct pod **newest_pods(const struct daemons *daemons,
                                      const struct snapshot *snapshot, struct arena *arena)
{
    const struct pod **newest = ARENA_ARRAY(arena, const struct pod *, daemons->count);

    VEC_EACH(host, &snapshot->hosts) {
        VEC_EACH(pod, &(*host)->pods) {
            const struct daemon *daemon = daemons_find(daemons, *pod);

            if (daemon && is_newer(*pod, newest[daemon - daemons->items]))
                newest[daemon - daemons->items] = *pod;
        }
    }
    return newest;
}

struct daemons daemons_collect(const struct snapshot *snapshot, const struct axes *axes,
                               struct arena *arena)
{
    const struct object_list *sets = &snapshot->objects[KIND_DAEMON_SET];
    struct daemon *items = ARENA_ARRAY(arena, struct daemon, sets->count);
    struct daemons daemons = {items, .by_owner = map_new_in(arena)};

    VEC_EACH(object, sets) {
        const struct pod *pod = ((const struct daemon_set *)*object)->pod;
        struct owner_key key = {pod->meta.namespace, pod->owner->name};

        if ((*object)->deleted_ms)
            continue;
        items[daemons.count] = (struct daemon){pod, pod->class->requests};
        map_entry_for(daemons.by_owner, &key, sizeof(key))->value = &items[daemons.count++];
    }

    const struct pod **newest = newest_pods(&daemons, snapshot, arena);

    for (uint32_t i = 0; i < daemons.count; i++) {
        int64_t *need = axes_vector(axes, arena);

        items[i].priority = (newest[i] ? newest[i] : items[i].pod)->class->priority;
        if (newest[i])
            items[i].requests = resources_max(arena, items[i].requests, newest[i]->class->requests);
        axes_add(axes, need, items[i].requests);
        items[i].need = need;
    }
    return daemons;
}
