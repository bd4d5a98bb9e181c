#include "fit/demand.h"

#include "fit/fit.h"
#include "fit/memo.h"
#include "model/orders.h"

enum {
    MOST_WAYS = 4096 /* after which later terms are not tried */
};

struct key_list {
    const struct atom **items;
    uint32_t count;
    uint32_t capacity;
};

const uint64_t *demand_sites(struct world *world, struct demand *demand)
{
    if (demand->sites)
        return demand->sites;

    const struct pod_class *class = demand->group->sample->class;
    SCOPED_BUF(key);

    buf_add_char(&key, demand->avoids_soft_taints ? 'S' : 's');
    memo_add_requirements(&key, class->node_selector);
    memo_add_terms(&key, &class->node_affinity);
    memo_add_terms(&key, &demand->group->added_affinity);
    memo_add_tolerations(&key, class->tolerations);
    memo_add_pointer(&key, demand->group->storage);
    memo_add_requirements(&key, demand->group->confinement);
    if (demand->node_preference)
        memo_add_requirements(&key, *demand->node_preference);

    void **slot = memo_slot(world->memo, &key);

    if (!*slot) {
        *slot = bitset_new(world->arena, bitset_words(world->sites.count));
        VEC_EACH(site, &world->sites)
            if (fit_labels(demand, *site).kind == FITS)
                bitset_add(*slot, (*site)->index);
    }
    demand->sites = *slot;
    return demand->sites;
}

/* Both lists are sorted, with every address before any single one. */
const struct host_port *port_clash(const struct pod_class *a, const struct pod_class *b)
{
    for (uint32_t i = 0, j = 0; i < a->host_ports.count && j < b->host_ports.count;) {
        const struct host_port *port = &a->host_ports.items[i];
        const struct host_port *other = &b->host_ports.items[j];

        if (host_ports_conflict(port, other))
            return port;
        if (host_port_compare(port, other) < 0)
            i++;
        else
            j++;
    }
    return NULL;
}

/* DaemonSet pods reach a new node first, so the rules that concern them choose the node. */
static void mind_daemons(struct world *world, const struct demand *demand, struct choice_spec *spec)
{
    uint32_t words = bitset_words(world->daemons.count);
    uint64_t *banned = bitset_new(world->arena, words);

    for (uint32_t i = 0; i < world->daemons.count; i++)
        if (port_clash(demand->group->sample->class, world->daemons.items[i].pod->class))
            bitset_add(banned, i);
    VEC_EACH(check, &demand->checks) {
        const uint64_t *daemons = check->counter->daemons;

        if (check_relies_on_daemons(check))
            vec_push_in(world->arena, &spec->wanted_daemons, daemons);
        else if (daemons && check_repels(check))
            bitset_unite(banned, daemons, words);
        else if (check_shuns_daemons(check))
            bitset_unite(banned, check->counter->patchy_daemons, words);
    }
    if (bitset_next(banned, words, 0) != BITSET_END)
        spec->banned_daemons = banned;
}

static void add_choices(struct world *world, struct demand *demand, struct choice_spec spec,
                        uint32_t volume)
{
    const struct storage_need *storage = demand->group->storage;
    struct requirements so_far = spec.other;

    if (volume == storage->places.count) {
        vec_push_in(world->arena, &demand->choices, choice_for(world, &spec));
        return;
    }
    VEC_EACH(term, &storage->places.items[volume]) {
        spec.other = requirements_intersect(world->arena, so_far, *term);
        add_choices(world, demand, spec, volume + 1);
    }
}

static void add_profile_choices(struct world *world, struct demand *demand, struct choice_spec spec)
{
    const struct node_terms *added = &demand->group->added_affinity;
    struct requirements so_far = spec.other;

    if (!added->present)
        add_choices(world, demand, spec, 0);
    VEC_EACH(term, added) {
        spec.other = requirements_intersect(world->arena, so_far, *term);
        add_choices(world, demand, spec, 0);
    }
}

void demand_list_choices(struct world *world, struct demand *demand)
{
    const struct pod_class *class = demand->group->sample->class;
    struct choice_spec spec = {
        .own = class->node_selector,
        .other = demand->group->confinement,
        .tolerations = class->tolerations,
        .avoids_soft_taints = demand->avoids_soft_taints,
    };

    if (demand->has_choices)
        return;
    demand->has_choices = true;
    if (demand->node_preference)
        spec.other = requirements_intersect(world->arena, spec.other, *demand->node_preference);
    mind_daemons(world, demand, &spec);
    if (!class->node_affinity.present)
        add_profile_choices(world, demand, spec);
    VEC_EACH(term, &class->node_affinity) {
        spec.own = requirements_intersect(world->arena, class->node_selector, *term);
        add_profile_choices(world, demand, spec);
    }
}

bool group_within_scope(const struct group *group, const struct scope *scope)
{
    VEC_EACH(check, &group->traits->checks)
        if (check->counter->scope == scope)
            return true;
    VEC_EACH(wish, &group->traits->wishes)
        if (wish->check.counter->scope == scope)
            return true;
    return false;
}

static void add_key(struct key_list *keys, const struct atom *key, struct arena *arena)
{
    key = label_canonical_key(key);
    VEC_EACH(listed, keys)
        if (*listed == key)
            return;
    if (!key_names_node(key))
        vec_push_in(arena, keys, key);
}

static void add_scope_keys(struct key_list *keys, const struct scope *scope, struct arena *arena)
{
    VEC_EACH(key, &scope->needed_keys)
        add_key(keys, *key, arena);
    if (!scope->honor_affinity)
        return;
    VEC_EACH(requirement, &scope->class->node_selector)
        add_key(keys, requirement->key, arena);
    VEC_EACH(term, &scope->class->node_affinity)
        VEC_EACH(requirement, term)
            add_key(keys, requirement->key, arena);
}

/* The labels that decide this pod's rules, or whether and where it counts for others' rules. */
static struct atoms topology_keys(const struct demand *demand, struct arena *arena)
{
    struct key_list keys = {0};

    VEC_EACH(check, &demand->checks)
        add_key(&keys, check->counter->key, arena);
    VEC_EACH(fed, &demand->group->traits->feeds) {
        const struct counter *counter = *fed;

        if (!counter->checked)
            continue;
        add_key(&keys, counter->key, arena);
        if (counter->scope && !counter->by_host &&
            !group_within_scope(demand->group, counter->scope))
            add_scope_keys(&keys, counter->scope, arena);
    }
    vec_sort(&keys, atom_compare_indirect);
    return (struct atoms){keys.items, keys.count};
}

void demand_list_ways(struct world *world, struct demand *demand)
{
    if (demand->has_ways)
        return;

    SCOPED_ARENA(scratch);
    struct atoms keys = topology_keys(demand, &scratch);
    uint32_t terms = MAX(demand->group->sample->class->node_affinity.count, 1);
    VEC(struct way) ways = {0};

    demand_list_choices(world, demand);
    for (uint32_t i = 0; i < demand->choices.count && ways.count < MOST_WAYS; i++) {
        VEC_EACH(variant, choice_variants(world, demand->choices.items[i], keys)) {
            struct way way = {*variant, .term = i / (demand->choices.count / terms)};

            way.stand_in.pins.items = (*variant)->pins.items;
            way.stand_in.pins.count = (*variant)->pins.count;
            vec_push_in(&scratch, &ways, way);
        }
    }
    demand->ways.items = arena_copy(world->arena, ways.items, ways.count, sizeof(struct way));
    demand->ways.count = ways.count;
    demand->has_ways = true;
}
