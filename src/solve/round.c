#include "solve/round.h"

#include "solve/domains.h"
#include "solve/round_steps.h"

enum {
    MOST_RESTARTS = 4
};

enum precedence {
    PRECEDENCE_COUNTED, /* waits for nothing itself, so spreads that count it must allow for it */
    PRECEDENCE_CONSTRAINED, /* has rules that span nodes, and so the fewest places to go */
    PRECEDENCE_PLAIN,
    PRECEDENCE_FOLLOWER, /* goes where other pods went */
};

static bool counts_for_others(const struct group *group)
{
    VEC_EACH(counter, &group->traits->feeds)
        if ((*counter)->checked && (*counter)->scope &&
            !group_within_scope(group, (*counter)->scope))
            return true;
    return false;
}

static enum precedence precedence_of(const struct group *group)
{
    enum precedence precedence = counts_for_others(group) ? PRECEDENCE_COUNTED : PRECEDENCE_PLAIN;

    VEC_EACH(wish, &group->traits->wishes)
        if (wish->check.kind == CHECK_AFFINITY && !wish->check.self)
            return PRECEDENCE_FOLLOWER;
    VEC_EACH(check, &group->traits->checks) {
        if (check->kind == CHECK_AFFINITY && !check->self)
            return PRECEDENCE_FOLLOWER;
        if (!check->counter->by_host && check->kind != CHECK_REPELLED)
            precedence = PRECEDENCE_CONSTRAINED;
    }
    return precedence;
}

/* Then the largest first, by CPU and memory; then the oldest. */
static int compare_batches(const void *left, const void *right)
{
    const struct group *a = (*(struct batch *const *)left)->group;
    const struct group *b = (*(struct batch *const *)right)->group;
    int order = (int)precedence_of(a) - (int)precedence_of(b);

    for (int axis = AXIS_CPU; axis <= AXIS_MEMORY && !order; axis++)
        order = COMPARE(b->need[axis], a->need[axis]);
    if (!order)
        order = COMPARE(a->sample->meta.created_ms, b->sample->meta.created_ms);
    return order ? order : COMPARE(a->index, b->index);
}

struct batch *round_batch(const struct round *round, const struct group *group)
{
    return map_get_bytes(round->batches_by_group, &group->index, sizeof(group->index));
}

static void mind_spread(struct round *round, struct batch *batch)
{
    const struct pod *pod = batch->group->sample;

    if (!round->request.keep_spread || !replicas_matter(pod))
        return;

    struct footprint left = replicas_footprint(round->request.replicas, pod->owner, false);

    /* A confined pod goes to another zone than its fellows, and so to another node. */
    if (left.many_sites || batch->group->original != batch->group)
        return;

    struct footprint before = replicas_footprint(round->request.replicas, pod->owner, true);

    batch->must_spread = before.many_sites && !before.many_zones;
    batch->first_site = batch->must_spread ? left.site : NULL;
}

static struct batch *add_batch(struct round *round, struct group *group)
{
    struct batch *batch = ARENA_NEW(round->arena, struct batch);

    batch->group = group;
    mind_spread(round, batch);
    map_entry_for(round->batches_by_group, &group->index, sizeof(group->index))->value = batch;
    if (group->refusal)
        vec_push_in(round->arena, &round->refused, batch);
    else
        vec_push_in(round->arena, &round->batches, batch);
    return batch;
}

static void list_batches(struct round *round)
{
    const struct round_request *request = &round->request;
    struct batch *batch = NULL;

    for (uint32_t i = request->count; i-- > 0;) {
        if (!batch || batch->group != request->groups[i])
            batch = round_batch(round, request->groups[i]);
        if (!batch)
            batch = add_batch(round, request->groups[i]);
        vec_push_in(round->arena, &batch->waiting, request->pods[i]);
        batch->has_nominees |= request->pods[i]->nomination_ours;
        batch->total++;
    }
    vec_sort(&round->batches, compare_batches);
}

/* Drops planned sites that got no pods, and gives the others the best node that holds them. */
static void settle_planned(struct round *round)
{
    uint32_t kept = 0;

    VEC_EACH(site, &round->planned) {
        if ((*site)->guests.count)
            round->planned.items[kept++] = *site;
        else
            backing_charge((*site)->backing, -1);
    }
    round->planned.count = kept;
    VEC_EACH(site, &round->planned)
        planned_site_settle(round->world, *site);
}

/* A node planned for other pods may bring a spread a domain that it did not reckon with. Returns
 * whether one did. */
static bool discover_domains(struct round *round)
{
    struct map *seen = map_new_in(round->arena);
    bool discovered = false;

    VEC_EACH(site, &round->planned) {
        const struct option *option = backing_option((*site)->backing);
        const void *key[] = {option, (*site)->custom.count ? (*site)->choices.items[0] : NULL};
        struct map_entry *entry = map_entry_for(seen, key, sizeof(key));

        if (entry->value)
            continue;
        entry->value = *site;

        struct site launched = **site;

        launched.as_preferred = true;
        VEC_EACH(counter, &round->spreads)
            if (scope_includes((*counter)->scope, &launched))
                discovered |= counter_open(*counter, site_label(&launched, (*counter)->key),
                                           round->world->arena);
    }
    return discovered;
}

/* Occupies each domain where one of the site's launches brings one.
 * Returns whether that is news. */
static bool claim_domains(struct world *world, struct counter *counter, const struct site *site)
{
    SCOPED_ARENA(scratch);
    const struct menu *menu = site->backing->menu;
    const struct atom *const *column = menu_column(menu, counter->key);
    const struct requirement *custom = requirements_find(site->custom, counter->key);
    uint64_t *options = bitset_new(&scratch, menu->words);
    bool claimed = false;

    BITSET_EACH(daemon, counter->daemons, bitset_words(world->daemons.count))
        bitset_unite(options, menu->daemon_options[daemon], menu->words);
    if (!bitset_intersect(options, planned_site_options(site, &scratch), menu->words))
        return false;
    BITSET_EACH(option, options, menu->words)
        claimed |= counter_occupy(counter, column[option], world->arena);
    for (uint32_t i = 0; custom && !custom->complement && i < custom->count; i++)
        claimed |= counter_occupy(counter, custom->items[i], world->arena);
    return claimed;
}

/* A node planned for other pods brings DaemonSet pods into its zone, and some pod may not share a
 * zone with them. Returns whether that is news. */
static bool discover_daemons(struct round *round)
{
    bool discovered = false;

    VEC_EACH(batch, &round->batches)
        VEC_EACH(check, &(*batch)->group->traits->checks)
            if (check_repels(check) && check->counter->daemons && !check->counter->by_host)
                VEC_EACH(site, &round->planned)
                    discovered |= claim_domains(round->world, check->counter, *site);
    return discovered;
}

static void list_hosts(struct round *round)
{
    if (round->request.hosts) {
        round->hosts = *round->request.hosts;
        return;
    }
    VEC_EACH(site, &round->world->sites)
        if (!(*site)->gone && !(*site)->sick)
            vec_push_in(round->arena, &round->hosts, *site);
}

static struct round *run_once(struct world *world, const struct round_request *request,
                              struct arena *arena)
{
    struct round *round = ARENA_NEW(arena, struct round);

    *round = (struct round){world, *request, arena, .batches_by_group = map_new_in(arena),
                            .dead_ends = map_new_in(arena)};
    list_hosts(round);
    list_batches(round);
    /* Seats were planned with the pools' domains in mind. Counting those again, now that the claims
     * have DaemonSet pods, could turn a pod away from the node that was launched for it. */
    if (!request->hosts)
        round_take_seats(round);
    VEC_EACH(batch, &round->batches) {
        domains_open(world, (*batch)->group);
        VEC_EACH(check, &(*batch)->group->traits->checks)
            if (check->kind == CHECK_SPREAD)
                vec_push_in(arena, &round->spreads, check->counter);
    }
    round_place_singly(round, true);
    round_place_in_bulk(round);
    if (round->abandoned)
        return round;
    /* Nodes that got fewer pods than they were sized for give back their share of the limits. */
    if (round->journal.count < request->count)
        settle_planned(round);
    round_place_singly(round, false);
    settle_planned(round);
    round->abandoned = request->no_launch && round->planned.count;
    if (request->replicas)
        round_spread_zones(round);
    return round;
}

struct round *round_run(struct world *world, const struct round_request *request,
                        struct arena *arena)
{
    struct round *round = run_once(world, request, arena);

    for (int i = 0; i < MOST_RESTARTS && round->planned.count; i++) {
        bool new_domains = round->spreads.count && discover_domains(round);

        if (!discover_daemons(round) && !new_domains)
            break;
        round_undo(round);
        round = run_once(world, request, arena);
    }
    return round;
}

void round_note_replicas(const struct round *round, struct replica_index *index)
{
    CLEANUP(map_done) struct map seen = {0};

    VEC_EACH(site, &round->journal) {
        struct map_entry *entry = map_entry_for(&seen, site, sizeof(void *));

        if (!entry->value)
            VEC_EACH(guest, &(*site)->guests)
                replicas_add(index, guest->pod, *site);
        entry->value = *site;
    }
}

void round_undo(struct round *round)
{
    while (round->journal.count)
        fit_take_back(round->world, round->journal.items[--round->journal.count]);
    while (round->planned.count)
        backing_charge(round->planned.items[--round->planned.count]->backing, -1);
}
