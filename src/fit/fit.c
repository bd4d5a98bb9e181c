#include "fit/fit.h"

#include "fit/demand.h"
#include "fit/sharing.h"

static const struct requirement *first_unmet(const struct site *site,
                                             const struct node_terms *terms)
{
    return terms->count ? site_unmet(site, terms->items[0]) : NULL;
}

struct misfit fit_labels(const struct demand *demand, const struct site *site)
{
    const struct pod_class *class = demand->group->sample->class;
    const struct taint *taint =
        taints_untolerated(site->taints, class->tolerations, demand->avoids_soft_taints);

    if (taint)
        return (struct misfit){MISFIT_TAINT, .taint = taint};

    const struct requirement *unmet = site_unmet(site, class->node_selector);

    if (!unmet)
        unmet = site_unmet(site, demand->group->confinement);
    if (!unmet && demand->node_preference)
        unmet = site_unmet(site, *demand->node_preference);
    if (unmet)
        return (struct misfit){MISFIT_SELECTOR, .requirement = unmet};
    if (!site_meets_terms(site, &class->node_affinity))
        return (struct misfit){MISFIT_SELECTOR,
                               .requirement = first_unmet(site, &class->node_affinity)};
    if (!site_meets_terms(site, &demand->group->added_affinity))
        return (struct misfit){MISFIT_SELECTOR,
                               .requirement = first_unmet(site, &demand->group->added_affinity)};
    VEC_EACH(terms, &demand->group->storage->places)
        if (!site_meets_terms(site, terms))
            return (struct misfit){MISFIT_VOLUME, .requirement = first_unmet(site, terms)};
    return (struct misfit){FITS};
}

struct misfit fit_neighbours(const struct demand *demand, const struct site *site)
{
    const struct host_port *port = site_port_taken(site, demand->group->sample->class);

    if (port)
        return (struct misfit){MISFIT_PORT, .port = port};
    VEC_EACH(check, &demand->checks)
        if (!check_passes(check, site))
            return (struct misfit){MISFIT_TOPOLOGY, .check = check};
    return (struct misfit){FITS};
}

struct misfit fit_real(struct world *world, struct demand *demand, const struct site *site)
{
    if (site->gone)
        return (struct misfit){MISFIT_LEAVING};
    if (!bitset_has(demand_sites(world, demand), site->index))
        return fit_labels(demand, site);
    if (site->sick)
        return (struct misfit){MISFIT_NOT_READY};

    int axis = site_shortage(site, group_need_at(world, demand->group, site), world->axes.count);

    if (axis >= 0)
        return (struct misfit){MISFIT_RESOURCE, .axis = axis};
    return fit_neighbours(demand, site);
}

static bool has_choice(const struct site *site, const struct choice *choice)
{
    VEC_EACH(known, &site->choices)
        if (*known == choice)
            return true;
    return false;
}

static bool custom_labels_agree(const struct site *site, const struct choice_match *match)
{
    VEC_EACH(requirement, &match->custom) {
        const struct requirement *so_far = requirements_find(site->custom, requirement->key);

        if (so_far && !requirement_overlaps(so_far, requirement))
            return false;
    }
    return true;
}

static void add_pins(struct world *world, struct site *site, const struct choice *choice)
{
    VEC_EACH(pin, &choice->pins)
        if (site_label(site, pin->key) == &label_undecided)
            vec_push_in(world->arena, &site->pins, *pin);
}

static bool neighbours_allow(struct world *world, const struct demand *demand,
                             const struct choice *choice, struct site *site)
{
    uint32_t pinned = site->pins.count;

    VEC_EACH(pin, &choice->pins) {
        const struct atom *value = site_label(site, pin->key);

        if (value != pin->value && value != &label_undecided)
            return false;
    }
    add_pins(world, site, choice);

    bool allowed = fit_neighbours(demand, site).kind == FITS;

    site->pins.count = pinned;
    return allowed;
}

uint64_t *planned_site_options(const struct site *site, struct arena *arena)
{
    const struct menu *menu = site->backing->menu;
    uint64_t *options = bitset_new_full(arena, menu->options.count);

    VEC_EACH(choice, &site->choices)
        bitset_intersect(options, (*choice)->matches[menu->index].options, menu->words);
    return options;
}

/* A backing for the site's pods within `allowed`, and for one more if `need` is given. */
static const struct backing *back_again(struct world *world, const struct site *site,
                                        const uint64_t *allowed, const int64_t *need,
                                        enum flexibility flexibility)
{
    SCOPED_ARENA(scratch);
    const struct backing *present = site->backing;
    uint64_t *options = planned_site_options(site, &scratch);
    int64_t *total = arena_copy(&scratch, site->used, world->axes.count, sizeof(*total));
    struct backing_request request = {present->menu, options, total, flexibility};

    if (allowed && !bitset_intersect(options, allowed, present->menu->words))
        return NULL;
    if (need)
        vector_add(total, need, 1, world->axes.count);
    backing_charge(present, -1);

    const struct backing *found = backing_find_best(request, present->flexibility, world->arena);

    backing_charge(present, 1);
    return found;
}

const struct backing *fit_again(struct world *world, const struct site *site,
                                const struct choice *choice)
{
    const uint64_t *allowed = choice->matches[site->backing->menu->index].options;

    return allowed ? back_again(world, site, allowed, NULL, site->backing->flexibility) : NULL;
}

void planned_site_settle(struct world *world, struct site *site)
{
    const struct backing *best = back_again(world, site, NULL, NULL, FLEXIBILITY_FULL);

    if (best)
        planned_site_adopt(world, site, NULL, best);
}

const struct backing *fit_planned(struct world *world, const struct demand *demand,
                                  const struct choice *choice, struct site *site)
{
    const struct backing *backing = site->backing;
    const struct choice_match *match = &choice->matches[backing->menu->index];
    const int64_t *need = group_need_at(world, demand->group, site);

    if (!match->options || !custom_labels_agree(site, match) ||
        !neighbours_allow(world, demand, choice, site))
        return NULL;
    if (site_shortage(site, need, world->axes.count) < 0 && backing_within(backing, match->options))
        return backing;
    return back_again(world, site, match->options, need, backing->flexibility);
}

const struct backing *fit_new(struct world *world, const struct group *group,
                              const struct choice *choice, struct arena *arena)
{
    const struct backing *best = NULL;

    VEC_EACH(menu, &world->menus) {
        struct backing_request request = {*menu, choice->matches[(*menu)->index].options,
                                          group->need_alone};

        if (best && (*menu)->pool->weight < best->menu->pool->weight)
            break;
        if (!request.options)
            continue;

        const struct backing *backing =
            backing_find_best(request, world_least_flexibility(world), arena);

        if (backing && (!best || backing->price < best->price))
            best = backing;
    }
    return best;
}

static void set_backing(struct site *site, const struct backing *backing)
{
    if (site->backing)
        backing_charge(site->backing, -1);
    backing_charge(backing, 1);
    site->backing = backing;
    site->room = backing->room;
}

struct site *planned_site_new(struct world *world, const struct backing *backing)
{
    struct site *site = ARENA_NEW(world->arena, struct site);

    site->taints = backing->menu->spec->taints;
    site->used = axes_vector(&world->axes, world->arena);
    set_backing(site, backing);
    return site;
}

void planned_site_adopt(struct world *world, struct site *site, const struct choice *choice,
                        const struct backing *backing)
{
    if (backing != site->backing)
        set_backing(site, backing);
    if (!choice || has_choice(site, choice))
        return;

    struct requirements custom = choice->matches[backing->menu->index].custom;

    vec_push_in(world->arena, &site->choices, choice);
    if (custom.count)
        site->custom = requirements_intersect(world->arena, site->custom, custom);
    add_pins(world, site, choice);
}

/* On a planned node that may or may not be in a spread's scope, counting a pod by host errs on
 * the safe side. */
static bool counts_at(const struct counter *counter, const struct group *group,
                      const struct site *site)
{
    const struct scope *scope = counter->scope;

    if (site->host)
        return !scope || bitset_has(scope->sites, site->index);
    if (counter->by_host)
        return site->backing != NULL;
    return !scope || group_within_scope(group, scope) || scope_includes(scope, site);
}

void fit_count(const struct group *group, const struct site *site, int32_t change)
{
    VEC_EACH(counter, &group->traits->feeds)
        if ((*counter)->checked && counts_at(*counter, group, site))
            counter_add(*counter, site_domain(site, (*counter)->key), change);
}

void fit_place(struct world *world, struct site *site, struct guest guest)
{
    vector_add(site->used, group_need_at(world, guest.group, site), 1, world->axes.count);
    VEC_EACH(port, &guest.pod->class->host_ports)
        vec_push_in(world->arena, &site->ports, port);
    vec_push_in(world->arena, &site->guests, guest);
    fit_count(guest.group, site, 1);
}

void fit_take_back(struct world *world, struct site *site)
{
    struct guest guest = site->guests.items[--site->guests.count];

    vector_add(site->used, group_need_at(world, guest.group, site), -1, world->axes.count);
    site->ports.count -= guest.pod->class->host_ports.count;
    fit_count(guest.group, site, -1);
}
