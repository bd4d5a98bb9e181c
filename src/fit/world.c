#include "fit/world.h"

#include <string.h>

#include "fit/real_site.h"
#include "fit/sharing.h"

static void note_offered(struct map *offered, struct resources resources)
{
    VEC_EACH(resource, &resources)
        if (resource->amount && !map_get_bytes(offered, &resource->name, sizeof(void *)))
            map_entry_for(offered, &resource->name, sizeof(void *))->value = offered;
}

static struct map *offered_resources(const struct snapshot *snapshot, struct arena *arena)
{
    struct map *offered = map_new_in(arena);

    VEC_EACH(host, &snapshot->hosts)
        note_offered(offered, host_allocatable(*host, arena));
    VEC_EACH(catalog, &snapshot->objects[KIND_CATALOG])
        VEC_EACH(type, &((const struct catalog *)*catalog)->types)
            note_offered(offered, type->allocatable);
    VEC_EACH(catalog, &snapshot->pool_catalogs)
        VEC_EACH(type, &((const struct catalog *)*catalog)->types)
            note_offered(offered, type->overlaid);
    return offered;
}

static void add_volume_axes(struct world *world, const struct storage_need *storage)
{
    VEC_EACH(driver, &storage->drivers)
        axes_ensure(&world->axes, world->arena, (struct axis){*driver, .volumes = true});
    VEC_EACH(shared, &storage->shared)
        if ((*shared)->driver)
            axes_ensure(&world->axes, world->arena,
                        (struct axis){(*shared)->driver, .volumes = true});
}

/* Any pod may name any number of resources, so those that nothing offers share one axis. */
static void choose_axes(struct world *world, const struct pod *const *pods, uint32_t count)
{
    SCOPED_ARENA(scratch);
    struct map *offered = NULL;

    axes_init(&world->axes, world->arena);
    for (uint32_t i = 0; i < count; i++) {
        VEC_EACH(request, &pods[i]->class->requests) {
            if (axes_find(&world->axes, (struct axis){request->name}) >= 0)
                continue;
            if (!offered)
                offered = offered_resources(world->snapshot, &scratch);

            bool exists = map_get_bytes(offered, &request->name, sizeof(void *));

            axes_ensure(&world->axes, world->arena, (struct axis){exists ? request->name : NULL});
        }
        add_volume_axes(world, storage_need(world->storage, pods[i]));
    }
}

static const char *why_idle(const struct world *world, const struct node_pool *pool,
                            const struct catalog *catalog)
{
    struct arena *arena = world->arena;
    const struct class_ref *class = &pool->spec.class_ref;

    if (pool->invalid)
        return arena_printf(arena, "it is not valid: %s", pool->invalid);
    if (pool->meta.deleted_ms)
        return "it is being deleted";
    if (pool->is_static && !world->snapshot->gates.static_capacity)
        return STATIC_CAPACITY_IS_OFF;
    if (pool->is_static != world->options.static_pools)
        return pool->is_static ? "it is static, and launches for spec.replicas, not for pods"
                               : "it is not static";
    if (!catalog)
        return arena_printf(arena, "%s %s offers no instance types", class->kind, class->name);
    return pool->ready ? NULL : "it is not Ready";
}

static int compare_menus(const void *left, const void *right)
{
    const struct node_pool *a = (*(struct menu *const *)left)->pool;
    const struct node_pool *b = (*(struct menu *const *)right)->pool;

    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : strcmp(b->meta.name, a->meta.name);
}

static void add_soft_taints(struct world *world, struct taints taints)
{
    VEC_EACH(taint, &taints)
        if (taint->effect == EFFECT_PREFER_NO_SCHEDULE)
            world->soft_taints = taints_join(world->arena, world->soft_taints, taint);
}

static void add_menus(struct world *world)
{
    struct arena *arena = world->arena;

    world->menu_context = (struct menu_context){
        .arena = arena,
        .axes = &world->axes,
        .daemons = &world->daemons,
        .stocks = map_new_in(arena),
        .node_cost = world->options.node_cost,
        .ignore_headroom = world->options.ignore_headroom,
        .ignore_reservations = world->snapshot->gates.no_reserved_capacity,
    };
    VEC_EACH(object, &world->snapshot->objects[KIND_NODE_POOL]) {
        const struct node_pool *pool = (const struct node_pool *)*object;
        const struct catalog *catalog =
            snapshot_catalog(world->snapshot, pool->meta.name, pool->spec.class_ref.key);
        const char *reason = why_idle(world, pool, catalog);

        if (reason) {
            vec_push_in(arena, &world->idle_pools, (struct idle_pool){pool, reason});
            continue;
        }
        vec_push_in(arena, &world->menus, menu_of_pool(&world->menu_context, pool, catalog));
        add_soft_taints(world, pool->spec.taints);
        VEC_EACH(group, &vec_last(&world->menus)->tainted)
            add_soft_taints(world, (*group)->taints);
    }
    vec_sort(&world->menus, compare_menus);
    for (uint32_t i = 0; i < world->menus.count; i++)
        world->menus.items[i]->index = i;
}

static void add_sites(struct world *world)
{
    for (int initialized = 1; initialized >= 0; initialized--) {
        VEC_EACH(host, &world->snapshot->hosts) {
            if (host_is_initialized(*host) == initialized) {
                struct site *site = real_site_new(world, *host);

                site->index = world->sites.count;
                vec_push_in(world->arena, &world->sites, site);
            }
        }
    }
}

/* A pod that the scheduler has nominated after preempting holds room on that node. */
static bool holds_nomination(const struct pod *pod)
{
    return pod->extras->nominated_node && !pod->nomination_ours && pod_is_active(pod);
}

static void introduce_pods(struct world *world, const struct pod *const *pods, uint32_t count)
{
    struct topology *topology = &world->topology;

    topology_init(topology, world->snapshot, world->options.ignore_preferences, world->arena);
    for (uint32_t i = 0; i < count; i++)
        topology_introduce(topology, pods[i], true);
    VEC_EACH(daemon, &world->daemons)
        topology_introduce(topology, daemon->pod, false);
    VEC_EACH(site, &world->sites)
        VEC_EACH(pod, &(*site)->held)
            topology_introduce(topology, *pod, false);
    VEC_EACH(host, &world->snapshot->hosts)
        VEC_EACH(pod, &(*host)->pods)
            topology_introduce(topology, *pod, false);
}

static void hold_nominations(struct world *world)
{
    SCOPED_ARENA(scratch);
    struct map *by_name = map_new_in(&scratch);

    VEC_EACH(object, &world->snapshot->objects[KIND_POD]) {
        const struct pod *pod = (const struct pod *)*object;

        if (!holds_nomination(pod) || pod_is_daemon(pod))
            continue;
        if (!map_count(by_name))
            VEC_EACH(site, &world->sites)
                map_put(by_name, host_name((*site)->host), *site);

        struct site *site = map_get(by_name, pod->extras->nominated_node->text);

        if (site)
            real_site_hold(world, site, pod, pod->class->requests);
    }
}

/* On every new node, and on the real ones within `scope`, if that is given. */
static bool runs_throughout(const struct world *world, uint32_t daemon, const struct scope *scope)
{
    VEC_EACH(menu, &world->menus)
        if (bitset_count((*menu)->daemon_options[daemon], (*menu)->words) < (*menu)->options.count)
            return false;
    VEC_EACH(site, &world->sites)
        if (scope && bitset_has(scope->sites, (*site)->index) &&
            !site_attracts_daemon(*site, &world->daemons.items[daemon]))
            return false;
    return true;
}

static void add_daemon(struct world *world, uint64_t **set, uint32_t daemon)
{
    if (!*set)
        *set = bitset_new(world->arena, bitset_words(world->daemons.count));
    bitset_add(*set, daemon);
}

static void note_daemon_feeds(struct world *world)
{
    for (uint32_t i = 0; i < world->daemons.count; i++) {
        VEC_EACH(fed, &topology_traits(&world->topology, world->daemons.items[i].pod)->feeds) {
            struct counter *counter = *fed;

            add_daemon(world, &counter->daemons, i);
            if (!counter->by_host)
                continue;
            if (runs_throughout(world, i, counter->scope)) {
                counter->universal_daemons++;
            } else {
                counter->patchy_count++;
                add_daemon(world, &counter->patchy_daemons, i);
            }
        }
    }
}

static void fill_scopes(struct world *world)
{
    VEC_EACH(scope, &world->topology.scopes) {
        (*scope)->sites = bitset_new(world->arena, bitset_words(world->sites.count));
        VEC_EACH(site, &world->sites)
            if (scope_includes(*scope, *site))
                bitset_add((*scope)->sites, (*site)->index);
    }
}

static void count_resident(struct world *world, const struct site *site, const struct pod *pod,
                           int32_t change)
{
    sharing_count_resident(world, site, pod, change);
    VEC_EACH(fed, &topology_traits(&world->topology, pod)->feeds) {
        struct counter *counter = *fed;

        /* Spread leaves out pods that are being deleted; affinity does not. */
        if (counter->checked &&
            (!counter->scope ||
             (!pod->meta.deleted_ms && bitset_has(counter->scope->sites, site->index))))
            counter_add(counter, site_domain(site, counter->key), change);
    }
}

void world_set_gone(struct world *world, struct site *site, bool gone)
{
    int32_t change = gone ? -1 : 1;

    if (site->gone == gone)
        return;
    site->gone = gone;
    if (site->menu)
        vector_add(site->menu->allowance, site->charge, -change, site->menu->limits.count);
    if (!world->topology.counters.count)
        return;
    VEC_EACH(scope, &world->topology.scopes)
        scope_count_site(*scope, site, change);
    VEC_EACH(pod, &site->host->pods)
        count_resident(world, site, *pod, change);
    VEC_EACH(pod, &site->held)
        count_resident(world, site, *pod, change);
}

static void release_key(void *key)
{
    buf_done(key);
}

struct world *world_new(const struct snapshot *snapshot, const struct fit_options *options,
                        const struct pod *const *pods, uint32_t count, struct group **groups,
                        struct arena *arena)
{
    struct world *world = ARENA_NEW(arena, struct world);

    *world = (struct world){
        .snapshot = snapshot,
        .options = *options,
        .arena = arena,
        .storage = storage_new(snapshot, arena),
        .groups_by_key = map_new_in(arena),
        .memo = map_new_in(arena),
        .sharers = map_new_in(arena),
    };
    arena_defer(arena, release_key, &world->scratch_key);
    choose_axes(world, pods, count);
    world->daemons = daemons_collect(snapshot, &world->axes, arena);
    add_menus(world);
    add_sites(world);
    hold_nominations(world);
    introduce_pods(world, pods, count);
    for (uint32_t i = 0; i < count; i++)
        groups[i] = group_of(world, pods[i]);
    fill_scopes(world);
    note_daemon_feeds(world);
    VEC_EACH(site, &world->sites)
        world_set_gone(world, *site, host_is_leaving((*site)->host));
    return world;
}

enum flexibility world_least_flexibility(const struct world *world)
{
    return world->options.min_values_best_effort ? FLEXIBILITY_NONE : FLEXIBILITY_MIN_VALUES;
}
