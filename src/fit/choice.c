#include "fit/choice.h"

#include "fit/memo.h"
#include "fit/world.h"

enum {
    MOST_VARIANTS = 4096,

    /* Once a world's choices weigh this much, which is some 50 MiB, each gets few variants. */
    MOST_WEIGHT = 300 * 1000,
    BARE_WEIGHT = 12,
    FEW_VARIANTS = 32,
};

bool requirement_overrides(const struct requirement *own, const struct requirement *by_default)
{
    return own && (!own->complement || !requirement_overlaps(own, by_default));
}

struct requirements menu_requirements_for(const struct menu *menu, struct requirements own,
                                          struct arena *arena)
{
    VEC(struct requirement) kept = {0};

    VEC_EACH(requirement, &menu->spec->requirements)
        if (!requirements_find(menu->defaults, requirement->key) ||
            !requirement_overrides(requirements_find(own, requirement->key), requirement))
            vec_push_in(arena, &kept, *requirement);
    return (struct requirements){kept.items, kept.count};
}

/* Keeps what a claim has to state: nothing about names, or labels that the pool fixes. */
static void state_requirements(const struct menu *menu, struct choice_match *match,
                               struct requirements all, struct arena *arena)
{
    VEC(struct requirement) stated = {0}, custom = {0};

    VEC_EACH(requirement, &all) {
        bool is_custom = requirements_find(menu->custom, requirement->key);

        if (is_custom)
            vec_push_in(arena, &custom, *requirement);
        if (is_custom || catalog_decides(menu->catalog, requirement->key))
            vec_push_in(arena, &stated, *requirement);
    }
    match->requirements = (struct requirements){stated.items, stated.count};
    match->custom = (struct requirements){custom.items, custom.count};
}

static const uint64_t *suit_daemons(const struct menu *menu, const struct choice_spec *spec,
                                    const uint64_t *labelled, struct arena *arena)
{
    uint32_t daemon_words = bitset_words(menu->context->daemons->count);

    if (!spec->banned_daemons && !spec->wanted_daemons.count)
        return labelled;

    uint64_t *options = bitset_copy(arena, labelled, menu->words);

    if (spec->banned_daemons)
        BITSET_EACH(daemon, spec->banned_daemons, daemon_words)
            for (uint32_t word = 0; word < menu->words; word++)
                options[word] &= ~menu->daemon_options[daemon][word];
    VEC_EACH(wanted, &spec->wanted_daemons) {
        uint64_t *with_one = bitset_new(arena, menu->words);

        BITSET_EACH(daemon, *wanted, daemon_words)
            bitset_unite(with_one, menu->daemon_options[daemon], menu->words);
        bitset_intersect(options, with_one, menu->words);
    }
    return bitset_next(options, menu->words, 0) == BITSET_END ? NULL : options;
}

/* A claim is told by a requirement which groups have taints that its pods do not tolerate. */
static struct requirements shun_tainted_groups(const struct menu *menu,
                                               const struct choice_spec *spec,
                                               struct requirements given, struct arena *arena)
{
    VEC(const struct atom *) names = {0};

    VEC_EACH(group, &menu->tainted)
        if (menu_group_taint(menu, *group, spec->tolerations, spec->avoids_soft_taints))
            vec_push_in(arena, &names, (*group)->name);
    if (!names.count)
        return given;

    struct requirement others =
        requirement_in(arena, menu->catalog->group_key, names.items, names.count);

    others.complement = others.may_be_absent = true;
    return requirements_intersect(arena, given, (struct requirements){&others, 1});
}

static struct choice_match match_menu(const struct menu *menu, const struct choice_spec *spec,
                                      struct arena *arena)
{
    struct choice_match match = {0};

    if (!menu->options.count ||
        taints_untolerated(menu->spec->taints, spec->tolerations, spec->avoids_soft_taints))
        return match;

    struct requirements pods = shun_tainted_groups(
        menu, spec, requirements_intersect(arena, spec->own, spec->other), arena);
    struct requirements all =
        requirements_intersect(arena, menu_requirements_for(menu, spec->own, arena), pods);
    uint64_t *options = bitset_new_full(arena, menu->options.count);

    VEC_EACH(requirement, &all) {
        bool met_by_all = !requirements_find(pods, requirement->key) &&
                          !requirements_find(menu->defaults, requirement->key);

        if (!met_by_all && !menu_narrow(menu, options, requirement))
            return match;
    }
    match.labelled = options;
    match.options = suit_daemons(menu, spec, options, arena);
    state_requirements(menu, &match, all, arena);
    return match;
}

static struct requirements canonical(struct requirements requirements, struct arena *arena)
{
    struct requirement *items =
        arena_copy(arena, requirements.items, requirements.count, sizeof(*items));

    for (uint32_t i = 0; i < requirements.count; i++)
        items[i].key = label_canonical_key(items[i].key);
    return requirements_make(arena, items, requirements.count);
}

static struct choice *choice_new(struct world *world, const struct choice_spec *spec)
{
    struct arena *arena = world->arena;
    struct choice *choice = ARENA_NEW(arena, struct choice);

    choice->index = world->choice_count++;
    world->choice_weight += BARE_WEIGHT + spec->own.count + spec->other.count;
    choice->unpinned = choice;
    choice->spec = *spec;
    choice->spec.own = canonical(spec->own, arena);
    choice->spec.other = canonical(spec->other, arena);
    choice->matches = ARENA_ARRAY(arena, struct choice_match, world->menus.count);
    for (uint32_t i = 0; i < world->menus.count; i++)
        choice->matches[i] = match_menu(world->menus.items[i], &choice->spec, arena);
    return choice;
}

const struct choice *choice_for(struct world *world, const struct choice_spec *spec)
{
    size_t daemon_bytes = bitset_words(world->daemons.count) * sizeof(uint64_t);
    SCOPED_BUF(key);

    buf_add_char(&key, spec->banned_daemons ? 'b' : 'c');
    memo_add_requirements(&key, spec->own);
    memo_add_requirements(&key, spec->other);
    /* Tolerations matter only for the pools and groups that they open. */
    VEC_EACH(menu, &world->menus) {
        buf_add_char(&key, taints_untolerated((*menu)->spec->taints, spec->tolerations,
                                              spec->avoids_soft_taints) != NULL);
        VEC_EACH(group, &(*menu)->tainted)
            buf_add_char(&key, menu_group_taint(*menu, *group, spec->tolerations,
                                                spec->avoids_soft_taints) != NULL);
    }
    if (spec->banned_daemons)
        buf_add(&key, spec->banned_daemons, daemon_bytes);
    VEC_EACH(wanted, &spec->wanted_daemons)
        buf_add(&key, *wanted, daemon_bytes);

    void **slot = memo_slot(world->memo, &key);

    if (!*slot)
        *slot = choice_new(world, spec);
    return *slot;
}

const struct choice *choice_pin(struct world *world, const struct choice *choice,
                                const struct label *pins, uint32_t count)
{
    struct arena *arena = world->arena;
    SCOPED_BUF(key);

    buf_add_char(&key, 'p');
    memo_add_pointer(&key, choice);
    buf_add(&key, pins, count * sizeof(*pins));

    void **slot = memo_slot(world->memo, &key);

    if (*slot)
        return *slot;

    struct choice_spec spec = choice->spec;
    SCOPED_ARENA(scratch);
    struct requirement *added = ARENA_ARRAY(&scratch, struct requirement, count);

    for (uint32_t i = 0; i < count; i++) {
        added[i] = requirement_in(arena, pins[i].key, &pins[i].value, !!pins[i].value);
        added[i].may_be_absent = !pins[i].value;
    }
    spec.other = requirements_intersect(arena, spec.other, requirements_make(arena, added, count));

    struct choice *pinned = choice_new(world, &spec);

    pinned->unpinned = choice->unpinned;
    VEC_EACH(pin, &choice->pins)
        vec_push_in(arena, &pinned->pins, *pin);
    for (uint32_t i = 0; i < count; i++)
        vec_push_in(arena, &pinned->pins, pins[i]);
    *slot = pinned;
    return pinned;
}

/* The values that the choice's nodes can have for `key`, in the order of their cheapest option.
 * A custom label that may be almost anything has no value to rely on. */
static struct atoms values_of(const struct world *world, const struct choice *choice,
                              const struct atom *key, struct arena *arena)
{
    VEC(const struct atom *) values = {0};
    struct map *seen = map_new_in(arena);

    VEC_EACH(menu, &world->menus) {
        const struct choice_match *match = &choice->matches[(*menu)->index];
        const struct requirement *custom = requirements_find(match->custom, key);
        VEC(const struct atom *) found = {0};

        if (!match->options)
            continue;
        if (custom) {
            for (uint32_t i = 0; i < custom->count && !custom->complement; i++)
                vec_push_in(arena, &found, custom->items[i]);
            if (custom->may_be_absent)
                vec_push_in(arena, &found, NULL);
        } else {
            const struct atom *const *column = menu_column(*menu, key);

            BITSET_EACH(option, match->options, (*menu)->words)
                if (!found.count || vec_last(&found) != column[option])
                    vec_push_in(arena, &found, column[option]);
        }
        VEC_EACH(value, &found) {
            struct map_entry *entry = map_entry_for(seen, value, sizeof(void *));

            if (!entry->value)
                vec_push_in(arena, &values, *value);
            entry->value = entry;
        }
    }
    return (struct atoms){values.items, values.count};
}

struct pin_list {
    VEC(struct label) all;
};

static uint32_t most_variants(const struct world *world)
{
    return world->choice_weight < MOST_WEIGHT ? MOST_VARIANTS : FEW_VARIANTS;
}

static void add_variants(struct world *world, struct choices *variants, const struct choice *choice,
                         struct atoms keys, const struct pin_list *fixed)
{
    SCOPED_ARENA(scratch);

    if (!keys.count) {
        if (fixed->all.count)
            choice = choice_pin(world, choice, fixed->all.items, fixed->all.count);
        vec_push_in(world->arena, variants, choice);
        return;
    }

    struct atoms values = values_of(world, choice, keys.items[0], &scratch);

    for (uint32_t i = 0; i < values.count && variants->count < most_variants(world); i++)
        add_variants(world, variants,
                     choice_pin(world, choice, &(struct label){keys.items[0], values.items[i]}, 1),
                     (struct atoms){keys.items + 1, keys.count - 1}, fixed);
}

/* Pods may name any number of keys, but few have several values. The rest are pinned in one step.
 */
static struct choices *list_variants(struct world *world, const struct choice *choice,
                                     struct atoms keys)
{
    SCOPED_ARENA(scratch);
    struct choices *variants = ARENA_NEW(world->arena, struct choices);
    VEC(const struct atom *) varied = {0};
    struct pin_list fixed = {0};

    VEC_EACH(key, &keys) {
        struct atoms values = values_of(world, choice, *key, &scratch);

        if (values.count == 1)
            vec_push_in(&scratch, &fixed.all, (struct label){*key, values.items[0]});
        else
            vec_push_in(&scratch, &varied, *key);
    }
    add_variants(world, variants, choice, (struct atoms){varied.items, varied.count}, &fixed);
    return variants;
}

const struct choices *choice_variants(struct world *world, const struct choice *choice,
                                      struct atoms keys)
{
    SCOPED_BUF(key);

    buf_add_char(&key, 'v');
    memo_add_pointer(&key, choice);
    buf_add(&key, keys.items, keys.count * sizeof(void *));

    void **slot = memo_slot(world->memo, &key);

    if (!*slot)
        *slot = list_variants(world, choice, keys);
    return *slot;
}
