/* Ranking a claim's offerings, and remembering which have run out. */
#include "cloud/offerings.h"

#include "base/alloc.h"
#include "base/text.h"
#include "model/names.h"

const struct atom *choice_label(const struct choice *choice, const struct atom *key)
{
    const struct atom *value = labels_get(choice->offering->labels, key);

    return value ? value : labels_get(choice->type->labels, key);
}

const char *offering_name(struct arena *arena, const char *type, const char *zone,
                          const char *capacity_type)
{
    return arena_printf(arena, "%s/%s/%s", type, zone, capacity_type);
}

const char *choice_name(struct arena *arena, const struct choice *choice)
{
    return offering_name(arena, choice->type->name->text,
                         atom_text(choice_label(choice, KNOWN(LABEL_ZONE))),
                         atom_text(choice_label(choice, KNOWN(LABEL_CAPACITY_TYPE))));
}

static bool provider_decides(const struct catalog *catalog, const struct atom *key)
{
    VEC_EACH(decided, &catalog->label_keys)
        if (*decided == key)
            return true;
    return false;
}

/* A label that the provider does not decide is the claim's own to set. */
static bool meets_requirements(const struct catalog *catalog, const struct choice *choice,
                               struct requirements requirements)
{
    VEC_EACH(requirement, &requirements) {
        const struct atom *value = choice_label(choice, requirement->key);

        if (!requirement_allows(requirement, value) &&
            (value || provider_decides(catalog, requirement->key)))
            return false;
    }
    return true;
}

static bool holds_requests(const struct instance_type *type, struct resources requests)
{
    VEC_EACH(request, &requests)
        if (request->amount > resources_get(type->allocatable, request->name))
            return false;
    return true;
}

static int capacity_rank(const struct choice *choice)
{
    const struct atom *capacity_type = choice_label(choice, KNOWN(LABEL_CAPACITY_TYPE));

    if (capacity_type == KNOWN(CAPACITY_RESERVED))
        return 0;
    return capacity_type == KNOWN(CAPACITY_SPOT) ? 1 : 2;
}

static int compare_choices(const void *left, const void *right)
{
    const struct choice *a = left;
    const struct choice *b = right;
    int order = capacity_rank(a) - capacity_rank(b);

    if (!order)
        order = COMPARE(a->offering->price, b->offering->price);
    if (!order)
        order = atom_compare(a->type->name, b->type->name);
    return order ? order : COMPARE(a->offering, b->offering); /* places in one type's array */
}

struct choices choices_for_claim(struct arena *arena, const struct catalog *catalog,
                                 const struct node_claim *claim)
{
    struct choices choices = {0};

    VEC_EACH(type, &catalog->types) {
        if (!holds_requests(type, claim->requests))
            continue;
        VEC_EACH(offering, &type->offerings) {
            struct choice choice = {type, offering};

            if (offering->available &&
                meets_requirements(catalog, &choice, claim->spec.requirements))
                vec_push_in(arena, &choices, choice);
        }
    }
    vec_sort(&choices, compare_choices);
    return choices;
}

static void update_type(struct arena *arena, struct instance_type *type, availability_fn *available,
                        void *context)
{
    SCOPED_ARENA(scratch);
    struct offering *copy = NULL;

    for (uint32_t i = 0; i < type->offerings.count; i++) {
        struct choice choice = {type, &type->offerings.items[i]};
        uint32_t count = available(context, &choice, choice_name(&scratch, &choice));

        if (count == choice.offering->available)
            continue;
        if (!copy)
            copy = arena_copy(arena, type->offerings.items, type->offerings.count, sizeof(*copy));
        copy[i].available = count;
    }
    if (copy)
        type->offerings.items = copy;
}

struct catalog *catalog_with_availability(const struct catalog *catalog, availability_fn *available,
                                          void *context)
{
    struct catalog *copy = object_derive(catalog);
    struct instance_type *types =
        arena_copy(copy->meta.arena, catalog->types.items, catalog->types.count, sizeof(*types));

    for (uint32_t i = 0; i < catalog->types.count; i++)
        update_type(copy->meta.arena, &types[i], available, context);
    copy->types.items = types;
    return copy;
}

void shortages_done(struct shortages *shortages)
{
    map_done_with(&shortages->until_ms, free);
}

static void set_aside(struct shortages *shortages, const char *name, int64_t until_ms)
{
    int64_t *held_ms = map_get(&shortages->until_ms, name);

    if (!held_ms) {
        held_ms = NEW(int64_t);
        map_put(&shortages->until_ms, name, held_ms);
    }
    *held_ms = MAX(*held_ms, until_ms);
}

void shortages_add(struct shortages *shortages, const char *name, int64_t now_ms)
{
    set_aside(shortages, name, now_ms + SHORTAGE_MS);
}

void shortages_add_interrupted(struct shortages *shortages, const struct catalog *catalog,
                               const struct node_claim *claim, int64_t now_ms)
{
    SCOPED_ARENA(arena);
    const struct labels *labels = claim->meta.labels;
    struct choice lost = {catalog_find(catalog, labels_get(labels, KNOWN(LABEL_INSTANCE_TYPE)))};

    lost.offering = lost.type ? instance_type_offering(lost.type, labels) : NULL;
    if (!lost.offering)
        return;

    struct choices choices = choices_for_claim(&arena, catalog, claim);
    const char *name = choice_name(&arena, &lost);
    bool has_other = false;

    /* Offerings that differ in tenancy or partition share a name. */
    for (uint32_t i = 0; i < choices.count && !has_other; i++)
        has_other = !text_equal(choice_name(&arena, &choices.items[i]), name);
    set_aside(shortages, name, now_ms + (has_other ? INTERRUPTED_MS : SHORTAGE_MS));
}

bool shortages_has(const struct shortages *shortages, const char *name)
{
    return map_get(&shortages->until_ms, name) != NULL;
}

int64_t shortages_expire(struct shortages *shortages, int64_t now_ms)
{
    struct map lasting = {0};
    int64_t next_ms = NEVER_MS;

    MAP_EACH(entry, &shortages->until_ms) {
        int64_t *until_ms = entry->value;

        if (*until_ms <= now_ms) {
            free(until_ms);
            continue;
        }
        next_ms = MIN(next_ms, *until_ms);
        map_put(&lasting, entry->key, until_ms);
    }
    map_done(&shortages->until_ms);
    shortages->until_ms = lasting;
    return next_ms;
}
