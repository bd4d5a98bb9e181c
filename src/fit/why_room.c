/* By how much a pod exceeds a pool's instance types, or its limits. */
#include <math.h>

#include "fit/demand.h"
#include "fit/why_pool.h"
#include "model/names.h"

static void describe_unoffered(const struct pool_inquiry *inquiry)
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
static double shortfall(const struct pool_inquiry *inquiry, const struct option *option,
                        uint32_t *axis)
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
static void describe_deductions(const struct pool_inquiry *inquiry, const struct option *option,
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

void why_size(const struct pool_inquiry *inquiry, const uint64_t *options)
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

uint64_t *inquiry_large_enough(const struct pool_inquiry *inquiry, const uint64_t *options)
{
    const struct menu *menu = inquiry->menu;
    uint64_t *large = bitset_copy(inquiry->arena, options, menu->words);

    BITSET_EACH(i, large, menu->words)
        if (!vector_within(inquiry->demand->group->need_alone, menu->options.items[i].room,
                           inquiry->world->axes.count))
            bitset_remove(large, i);
    return large;
}

/* Returns false if some option that is large enough stays within the limit. */
static bool describe_limit(const struct pool_inquiry *inquiry, const uint64_t *large,
                           uint32_t index)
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

void why_limits(const struct pool_inquiry *inquiry, const struct backing *unlimited,
                const uint64_t *options)
{
    const struct menu *menu = inquiry->menu;
    const uint64_t *large = inquiry_large_enough(inquiry, options);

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
