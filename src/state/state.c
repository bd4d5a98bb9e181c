/* The objects that readers see, and the observers who hear of changes to them. */
#include "state/state.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "state/internal.h"

struct state *state_new(struct interner *interner)
{
    struct state *state = NEW(struct state);

    state->interner = interner;
    state->pool_catalogs = pool_catalogs_new();
    return state;
}

void state_free(struct state *state)
{
    if (!state)
        return;
    overlay_done(state);
    pool_catalogs_free(state->pool_catalogs);
    host_index_done(&state->hosts);
    object_set_done(&state->unbound);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        object_set_done(&state->shown[kind]);
    vec_done(&state->feeds);
    vec_done(&state->observers);
    vec_done(&state->changes);
    free(state);
}

struct interner *state_interner(const struct state *state)
{
    return state->interner;
}

static bool is_unbound_pod(const struct object *object)
{
    const struct pod *pod = (const struct pod *)object;

    return object && object->kind == KIND_POD && !pod->node_name && !pod_is_terminal(pod);
}

static void replace(struct state *state, const struct object *before, const struct object *after)
{
    const struct object *either = after ? after : before;
    struct object_name name = object_name_of(either);

    object_retain(before);
    object_retain(after);
    vec_push(&state->changes, (struct change){either->kind, before, after});

    object_set_assign(&state->shown[either->kind], name, after);
    if (is_unbound_pod(before) || is_unbound_pod(after))
        object_set_assign(&state->unbound, name, is_unbound_pod(after) ? after : NULL);
    host_index_update(&state->hosts, before, after);
    pool_catalogs_note(state->pool_catalogs, before, after);
}

/* An object that gains its UID is still the same one. */
static bool is_successor(const struct object *before, const struct object *after)
{
    return before && after && !text_empty(before->uid) && !text_equal(before->uid, after->uid);
}

void state_show(struct state *state, enum kind kind, struct object_name name,
                const struct object *object)
{
    const struct object *before = object_set_get(&state->shown[kind], name);

    if (is_successor(before, object)) {
        replace(state, before, NULL);
        before = NULL;
    }
    if (before != object)
        replace(state, before, object);
}

void state_announce(struct state *state)
{
    /* What an observer changes is announced by the loop that called it, which keeps the order. */
    if (state->announcing)
        return;
    state->announcing = true;
    for (uint32_t i = 0; i < state->changes.count; i++) {
        struct change change = state->changes.items[i];

        for (uint32_t j = 0; j < state->observers.count; j++) {
            struct observer observer = state->observers.items[j];

            observer.observe(observer.context, change.kind, change.before, change.after);
        }
        object_release(change.before);
        object_release(change.after);
    }
    state->changes.count = 0;
    state->announcing = false;
}

void state_put(struct state *state, const void *object)
{
    const struct object *meta = object;

    overlay_report(state, meta->kind, object_name_of(meta), meta);
    state_announce(state);
}

void state_remove(struct state *state, enum kind kind, const struct atom *namespace,
                  const char *name)
{
    overlay_report(state, kind, (struct object_name){namespace, name}, NULL);
    state_announce(state);
}

const void *state_get(const struct state *state, enum kind kind, const struct atom *namespace,
                      const char *name)
{
    return object_set_get(&state->shown[kind], (struct object_name){namespace, name});
}

const void *state_get_key(const struct state *state, enum kind kind, const char *key)
{
    /* Only the names of classes and catalogs have slashes of their own. */
    const char *slash = kind == KIND_NODE_CLASS || kind == KIND_CATALOG ? NULL : strchr(key, '/');

    if (!slash)
        return state_get(state, kind, NULL, key);

    AUTO_FREE char *text = xstrndup(key, (size_t)(slash - key));
    const struct atom *namespace = atom_find(&state->interner->atoms, text);

    return namespace ? state_get(state, kind, namespace, slash + 1) : NULL;
}

uint32_t state_count(const struct state *state, enum kind kind)
{
    return state->shown[kind].table.count;
}

const void *state_next(const struct state *state, enum kind kind, uint32_t *cursor)
{
    return table_next(&state->shown[kind].table, cursor);
}

const struct pod *state_next_unbound(const struct state *state, uint32_t *cursor)
{
    return table_next(&state->unbound.table, cursor);
}

void state_observe(struct state *state, state_observer_fn *observe, void *context)
{
    vec_push(&state->observers, (struct observer){observe, context});
}

void state_forget(struct state *state, const void *context)
{
    uint32_t kept = 0;

    VEC_EACH(observer, &state->observers)
        if (observer->context != context)
            state->observers.items[kept++] = *observer;
    state->observers.count = kept;
}
