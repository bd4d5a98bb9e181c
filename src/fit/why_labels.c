/* Which selector, volume or DaemonSet leaves a pod none of a pool's options. */
#include "fit/demand.h"
#include "fit/why_pool.h"
#include "model/names.h"

struct requirement inquiry_values_among(const struct pool_inquiry *inquiry, const uint64_t *options,
                                        const struct atom *key)
{
    const struct atom *const *column = menu_column(inquiry->menu, key);
    VEC(const struct atom *) values = {0};

    BITSET_EACH(option, options, inquiry->menu->words)
        if (column[option] && (!values.count || vec_last(&values) != column[option]))
            vec_push_in(inquiry->arena, &values, column[option]);
    return requirement_in(inquiry->arena, key, values.items, values.count);
}

static void describe_values(const struct pool_inquiry *inquiry, const uint64_t *options,
                            const struct atom *key)
{
    struct requirement offered = inquiry_values_among(inquiry, options, key);

    if (!offered.count) {
        buf_add_text(inquiry->out, ", but the nodes that otherwise suit have no such label");
        return;
    }
    buf_add_text(inquiry->out, ", but the nodes that otherwise suit have ");
    requirement_describe(inquiry->out, &offered);
}

/* Narrows `options`, or says which requirement leaves none. */
static bool narrow(const struct pool_inquiry *inquiry, uint64_t *options, struct requirements pools,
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
static void describe_empty_pool(const struct pool_inquiry *inquiry, struct requirements pools)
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
static const struct pod *culprit(const struct pool_inquiry *inquiry, const uint64_t *daemons,
                                 const uint64_t *options)
{
    const struct daemons *all = &inquiry->world->daemons;
    uint32_t words = bitset_words(all->count);

    BITSET_EACH(i, daemons, words)
        if (bitset_overlaps(inquiry->menu->daemon_options[i], options, inquiry->menu->words))
            return all->items[i].pod;
    return NULL;
}

static const char *daemon_name(const struct pool_inquiry *inquiry, const struct pod *daemon)
{
    return arena_printf(inquiry->arena, "DaemonSet %s/%s", atom_text(daemon->meta.namespace),
                        daemon->owner->name->text);
}

static void describe_daemons(const struct pool_inquiry *inquiry, const struct choice_spec *spec,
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

void why_labels(const struct pool_inquiry *inquiry, const struct choice *choice)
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
