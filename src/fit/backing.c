#include "fit/backing.h"

#include "model/names.h"

enum {
    PRICED_SPOT_TYPES = 5,
    MOST_VALUES = 50,   /* the CRD's limit on minValues */
    MOST_VARIETIES = 8, /* tracked on the stack; a pool with more takes the heap */
};

/* Spot offerings dearer than this many times the cheapest are unlikely to be launched. */
#define SPOT_PRICE_REACH 1.5

/* Distinct values of one label that the support must show. */
struct variety {
    const struct atom *const *column;
    uint32_t wanted;
    uint32_t count;
    bool spot_only;
    const struct atom *seen[MOST_VALUES];
};

struct search {
    const struct backing_request *request;
    struct variety *varieties;
    uint32_t variety_count;
    uint32_t unmet;
};

static bool usable(const struct backing_request *request, const struct option *option)
{
    const struct menu *menu = request->menu;

    return vector_within(request->need, option->room, menu->context->axes->count) &&
           (request->ignore_limits ||
            (vector_within(option->charge, menu->allowance, menu->limits.count) &&
             (!option->stock || *option->stock > 0)));
}

static uint32_t cheapest_of_rank(const struct backing_request *request, enum capacity_rank rank)
{
    const struct menu *menu = request->menu;

    if (!menu->rank_counts[rank] || (rank == RANK_RESERVED && request->skip_reserved))
        return BITSET_END;
    BITSET_EACH(i, request->options, menu->words)
        if (menu->options.items[i].rank == rank && usable(request, &menu->options.items[i]))
            return i;
    return BITSET_END;
}

/* Returns whether the option shows a value that was still wanted. */
static bool variety_take(struct variety *variety, const struct menu *menu, uint32_t option)
{
    const struct atom *value = variety->column[option];

    if (!value || variety->count == variety->wanted ||
        (variety->spot_only && menu->options.items[option].rank != RANK_SPOT))
        return false;
    for (uint32_t i = variety->count; i > 0; i--)
        if (variety->seen[i - 1] == value)
            return false;
    variety->seen[variety->count++] = value;
    return true;
}

static void variety_init(struct variety *variety, const struct menu *menu, const struct atom *key,
                         uint32_t wanted, bool spot_only)
{
    variety->column = menu_column(menu, key);
    variety->wanted = MIN(wanted, MOST_VALUES);
    variety->count = 0;
    variety->spot_only = spot_only;
}

static bool has_enough_spot_types(const struct backing_request *request)
{
    struct variety types;

    variety_init(&types, request->menu, KNOWN(LABEL_INSTANCE_TYPE), SPOT_TYPES, true);
    BITSET_EACH(i, request->options, request->menu->words)
        if (variety_take(&types, request->menu, i) && types.count == SPOT_TYPES)
            return true;
    return false;
}

static void list_varieties(struct search *search, enum capacity_rank rank)
{
    const struct backing_request *request = search->request;
    const struct menu *menu = request->menu;

    if (request->flexibility == FLEXIBILITY_NONE)
        return;
    VEC_EACH(requirement, &menu->spec->requirements)
        if (requirement->min_values && catalog_decides(menu->catalog, requirement->key))
            variety_init(&search->varieties[search->variety_count++], menu, requirement->key,
                         requirement->min_values, false);
    if (request->flexibility == FLEXIBILITY_FULL && rank == RANK_SPOT &&
        has_enough_spot_types(request))
        variety_init(&search->varieties[search->variety_count++], menu, KNOWN(LABEL_INSTANCE_TYPE),
                     SPOT_TYPES, true);
    search->unmet = search->variety_count;
}

static bool adds_variety(struct search *search, uint32_t option)
{
    bool adds = false;

    for (uint32_t i = 0; i < search->variety_count; i++) {
        struct variety *variety = &search->varieties[i];

        if (variety_take(variety, search->request->menu, option)) {
            adds = true;
            search->unmet -= variety->count == variety->wanted;
        }
    }
    return adds;
}

static void add_support(struct backing *backing, uint32_t index, const int64_t *room,
                        struct arena *arena)
{
    const struct menu *menu = backing->menu;

    vec_push_in(arena, &backing->support, index);
    for (uint32_t i = 0; i < menu->context->axes->count; i++)
        backing->room[i] = MIN(backing->room[i], room[i]);
    for (uint32_t i = 0; i < menu->limits.count; i++)
        backing->charge[i] = MAX(backing->charge[i], menu->options.items[index].charge[i]);
}

/* A claim lists types, not offerings. So either every offering of each type holds the pods, or
 * the claim is held to the zone and capacity type of the preferred one. */
static bool may_support(const struct backing_request *request, const struct option *preferred,
                        const struct option *option, bool one_offering)
{
    if (option->rank < preferred->rank || option->cell != preferred->cell ||
        !usable(request, option))
        return false;
    if (one_offering)
        return option->offering->labels == preferred->offering->labels;
    return option->sure_room == option->room ||
           vector_within(request->need, option->sure_room, request->menu->context->axes->count);
}

/* Adds options to `first`, cheapest first, until every variety is met. */
static struct backing *widen(const struct backing_request *request, uint32_t first,
                             bool one_offering, struct arena *arena)
{
    struct menu *menu = request->menu;
    const struct option *preferred = &menu->options.items[first];
    struct variety on_stack[MOST_VARIETIES];
    struct search search = {request, on_stack};
    uint32_t most = 1;
    SCOPED_ARENA(scratch);

    VEC_EACH(requirement, &menu->spec->requirements)
        most += requirement->min_values > 0;
    if (most > MOST_VARIETIES)
        search.varieties = ARENA_ARRAY(&scratch, struct variety, most);
    list_varieties(&search, preferred->rank);
    adds_variety(&search, first);

    bool sure = search.unmet && !one_offering;

    if (sure && !may_support(request, preferred, preferred, false))
        return NULL;

    struct backing *backing = ARENA_NEW(arena, struct backing);

    *backing = (struct backing){
        .menu = menu,
        .flexibility = request->flexibility,
        .room = arena_copy(arena, sure ? preferred->sure_room : preferred->room,
                           menu->context->axes->count, sizeof(int64_t)),
        .charge = arena_copy(arena, preferred->charge, menu->limits.count, sizeof(int64_t)),
    };
    vec_push_in(arena, &backing->support, first);
    BITSET_EACH(i, request->options, menu->words) {
        const struct option *option = &menu->options.items[i];

        if (!search.unmet)
            break;
        if (may_support(request, preferred, option, one_offering) && adds_variety(&search, i))
            add_support(backing, i, sure ? option->sure_room : option->room, arena);
    }
    return search.unmet ? NULL : backing;
}

/* A spot launch goes where there is capacity, which is seldom just the cheapest offering. */
static double expected_spot_price(const struct backing_request *request, uint32_t cheapest)
{
    const struct menu *menu = request->menu;
    double reach = menu->options.items[cheapest].price * SPOT_PRICE_REACH;
    double sum = 0;
    uint32_t count = 0;
    struct variety types;

    variety_init(&types, menu, KNOWN(LABEL_INSTANCE_TYPE), PRICED_SPOT_TYPES, true);
    for (uint32_t i = cheapest; i != BITSET_END && menu->options.items[i].price <= reach;
         i = bitset_next(request->options, menu->words, i + 1)) {
        const struct option *option = &menu->options.items[i];

        if (option->rank != RANK_SPOT || !usable(request, option))
            continue;
        variety_take(&types, menu, i);
        for (uint32_t seen = 0; seen < types.count; seen++) {
            if (types.seen[seen] == types.column[i]) {
                sum += option->price;
                count++;
            }
        }
    }
    return count ? sum / count : menu->options.items[cheapest].price;
}

static struct backing *find_of_rank(const struct backing_request *request, enum capacity_rank rank,
                                    struct arena *arena)
{
    const struct menu *menu = request->menu;
    uint32_t first = cheapest_of_rank(request, rank);

    if (first == BITSET_END)
        return NULL;

    struct backing *backing = widen(request, first, false, arena);

    if (!backing && menu->daemons_follow_offering)
        backing = widen(request, first, true, arena);
    if (backing)
        backing->price = rank == RANK_SPOT ? expected_spot_price(request, first)
                                           : menu->options.items[first].price;
    return backing;
}

struct backing *backing_find(const struct backing_request *request, struct arena *arena)
{
    if (!request->ignore_limits &&
        !vector_within(request->menu->least_charge, request->menu->allowance,
                       request->menu->limits.count))
        return NULL;
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        struct backing *backing = find_of_rank(request, (enum capacity_rank)rank, arena);

        if (backing)
            return backing;
        /* Too few spot types call for a smaller node, not for a dearer capacity type. */
        if (rank == RANK_SPOT && request->flexibility == FLEXIBILITY_FULL &&
            cheapest_of_rank(request, RANK_SPOT) != BITSET_END)
            break;
    }
    return NULL;
}

struct backing *backing_find_best(struct backing_request request, enum flexibility least,
                                  struct arena *arena)
{
    struct backing *backing = backing_find(&request, arena);

    while (!backing && request.flexibility < least) {
        request.flexibility++;
        backing = backing_find(&request, arena);
    }
    return backing;
}

bool backing_within(const struct backing *backing, const uint64_t *options)
{
    VEC_EACH(option, &backing->support)
        if (!bitset_has(options, *option))
            return false;
    return true;
}

bool backing_affordable(const struct backing *backing)
{
    const int64_t *stock = backing_option(backing)->stock;

    return vector_within(backing->charge, backing->menu->allowance, backing->menu->limits.count) &&
           (!stock || *stock > 0);
}

void backing_charge(const struct backing *backing, int64_t nodes)
{
    int64_t *stock = backing_option(backing)->stock;

    vector_add(backing->menu->allowance, backing->charge, -nodes, backing->menu->limits.count);
    if (stock)
        *stock -= nodes;
}
