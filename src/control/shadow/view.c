#include "control/shadow/view.h"

#include "base/hash.h"

#define CATALOG_PATIENCE_MS MINUTE_MS
#define MOST_NAMES 10

struct host *view_edit_host(struct view *view, uint32_t index)
{
    const struct host **hosts = (const struct host **)view->seen.hosts.items;
    struct host *copy = arena_copy(&view->arena, hosts[index], 1, sizeof(*copy));

    hosts[index] = copy;
    return copy;
}

void view_take(struct view *view, const struct control *control)
{
    struct snapshot *pinned = snapshot_take(control->state, control_now_ms(control));

    *view = (struct view){pinned, *pinned};
    view->seen.hosts.items = (const struct host *const *)arena_copy(
        &view->arena, (const void *)pinned->hosts.items, pinned->hosts.count, sizeof(void *));
    for (uint32_t i = 0; i < pinned->hosts.count; i++) {
        const struct node_claim *claim = pinned->hosts.items[i]->claim;

        if (claim && conditions_true(claim->conditions, CONDITION_DISRUPTION_REASON))
            view_edit_host(view, i)->condemned = true;
    }
}

void view_done(struct view *view)
{
    arena_done(&view->arena);
    snapshot_free(view->pinned);
    *view = (struct view){0};
}

bool shadow_has_catalogs(const struct control *control, int64_t started_ms)
{
    STATE_EACH(struct object, class, control->state, KIND_NODE_CLASS)
        if (!state_get(control->state, KIND_CATALOG, NULL, class->name))
            return control_now_ms(control) >= started_ms + CATALOG_PATIENCE_MS;
    return true;
}

uint64_t object_identity(const struct object *object)
{
    return hash_mix(hash_text(object->uid), hash_text(object->name));
}

const char *planned_label(const struct planned_claim *claim, const struct atom *key)
{
    const struct atom *value = labels_get(claim->offering->labels, key);

    return atom_text(value ? value : labels_get(claim->type->labels, key));
}

void names_add(struct buf *names, uint32_t index, uint32_t count, const char *name)
{
    if (index < MOST_NAMES) {
        buf_separate(names, ", ");
        buf_add_text(names, name);
    } else if (index == MOST_NAMES) {
        buf_printf(names, " and %u more", count - index);
    }
}
