#include "solve/replicas.h"

#include "model/names.h"

bool replicas_matter(const struct pod *pod)
{
    return pod->owner && !pod_is_daemon(pod) && !pod_is_mirror(pod) && !pod_is_buffer(pod);
}

static struct site_list *sites_of(const struct replica_index *index, const struct owner *owner)
{
    return map_get_bytes(index->sites, &owner, sizeof(void *));
}

void replicas_add(struct replica_index *index, const struct pod *pod, struct site *site)
{
    struct site_list *sites = sites_of(index, pod->owner);

    if (sites && (!sites->count || vec_last(sites) != site))
        vec_push(sites, site);
}

static void site_list_done(void *sites)
{
    vec_done((struct site_list *)sites);
}

static struct site_list *site_list_new(struct arena *arena)
{
    struct site_list *sites = ARENA_NEW(arena, struct site_list);

    arena_defer(arena, site_list_done, sites);
    return sites;
}

struct replica_index replicas_index(const struct world *world)
{
    struct replica_index index = {world->arena, map_new_in(world->arena)};

    VEC_EACH(group, &world->groups) {
        const struct pod *pod = (*group)->sample;

        if (replicas_matter(pod) && !sites_of(&index, pod->owner))
            map_entry_for(index.sites, &pod->owner, sizeof(void *))->value =
                site_list_new(world->arena);
    }
    VEC_EACH(site, &world->sites)
        VEC_EACH(pod, &(*site)->host->pods)
            if (pod_is_active(*pod))
                replicas_add(&index, *pod, *site);
    return index;
}

void footprint_add(struct footprint *footprint, const struct site *site)
{
    const struct atom *zone = site_label(site, KNOWN(LABEL_ZONE));

    footprint->many_sites |= footprint->site && footprint->site != site;
    footprint->site = site;
    if (zone && zone != &label_undecided) {
        footprint->many_zones |= footprint->zone && footprint->zone != zone;
        footprint->zone = zone;
    }
}

struct footprint replicas_footprint(const struct replica_index *index, const struct owner *owner,
                                    bool with_gone)
{
    struct footprint footprint = {0};

    VEC_EACH(site, sites_of(index, owner)) {
        if (with_gone || !(*site)->gone)
            footprint_add(&footprint, *site);
        if (footprint.many_zones)
            break;
    }
    return footprint;
}
