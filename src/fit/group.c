#include "fit/group.h"

#include "base/vec_reserve.h"
#include "fit/memo.h"
#include "fit/sharing.h"

/* Limits on the work that one pod can cause. Real pods stay far below them. */
enum {
    MOST_PREFERENCES = 32, /* the rest are given up at once */
    MOST_CHOICES = 256,
    MOST_RULES = 256,
};

enum preference_kind {
    PREFER_POD_AFFINITY,
    PREFER_POD_ANTI_AFFINITY,
    PREFER_NODE,
    PREFER_SPREAD,
    PREFER_NO_SOFT_TAINT,
    PREFER_VOLUMES_NODE,
};

struct preference {
    enum preference_kind kind;
    int32_t weight;
    uint32_t position;
    const struct check *check;
    const struct requirements *term;
};

struct preferences {
    struct preference *items;
    uint32_t count;
    uint32_t capacity;
};

static int64_t count_choices(const struct group *group)
{
    int64_t choices = multiply_saturating(MAX(group->sample->class->node_affinity.count, 1),
                                          MAX(group->added_affinity.count, 1));

    VEC_EACH(terms, &group->storage->places)
        choices = multiply_saturating(choices, terms->count);
    return choices;
}

static const char *refusal_of(const struct group *group, struct arena *arena)
{
    const struct pod *pod = group->sample;
    const struct pod_class *class = pod->class;
    const struct storage_need *storage = group->storage;
    int64_t choices = count_choices(group);

    if (class->refusal || class->unplannable)
        return class->refusal ? class->refusal : class->unplannable;
    if (group->traits->overdrawn)
        return arena_printf(arena,
                            "spec.affinity and spec.topologySpreadConstraints: its namespace has "
                            "more than %d overlapping selectors, which is tenon's limit",
                            MOST_CROWDED_SELECTORS);
    if (storage->refusal)
        return storage->refusal;
    if (pod->extras->resource_claims.count)
        return arena_printf(arena,
                            "spec.resourceClaims asks for %s, and tenon does not plan for "
                            "dynamic resource allocation",
                            pod->extras->resource_claims.items[0]);
    if (choices > MOST_CHOICES)
        return arena_printf(arena,
                            "its nodeSelectorTerms and those of its volumes combine in more "
                            "than %d ways, which is tenon's limit",
                            MOST_CHOICES);
    if (class->pod_terms.count + class->spreads.count + class->host_ports.count > MOST_RULES)
        return arena_printf(arena,
                            "it has more than %d affinity terms, topologySpreadConstraints and "
                            "host ports, which is tenon's limit",
                            MOST_RULES);
    if (choices * (class->pod_terms.count + class->spreads.count) > MOST_RULES)
        return arena_printf(
            arena,
            "its nodeSelectorTerms combine with its affinity terms and "
            "topologySpreadConstraints in more than %d ways, which is tenon's limit",
            MOST_RULES);
    return NULL;
}

static const int64_t *need_of(const struct world *world, const struct pod *pod,
                              const struct storage_need *storage)
{
    const struct axes *axes = &world->axes;
    int64_t *need = axes_vector(axes, world->arena);

    axes_add(axes, need, pod->class->requests);
    VEC_EACH(request, &pod->class->requests)
        if (axes_find(axes, (struct axis){request->name}) < 0)
            need[axes_find(axes, (struct axis){NULL})] = 1;
    VEC_EACH(driver, &storage->drivers)
        need[axes_find(axes, (struct axis){*driver, .volumes = true})]++;
    return need;
}

static const int64_t *with_shared_volumes(struct world *world, const struct group *group)
{
    if (!group->storage->shared.count)
        return group->need;
    return arena_copy(world->arena, sharing_need_at(world, group, &(struct site){0}),
                      world->axes.count, sizeof(int64_t));
}

static void note_check(const struct check *check)
{
    check->counter->checked = true;
    check->counter->draws_to_host |= check->kind == CHECK_AFFINITY && check->counter->by_host;
}

static struct group *group_new(struct world *world, const struct pod *pod,
                               const struct traits *traits, const struct storage_need *storage)
{
    struct group *group = ARENA_NEW(world->arena, struct group);
    const struct profile *profile =
        profiles_find(world->options.profiles, pod->class->scheduler_name);

    traits = sharing_traits(world, traits, storage);
    *group = (struct group){
        .index = world->groups.count,
        .sample = pod,
        .original = group,
        .traits = traits,
        .storage = storage,
        .need = need_of(world, pod, storage),
    };
    if (profile && profile->enabled & PLUGIN_BIT(PLUGIN_NODE_AFFINITY))
        group->added_affinity = profile->added_affinity;
    group->refusal = refusal_of(group, world->arena);
    group->need_alone = with_shared_volumes(world, group);
    vec_push_in(world->arena, &world->groups, group);
    VEC_EACH(check, &traits->checks)
        note_check(check);
    VEC_EACH(wish, &traits->wishes)
        note_check(&wish->check);
    VEC_EACH(counter, &traits->feeds)
        (*counter)->fed_by_guests = true;
    return group;
}

struct group *group_of(struct world *world, const struct pod *pod)
{
    const struct traits *traits = topology_traits(&world->topology, pod);
    const struct storage_need *storage = storage_need(world->storage, pod);
    const void *identity[] = {pod->class, pod->meta.namespace, pod->owner, storage,
                              pod->extras->resource_claims.count ? pod : NULL};
    struct buf *key = &world->scratch_key;

    /* Labels enter only through what they match, so a StatefulSet's pods are one group. */
    buf_truncate(key, 0);
    buf_add(key, identity, sizeof(identity));
    VEC_EACH(check, &traits->checks)
        memo_add_pointer(key, check->counter);
    VEC_EACH(wish, &traits->wishes)
        memo_add_pointer(key, wish->check.counter);
    memo_add_pointer(key, traits->overdrawn ? traits : NULL);
    VEC_EACH(counter, &traits->feeds)
        memo_add_pointer(key, *counter);

    void **slot = memo_slot(world->groups_by_key, key);

    if (!*slot)
        *slot = group_new(world, pod, traits, storage);
    return *slot;
}

struct group *group_confined(struct world *world, const struct group *group, const struct atom *key,
                             const struct atom *value, bool away)
{
    SCOPED_BUF(name);

    buf_add_char(&name, away ? 'G' : 'g');
    memo_add_pointer(&name, group);
    memo_add_pointer(&name, key);
    memo_add_pointer(&name, value);

    void **slot = memo_slot(world->memo, &name);

    if (!*slot) {
        struct group *confined = arena_copy(world->arena, group, 1, sizeof(*group));
        struct requirement requirement = requirement_in(world->arena, key, &value, 1);

        requirement.complement = away;
        confined->index = world->groups.count;
        confined->confinement = requirements_make(world->arena, &requirement, 1);
        confined->demands = (__typeof__(confined->demands)){0};
        vec_push_in(world->arena, &world->groups, confined);
        *slot = confined;
    }
    return *slot;
}

/* The order in which Karpenter gives preferences up: by kind, and the heaviest first. */
static int compare_preferences(const void *left, const void *right)
{
    const struct preference *a = left;
    const struct preference *b = right;

    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(a->position, b->position);
}

static enum preference_kind wish_kind(const struct wish *wish)
{
    if (sharing_made(wish))
        return PREFER_VOLUMES_NODE;
    if (wish->check.kind == CHECK_SPREAD)
        return PREFER_SPREAD;
    return wish->check.kind == CHECK_AFFINITY ? PREFER_POD_AFFINITY : PREFER_POD_ANTI_AFFINITY;
}

static struct preferences list_preferences(const struct world *world, const struct group *group,
                                           struct arena *arena)
{
    const struct pod_class *class = group->sample->class;
    struct preferences list = {0};

    VEC_EACH(wish, &group->traits->wishes)
        vec_push_in(arena, &list,
                    (struct preference){wish_kind(wish), wish->weight, list.count, &wish->check});
    VEC_EACH(node, &class->node_preferences)
        if (!world->options.ignore_preferences)
            vec_push_in(
                arena, &list,
                (struct preference){PREFER_NODE, node->weight, list.count, NULL, &node->term});
    if (taints_untolerated(world->soft_taints, class->tolerations, true))
        vec_push_in(arena, &list, (struct preference){PREFER_NO_SOFT_TAINT});
    vec_sort(&list, compare_preferences);
    return list;
}

static void add_demand(struct group *group, const struct preference *kept, uint32_t count,
                       struct arena *arena)
{
    struct demand demand = {.group = group};

    vec_reserve_in(arena, &demand.checks, group->traits->checks.count + count);
    VEC_EACH(check, &group->traits->checks)
        vec_push_in(arena, &demand.checks, *check);
    for (uint32_t i = 0; i < count; i++) {
        if (kept[i].check)
            vec_push_in(arena, &demand.checks, *kept[i].check);
        /* Node preferences are alternatives: only the heaviest that is left applies. */
        if (!demand.node_preference)
            demand.node_preference = kept[i].term;
        demand.avoids_soft_taints |= kept[i].kind == PREFER_NO_SOFT_TAINT;
    }
    vec_push_in(arena, &group->demands, demand);
}

uint32_t group_levels(struct world *world, struct group *group)
{
    if (!group->demands.count) {
        SCOPED_ARENA(scratch);
        struct preferences list = list_preferences(world, group, &scratch);
        /* Each preference that is given up means trying every choice again. */
        uint32_t most =
            (uint32_t)MIN(MOST_PREFERENCES, MOST_CHOICES / MAX(count_choices(group), 1));

        vec_reserve_in(world->arena, &group->demands, MIN(list.count, most) + 1);
        for (uint32_t kept = MIN(list.count, most); kept > 0; kept--)
            add_demand(group, list.items + list.count - kept, kept, world->arena);
        add_demand(group, NULL, 0, world->arena);
    }
    return group->demands.count;
}

struct demand *group_demand(struct world *world, struct group *group, uint32_t level)
{
    group_levels(world, group);
    return &group->demands.items[level];
}

struct demand *group_least_demand(struct world *world, struct group *group)
{
    return group_demand(world, group, group_levels(world, group) - 1);
}
