/* Consolidation must not put a controller's pods on one node, or in one zone, if they had two. */
#include "model/names.h"
#include "solve/search.h"

/* What a controller has before a trial, and what it has left without the trial's nodes. */
struct standing {
    struct footprint before;
    struct footprint left;
};

static struct standing *standing_of(struct trial *trial, struct map *known, const struct pod *pod)
{
    struct map_entry *entry = map_entry_for(known, &pod->owner, sizeof(void *));

    if (!entry->value) {
        struct standing *standing = ARENA_NEW(&trial->arena, struct standing);

        standing->left = replicas_footprint(&trial->search->replicas, pod->owner, false);
        standing->before = standing->left.many_zones
                               ? standing->left
                               : replicas_footprint(&trial->search->replicas, pod->owner, true);
        entry->value = standing;
    }
    return entry->value;
}

void trial_keep_zones(struct trial *trial, struct group **groups)
{
    struct map *known = map_new_in(&trial->arena);

    VEC_EACH(item, &trial->candidates) {
        const struct candidate *candidate = *item;
        const struct atom *here = labels_get(candidate->site->labels, KNOWN(LABEL_ZONE));

        for (uint32_t i = 0; i < candidate->pod_count; i++, groups++) {
            if (!here || !replicas_matter(candidate->pods[i]))
                continue;

            struct standing *standing = standing_of(trial, known, candidate->pods[i]);
            struct footprint *left = &standing->left;

            if (!standing->before.many_zones || left->many_zones || left->zone == here)
                continue;
            /* The first pod stays in its zone; the second goes anywhere but there. Either could
             * stay where it is, so neither is asked for the impossible. */
            *groups = group_confined(trial->search->world, *groups, KNOWN(LABEL_ZONE),
                                     left->zone ? left->zone : here, left->zone != NULL);
            left->many_zones = left->zone != NULL;
            left->zone = here;
        }
    }
}

const struct pod *trial_loses_spread(struct trial *trial)
{
    struct map *known = map_new_in(&trial->arena);
    struct map *seen = map_new_in(&trial->arena);

    VEC_EACH(site, &trial->round->journal) {
        struct map_entry *entry = map_entry_for(seen, site, sizeof(void *));

        if (entry->value)
            continue;
        entry->value = *site;
        VEC_EACH(guest, &(*site)->guests)
            if (replicas_matter(guest->pod))
                footprint_add(&standing_of(trial, known, guest->pod)->left, *site);
    }
    VEC_EACH(pod, &trial->pods) {
        const struct standing *standing =
            replicas_matter(*pod) ? standing_of(trial, known, *pod) : NULL;

        if (standing && standing->before.many_sites && !standing->left.many_sites)
            return *pod;
    }
    return NULL;
}
