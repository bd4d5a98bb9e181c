#include "fit/menu.h"

#include <string.h>

#include "model/names.h"

bool catalog_decides(const struct catalog *catalog, const struct atom *key)
{
    VEC_EACH(decided, &catalog->label_keys)
        if (*decided == key)
            return true;
    return false;
}

bool key_names_node(const struct atom *key)
{
    return key == KNOWN(LABEL_HOSTNAME) || key == KNOWN(FIELD_NODE_NAME);
}

bool new_name_meets(const struct requirement *requirement)
{
    return requirement->complement && !requirement->bounded;
}

const struct taint *taints_untolerated(struct taints taints, struct tolerations tolerations,
                                       bool soft)
{
    VEC_EACH(taint, &taints)
        if ((soft || taint->effect != EFFECT_PREFER_NO_SCHEDULE) &&
            !tolerations_allow(tolerations, taint))
            return taint;
    return NULL;
}

const struct taint *menu_group_taint(const struct menu *menu, const struct node_group *group,
                                     struct tolerations tolerations, bool soft)
{
    VEC_EACH(taint, &group->taints)
        if (!taints_find(menu->spec->startup_taints, taint->key, taint->effect) &&
            taints_untolerated((struct taints){taint, 1}, tolerations, soft))
            return taint;
    return NULL;
}

static const struct atom *provider_label(const struct instance_type *type,
                                         const struct offering *offering, const struct atom *key)
{
    const struct atom *value = labels_get(offering->labels, key);

    return value ? value : labels_get(type->labels, key);
}

static const struct atom *pool_label(const struct menu *menu, const struct atom *key)
{
    if (key == KNOWN(LABEL_REGISTERED) || key == KNOWN(LABEL_INITIALIZED))
        return KNOWN(VALUE_TRUE);
    return labels_get(menu->labels, key);
}

const struct atom *const *menu_column(const struct menu *menu, const struct atom *key)
{
    key = label_canonical_key(key);

    const struct atom *const *known = map_get_bytes(menu->columns, &key, sizeof(void *));

    if (known)
        return known;
    /* Pods may make up any number of keys, so those that no option has share one column. */
    if (!catalog_decides(menu->catalog, key) && !pool_label(menu, key))
        key = NULL;

    struct map_entry *entry = map_entry_for(menu->columns, &key, sizeof(void *));

    if (!entry->value) {
        const struct atom **values =
            ARENA_ARRAY(menu->context->arena, const struct atom *, menu->options.count);
        const struct atom *fixed = pool_label(menu, key);
        bool decided = catalog_decides(menu->catalog, key);

        for (uint32_t i = 0; i < menu->options.count; i++) {
            const struct option *option = &menu->options.items[i];

            values[i] = decided ? provider_label(option->type, option->offering, key) : fixed;
        }
        entry->value = (void *)values;
    }
    return entry->value;
}

/* For a label that is the same on every option. */
static bool pool_meets(const struct menu *menu, const struct atom *key,
                       const struct requirement *requirement)
{
    const struct requirement *custom = requirements_find(menu->custom, key);

    if (key_names_node(key))
        return new_name_meets(requirement);
    if (custom)
        return requirement_overlaps(custom, requirement);
    return requirement_allows(requirement, pool_label(menu, key));
}

typedef bool cell_test_fn(const struct requirement *cell, const struct requirement *requirement);

static void narrow_by_cell(const struct menu *menu, uint64_t *options,
                           const struct requirement *requirement, cell_test_fn *passes)
{
    VEC_EACH(cell, &menu->cells) {
        const struct requirement *values = requirements_find(*cell, requirement->key);

        if (values && !passes(values, requirement))
            BITSET_EACH(i, options, menu->words)
                if (menu->options.items[i].cell == cell)
                    bitset_remove(options, i);
    }
}

static bool narrow(const struct menu *menu, uint64_t *options,
                   const struct requirement *requirement, cell_test_fn *passes)
{
    const struct atom *key = label_canonical_key(requirement->key);

    if (catalog_decides(menu->catalog, key)) {
        const struct atom *const *column = menu_column(menu, key);
        const struct atom *last = NULL;
        bool allowed = requirement_allows(requirement, last);

        BITSET_EACH(i, options, menu->words) {
            if (column[i] != last) {
                last = column[i];
                allowed = requirement_allows(requirement, last);
            }
            if (!allowed)
                bitset_remove(options, i);
        }
    } else if (!pool_meets(menu, key, requirement)) {
        memset(options, 0, menu->words * sizeof(*options));
    } else {
        narrow_by_cell(menu, options, requirement, passes);
    }
    return bitset_next(options, menu->words, 0) != BITSET_END;
}

bool menu_narrow(const struct menu *menu, uint64_t *options, const struct requirement *requirement)
{
    return narrow(menu, options, requirement, cell_admits);
}

/* Sorts the requirements into firm, default and custom. Returns false if the pool's own labels
 * contradict one. */
static bool divide_requirements(struct menu *menu, struct atoms default_keys)
{
    struct arena *arena = menu->context->arena;
    VEC(struct requirement) firm = {0}, defaults = {0}, custom = {0};

    VEC_EACH(label, menu->labels)
        if (catalog_decides(menu->catalog, label->key))
            vec_push_in(arena, &firm, requirement_in(arena, label->key, &label->value, 1));
    VEC_EACH(requirement, &menu->spec->requirements) {
        bool is_default = false;

        VEC_EACH(key, &default_keys)
            is_default |= *key == requirement->key;
        if (catalog_decides(menu->catalog, requirement->key))
            vec_push_in(arena, is_default ? &defaults : &firm, *requirement);
        else if (!pool_label(menu, requirement->key) && !key_names_node(requirement->key))
            vec_push_in(arena, &custom, *requirement);
        else if (!pool_meets(menu, requirement->key, requirement))
            return false;
    }
    menu->firm = requirements_make(arena, firm.items, firm.count);
    menu->defaults = requirements_make(arena, defaults.items, defaults.count);
    menu->custom = requirements_make(arena, custom.items, custom.count);
    menu->cells = cells_divide(menu->custom, menu->context->daemons, arena);
    return true;
}

static enum capacity_rank offering_rank(const struct offering *offering)
{
    const struct atom *capacity_type = labels_get(offering->labels, KNOWN(LABEL_CAPACITY_TYPE));

    if (capacity_type == KNOWN(CAPACITY_RESERVED))
        return RANK_RESERVED;
    return capacity_type == KNOWN(CAPACITY_SPOT) ? RANK_SPOT : RANK_ON_DEMAND;
}

/* One reservation has an offering for each class that selects it, and for each partition. */
int64_t *menu_stock(const struct menu_context *context, const struct instance_type *type,
                    const struct offering *offering)
{
    bool reserved = offering_rank(offering) == RANK_RESERVED;
    bool shunned = reserved && context->ignore_reservations;

    if (!shunned && (offering->available == UNLIMITED || (!reserved && !offering->group)))
        return NULL;

    const char *id = reserved ? labels_get_text(offering->labels, LABEL_RESERVATION_ID) : NULL;
    const void *key[] = {type->name, id ? (const void *)id : offering->labels};
    struct map_entry *entry = map_entry_for(context->stocks, key, sizeof(key));

    if (!entry->value) {
        int64_t count = shunned ? 0 : offering->available;

        entry->value = arena_copy(context->arena, &count, 1, sizeof(count));
    }
    return entry->value;
}

static const int64_t *type_charge(const struct menu *menu, const struct instance_type *type)
{
    int64_t *charge = ARENA_ARRAY(menu->context->arena, int64_t, menu->limits.count);

    for (uint32_t i = 0; i < menu->limits.count; i++) {
        const struct atom *name = menu->limits.items[i].name;

        charge[i] = name == KNOWN(RESOURCE_NODES) ? 1 : resources_get(type->capacity, name);
    }
    return charge;
}

static const int64_t *type_room(const struct menu *menu, const struct instance_type *type,
                                bool keep_headroom)
{
    const struct axes *axes = menu->context->axes;
    struct arena *arena = menu->context->arena;
    int64_t *room =
        axes_room(axes, arena,
                  keep_headroom ? pool_less_headroom(menu->pool, type->allocatable, arena)
                                : type->allocatable);

    if (type->volume_limit)
        axes_limit_volumes(axes, room, menu->catalog->volume_driver, type->volume_limit);
    return room;
}

uint32_t menu_offering_progress(const struct menu *menu, struct requirements requirements,
                                const struct instance_type *type, const struct offering *offering)
{
    uint32_t met = 0;

    VEC_EACH(requirement, &requirements) {
        if (!requirement_allows(requirement, provider_label(type, offering, requirement->key)) &&
            catalog_decides(menu->catalog, requirement->key))
            break;
        met++;
    }
    return met;
}

uint32_t menu_requirements_met(const struct menu *menu, struct requirements requirements)
{
    uint32_t most = 0;

    VEC_EACH(type, &menu->catalog->types) {
        VEC_EACH(offering, &type->offerings) {
            uint32_t met = menu_offering_progress(menu, requirements, type, offering);

            most = MAX(most, met);
        }
    }
    return most;
}

static void add_type(struct menu *menu, const struct instance_type *type, bool for_claim)
{
    const int64_t *room = NULL;
    const int64_t *charge = NULL;

    VEC_EACH(offering, &type->offerings) {
        if ((!offering->available && !for_claim) ||
            menu_offering_progress(menu, menu->firm, type, offering) < menu->firm.count)
            continue;
        if (!room) {
            room = type_room(menu, type, !for_claim && !menu->context->ignore_headroom);
            charge = type_charge(menu, type);
        }

        if (offering->group && offering->group->taints.count)
            vec_push_in(menu->context->arena, &menu->tainted, offering->group);

        struct option option = {
            .type = type,
            .offering = offering,
            .price = offering->price + menu->context->node_cost,
            .rank = offering_rank(offering),
            .room = room,
            .charge = charge,
            .stock = for_claim ? NULL : menu_stock(menu->context, type, offering),
        };

        VEC_EACH(cell, &menu->cells) {
            option.cell = cell;
            vec_push_in(menu->context->arena, &menu->options, option);
            menu->rank_counts[option.rank]++;
        }
    }
}

/* Types and offerings lie in arrays, so their addresses follow the catalog's order. */
static int compare_options(const void *left, const void *right)
{
    const struct option *a = left;
    const struct option *b = right;

    if (a->price != b->price)
        return COMPARE(a->price, b->price);
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    if (a->cell != b->cell)
        return COMPARE(a->cell, b->cell);
    return a->type != b->type ? COMPARE(a->type, b->type) : COMPARE(a->offering, b->offering);
}

static void add_options(struct menu *menu, bool for_claim)
{
    const struct requirement *named = requirements_find(menu->firm, KNOWN(LABEL_INSTANCE_TYPE));

    if (named && !named->complement) {
        VEC_EACH(name, named) {
            const struct instance_type *type = catalog_find(menu->catalog, *name);

            if (type)
                add_type(menu, type, for_claim);
        }
    } else {
        VEC_EACH(type, &menu->catalog->types)
            add_type(menu, type, for_claim);
    }
    vec_sort(&menu->options, compare_options);
    menu->words = bitset_words(menu->options.count);
}

static void narrow_for_daemon(struct menu *menu, uint64_t *options, struct requirements term)
{
    VEC_EACH(requirement, &term) {
        const struct atom *key = label_canonical_key(requirement->key);

        narrow(menu, options, requirement, requirement_overlaps);
        if (menu->options.count && catalog_decides(menu->catalog, key) &&
            !labels_get(menu->options.items[0].type->labels, key))
            menu->daemons_follow_offering = true;
    }
}

/* A daemon that selects on a custom label counts in each cell that could suit it. */
static uint64_t *options_for_daemon(struct menu *menu, const struct pod_class *class)
{
    struct arena *arena = menu->context->arena;
    uint64_t *any = bitset_new(arena, menu->words);

    if (taints_untolerated(menu->spec->taints, class->tolerations, false))
        return any;

    uint64_t *selected = bitset_new_full(arena, menu->options.count);

    for (uint32_t i = 0; menu->tainted.count && i < menu->options.count; i++) {
        if (menu_group_taint(menu, menu->options.items[i].offering->group, class->tolerations,
                             false)) {
            bitset_remove(selected, i);
            menu->daemons_follow_offering = true;
        }
    }
    narrow_for_daemon(menu, selected, class->node_selector);
    VEC_EACH(term, &class->node_affinity) {
        uint64_t *options = bitset_copy(arena, selected, menu->words);

        narrow_for_daemon(menu, options, *term);
        bitset_unite(any, options, menu->words);
    }
    return class->node_affinity.present ? any : selected;
}

static void seat_daemons(struct menu *menu)
{
    const struct menu_context *context = menu->context;
    uint32_t axis_count = context->axes->count;
    int64_t *rooms = ARENA_ARRAY(context->arena, int64_t, (size_t)menu->options.count * axis_count);

    for (size_t i = 0; i < menu->options.count; i++)
        menu->options.items[i].room = memcpy(&rooms[i * axis_count], menu->options.items[i].room,
                                             axis_count * sizeof(*rooms));
    menu->daemon_options = ARENA_ARRAY(context->arena, uint64_t *, context->daemons->count);
    for (uint32_t d = 0; d < context->daemons->count; d++) {
        const struct daemon *daemon = &context->daemons->items[d];

        menu->daemon_options[d] = options_for_daemon(menu, daemon->pod->class);
        BITSET_EACH(i, menu->daemon_options[d], menu->words) {
            int64_t *room = &rooms[(size_t)i * axis_count];

            for (uint32_t axis = 0; axis < axis_count; axis++)
                room[axis] = MAX(room[axis] - daemon->need[axis], 0);
        }
    }
}

static void find_sure_rooms(struct menu *menu)
{
    const struct axes *axes = menu->context->axes;
    struct arena *arena = menu->context->arena;

    VEC_EACH(option, &menu->options)
        option->sure_room = option->room;
    if (!menu->daemons_follow_offering)
        return;

    int64_t **least =
        ARENA_ARRAY(arena, int64_t *, (size_t)menu->catalog->types.count * menu->cells.count);

    VEC_EACH(option, &menu->options) {
        int64_t **room = &least[(option->type - menu->catalog->types.items) * menu->cells.count +
                                (option->cell - menu->cells.items)];

        if (!*room)
            *room = arena_copy(arena, option->room, axes->count, sizeof(int64_t));
        for (uint32_t i = 0; i < axes->count; i++)
            (*room)[i] = MIN((*room)[i], option->room[i]);
        option->sure_room = *room;
    }
}

static struct menu *finish(struct menu start, bool for_claim)
{
    struct arena *arena = start.context->arena;
    struct menu *menu = arena_copy(arena, &start, 1, sizeof(start));

    menu->columns = map_new_in(arena);
    menu->limits = menu->pool ? menu->pool->limits : (struct resources){0};
    menu->allowance = ARENA_ARRAY(arena, int64_t, menu->limits.count);
    for (uint32_t i = 0; i < menu->limits.count; i++)
        menu->allowance[i] = menu->limits.items[i].amount;
    if (divide_requirements(menu, for_claim ? (struct atoms){0} : menu->pool->default_keys))
        add_options(menu, for_claim);
    seat_daemons(menu);
    menu->least_charge = ARENA_ARRAY(arena, int64_t, menu->limits.count);
    VEC_EACH(option, &menu->options)
        for (uint32_t i = 0; i < menu->limits.count; i++)
            if (option == menu->options.items || option->charge[i] < menu->least_charge[i])
                menu->least_charge[i] = option->charge[i];
    find_sure_rooms(menu);
    return menu;
}

struct menu *menu_of_pool(const struct menu_context *context, const struct node_pool *pool,
                          const struct catalog *catalog)
{
    return finish((struct menu){context, pool, &pool->spec, pool->node_labels, catalog}, false);
}

struct menu *menu_of_claim(const struct menu_context *context, const struct node_claim *claim,
                           const struct node_pool *pool, const struct catalog *catalog)
{
    return finish((struct menu){context, pool, &claim->spec, claim->meta.labels, catalog}, true);
}
