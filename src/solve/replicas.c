#include "solve/replicas.h"

bool replicas_matter(const struct pod *pod)
{
    return pod->owner && !pod_is_daemon(pod) && !pod_is_mirror(pod);
}

struct replica_index replicas_index(const struct world *world)
{
    struct replica_index index = {map_new_in(world->arena)};

    VEC_EACH(group, &world->groups) {
        const struct pod *pod = (*group)->sample;

        if (replicas_matter(pod) && !replicas_sites(&index, pod->owner))
            map_entry_for(index.sites, &pod->owner, sizeof(void *))->value =
                ARENA_NEW(world->arena, struct site_list);
    }
    VEC_EACH(site, &world->sites) {
        VEC_EACH(pod, &(*site)->host->pods) {
            struct site_list *sites = map_get_bytes(index.sites, &(*pod)->owner, sizeof(void *));

            if (sites && pod_is_active(*pod) && (!sites->count || vec_last(sites) != *site))
                vec_push_in(world->arena, sites, *site);
        }
    }
    return index;
}

const struct site_list *replicas_sites(const struct replica_index *index, const struct owner *owner)
{
    return map_get_bytes(index->sites, &owner, sizeof(void *));
}
