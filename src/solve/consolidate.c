/* The search for consolidations. Every candidate is valued by what its pods would cost on
 * perfectly packed nodes, and the most wasteful go first: deleted one by one while their pods fit
 * elsewhere, and then replaced in sets. */
#include "fit/demand.h"
#include "model/names.h"
#include "solve/bound.h"
#include "solve/search.h"

enum {
    MOST_IN_A_SET = 100,
    SMALL_SET = 8,                     /* is thinned to the nodes that matter */
    DELETION_WORK = 150 * 1000 * 1000, /* real sites looked at */
    REPLACEMENT_WORK = 80 * 1000,      /* pods simulated, with ... */
    TRIAL_WORK = 600,                  /* ... this many more for each trial */
};

struct consolidator {
    struct search *search;
    struct candidates candidates; /* most wasteful first */
    struct site_list destinations;
    uint32_t *first_room; /* for each group: no earlier destination has room for such a pod */
    uint64_t work;
    uint64_t waste_left; /* work that sets of the current size may yet spend in vain */
};

static double utilisation(const struct candidate *candidate)
{
    return candidate->price > 0 ? candidate->value / candidate->price : 1;
}

static int compare_waste(const void *left, const void *right)
{
    const struct candidate *a = *(struct candidate *const *)left;
    const struct candidate *b = *(struct candidate *const *)right;

    return utilisation(a) != utilisation(b) ? COMPARE(utilisation(a), utilisation(b))
                                            : COMPARE(a->site->index, b->site->index);
}

static void value_candidates(struct search *search, struct candidates candidates)
{
    uint32_t *counts = ARENA_ARRAY(search->scratch, uint32_t, search->world->groups.count);

    VEC_EACH(candidate, &candidates)
        for (uint32_t i = 0; i < (*candidate)->pod_count; i++)
            counts[(*candidate)->groups[i]->index]++;
    search->values = bound_values(search->world, counts, search->scratch);
    VEC_EACH(candidate, &candidates) {
        (*candidate)->value = 0;
        for (uint32_t i = 0; i < (*candidate)->pod_count; i++)
            (*candidate)->value += search->values[(*candidate)->groups[i]->index];
    }
}

static bool has_settled(struct search *search, const struct site *site)
{
    return !candidacy_is_settling(search->candidacy, site->host);
}

/* Nodes that will stay come first, and then the candidates that are least likely to go. */
static void order_destinations(struct consolidator *consolidator)
{
    struct search *search = consolidator->search;
    struct site_list settled = search_destinations(search, has_settled);
    uint64_t *late = bitset_new(search->scratch, bitset_words(search->world->sites.count));

    VEC_EACH(candidate, &consolidator->candidates)
        bitset_add(late, (*candidate)->site->index);
    VEC_EACH(site, &settled)
        if (!bitset_has(late, (*site)->index))
            vec_push_in(search->scratch, &consolidator->destinations, *site);
    for (uint32_t i = consolidator->candidates.count; i-- > 0;)
        vec_push_in(search->scratch, &consolidator->destinations,
                    consolidator->candidates.items[i]->site);
    consolidator->first_room = ARENA_ARRAY(search->scratch, uint32_t, search->world->groups.count);
}

/* Room only shrinks as commands are adopted, so each group's search goes on where it stopped. */
static bool room_exists(struct consolidator *consolidator, struct group *group)
{
    struct world *world = consolidator->search->world;
    const uint64_t *suitable = demand_sites(world, group_least_demand(world, group));
    uint32_t *at = &consolidator->first_room[group->index];

    for (; *at < consolidator->destinations.count; ++*at) {
        const struct site *site = consolidator->destinations.items[*at];

        if (site_shortage(site, group->need, world->axes.count) < 0 && !site->gone &&
            bitset_has(suitable, site->index))
            return true;
    }
    return false;
}

static void note_adopted(struct search *search, const struct trial *trial,
                         const struct disruption *command)
{
    VEC_EACH(candidate, &trial->candidates) {
        if (!command->replacements.count && command->hosts.count == 1)
            search_note(search, *candidate, METHOD_CONSOLIDATION,
                        "its pods fit on other nodes; removing it saves $%.4f an hour",
                        command->savings);
        else
            search_note(search, *candidate, METHOD_CONSOLIDATION,
                        "replacing %u node%s with %u saves $%.4f an hour", command->hosts.count,
                        command->hosts.count == 1 ? "" : "s", command->replacements.count,
                        command->savings);
    }
}

/* Tries to consolidate a set. With `adopt` a success enters the plan. Returns the saving, or 0. */
static double try_set(struct consolidator *consolidator, struct candidates set, bool no_launch,
                      bool adopt)
{
    struct search *search = consolidator->search;
    struct trial_rules rules = {&consolidator->destinations, consolidator->first_room, no_launch,
                                true};
    struct disruption command = {0};
    struct trial trial;

    trial_run(&trial, search, set, &rules);
    consolidator->work += no_launch ? trial.round->work : trial.pods.count + TRIAL_WORK;

    const char *objection = trial_objection(&trial, &command);

    if (!objection && adopt) {
        note_adopted(search, &trial, &command);
        trial_adopt(&trial, &command);
        return command.savings;
    }
    if (objection && set.count == 1 && !trial.round->abandoned) {
        search_note(search, set.items[0], METHOD_CONSOLIDATION, "%s", objection);
        set.items[0]->stuck[METHOD_CONSOLIDATION] = trial_failure(&trial) != NULL;
    }
    trial_take_back(&trial);
    return objection ? 0 : command.savings;
}

static bool is_open(const struct search *search, const struct candidate *candidate)
{
    return candidate_is_free(candidate) && candidate_slack(candidate) &&
           search_budget(search, candidate->pool, REASON_UNDERUTILIZED);
}

static void delete_what_fits_elsewhere(struct consolidator *consolidator)
{
    consolidator->work = 0;
    VEC_EACH(candidate, &consolidator->candidates) {
        bool hopeful =
            is_open(consolidator->search, *candidate) && consolidator->work < DELETION_WORK;

        for (uint32_t i = 0; hopeful && i < (*candidate)->pod_count; i++)
            hopeful = room_exists(consolidator, (*candidate)->groups[i]);
        if (hopeful)
            try_set(consolidator, (struct candidates){candidate, 1}, true, true);
    }
}

/* Drops the nodes that add too little to a small set's saving, and adopts the rest. */
static void adopt_thinned(struct consolidator *consolidator, struct candidates set, double saving)
{
    for (uint32_t i = set.count; i-- > 0 && set.count > 1;) {
        struct candidate *dropped = set.items[i];

        set.items[i] = set.items[--set.count];

        double without = try_set(consolidator, set, false, false);

        if (without > 0 &&
            saving - without < dropped->price * consolidator->search->options->min_saving) {
            saving = without;
        } else {
            set.items[set.count++] = set.items[i];
            set.items[i] = dropped;
        }
    }
    try_set(consolidator, set, false, true);
}

static void try_replacing(struct consolidator *consolidator, struct candidates set)
{
    bool thins = set.count > 1 && set.count <= SMALL_SET;
    uint64_t before = consolidator->work;
    double saving = try_set(consolidator, set, false, !thins);

    if (saving <= 0)
        consolidator->waste_left -= MIN(consolidator->work - before, consolidator->waste_left);
    if (thins && saving > 0)
        adopt_thinned(consolidator, set, saving);
}

/* Adds a candidate to a set if its pool's budget and its node group's minimum allow. */
static void enlist(const struct search *search, struct candidates *set, struct candidate *candidate)
{
    uint32_t same_pool = 0;
    uint32_t same_group = 0;

    VEC_EACH(member, set) {
        same_pool += (*member)->pool == candidate->pool;
        same_group += (*member)->slack == candidate->slack;
    }
    if (candidate_is_free(candidate) && same_group < candidate_slack(candidate) &&
        same_pool < search_budget(search, candidate->pool, REASON_UNDERUTILIZED))
        set->items[set->count++] = candidate;
}

/* Tries runs of up to `size` neighbours in the family, leaving those that `next_size` covers. */
static void try_runs(struct consolidator *consolidator, const struct candidates *family,
                     uint32_t size, uint32_t next_size)
{
    struct candidate *members[MOST_IN_A_SET];
    /* If the search never gets past the most wasteful, every other turn starts further on. */
    uint32_t turn = consolidator->search->options->turn;
    uint32_t start = turn % 2 && family->count > MOST_IN_A_SET ? turn * size % family->count : 0;

    for (uint32_t at = 0;
         at < family->count && consolidator->work < REPLACEMENT_WORK && consolidator->waste_left;) {
        struct candidates set = {members};

        for (; at < family->count && set.count < size; at++)
            enlist(consolidator->search, &set, family->items[(start + at) % family->count]);
        if (set.count > next_size)
            try_replacing(consolidator, set);
    }
}

static void try_pairs(struct consolidator *consolidator, const struct candidates *family)
{
    for (uint32_t second = 1; second < family->count; second++) {
        for (uint32_t first = 0; first < second && consolidator->work < REPLACEMENT_WORK / 2;
             first++) {
            struct candidate *members[2];
            struct candidates set = {members};

            enlist(consolidator->search, &set, family->items[first]);
            enlist(consolidator->search, &set, family->items[second]);
            if (set.count == 2)
                try_replacing(consolidator, set);
        }
    }
}

/* The pools that could take any of the candidate's pods. */
static const uint64_t *pools_for(struct search *search, const struct candidate *candidate)
{
    struct world *world = search->world;
    uint64_t *pools = bitset_new(search->scratch, bitset_words(world->menus.count));

    for (uint32_t i = 0; i < candidate->pod_count; i++) {
        struct demand *demand = group_least_demand(world, candidate->groups[i]);

        demand_list_choices(world, demand);
        VEC_EACH(choice, &demand->choices)
            for (uint32_t menu = 0; menu < world->menus.count; menu++)
                if ((*choice)->matches[menu].options)
                    bitset_add(pools, menu);
    }
    return pools;
}

/* Candidates whose pods could share nodes. */
struct family {
    struct candidates members;
    uint64_t *pools;
};

struct families {
    struct family *items;
    uint32_t count;
    uint32_t capacity;
};

static bool is_replaceable(const struct search *search, const struct candidate *candidate)
{
    return is_open(search, candidate) && utilisation(candidate) < 1 - search->options->min_saving;
}

static struct families list_families(struct consolidator *consolidator)
{
    struct search *search = consolidator->search;
    uint32_t words = bitset_words(search->world->menus.count);
    struct families families = {0};

    VEC_EACH(candidate, &consolidator->candidates) {
        if (!is_replaceable(search, *candidate))
            continue;

        const uint64_t *pools = pools_for(search, *candidate);
        uint32_t at = 0;

        while (at < families.count &&
               (!bitset_overlaps(families.items[at].pools, pools, words) ||
                families.items[at].members.items[0]->spot != (*candidate)->spot))
            at++;
        if (at == families.count)
            vec_push_in(search->scratch, &families,
                        (struct family){.pools = bitset_copy(search->scratch, pools, words)});
        vec_push_in(search->scratch, &families.items[at].members, *candidate);
    }
    return families;
}

/* Large sets pack best, so they are tried first; the families take turns at each size. One pod can
 * spoil a set, so sizes that keep failing leave work for the smaller ones. */
static void replace_in_sets(struct consolidator *consolidator)
{
    static const uint32_t sizes[] = {MOST_IN_A_SET, 32, 16, SMALL_SET, 4, 2, 1, 0};
    struct families families = list_families(consolidator);

    consolidator->work = 0;
    for (size_t i = 0; sizes[i]; i++) {
        consolidator->waste_left = sizes[i] > SMALL_SET ? REPLACEMENT_WORK / 8 : REPLACEMENT_WORK;
        VEC_EACH(family, &families) {
            const struct candidates *members = &family->members;

            if (members->items[0]->spot && !consolidator->search->options->spot_to_spot &&
                (sizes[i] > 1 || consolidator->work > REPLACEMENT_WORK / 4))
                continue;
            if (sizes[i] == 2 && members->count <= SMALL_SET)
                try_pairs(consolidator, members);
            else
                try_runs(consolidator, members, sizes[i], sizes[i + 1]);
        }
    }
}

static bool reservation_holds(const struct menu *menu, const uint64_t *options, const int64_t *need)
{
    if (options && menu->rank_counts[RANK_RESERVED]) {
        BITSET_EACH(i, options, menu->words) {
            const struct option *option = &menu->options.items[i];

            if (option->rank == RANK_RESERVED && (!option->stock || *option->stock > 0) &&
                vector_within(need, option->room, menu->context->axes->count))
                return true;
        }
    }
    return false;
}

static bool could_use_reservation(struct world *world, const struct candidate *candidate)
{
    for (uint32_t i = 0; i < candidate->pod_count; i++) {
        struct demand *demand = group_least_demand(world, candidate->groups[i]);

        demand_list_choices(world, demand);
        VEC_EACH(choice, &demand->choices)
            VEC_EACH(menu, &world->menus)
                if (reservation_holds(*menu, (*choice)->matches[(*menu)->index].options,
                                      candidate->groups[i]->need))
                    return true;
    }
    return false;
}

/* A reservation is paid for, so even a full node is worth moving into one. They go singly: in a
 * set, nodes that find no reservation would be swapped for their like. */
static void move_into_reservations(struct consolidator *consolidator)
{
    struct search *search = consolidator->search;
    uint32_t reserved = 0;

    VEC_EACH(menu, &search->world->menus)
        reserved += (*menu)->rank_counts[RANK_RESERVED];
    if (!reserved)
        return;
    consolidator->work = 0;
    VEC_EACH(candidate, &consolidator->candidates)
        if (consolidator->work < REPLACEMENT_WORK && is_open(search, *candidate) &&
            labels_get(host_labels((*candidate)->host), KNOWN(LABEL_CAPACITY_TYPE)) !=
                KNOWN(CAPACITY_RESERVED) &&
            could_use_reservation(search->world, *candidate))
            try_set(consolidator, (struct candidates){candidate, 1}, false, true);
}

static void note_the_rest(struct consolidator *consolidator)
{
    struct search *search = consolidator->search;

    VEC_EACH(item, &consolidator->candidates) {
        struct candidate *candidate = *item;
        const char **outcome = &candidate->outcomes[METHOD_CONSOLIDATION];

        if (candidate->site->gone || *outcome)
            continue;
        if (candidate->site->guests.count)
            *outcome = "it stays, to take pods from other nodes";
        else if (!candidate_slack(candidate))
            *outcome = GROUP_AT_MINIMUM;
        else if (!is_open(search, candidate))
            *outcome = "other nodes have used up the pool's budget";
        else if (!is_replaceable(search, candidate))
            *outcome = "no cheaper replacement: its pods fit on no other nodes, and even a perfect "
                       "packing would not reach the minimum saving";
        else
            *outcome =
                "its pods fit on no other nodes, and the search for replacements was spent on "
                "more wasteful nodes";
    }
}

static void consolidator_init(struct consolidator *consolidator, struct search *search)
{
    *consolidator = (struct consolidator){search};
    VEC_EACH(item, &search->candidates) {
        struct candidate *candidate = *item;

        if (!candidate->allowed[METHOD_CONSOLIDATION] || candidate->site->gone)
            continue;
        if (search_ledger(search, candidate->pool)->pace.resting)
            candidate->outcomes[METHOD_CONSOLIDATION] =
                "its pool is resting, because an earlier move did not deliver its saving";
        else
            vec_push_in(search->scratch, &consolidator->candidates, candidate);
    }
    if (!consolidator->candidates.count)
        return;
    value_candidates(search, consolidator->candidates);
    vec_sort(&consolidator->candidates, compare_waste);
    order_destinations(consolidator);
}

void search_consolidation(struct search *search)
{
    struct consolidator consolidator;

    consolidator_init(&consolidator, search);
    delete_what_fits_elsewhere(&consolidator);
    replace_in_sets(&consolidator);
    move_into_reservations(&consolidator);
    note_the_rest(&consolidator);
}

void recheck_consolidation(struct search *search, const struct candidates *sets, uint32_t count)
{
    struct consolidator consolidator;

    consolidator_init(&consolidator, search);
    for (const struct candidates *wanted = sets; wanted < sets + count; wanted++) {
        struct candidates set = {ARENA_ARRAY(search->scratch, struct candidate *, wanted->count)};

        VEC_EACH(candidate, wanted)
            if (!search_ledger(search, (*candidate)->pool)->pace.resting)
                enlist(search, &set, *candidate);
        if (!set.count)
            continue;
        for (uint32_t i = 0; i < set.items[0]->pod_count; i++)
            room_exists(&consolidator, set.items[0]->groups[i]);
        try_set(&consolidator, set, false, true);
    }
}
