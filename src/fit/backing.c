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

static void add_support(struct backing *backing, uint32_t index, struct arena *arena)
{
    const struct menu *menu = backing->menu;
    const struct option *option = &menu->options.items[index];

    vec_push_in(arena, &backing->support, index);
    for (uint32_t i = 0; i < menu->context->axes->count; i++)
        backing->room[i] = MIN(backing->room[i], option->room[i]);
    for (uint32_t i = 0; i < menu->limits.count; i++)
        backing->charge[i] = MAX(backing->charge[i], option->charge[i]);
}

/* The types that DaemonSets leave too small in some offering that the claim would allow. */
static const uint64_t *doubtful_types(const struct backing_request *request,
                                      enum capacity_rank rank, struct arena *arena)
{
    const struct menu *menu = request->menu;
    uint64_t *types = bitset_new(arena, bitset_words(menu->catalog->types.count));

    BITSET_EACH(i, request->options, menu->words) {
        const struct option *option = &menu->options.items[i];

        if (option->rank >= rank &&
            !vector_within(request->need, option->room, menu->context->axes->count))
            bitset_add(types, (uint32_t)(option->type - menu->catalog->types.items));
    }
    return types;
}

/* Adds options, cheapest first, until every variety is met. */
static bool widen(struct backing *backing, const struct backing_request *request,
                  struct arena *arena)
{
    const struct menu *menu = request->menu;
    enum capacity_rank rank = backing_option(backing)->rank;
    struct variety on_stack[MOST_VARIETIES];
    struct search search = {request, on_stack};
    uint32_t most = 1;
    SCOPED_ARENA(scratch);

    VEC_EACH(requirement, &menu->spec->requirements)
        most += requirement->min_values > 0;
    if (most > MOST_VARIETIES)
        search.varieties = ARENA_ARRAY(&scratch, struct variety, most);
    list_varieties(&search, rank);
    adds_variety(&search, backing->support.items[0]);

    const uint64_t *doubtful = search.unmet && menu->daemons_follow_offering
                                   ? doubtful_types(request, rank, &scratch)
                                   : NULL;

    BITSET_EACH(i, request->options, menu->words) {
        const struct option *option = &menu->options.items[i];

        if (!search.unmet)
            break;
        /* A claim can list such a type only by keeping to the preferred offering. */
        if (doubtful &&
            bitset_has(doubtful, (uint32_t)(option->type - menu->catalog->types.items)) &&
            option->offering->labels != backing_option(backing)->offering->labels)
            continue;
        if (option->rank >= rank && usable(request, option) && adds_variety(&search, i))
            add_support(backing, i, arena);
    }
    return !search.unmet;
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

static struct backing *back_option(const struct backing_request *request, uint32_t first,
                                   struct arena *arena)
{
    struct menu *menu = request->menu;
    const struct option *option = &menu->options.items[first];
    struct backing *backing = ARENA_NEW(arena, struct backing);

    *backing = (struct backing){
        .menu = menu,
        .flexibility = request->flexibility,
        .room = arena_copy(arena, option->room, menu->context->axes->count, sizeof(int64_t)),
        .charge = arena_copy(arena, option->charge, menu->limits.count, sizeof(int64_t)),
    };
    vec_push_in(arena, &backing->support, first);
    if (!widen(backing, request, arena))
        return NULL;
    backing->price =
        option->rank == RANK_SPOT ? expected_spot_price(request, first) : option->price;
    return backing;
}

struct backing *backing_find(const struct backing_request *request, struct arena *arena)
{
    /* Short of minValues, a worse rank helps only where DaemonSets take less of its room. */
    bool persists =
        request->menu->daemons_follow_offering && request->flexibility != FLEXIBILITY_FULL;

    if (!request->ignore_limits &&
        !vector_within(request->menu->least_charge, request->menu->allowance,
                       request->menu->limits.count))
        return NULL;
    for (enum capacity_rank rank = RANK_RESERVED; rank < RANK_COUNT; rank++) {
        uint32_t first = cheapest_of_rank(request, rank);

        if (first == BITSET_END)
            continue;

        struct backing *backing = back_option(request, first, arena);

        if (backing || !persists)
            return backing;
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
