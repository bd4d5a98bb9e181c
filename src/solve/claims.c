#include "solve/claims.h"

#include <math.h>

#include "fit/fit.h"
#include "fit/memo.h"
#include "model/names.h"
#include "solve/waiting.h"

enum {
    MOST_TYPES = MAX_ALTERNATIVES
};

/* A claim in the making. Its requirements are a product of types and offerings, so a type is
 * listed only if every offering of it that they allow would do. */
struct draft {
    const struct site *site;
    struct menu *menu;
    struct arena *scratch;
    bool capped; /* in price */
    struct requirements requirements;
    uint64_t *labelled;    /* the options that the requirements allow */
    uint64_t *suitable;    /* those of them with the right daemons */
    uint64_t *unsafe;      /* types */
    uint64_t *listed;      /* types */
    VEC(uint32_t) options; /* the cheapest of each listed type */
};

struct resource_list {
    struct resource *items;
    uint32_t count;
    uint32_t capacity;
};

struct pod_list latest_guests(const struct site *site, uint32_t count, struct arena *arena)
{
    const struct pod **pods = ARENA_ARRAY(arena, const struct pod *, count);
    uint32_t real = 0;

    for (uint32_t i = site->guests.count - count; i < site->guests.count; i++)
        if (!pod_is_buffer(site->guests.items[i].pod))
            pods[real++] = site->guests.items[i].pod;
    pods_sort(pods, real);
    return (struct pod_list){pods, real};
}

static uint32_t type_index(const struct menu *menu, uint32_t option)
{
    return (uint32_t)(menu->options.items[option].type - menu->catalog->types.items);
}

static void require(struct draft *draft, struct requirement requirement)
{
    draft->requirements = requirements_intersect(draft->scratch, draft->requirements,
                                                 (struct requirements){&requirement, 1});
    menu_narrow(draft->menu, draft->labelled, &requirement);
}

static bool holds_pods(const struct draft *draft, uint32_t option)
{
    return bitset_has(draft->suitable, option) &&
           vector_within(draft->site->used, draft->menu->options.items[option].room,
                         draft->menu->context->axes->count);
}

/* The provider would try these first, though the plan has found that they will not do. */
static void exclude_better_ranks(struct draft *draft, enum capacity_rank rank)
{
    const struct atom *names[] = {KNOWN(CAPACITY_RESERVED), KNOWN(CAPACITY_SPOT)};
    const struct requirement *allowed =
        requirements_find(draft->requirements, KNOWN(LABEL_CAPACITY_TYPE));

    for (unsigned better = 0; better < rank; better++) {
        if (!draft->menu->rank_counts[better] ||
            (allowed && !requirement_allows(allowed, names[better])))
            continue;

        struct requirement other =
            requirement_in(draft->scratch, KNOWN(LABEL_CAPACITY_TYPE), &names[better], 1);

        other.complement = other.may_be_absent = true;
        require(draft, other);
    }
}

/* Returns whether the types of the backing are all safe. */
static bool find_unsafe_types(struct draft *draft)
{
    draft->unsafe = bitset_new(draft->scratch, bitset_words(draft->menu->catalog->types.count));
    if (draft->menu->daemons_follow_offering)
        BITSET_EACH(option, draft->labelled, draft->menu->words)
            if (!holds_pods(draft, option))
                bitset_add(draft->unsafe, type_index(draft->menu, option));
    VEC_EACH(option, &draft->site->backing->support)
        if (bitset_has(draft->unsafe, type_index(draft->menu, *option)))
            return false;
    return true;
}

static void pin_offering(struct draft *draft)
{
    VEC_EACH(label, backing_option(draft->site->backing)->offering->labels)
        require(draft, requirement_in(draft->scratch, label->key, &label->value, 1));
}

/* Returns whether the preferred type is still safe. */
static bool exclude_dear_types(struct draft *draft, double dearest)
{
    BITSET_EACH(option, draft->labelled, draft->menu->words)
        if (draft->menu->options.items[option].price > dearest)
            bitset_add(draft->unsafe, type_index(draft->menu, option));
    return !bitset_has(draft->unsafe,
                       type_index(draft->menu, draft->site->backing->support.items[0]));
}

/* A replacement must save money whatever it launches as, so it does not fall back to another
 * capacity type or to a dear instance type. */
static void cap_price(struct draft *draft, double dearest)
{
    const struct option *preferred = backing_option(draft->site->backing);
    const struct atom *capacity_type =
        labels_get(preferred->offering->labels, KNOWN(LABEL_CAPACITY_TYPE));

    dearest = fmax(dearest, preferred->price);
    if (capacity_type)
        require(draft,
                requirement_in(draft->scratch, KNOWN(LABEL_CAPACITY_TYPE), &capacity_type, 1));
    if (exclude_dear_types(draft, dearest))
        return;
    pin_offering(draft);
    find_unsafe_types(draft);
    exclude_dear_types(draft, dearest);
}

static void start_draft(struct draft *draft)
{
    const struct site *site = draft->site;
    const struct option *preferred = backing_option(site->backing);

    draft->suitable = planned_site_options(site, draft->scratch);
    draft->labelled = bitset_new_full(draft->scratch, draft->menu->options.count);
    VEC_EACH(choice, &site->choices) {
        const struct choice_match *match = &(*choice)->matches[draft->menu->index];

        bitset_intersect(draft->labelled, match->labelled, draft->menu->words);
        draft->requirements =
            choice == site->choices.items
                ? match->requirements
                : requirements_intersect(draft->scratch, draft->requirements, match->requirements);
    }
    VEC_EACH(values, preferred->cell)
        require(draft, *values);
    exclude_better_ranks(draft, preferred->rank);
    if (find_unsafe_types(draft))
        return;
    pin_offering(draft);
    find_unsafe_types(draft);
}

static void list_type(struct draft *draft, uint32_t option)
{
    uint32_t type = type_index(draft->menu, option);

    if (bitset_has(draft->listed, type) || bitset_has(draft->unsafe, type) ||
        !bitset_has(draft->labelled, option))
        return;
    bitset_add(draft->listed, type);
    vec_push_in(draft->scratch, &draft->options, option);
}

/* The option, or if the claim has been narrowed past it, one of its type that is still allowed. */
static uint32_t allowed_twin(const struct draft *draft, uint32_t option)
{
    if (!bitset_has(draft->labelled, option))
        BITSET_EACH(other, draft->labelled, draft->menu->words)
            if (type_index(draft->menu, other) == type_index(draft->menu, option))
                return other;
    return option;
}

static int compare_indexes(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Whichever alternative is launched, the pool's limits must hold: `spare` is this claim's part of
 * what is left under them. */
static void list_types(struct draft *draft, const int64_t *spare)
{
    const struct backing *backing = draft->site->backing;
    const struct menu *menu = draft->menu;
    int64_t *most = arena_copy(draft->scratch, backing->charge, menu->limits.count, sizeof(*most));

    vector_add(most, spare, 1, menu->limits.count);
    draft->listed = bitset_new(draft->scratch, bitset_words(menu->catalog->types.count));
    VEC_EACH(option, &backing->support)
        list_type(draft, allowed_twin(draft, *option));
    /* Whatever is cheaper than the preferred option has been found not to do. */
    for (uint32_t option = backing->support.items[0];
         option != BITSET_END && draft->options.count < MOST_TYPES;
         option = bitset_next(draft->labelled, menu->words, option + 1)) {
        if (holds_pods(draft, option) && menu->options.items[option].rank != RANK_RESERVED &&
            vector_within(menu->options.items[option].charge, most, menu->limits.count))
            list_type(draft, option);
    }
    if (backing->support.count > 1)
        sort_array(draft->options.items + 1, draft->options.count - 1, sizeof(uint32_t),
                   compare_indexes);
}

static uint32_t values_offered(const struct draft *draft, const struct atom *key)
{
    const struct atom *const *column = menu_column(draft->menu, key);
    CLEANUP(map_done) struct map values = {0};

    BITSET_EACH(option, draft->labelled, draft->menu->words)
        if (column[option] && bitset_has(draft->listed, type_index(draft->menu, option)))
            map_entry_for(&values, &column[option], sizeof(void *));
    return map_count(&values);
}

static struct requirement listed_types(const struct draft *draft, struct arena *arena)
{
    const struct catalog *catalog = draft->menu->catalog;
    const struct atom **names = ARENA_ARRAY(arena, const struct atom *, draft->options.count);
    struct requirement types = {KNOWN(LABEL_INSTANCE_TYPE), names};

    BITSET_EACH(type, draft->listed, bitset_words(catalog->types.count))
        names[types.count++] = catalog->types.items[type].name;
    return types;
}

static void state_requirements(const struct draft *draft, struct planned_claim *claim,
                               struct arena *arena)
{
    VEC(struct requirement) stated = {0};
    VEC(const struct atom *) custom = {0};
    struct requirement types = listed_types(draft, arena);

    VEC_EACH(given, &draft->requirements) {
        struct requirement requirement = *given;

        if (requirements_find(draft->menu->custom, given->key)) {
            requirement.min_values = 0;
            if (given->count || given->complement)
                vec_push_in(arena, &custom, given->key);
        } else if (given->min_values &&
                   (draft->capped || draft->site->backing->flexibility == FLEXIBILITY_NONE)) {
            uint32_t offered = values_offered(draft, given->key);

            claim->min_values_relaxed |= offered < given->min_values;
            requirement.min_values = MIN(given->min_values, offered);
        }
        if (given->key == types.key) {
            types.min_values = requirement.min_values;
            continue;
        }
        requirement.items = arena_copy(arena, given->items, given->count, sizeof(void *));
        vec_push_in(draft->scratch, &stated, requirement);
    }
    vec_push_in(draft->scratch, &stated, types);
    claim->requirements = requirements_make(arena, stated.items, stated.count);
    claim->custom_keys = (struct atoms){custom.items, custom.count};
}

static void add_request(struct resource_list *sum, const struct resource *request, int64_t times,
                        struct arena *arena)
{
    uint32_t at = 0;

    while (at < sum->count && sum->items[at].name != request->name)
        at++;
    if (at == sum->count)
        vec_push_in(arena, sum, (struct resource){request->name});
    sum->items[at].amount =
        add_saturating(sum->items[at].amount, multiply_saturating(request->amount, times));
}

/* Starts the claim's sums with what its DaemonSets take. */
static void add_daemons(const struct draft *draft, struct planned_claim *claim, struct arena *arena)
{
    const struct menu *menu = draft->menu;
    const struct daemons *daemons = menu->context->daemons;
    struct resource_list certain = {0}, expected = {0};

    for (uint32_t i = 0; i < daemons->count; i++) {
        const uint64_t *runs = menu->daemon_options[i];

        if (!bitset_has(runs, draft->options.items[0]))
            continue;

        bool everywhere = bitset_is_subset(draft->labelled, runs, menu->words);

        if (!everywhere && !menu->daemons_follow_offering) {
            everywhere = true;
            VEC_EACH(option, &draft->options)
                everywhere &= bitset_has(runs, *option);
        }
        VEC_EACH(request, &daemons->items[i].requests) {
            add_request(&expected, request, 1, draft->scratch);
            if (everywhere)
                add_request(&certain, request, 1, draft->scratch);
        }
    }
    claim->requests = resources_make(arena, certain.items, certain.count);
    claim->used = resources_make(arena, expected.items, expected.count);
}

static void add_pods(const struct site *site, struct planned_claim *claim, struct arena *scratch,
                     struct arena *arena)
{
    struct resource_list sum = {0};
    const struct guest *run = site->guests.items;

    VEC_EACH(guest, &site->guests) {
        if (guest != &vec_last(&site->guests) && guest[1].group == guest->group)
            continue;
        VEC_EACH(request, &guest->pod->class->requests)
            add_request(&sum, request, guest + 1 - run, scratch);
        run = guest + 1;
    }

    struct resources pods = resources_make(scratch, sum.items, sum.count);

    claim->requests = resources_add(arena, claim->requests, pods);
    claim->used = resources_add(arena, claim->used, pods);
}

static struct seats seats_of(const struct site *site, struct arena *arena)
{
    VEC(struct seat) seats = {0};
    uint32_t at = 0;

    VEC_EACH(guest, &site->guests) {
        if (guest == site->guests.items || guest->group != guest[-1].group) {
            uint64_t key = pod_seat_key(guest->pod);

            for (at = 0; at < seats.count && seats.items[at].key != key;)
                at++;
            if (at == seats.count)
                vec_push_in(arena, &seats, (struct seat){key});
        }
        seats.items[at].count++;
    }
    return (struct seats){seats.items, seats.count};
}

/* A claim with all that does not depend on which pods make up the load. */
static struct planned_claim blank_claim(const struct site *site, const int64_t *spare,
                                        double markup, struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct draft draft = {site, site->backing->menu, &scratch, !isinf(markup)};
    const struct option *preferred = backing_option(site->backing);
    struct planned_claim claim = {
        .pool = draft.menu->pool,
        .type = preferred->type,
        .offering = preferred->offering,
    };

    start_draft(&draft);
    if (draft.capped)
        cap_price(&draft, site->backing->price * markup);
    list_types(&draft, spare);

    const struct instance_type **others =
        ARENA_ARRAY(arena, const struct instance_type *, draft.options.count - 1);

    for (uint32_t i = 1; i < draft.options.count; i++)
        others[claim.alternatives.count++] = draft.menu->options.items[draft.options.items[i]].type;
    claim.alternatives.items = others;
    state_requirements(&draft, &claim, arena);
    add_daemons(&draft, &claim, arena);
    return claim;
}

/* Sites with equal keys have equal blank claims. */
static void blank_key(struct buf *key, const struct site *site)
{
    const struct backing *backing = site->backing;

    buf_truncate(key, 0);
    memo_add_pointer(key, backing->menu);
    memo_add_number(key, backing->flexibility);
    memo_add_number(key, backing->support.count);
    buf_add(key, backing->support.items, backing->support.count * sizeof(uint32_t));
    buf_add(key, site->used, backing->menu->context->axes->count * sizeof(int64_t));
    VEC_EACH(choice, &site->choices)
        memo_add_pointer(key, *choice);
}

/* Each menu's allowance, divided among its planned sites. */
static int64_t **spare_limits(const struct round *round, struct arena *arena)
{
    const struct world *world = round->world;
    int64_t **spare = ARENA_ARRAY(arena, int64_t *, world->menus.count);
    int64_t *sites = ARENA_ARRAY(arena, int64_t, world->menus.count);

    VEC_EACH(site, &round->planned)
        sites[(*site)->backing->menu->index]++;
    for (uint32_t m = 0; m < world->menus.count; m++) {
        const struct menu *menu = world->menus.items[m];

        spare[m] = ARENA_ARRAY(arena, int64_t, menu->limits.count);
        for (uint32_t i = 0; i < menu->limits.count && sites[m]; i++)
            spare[m][i] = menu->allowance[i] / sites[m];
    }
    return spare;
}

struct planned_claim *claims_of_round(const struct round *round, double markup, struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct planned_claim *claims = ARENA_ARRAY(arena, struct planned_claim, round->planned.count);
    int64_t **spare = spare_limits(round, &scratch);
    struct map *blanks = map_new_in(&scratch);
    SCOPED_BUF(key);

    for (uint32_t i = 0; i < round->planned.count; i++) {
        const struct site *site = round->planned.items[i];

        blank_key(&key, site);

        void **blank = memo_slot(blanks, &key);

        if (!*blank) {
            struct planned_claim made =
                blank_claim(site, spare[site->backing->menu->index], markup, arena);

            *blank = arena_copy(&scratch, &made, 1, sizeof(made));
        }
        claims[i] = *(const struct planned_claim *)*blank;
        claims[i].price = site->backing->price;
        claims[i].pods = latest_guests(site, site->guests.count, arena);
        claims[i].buffered = site->guests.count - claims[i].pods.count;
        claims[i].seats = seats_of(site, arena);
        add_pods(site, &claims[i], &scratch, arena);
    }
    return claims;
}
