/* CapacityBuffers in a search for disruptions. Their pods count as living on the nodes that have
 * room for them, so a node goes only if that room is found elsewhere. */
#include <math.h>

#include "fit/real_site.h"
#include "solve/buffers.h"
#include "solve/search.h"

static void add_to_candidate(struct search *search, struct candidate *candidate,
                             const struct guest *guests, uint32_t count)
{
    uint32_t own = candidate->pod_count;
    const struct pod **pods = ARENA_ARRAY(search->scratch, const struct pod *, own + count);
    struct group **groups = ARENA_ARRAY(search->scratch, struct group *, own + count);

    for (uint32_t i = 0; i < own + count; i++) {
        pods[i] = i < own ? candidate->pods[i] : guests[i - own].pod;
        groups[i] = i < own ? candidate->groups[i]
                            : search->world->groups.items[guests[i - own].group->index];
    }
    candidate->pods = pods;
    candidate->groups = groups;
    candidate->pod_count = own + count;
    candidate->buffered = count;
}

void search_settle_buffers(struct search *search, struct round *waiting,
                           struct round_request request)
{
    struct world *world = search->world;
    struct round *round = buffers_place(waiting, request, search->scratch);
    VEC(struct guest) *lodgers = arena_alloc(search->scratch, world->sites.count, sizeof(*lodgers));

    VEC_EACH(site, &world->sites)
        VEC_EACH(guest, &(*site)->guests)
            if (pod_is_buffer(guest->pod))
                vec_push_in(search->scratch, &lodgers[(*site)->index], *guest);
    round_undo(round);

    /* A site's residents are counted as it enters the world. */
    VEC_EACH(site, &world->sites) {
        if (!lodgers[(*site)->index].count)
            continue;
        world_set_gone(world, *site, true);
        VEC_EACH(guest, &lodgers[(*site)->index])
            real_site_hold(world, *site, guest->pod, guest->pod->class->requests);
        world_set_gone(world, *site, false);
    }
    VEC_EACH(candidate, &search->candidates) {
        uint32_t at = (*candidate)->site->index;

        if (lodgers[at].count)
            add_to_candidate(search, *candidate, lodgers[at].items, lodgers[at].count);
    }
}

/* Nodes that run pods come first: they will stay. */
static struct site_list list_destinations(struct search *search, struct arena *arena)
{
    struct site_list sites = {0};

    for (int busy = 1; busy >= 0; busy--) {
        VEC_EACH(site, &search->world->sites) {
            bool runs_pods = false;

            VEC_EACH(pod, &(*site)->host->pods)
                runs_pods = runs_pods || pod_is_reschedulable(*pod);
            if (runs_pods == busy && !(*site)->gone && !(*site)->sick &&
                host_is_initialized((*site)->host))
                vec_push_in(arena, &sites, *site);
        }
    }
    return sites;
}

void search_remove_buffered(struct search *search, struct candidate *candidate)
{
    uint32_t own = candidate->pod_count - candidate->buffered;
    struct candidate unloaded = *candidate;
    struct candidate *only = &unloaded;
    struct disruption command = {0};
    struct trial trial;

    if (!search->buffer_destinations.count)
        search->buffer_destinations = list_destinations(search, search->scratch);
    unloaded.pods += own;
    unloaded.groups += own;
    unloaded.pod_count = candidate->buffered;
    trial_run(&trial, search, (struct candidates){&only, 1},
              &(struct trial_rules){&search->buffer_destinations,
                                    .no_launch =
                                        candidate->pool->disruption.policy == POLICY_WHEN_EMPTY});
    trial.pods = (struct pod_list){candidate->pods, own};

    bool stays = trial_failure(&trial) != NULL;

    if (!stays && trial.round->planned.count)
        stays = trial_objection(&trial, &command) != NULL;
    else if (!stays)
        command = trial_command(&trial, REASON_EMPTY, INFINITY);
    if (stays) {
        search_note(search, candidate, METHOD_EMPTINESS,
                    "it stays, to keep room for CapacityBuffer %s",
                    object_key(&trial.arena, &unloaded.pods[0]->meta));
        trial_take_back(&trial);
        return;
    }
    command.reason = REASON_EMPTY;
    search_note(search, candidate, METHOD_EMPTINESS,
                "%s the room that it keeps for buffers; that saves $%.4f an hour",
                command.replacements.count ? "cheaper nodes can take over" : "other nodes have",
                command.savings);
    trial_adopt(&trial, &command);
}
