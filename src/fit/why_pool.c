/* Why a pool cannot launch a node for a pod: the constraints are applied in turn, and the one that
 * leaves no option is reported with what came nearest. */
#include <math.h>

#include "fit/demand.h"
#include "fit/why.h"
#include "model/names.h"

struct inquiry {
    struct buf *out;
    struct world *world;
    struct demand *demand;
    struct menu *menu;
    struct arena *arena;
};

static struct requirement values_among(const struct inquiry *inquiry, const uint64_t *options,
                                       const struct atom *key)
{
    const struct atom *const *column = menu_column(inquiry->menu, key);
    VEC(const struct atom *) values = {0};

    BITSET_EACH(option, options, inquiry->menu->words)
        if (column[option] && (!values.count || vec_last(&values) != column[option]))
            vec_push_in(inquiry->arena, &values, column[option]);
    return requirement_in(inquiry->arena, key, values.items, values.count);
}

static void describe_values(const struct inquiry *inquiry, const uint64_t *options,
                            const struct atom *key)
{
    struct requirement offered = values_among(inquiry, options, key);

    if (!offered.count) {
        buf_add_text(inquiry->out, ", but the nodes that otherwise suit have no such label");
        return;
    }
    buf_add_text(inquiry->out, ", but the nodes that otherwise suit have ");
    requirement_describe(inquiry->out, &offered);
}

/* Narrows `options`, or says which requirement leaves none. */
static bool narrow(const struct inquiry *inquiry, uint64_t *options, struct requirements pools,
                   struct requirements wanted, enum misfit_kind kind)
{
    VEC_EACH(requirement, &wanted) {
        const uint64_t *before = bitset_copy(inquiry->arena, options, inquiry->menu->words);
        const struct requirement *own = requirements_find(pools, requirement->key);

        if (requirement_is_empty(requirement)) {
            buf_printf(inquiry->out, "its constraints on %s contradict each other",
                       requirement->key->text);
            return false;
        }
        if (menu_narrow(inquiry->menu, options, requirement))
            continue;
        why_misfit(inquiry->out, inquiry->world, (struct misfit){kind, .requirement = requirement});
        if (key_names_node(requirement->key)) {
            buf_add_text(inquiry->out, ", but a new node has a new name");
        } else if (own && !requirement_overlaps(own, requirement)) {
            buf_add_text(inquiry->out, ", but the pool requires ");
            requirement_describe(inquiry->out, own);
        } else {
            describe_values(inquiry, before, requirement->key);
        }
        return false;
    }
    return true;
}

/* Says which of the pool's own requirements is the first to leave no instance type. */
static void describe_empty_pool(const struct inquiry *inquiry, struct requirements pools)
{
    const struct menu *menu = inquiry->menu;
    struct requirements all = requirements_intersect(inquiry->arena, menu->firm, pools);
    uint32_t met = menu_requirements_met(menu, all);

    if (met == all.count) {
        buf_add_text(inquiry->out, menu->cells.count
                                       ? "every instance type that it allows is out of capacity"
                                       : "its labels contradict its requirements");
        return;
    }
    buf_add_text(inquiry->out, "no available instance type meets the pool's requirement ");
    requirement_describe(inquiry->out, &all.items[met]);
    if (met)
        buf_add_text(inquiry->out, " together with its others");
}

/* The first of `daemons` that runs on any of `options`, or NULL. */
static const struct pod *culprit(const struct inquiry *inquiry, const uint64_t *daemons,
                                 const uint64_t *options)
{
    const struct daemons *all = &inquiry->world->daemons;
    uint32_t words = bitset_words(all->count);

    BITSET_EACH(i, daemons, words)
        if (bitset_overlaps(inquiry->menu->daemon_options[i], options, inquiry->menu->words))
            return all->items[i].pod;
    return NULL;
}

static const char *daemon_name(const struct inquiry *inquiry, const struct pod *daemon)
{
    return arena_printf(inquiry->arena, "DaemonSet %s/%s", atom_text(daemon->meta.namespace),
                        daemon->owner->name->text);
}

static void describe_daemons(const struct inquiry *inquiry, const struct choice_spec *spec,
                             const uint64_t *options)
{
    const struct pod *daemon =
        spec->banned_daemons ? culprit(inquiry, spec->banned_daemons, options) : NULL;
    const struct host_port *port =
        daemon ? port_clash(inquiry->demand->group->sample->class, daemon->class) : NULL;

    if (port)
        buf_printf(inquiry->out, "host port %u is taken by %s", port->port,
                   daemon_name(inquiry, daemon));
    else if (daemon)
        buf_printf(inquiry->out, "podAntiAffinity keeps it from the nodes of %s",
                   daemon_name(inquiry, daemon));
    else
        buf_add_text(inquiry->out, "its podAffinity needs a DaemonSet that does not run on the "
                                   "nodes that otherwise suit");
}

static void describe_labels(const struct inquiry *inquiry, const struct choice *choice)
{
    const struct choice_spec *spec = &choice->spec;
    struct requirements pools = menu_requirements_for(inquiry->menu, spec->own, inquiry->arena);
    uint64_t *options = bitset_new_full(inquiry->arena, inquiry->menu->options.count);
    bool any = inquiry->menu->options.count > 0;

    VEC_EACH(requirement, &pools)
        any = any && menu_narrow(inquiry->menu, options, requirement);
    if (!any)
        describe_empty_pool(inquiry, pools);
    else if (!narrow(inquiry, options, pools, spec->own, MISFIT_SELECTOR) ||
             !narrow(inquiry, options, pools, spec->other, MISFIT_VOLUME))
        return;
    else if (!choice->matches[inquiry->menu->index].labelled)
        buf_add_text(inquiry->out, "its selectors and its volumes contradict each other");
    else
        describe_daemons(inquiry, spec, choice->matches[inquiry->menu->index].labelled);
}

static void describe_unoffered(const struct inquiry *inquiry)
{
    VEC_EACH(request, &inquiry->demand->group->sample->class->requests) {
        if (axes_find(&inquiry->world->axes, (struct axis){request->name}) < 0) {
            buf_printf(inquiry->out, "it requests %s, which no instance type has",
                       request->name->text);
            return;
        }
    }
}

/* The axis on which the option falls furthest short, and the part of the need that it has. */
static double shortfall(const struct inquiry *inquiry, const struct option *option, uint32_t *axis)
{
    const int64_t *need = inquiry->demand->group->need_alone;
    double least = INFINITY;

    for (uint32_t i = 0; i < inquiry->world->axes.count; i++) {
        if (need[i] && (double)option->room[i] / (double)need[i] < least) {
            least = (double)option->room[i] / (double)need[i];
            *axis = i;
        }
    }
    return least;
}

/* Accounts for the difference between a type's allocatable and its room. */
static void describe_deductions(const struct inquiry *inquiry, const struct option *option,
                                uint32_t axis)
{
    const struct atom *name = inquiry->world->axes.items[axis].name;
    int64_t allocatable = resources_get(option->type->allocatable, name);
    int64_t kept =
        inquiry->world->options.ignore_headroom
            ? allocatable
            : resources_get(pool_less_headroom(inquiry->menu->pool, option->type->allocatable,
                                               inquiry->arena),
                            name);
    int64_t daemons = kept - option->room[axis];

    if (allocatable <= option->room[axis])
        return;
    buf_printf(inquiry->out, " (%s allocatable, less ", quantity_format(name, allocatable).text);
    if (daemons)
        buf_printf(inquiry->out, "%s for DaemonSets%s", quantity_format(name, daemons).text,
                   kept < allocatable ? " and " : "");
    if (kept < allocatable)
        buf_printf(inquiry->out, "%s of headroom", quantity_format(name, allocatable - kept).text);
    buf_add_char(inquiry->out, ')');
}

static void describe_size(const struct inquiry *inquiry, const uint64_t *options)
{
    const struct option *nearest = NULL;
    double best = -1;
    uint32_t index = 0;

    BITSET_EACH(i, options, inquiry->menu->words) {
        uint32_t axis = 0;
        double part = shortfall(inquiry, &inquiry->menu->options.items[i], &axis);

        if (part > best) {
            nearest = &inquiry->menu->options.items[i];
            best = part;
            index = axis;
        }
    }

    struct axis axis = inquiry->world->axes.items[index];

    if (!nearest || !axis.name) {
        describe_unoffered(inquiry);
        return;
    }
    buf_printf(inquiry->out, "it needs %s %s%s, ",
               quantity_format(axis.name, inquiry->demand->group->need_alone[index]).text,
               axis.name->text, axis.volumes ? " volumes" : "");
    if (nearest->room[index])
        buf_printf(inquiry->out, "and the nearest instance type, %s, has room for %s",
                   nearest->type->name->text,
                   quantity_format(axis.name, nearest->room[index]).text);
    else
        buf_add_text(inquiry->out, "and no instance type that otherwise suits has room for any");
    describe_deductions(inquiry, nearest, index);
}

static uint64_t *large_enough(const struct inquiry *inquiry, const uint64_t *options)
{
    const struct menu *menu = inquiry->menu;
    uint64_t *large = bitset_copy(inquiry->arena, options, menu->words);

    BITSET_EACH(i, large, menu->words)
        if (!vector_within(inquiry->demand->group->need_alone, menu->options.items[i].room,
                           inquiry->world->axes.count))
            bitset_remove(large, i);
    return large;
}

static void describe_min_values(const struct inquiry *inquiry, const uint64_t *options)
{
    const uint64_t *large = large_enough(inquiry, options);

    VEC_EACH(requirement, &inquiry->menu->spec->requirements) {
        if (!requirement->min_values || !catalog_decides(inquiry->menu->catalog, requirement->key))
            continue;

        uint32_t found = values_among(inquiry, large, requirement->key).count;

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

/* Returns false if some option that is large enough stays within the limit. */
static bool describe_limit(const struct inquiry *inquiry, const uint64_t *large, uint32_t index)
{
    const struct menu *menu = inquiry->menu;
    const struct resource *limit = &menu->limits.items[index];
    const struct option *nearest = NULL;

    BITSET_EACH(i, large, menu->words)
        if (!nearest || menu->options.items[i].charge[index] < nearest->charge[index])
            nearest = &menu->options.items[i];
    if (!nearest || nearest->charge[index] <= menu->allowance[index])
        return false;
    buf_printf(inquiry->out, "limits.%s of %s leaves ", limit->name->text,
               quantity_format(limit->name, limit->amount).text);
    if (limit->name == KNOWN(RESOURCE_NODES))
        buf_add_text(inquiry->out, "room for no more nodes");
    else if (menu->allowance[index] < 0)
        buf_printf(inquiry->out, "nothing: the pool is %s over it",
                   quantity_format(limit->name, -menu->allowance[index]).text);
    else
        buf_printf(inquiry->out, "%s, and the nearest instance type, %s, needs %s",
                   quantity_format(limit->name, menu->allowance[index]).text,
                   nearest->type->name->text,
                   quantity_format(limit->name, nearest->charge[index]).text);
    return true;
}

static void describe_limits(const struct inquiry *inquiry, const struct backing *unlimited,
                            const uint64_t *options)
{
    const struct menu *menu = inquiry->menu;
    const uint64_t *large = large_enough(inquiry, options);

    for (uint32_t i = 0; i < menu->limits.count; i++)
        if (describe_limit(inquiry, large, i))
            return;
    if (vector_within(unlimited->charge, menu->allowance, menu->limits.count))
        buf_add_text(inquiry->out, menu->catalog->group_key
                                       ? "the node groups that suit are at their maximum size"
                                   : menu->context->ignore_reservations
                                       ? "the feature gate ReservedCapacity is off"
                                       : "the capacity reservations that suit are used up");
    else if (unlimited->support.count > 1)
        buf_add_text(inquiry->out, "too few instance types for minValues stay within its limits");
    else
        buf_add_text(inquiry->out, "each instance type that suits exceeds one of its limits");
}

/* How far a choice gets, from the earliest failure to none. */
enum progress {
    FAILS_LABELS,
    FAILS_SIZE,
    FAILS_MIN_VALUES,
    FAILS_LIMITS,
    LAUNCHES,
};

static enum progress try_choice(const struct inquiry *inquiry, const struct choice *choice,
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
static bool describe_group_taint(const struct inquiry *inquiry, const struct choice *choice)
{
    const struct menu *menu = inquiry->menu;

    if (!menu->tainted.count)
        return false;

    uint64_t *options = large_enough(inquiry, bitset_new_full(inquiry->arena, menu->options.count));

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
static bool describe_full_group(const struct inquiry *inquiry, const struct choice *choice)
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
static bool describe_best(const struct inquiry *inquiry, const struct choices *choices)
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
        describe_labels(inquiry, best);
    else if (furthest == FAILS_SIZE)
        describe_size(inquiry, best->matches[inquiry->menu->index].options);
    else if (furthest == FAILS_MIN_VALUES)
        describe_min_values(inquiry, best->matches[inquiry->menu->index].options);
    else if (furthest == FAILS_LIMITS)
        describe_limits(inquiry, backing, best->matches[inquiry->menu->index].options);
    return furthest != LAUNCHES;
}

/* Returns whether the fault is a topology key for which the pool's nodes have no known value. */
static bool describe_missing_key(const struct inquiry *inquiry, struct misfit refusal)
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
static bool describe_topology(const struct inquiry *inquiry)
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
    struct inquiry inquiry = {out, world, group_least_demand(world, group), menu, &scratch};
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
