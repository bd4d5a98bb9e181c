/* One "what if these nodes were gone". */
#include "base/text.h"
#include "fit/why.h"
#include "solve/claims.h"
#include "solve/search.h"
#include "solve/waiting.h"

/* The packer's budget. A search makes many trials, so each gets far less than a plan does. */
enum {
    BASE_EFFORT = 600 * 1000,
    EFFORT_PER_POD = 100,
};

static int compare_hosts(const void *a, const void *b)
{
    return text_compare_natural(host_name(*(const struct host *const *)a),
                                host_name(*(const struct host *const *)b));
}

void trial_run(struct trial *trial, struct search *search, struct candidates candidates,
               const struct trial_rules *rules)
{
    VEC(const struct pod *) pods = {0};
    VEC(struct group *) groups = {0};

    *trial = (struct trial){search};
    VEC_EACH(item, &candidates) {
        struct candidate *candidate = *item;

        vec_push_in(&trial->arena, &trial->candidates, candidate);
        world_set_gone(search->world, candidate->site, true);
        trial->price += candidate->price;
        for (uint32_t i = 0; i < candidate->pod_count; i++) {
            vec_push_in(&trial->arena, &pods, candidate->pods[i]);
            vec_push_in(&trial->arena, &groups, candidate->groups[i]);
        }
    }
    trial->pods = (struct pod_list){pods.items, pods.count};

    bool spreads = !search->options->solve.huddle_replicas;
    struct round_request request = {
        .pods = pods.items,
        .groups = groups.items,
        .count = pods.count,
        .replicas = spreads ? &search->replicas : NULL,
        .effort = BASE_EFFORT + (uint64_t)EFFORT_PER_POD * pods.count,
        .hosts = rules->destinations,
        .first_room = rules->first_room,
        .no_launch = rules->no_launch,
        .keep_spread = spreads && rules->keep_spread,
    };

    if (request.keep_spread)
        trial_keep_zones(trial, groups.items);
    trial->round = round_run(search->world, &request, &trial->arena);
    VEC_EACH(site, &trial->round->planned)
        trial->replacement_cost += (*site)->backing->price;
}

void trial_skip(struct trial *trial, struct search *search, struct candidate *candidate)
{
    struct candidate unloaded = *candidate;
    struct candidate *only = &unloaded;

    unloaded.pod_count = 0;
    trial_run(trial, search, (struct candidates){&only, 1},
              &(struct trial_rules){&(struct site_list){0}});
    trial->candidates.items[0] = candidate;
    trial->pods = (struct pod_list){candidate->pods, candidate->pod_count};
}

static const char *describe_left(struct trial *trial, const struct batch *batch)
{
    struct arena *arena = &trial->arena;
    const char *pod = object_key(arena, &vec_last(&batch->waiting)->meta);

    if (pod_is_buffer(vec_last(&batch->waiting)))
        return arena_printf(arena, "CapacityBuffer %s would lose its room: %s", pod,
                            why_unschedulable(trial->search->world, batch->group, arena));
    if (batch->group->original != batch->group)
        return arena_printf(arena, "pod %s has nowhere to go that keeps its replicas in two zones",
                            pod);
    return arena_printf(arena, "pod %s would have nowhere to go: %s", pod,
                        why_unschedulable(trial->search->world, batch->group, arena));
}

const char *trial_failure(struct trial *trial)
{
    const struct round *round = trial->round;

    if (round->abandoned)
        return "its pods do not fit on the other nodes";
    if (round->refused.count)
        return describe_left(trial, round->refused.items[0]);
    VEC_EACH(batch, &round->batches)
        if ((*batch)->waiting.count)
            return describe_left(trial, *batch);
    return NULL;
}

void trial_take_back(struct trial *trial)
{
    round_undo(trial->round);
    VEC_EACH(candidate, &trial->candidates)
        world_set_gone(trial->search->world, (*candidate)->site, false);
    arena_done(&trial->arena);
}

/* A site may have guests of earlier commands too; this trial's are the latest. */
static void list_placements(const struct trial *trial, struct disruption *command)
{
    struct arena *arena = trial->search->arena;
    CLEANUP(map_done) struct map counts = {0};
    SCOPED_ARENA(scratch);

    VEC_EACH(site, &trial->round->journal) {
        struct map_entry *entry = map_entry_for(&counts, site, sizeof(void *));

        if (!entry->value)
            entry->value = ARENA_NEW(&scratch, uint32_t);
        ++*(uint32_t *)entry->value;
    }
    VEC_EACH(site, &trial->round->journal) {
        const uint32_t *count = map_remove_bytes(&counts, site, sizeof(void *));

        if (count && (*site)->host)
            vec_push_in(arena, &command->placements,
                        (struct placement){(*site)->host, latest_guests(*site, *count, arena)});
    }
}

struct disruption trial_command(const struct trial *trial, enum disruption_reason reason,
                                double markup)
{
    struct arena *arena = trial->search->arena;
    const struct host **hosts = ARENA_ARRAY(arena, const struct host *, trial->candidates.count);
    const struct pod **pods = ARENA_ARRAY(arena, const struct pod *, trial->pods.count);
    struct disruption command = {
        .reason = reason,
        .hosts = {hosts, trial->candidates.count},
        .pods = {pods},
        .price = trial->price,
        .savings = trial->price - trial->replacement_cost,
    };

    for (uint32_t i = 0; i < trial->candidates.count; i++)
        hosts[i] = trial->candidates.items[i]->host;
    sort_array((void *)hosts, command.hosts.count, sizeof(void *), compare_hosts);
    VEC_EACH(pod, &trial->pods)
        if (!pod_is_buffer(*pod))
            pods[command.pods.count++] = *pod;
    pods_sort(pods, command.pods.count);
    command.replacements.items = claims_of_round(trial->round, markup, arena);
    command.replacements.count = command.replacements.capacity = trial->round->planned.count;
    list_placements(trial, &command);
    return command;
}

void trial_adopt(struct trial *trial, const struct disruption *command)
{
    struct search *search = trial->search;

    VEC_EACH(candidate, &trial->candidates) {
        search_ledger(search, (*candidate)->pool)->taken++;
        if ((*candidate)->slack)
            (*candidate)->slack->taken++;
    }
    round_note_replicas(trial->round, &search->replicas);
    vec_push_in(search->arena, &search->plan->commands, *command);
    arena_done(&trial->arena);
}
