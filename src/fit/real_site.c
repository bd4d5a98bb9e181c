#include "fit/real_site.h"

#include "base/text.h"
#include "model/names.h"

static void add_load(struct world *world, struct site *site, const struct pod_class *class,
                     struct resources requests)
{
    axes_add(&world->axes, site->used, requests);
    VEC_EACH(port, &class->host_ports)
        vec_push_in(world->arena, &site->ports, port);
}

void real_site_hold(struct world *world, struct site *site, const struct pod *pod,
                    struct resources requests)
{
    add_load(world, site, pod->class, requests);
    vec_push_in(world->arena, &site->held, pod);
}

static struct menu *find_menu(const struct world *world, const struct labels *labels)
{
    const char *name = atom_text(labels_get(labels, KNOWN(LABEL_NODE_POOL)));

    VEC_EACH(menu, &world->menus)
        if (text_equal((*menu)->pool->meta.name, name))
            return *menu;
    return NULL;
}

static void limit_volumes(struct world *world, struct site *site)
{
    const struct axes *axes = &world->axes;
    const struct csi_node *reported =
        snapshot_find(world->snapshot, KIND_CSI_NODE, NULL, host_name(site->host));
    const struct atom *type_name = labels_get(site->labels, KNOWN(LABEL_INSTANCE_TYPE));
    const struct instance_type *type =
        site->catalog && type_name ? catalog_find(site->catalog, type_name) : NULL;

    if (type && type->volume_limit)
        axes_limit_volumes(axes, site->room, site->catalog->volume_driver, type->volume_limit);
    if (reported)
        VEC_EACH(limit, &reported->limits)
            axes_limit_volumes(axes, site->room, limit->driver, limit->count);
    for (uint32_t i = 0; i < axes->count; i++)
        if (axes->items[i].volumes && site->room[i] < BOUNDLESS)
            site->used[i] = storage_attached(world->storage, site->host, axes->items[i].name);
}

static void add_residents(struct world *world, struct site *site, struct arena *scratch)
{
    const struct daemons *daemons = &world->daemons;
    uint64_t *present = bitset_new(scratch, bitset_words(daemons->count));

    VEC_EACH(pod, &site->host->pods) {
        const struct daemon *daemon = daemons_find(daemons, *pod);

        add_load(world, site, (*pod)->class, (*pod)->class->requests);
        if (daemon)
            bitset_add(present, (uint32_t)(daemon - daemons->items));
    }
    for (uint32_t i = 0; i < daemons->count; i++) {
        const struct daemon *daemon = &daemons->items[i];

        if (!bitset_has(present, i) && site_attracts_daemon(site, daemon))
            real_site_hold(world, site, daemon->pod, daemon->requests);
    }
}

/* For a claim whose Node cannot yet speak for itself. */
static void expect_taints(struct world *world, struct site *site, const struct node_group *group)
{
    VEC_EACH(taint, &group->taints)
        if (!taints_find(site->host->claim->spec.startup_taints, taint->key, taint->effect))
            site->taints = taints_join(world->arena, site->taints, taint);
}

static void measure_launched(struct world *world, struct site *site, int64_t *charge)
{
    SCOPED_ARENA(scratch);
    const struct host *host = site->host;
    struct resources capacity = host_capacity(host, &scratch);
    const struct node_group *group =
        host_is_initialized(host) ? NULL : catalog_group_of(site->catalog, site->labels);

    if (group)
        expect_taints(world, site, group);
    site->room = axes_room(&world->axes, world->arena, host_allocatable(host, &scratch));
    add_residents(world, site, &scratch);
    limit_volumes(world, site);
    for (uint32_t i = 0; site->menu && i < site->menu->limits.count; i++) {
        const struct atom *name = site->menu->limits.items[i].name;

        charge[i] = name == KNOWN(RESOURCE_NODES) ? 1 : resources_get(capacity, name);
    }
}

/* A claim that may launch into a reservation or a group has first call on it, whatever its pool.
 * Once a claim has its group, the catalog allows for it. */
static void draw_on_stock(const struct world *world, const struct menu *own)
{
    if (own->catalog->group_key && labels_get(own->labels, own->catalog->group_key))
        return;
    VEC_EACH(option, &own->options) {
        int64_t *stock = option->offering->available
                             ? menu_stock(&world->menu_context, option->type, option->offering)
                             : NULL;

        if (stock && *stock > 0) {
            --*stock;
            return;
        }
    }
}

/* It has the room that all its alternatives have, and counts as the largest of them. */
static void measure_unlaunched(struct world *world, struct site *site, int64_t *charge)
{
    SCOPED_ARENA(scratch);
    struct menu_context context = world->menu_context;

    context.arena = &scratch;

    const struct menu *own = menu_of_claim(&context, site->host->claim,
                                           site->menu ? site->menu->pool : NULL, site->catalog);

    site->room = axes_vector(&world->axes, world->arena);
    VEC_EACH(option, &own->options) {
        for (uint32_t i = 0; i < world->axes.count; i++)
            if (option == own->options.items || option->room[i] < site->room[i])
                site->room[i] = option->room[i];
        for (uint32_t i = 0; i < own->limits.count; i++)
            charge[i] = MAX(charge[i], option->charge[i]);
    }
    /* The options' room already allows for their daemons. */
    for (uint32_t i = 0; i < world->daemons.count; i++)
        if (bitset_next(own->daemon_options[i], own->words, 0) != BITSET_END)
            real_site_hold(world, site, world->daemons.items[i].pod, (struct resources){0});
    VEC_EACH(group, &own->tainted)
        expect_taints(world, site, *group);
    draw_on_stock(world, own);
}

struct site *real_site_new(struct world *world, const struct host *host)
{
    struct site *site = ARENA_NEW(world->arena, struct site);
    const struct node_claim *claim = host->claim;

    site->host = host;
    site->labels = host_labels(host);
    site->zone = labels_get(site->labels, KNOWN(LABEL_ZONE));
    site->hostname = labels_get(site->labels, KNOWN(LABEL_HOSTNAME));
    site->taints = host_taints(host, world->arena);
    site->used = axes_vector(&world->axes, world->arena);
    site->menu = find_menu(world, site->labels);
    site->gone = true;
    if (claim)
        site->catalog =
            snapshot_catalog(world->snapshot, labels_get_text(claim->meta.labels, LABEL_NODE_POOL),
                             claim->spec.class_ref.key);

    int64_t *charge = ARENA_ARRAY(world->arena, int64_t, site->menu ? site->menu->limits.count : 0);

    if (site_is_unlaunched(site) && site->catalog)
        measure_unlaunched(world, site, charge);
    else
        measure_launched(world, site, charge);
    site->charge = charge;
    if (host->node && host_is_initialized(host))
        site->sick =
            conditions_find(host->node->conditions, CONDITION_READY) && !node_is_ready(host->node);
    return site;
}
