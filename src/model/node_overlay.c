#include "model/node_overlay.h"

#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "model/names.h"

/* One overlay against one pool's catalog. */
struct selection {
    const struct node_overlay *overlay;
    struct pool_catalog within;
    const struct requirement *named; /* the only types to look at, or NULL */
    uint32_t next;
};

static bool selects(const struct selection *selection, const struct instance_type *type,
                    const struct offering *offering)
{
    VEC_EACH(requirement, &selection->overlay->requirements) {
        const struct atom *value = labels_get(type->labels, requirement->key);

        if (!value)
            value = labels_get(offering->labels, requirement->key);
        if (!value)
            value = labels_get(selection->within.pool->node_labels, requirement->key);
        if (!requirement_allows(requirement, value))
            return false;
    }
    return true;
}

static bool selects_type(const struct selection *selection, const struct instance_type *type)
{
    VEC_EACH(requirement, &selection->overlay->requirements) {
        const struct atom *value = labels_get(type->labels, requirement->key);

        if (value && !requirement_allows(requirement, value))
            return false;
    }
    VEC_EACH(offering, &type->offerings)
        if (selects(selection, type, offering))
            return true;
    return false;
}

static struct selection selection_of(const struct node_overlay *overlay, struct pool_catalog within)
{
    const struct requirement *named =
        requirements_find(overlay->requirements, KNOWN(LABEL_INSTANCE_TYPE));

    return (struct selection){overlay, within, named && !named->complement ? named : NULL};
}

/* The next type of which the overlay selects an offering, or NULL. */
static const struct instance_type *next_type(struct selection *selection)
{
    const struct catalog *catalog = selection->within.catalog;
    const struct requirement *named = selection->named;

    while (selection->next < (named ? named->count : catalog->types.count)) {
        uint32_t at = selection->next++;
        const struct instance_type *type =
            named ? catalog_find(catalog, named->items[at]) : &catalog->types.items[at];

        if (type && selects_type(selection, type))
            return type;
    }
    return NULL;
}

/* Judging. Overlays of one weight follow each other, so only the latest to change a thing can
 * clash with the next. */

struct judgement {
    struct arena *arena;
    struct map *setters; /* of each price and resource */
    const struct node_overlay *overlay;
    bool recording;
};

/* Returns the overlay of the same weight that has changed `what` already, or NULL. */
static const struct node_overlay *touch(struct judgement *judgement, const struct node_pool *pool,
                                        const struct instance_type *type, const void *what)
{
    const void *key[] = {pool, type, what};

    if (judgement->recording) {
        map_entry_for(judgement->setters, (const void *)key, sizeof(key))->value =
            (void *)judgement->overlay;
        return NULL;
    }

    const struct node_overlay *rival =
        map_get_bytes(judgement->setters, (const void *)key, sizeof(key));

    return rival && rival->weight == judgement->overlay->weight ? rival : NULL;
}

/* NULL, or what the overlay clashes over. */
static const char *touch_pool(struct judgement *judgement, struct pool_catalog within)
{
    const struct node_overlay *overlay = judgement->overlay;
    struct selection selection = selection_of(overlay, within);

    for (const struct instance_type *type; (type = next_type(&selection));) {
        const struct node_overlay *rival = NULL;
        const char *what = "price";

        VEC_EACH(offering, &type->offerings)
            if (!rival && overlay->reprices && selects(&selection, type, offering))
                rival = touch(judgement, within.pool, type, offering);
        VEC_EACH(resource, &overlay->capacity) {
            if (rival)
                break;
            rival = touch(judgement, within.pool, type, resource->name);
            what = resource->name->text;
        }
        if (rival)
            return arena_printf(judgement->arena,
                                "NodeOverlay %s has the same weight, and also sets the %s of %s in "
                                "NodePool %s",
                                rival->meta.name, what, type->name->text, within.pool->meta.name);
    }
    return NULL;
}

static const char *touch_pools(struct judgement *judgement, const struct pool_catalog *pools,
                               uint32_t count, bool recording)
{
    const char *clash = NULL;

    judgement->recording = recording;
    for (uint32_t i = 0; i < count && !clash; i++)
        clash = touch_pool(judgement, pools[i]);
    return clash;
}

/* As Karpenter orders them: by falling weight, then by falling name. */
static int compare_overlays(const void *left, const void *right)
{
    const struct node_overlay *a = *(const struct node_overlay *const *)left;
    const struct node_overlay *b = *(const struct node_overlay *const *)right;

    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : strcmp(b->meta.name, a->meta.name);
}

struct overlay_ruling node_overlays_judge(struct node_overlays overlays,
                                          const struct pool_catalog *pools, uint32_t pool_count,
                                          struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct judgement judgement = {arena, map_new_in(&scratch)};
    struct overlay_ruling ruling = {0};

    vec_sort(&overlays, compare_overlays);
    for (uint32_t i = 0; i < overlays.count; i++) {
        const struct node_overlay *overlay = overlays.items[i];
        struct overlay_refusal refusal = {overlay, "RuntimeValidation", overlay->invalid};

        judgement.overlay = overlay;
        if (i >= MAX_NODE_OVERLAYS)
            refusal.message = arena_printf(arena, "only the %d heaviest NodeOverlays are applied",
                                           MAX_NODE_OVERLAYS);
        if (!refusal.message && i > 0 && overlays.items[i - 1]->weight == overlay->weight)
            refusal = (struct overlay_refusal){overlay, "Conflict",
                                               touch_pools(&judgement, pools, pool_count, false)};
        if (refusal.message) {
            vec_push_in(arena, &ruling.refused, refusal);
            continue;
        }
        if (i + 1 < overlays.count && overlays.items[i + 1]->weight == overlay->weight)
            touch_pools(&judgement, pools, pool_count, true);
        vec_push_in(arena, &ruling.accepted, overlay);
    }
    return ruling;
}

/* Applying. The lightest overlay goes first, and each heavier one overwrites it. */

/* `base`, with `over` in place of its own amounts. */
static struct resources lay_over(struct arena *arena, struct resources base, struct resources over)
{
    VEC(struct resource) kept = {0};

    VEC_EACH(resource, &base)
        if (!resources_find(over, resource->name))
            vec_push_in(arena, &kept, *resource);
    return resources_add(arena, (struct resources){kept.items, kept.count}, over);
}

void machine_add_resources(struct resources *capacity, struct resources *allocatable,
                           struct resources added, struct arena *arena)
{
    struct resource memory = {KNOWN(RESOURCE_MEMORY)};

    VEC_EACH(resource, &added)
        if (text_starts_with(resource->name->text, "hugepages-"))
            memory.amount = add_saturating(
                memory.amount, MAX(resource->amount - resources_get(*capacity, resource->name), 0));
    *capacity = lay_over(arena, *capacity, added);
    *allocatable = resources_subtract(arena, lay_over(arena, *allocatable, added),
                                      (struct resources){&memory, 1});
}

static void apply_to_type(const struct selection *selection, const struct instance_type *listed,
                          struct instance_type *type, struct arena *arena)
{
    const struct node_overlay *overlay = selection->overlay;

    if (overlay->capacity.count)
        type->overlaid = lay_over(arena, type->overlaid, overlay->capacity);
    if (!overlay->reprices)
        return;
    if (!type->repriced)
        type->offerings.items = arena_copy(arena, listed->offerings.items, listed->offerings.count,
                                           sizeof(struct offering));
    type->repriced = true;
    for (uint32_t i = 0; i < listed->offerings.count; i++) {
        const struct offering *offering = &listed->offerings.items[i];

        if (selects(selection, listed, offering))
            ((struct offering *)type->offerings.items)[i].price =
                MAX(offering->price * overlay->factor + overlay->addend, 0);
    }
}

const struct catalog *node_overlays_apply(struct node_overlays accepted,
                                          const struct node_pool *pool,
                                          const struct catalog *catalog)
{
    struct catalog *copy = NULL;
    struct instance_type *types = NULL;

    for (uint32_t i = accepted.count; i-- > 0;) {
        struct selection selection =
            selection_of(accepted.items[i], (struct pool_catalog){pool, catalog});

        for (const struct instance_type *listed; (listed = next_type(&selection));) {
            if (!copy) {
                copy = object_derive(catalog);
                types = arena_copy(copy->meta.arena, catalog->types.items, catalog->types.count,
                                   sizeof(*types));
            }
            apply_to_type(&selection, listed, &types[listed - catalog->types.items],
                          copy->meta.arena);
        }
        if (copy && selection.overlay->capacity.count) {
            object_retain(selection.overlay); /* for the names of its resources */
            object_give(copy->meta.arena, selection.overlay);
        }
    }
    if (!copy) {
        object_retain(catalog);
        return catalog;
    }
    copy->types.items = types;
    copy->pool = arena_strdup(copy->meta.arena, pool->meta.name);
    for (struct instance_type *type = types; type < types + catalog->types.count; type++)
        if (type->overlaid.count)
            machine_add_resources(&type->capacity, &type->allocatable, type->overlaid,
                                  copy->meta.arena);
    return copy;
}
