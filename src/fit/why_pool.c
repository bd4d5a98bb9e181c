/* Why a pool cannot launch a node for a pod: the constraints are applied in turn, and the one that
 * leaves no option is reported with what came nearest. */
#include <math.h>

#include "fit/demand.h"
#include "fit/why.h"

struct inquiry {
    struct buf *out;
    struct world *world;
    struct demand *demand;
    struct menu *menu;
    struct arena *arena;
};

static void describe_values(const struct inquiry *inquiry, const uint64_t *options,
                            const struct atom *key)
{
    const struct atom *const *column = menu_column(inquiry->menu, key);
    VEC(const struct atom *) values = {0};

    BITSET_EACH(option, options, inquiry->menu->words)
        if (column[option] && (!values.count || vec_last(&values) != column[option]))
            vec_push_in(inquiry->arena, &values, column[option]);

    struct requirement offered = requirement_in(inquiry->arena, key, values.items, values.count);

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

static void describe_labels(const struct inquiry *inquiry, const struct choice *choice)
{
    const struct choice_spec *spec = &choice->spec;
    struct requirements pools = menu_requirements_for(inquiry->menu, spec->own, inquiry->arena);
    uint64_t *options = bitset_new_full(inquiry->arena, inquiry->menu->options.count);
    bool any = inquiry->menu->options.count > 0;

    VEC_EACH(requirement, &pools)
        any = any && menu_narrow(inquiry->menu, options, requirement);
    if (!any)
        buf_add_text(inquiry->out, "no available instance type meets the pool's requirements");
    else if (!narrow(inquiry, options, pools, spec->own, MISFIT_SELECTOR) ||
             !narrow(inquiry, options, pools, spec->other, MISFIT_VOLUME))
        return;
    else if (!choice->matches[inquiry->menu->index].labelled)
        buf_add_text(inquiry->out, "its selectors and its volumes contradict each other");
    else if (spec->banned_daemons)
        buf_add_text(inquiry->out, "its host ports or anti-affinity conflict with a DaemonSet "
                                   "that runs on the nodes that otherwise suit");
    else
        buf_add_text(inquiry->out, "its podAffinity needs a DaemonSet that does not run on the "
                                   "nodes that otherwise suit");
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
    const int64_t *need = inquiry->demand->group->need;
    double least = INFINITY;

    for (uint32_t i = 0; i < inquiry->world->axes.count; i++) {
        if (need[i] && (double)option->room[i] / (double)need[i] < least) {
            least = (double)option->room[i] / (double)need[i];
            *axis = i;
        }
    }
    return least;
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
               quantity_format(axis.name, inquiry->demand->group->need[index]).text,
               axis.name->text, axis.volumes ? " volumes" : "");
    if (nearest->room[index])
        buf_printf(inquiry->out, "and the nearest instance type, %s, has room for %s",
                   nearest->type->name->text,
                   quantity_format(axis.name, nearest->room[index]).text);
    else
        buf_add_text(inquiry->out, "and no instance type that otherwise suits has room for any");
}

static void describe_min_values(const struct inquiry *inquiry)
{
    const char *separator = "too few instance types hold it for minValues: ";

    VEC_EACH(requirement, &inquiry->menu->spec->requirements) {
        if (requirement->min_values) {
            buf_printf(inquiry->out, "%s%u of %s", separator, requirement->min_values,
                       requirement->key->text);
            separator = ", ";
        }
    }
}

static void describe_limits(const struct inquiry *inquiry, const struct backing *backing)
{
    const struct menu *menu = inquiry->menu;

    for (uint32_t i = 0; i < menu->limits.count; i++) {
        const struct resource *limit = &menu->limits.items[i];

        if (backing->charge[i] <= menu->allowance[i])
            continue;
        buf_printf(inquiry->out,
                   "limits.%s of %s leaves %s, and the nearest instance type, %s, needs %s",
                   limit->name->text, quantity_format(limit->name, limit->amount).text,
                   quantity_format(limit->name, MAX(menu->allowance[i], 0)).text,
                   backing_option(backing)->type->name->text,
                   quantity_format(limit->name, backing->charge[i]).text);
        return;
    }
    buf_add_text(inquiry->out, "the capacity reservations that suit are used up");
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
                                      inquiry->demand->group->need, FLEXIBILITY_NONE,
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
    if (furthest == FAILS_LABELS)
        describe_labels(inquiry, best);
    else if (furthest == FAILS_SIZE)
        describe_size(inquiry, best->matches[inquiry->menu->index].options);
    else if (furthest == FAILS_MIN_VALUES)
        describe_min_values(inquiry);
    else if (furthest == FAILS_LIMITS)
        describe_limits(inquiry, backing);
    return furthest != LAUNCHES;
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
    if (refusal.kind == FITS)
        buf_add_text(inquiry->out, "the pool leaves the value of one of its topology keys open");
    else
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
