/* Why a pool cannot launch a node for a pod: the constraints are applied in turn, and the one that
 * leaves no option is reported with what came nearest. */
#include "fit/why_pool.h"

#include "fit/demand.h"
#include "model/names.h"

static void describe_min_values(const struct pool_inquiry *inquiry, const uint64_t *options)
{
    const uint64_t *large = inquiry_large_enough(inquiry, options);

    VEC_EACH(requirement, &inquiry->menu->spec->requirements) {
        if (!requirement->min_values || !catalog_decides(inquiry->menu->catalog, requirement->key))
            continue;

        uint32_t found = inquiry_values_among(inquiry, large, requirement->key).count;

        if (found < requirement->min_values) {
            buf_printf(inquiry->out,
                       "minValues asks for %u values of %s, and the instance types that suit it "
                       "have %u",
                       requirement->min_values, requirement->key->text, found);
            return;
        }
    }
    buf_add_text(inquiry->out, "too few of the offerings that suit it are available for minValues");
}

/* How far a choice gets, from the earliest failure to none. */
enum progress {
    FAILS_LABELS,
    FAILS_SIZE,
    FAILS_MIN_VALUES,
    FAILS_LIMITS,
    LAUNCHES,
};

static enum progress try_choice(const struct pool_inquiry *inquiry, const struct choice *choice,
                                const struct backing **unlimited)
{
    struct backing_request request = {inquiry->menu, choice->matches[inquiry->menu->index].options,
                                      inquiry->demand->group->need_alone, FLEXIBILITY_NONE,
                                      .ignore_limits = true};

    if (!request.options)
        return FAILS_LABELS;
    if (!backing_find(&request, inquiry->arena))
        return FAILS_SIZE;
    request.flexibility = world_least_flexibility(inquiry->world);
    *unlimited = backing_find(&request, inquiry->arena);
    if (!*unlimited)
        return FAILS_MIN_VALUES;
    request.ignore_limits = false;
    return backing_find(&request, inquiry->arena) ? LAUNCHES : FAILS_LIMITS;
}

/* Returns whether a group would take the pod but for a taint. */
static bool describe_group_taint(const struct pool_inquiry *inquiry, const struct choice *choice)
{
    const struct menu *menu = inquiry->menu;

    if (!menu->tainted.count)
        return false;

    uint64_t *options =
        inquiry_large_enough(inquiry, bitset_new_full(inquiry->arena, menu->options.count));

    VEC_EACH(requirement, &choice->spec.own)
        menu_narrow(menu, options, requirement);
    BITSET_EACH(i, options, menu->words) {
        const struct node_group *group = menu->options.items[i].offering->group;
        const struct taint *taint = menu_group_taint(menu, group, choice->spec.tolerations, false);

        if (taint) {
            buf_printf(inquiry->out, "in node group %s, ", group->name->text);
            why_misfit(inquiry->out, inquiry->world, (struct misfit){MISFIT_TAINT, .taint = taint});
            return true;
        }
    }
    return false;
}

static bool allows_offering(const struct menu *menu, struct requirements requirements,
                            const struct instance_type *type, const struct offering *offering)
{
    return menu_offering_progress(menu, requirements, type, offering) == requirements.count;
}

/* Returns whether a group would take the pod if it could grow. Such a one is not on the menu. */
static bool describe_full_group(const struct pool_inquiry *inquiry, const struct choice *choice)
{
    const struct menu *menu = inquiry->menu;
    const struct axes *axes = &inquiry->world->axes;

    VEC_EACH(type, &menu->catalog->types) {
        VEC_EACH(offering, &type->offerings) {
            if (!offering->group || offering->available ||
                menu_group_taint(menu, offering->group, choice->spec.tolerations, false) ||
                !allows_offering(menu, menu->firm, type, offering) ||
                !allows_offering(menu, choice->spec.own, type, offering) ||
                !vector_within(inquiry->demand->group->need_alone,
                               axes_room(axes, inquiry->arena, type->allocatable), axes->count))
                continue;
            buf_printf(inquiry->out, "node group %s is at its maximum size, paused or set aside",
                       offering->group->name->text);
            return true;
        }
    }
    return false;
}

/* Describes the choice that gets furthest. Returns false if it launches. */
static bool describe_best(const struct pool_inquiry *inquiry, const struct choices *choices)
{
    const struct choice *best = choices->items[0];
    const struct backing *backing = NULL;
    enum progress furthest = try_choice(inquiry, best, &backing);

    for (uint32_t i = 1; i < choices->count; i++) {
        const struct backing *other = NULL;
        enum progress progress = try_choice(inquiry, choices->items[i], &other);

        if (progress > furthest) {
            best = choices->items[i];
            backing = other;
            furthest = progress;
        }
    }
    if (furthest <= FAILS_SIZE &&
        (describe_full_group(inquiry, best) || describe_group_taint(inquiry, best)))
        return true;
    if (furthest == FAILS_LABELS)
        why_labels(inquiry, best);
    else if (furthest == FAILS_SIZE)
        why_size(inquiry, best->matches[inquiry->menu->index].options);
    else if (furthest == FAILS_MIN_VALUES)
        describe_min_values(inquiry, best->matches[inquiry->menu->index].options);
    else if (furthest == FAILS_LIMITS)
        why_limits(inquiry, backing, best->matches[inquiry->menu->index].options);
    return furthest != LAUNCHES;
}

/* Returns whether the fault is a topology key for which the pool's nodes have no known value. */
static bool describe_missing_key(const struct pool_inquiry *inquiry, struct misfit refusal)
{
    const struct menu *menu = inquiry->menu;

    VEC_EACH(check, &inquiry->demand->checks) {
        const struct atom *key = label_canonical_key(check->counter->key);
        const struct requirement *custom = requirements_find(menu->custom, key);

        if (custom && custom->complement) {
            buf_printf(inquiry->out, "the pool lists no values for %s, which is its topologyKey",
                       key->text);
            return true;
        }
        if (check == refusal.check && !custom && !check->counter->by_host &&
            !catalog_decides(menu->catalog, key) && !menu_column(menu, key)[0]) {
            buf_printf(inquiry->out, "its nodes have no label %s, which is its topologyKey",
                       key->text);
            return true;
        }
    }
    if (refusal.kind == FITS)
        buf_add_text(inquiry->out,
                     "the pool lists no values for a topologyKey of other pods' rules");
    return refusal.kind == FITS;
}

/* Some choice launches, so what is left is where the topology lets it. */
static bool describe_topology(const struct pool_inquiry *inquiry)
{
    struct choices allowed = {0};
    struct misfit refusal = {FITS};

    demand_list_ways(inquiry->world, inquiry->demand);
    VEC_EACH(way, &inquiry->demand->ways) {
        struct misfit misfit = fit_neighbours(inquiry->demand, &way->stand_in);

        if (!way->choice->matches[inquiry->menu->index].options)
            continue;
        if (misfit.kind == FITS)
            vec_push_in(inquiry->arena, &allowed, way->choice);
        else
            refusal = misfit;
    }
    if (allowed.count) {
        if (!describe_best(inquiry, &allowed))
            return false;
        if (refusal.kind == FITS)
            return true;
        buf_add_text(inquiry->out, ", and elsewhere ");
    }
    if (allowed.count || !describe_missing_key(inquiry, refusal))
        why_misfit(inquiry->out, inquiry->world, refusal);
    return true;
}

bool why_not_pool(struct buf *out, struct world *world, struct group *group, struct menu *menu)
{
    SCOPED_ARENA(scratch);
    struct pool_inquiry inquiry = {out, world, group_least_demand(world, group), menu, &scratch};
    const struct pod_class *class = group->sample->class;
    const struct taint *taint = taints_untolerated(menu->spec->taints, class->tolerations, false);

    if (taint) {
        why_misfit(out, world, (struct misfit){MISFIT_TAINT, .taint = taint});
        return true;
    }
    demand_list_choices(world, inquiry.demand);
    if (!inquiry.demand->choices.count) {
        bool own = class->node_affinity.present && !class->node_affinity.count;

        why_misfit(out, world, (struct misfit){own ? MISFIT_SELECTOR : MISFIT_VOLUME});
        return true;
    }
    return describe_best(&inquiry, &inquiry.demand->choices) || describe_topology(&inquiry);
}
