/* Sets a search up: its candidates, their pools' budgets, and a world in which the pods that
 * already wait have had first pick. */
#include "solve/search.h"
#include "base/text.h"
#include "base/vec_reserve.h"
#include "model/names.h"
#include "solve/buffers.h"
#include "solve/static_pool.h"
#include "solve/waiting.h"

static const enum disruption_method SEARCHED[] = {METHOD_EMPTINESS, METHOD_CONSOLIDATION,
                                                  METHOD_DRIFT};

struct ledger *search_ledger(const struct search *search, const struct node_pool *pool)
{
    return map_get(search->ledgers, pool->meta.name);
}

uint32_t search_budget(const struct search *search, const struct node_pool *pool,
                       enum disruption_reason reason)
{
    const struct ledger *ledger = search_ledger(search, pool);

    return ledger->allowed[reason] - MIN(ledger->taken, ledger->allowed[reason]);
}

bool candidate_is_free(const struct candidate *candidate)
{
    return !candidate->site->gone && !candidate->site->guests.count;
}

uint32_t candidate_slack(const struct candidate *candidate)
{
    const struct group_slack *slack = candidate->slack;

    return slack ? slack->spare - MIN(slack->taken, slack->spare) : UNLIMITED;
}

void search_note(struct search *search, struct candidate *candidate, enum disruption_method method,
                 const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    candidate->outcomes[method] = arena_vprintf(search->arena, format, arguments);
    va_end(arguments);
}

struct site_list search_destinations(struct search *search,
                                     bool (*suits)(struct search *, const struct site *))
{
    struct site_list sites = {0};

    VEC_EACH(site, &search->world->sites)
        if (!(*site)->gone && !(*site)->sick && host_is_initialized((*site)->host) &&
            (!suits || suits(search, *site)))
            vec_push_in(search->scratch, &sites, *site);
    return sites;
}

static void open_ledgers(struct search *search)
{
    search->ledgers = map_new_in(search->scratch);
    VEC_EACH(object, &search->snapshot->objects[KIND_NODE_POOL]) {
        const struct node_pool *pool = (const struct node_pool *)*object;
        struct ledger *ledger = ARENA_NEW(search->scratch, struct ledger);

        for (enum disruption_reason reason = 0; reason < REASON_COUNT; reason++)
            ledger->allowed[reason] = candidacy_budget(search->candidacy, pool, reason);
        ledger->pace.drift_width = 1;
        VEC_EACH(pace, &search->options->paces)
            if (text_equal(pace->pool, pool->meta.name))
                ledger->pace = *pace;
        map_put(search->ledgers, pool->meta.name, ledger);
    }
}

static struct map *name_set(struct search *search, bool rechecked)
{
    struct map *names = map_new_in(search->scratch);

    if (!rechecked)
        VEC_EACH(name, &search->options->spared)
            map_put(names, *name, names);
    else
        VEC_EACH(request, &search->options->recheck)
            VEC_EACH(name, &request->nodes)
                map_put(names, *name, names);
    return names;
}

static void price_candidate(struct search *search, struct candidate *candidate)
{
    const struct offering *offering = candidacy_offering(search->candidacy, candidate->host);
    struct ledger *ledger = search_ledger(search, candidate->pool);

    candidate->price = offering ? offering->price + search->options->solve.node_cost : 0;
    candidate->spot = labels_get(host_labels(candidate->host), KNOWN(LABEL_CAPACITY_TYPE)) ==
                      KNOWN(CAPACITY_SPOT);
    ledger->price += candidate->price;
    ledger->disruption_cost += host_disruption_cost(candidate->host);
}

static void list_candidates(struct search *search)
{
    struct map *spared = name_set(search, false);
    struct map *rechecked = name_set(search, true);

    VEC_EACH(host, &search->snapshot->hosts) {
        struct candidate candidate = {*host, candidacy_pool(search->candidacy, *host)};
        bool any = false;

        if (!candidate.pool || host_is_leaving(*host))
            continue;
        price_candidate(search, &candidate);
        candidate.slack = candidacy_slack(search->candidacy, *host);
        if (map_get(spared, host_name(*host)) ||
            (search->options->recheck.count && !map_get(rechecked, host_name(*host))))
            continue;
        for (size_t i = 0; i < LENGTH(SEARCHED); i++) {
            candidate.allowed[SEARCHED[i]] =
                candidacy_allows(search->candidacy, *host, SEARCHED[i]);
            any |= candidate.allowed[SEARCHED[i]];
        }
        if (any)
            vec_push_in(search->scratch, &search->candidates,
                        arena_copy(search->scratch, &candidate, 1, sizeof(candidate)));
    }
}

static void link_candidates(struct search *search, const struct pod *const *pods,
                            struct group *const *groups)
{
    SCOPED_ARENA(scratch);
    struct map *sites = map_new_in(&scratch);

    VEC_EACH(site, &search->world->sites)
        map_entry_for(sites, &(*site)->host, sizeof(void *))->value = *site;
    VEC_EACH(item, &search->candidates) {
        struct candidate *candidate = *item;

        candidate->site = map_get_bytes(sites, &candidate->host, sizeof(void *));
        candidate->pods = pods;
        candidate->groups = groups;
        pods += candidate->pod_count;
        groups += candidate->pod_count;
    }
}

/* Pods that wait may fill a node to the brim, as the scheduler will. Displaced ones may not. */
static void keep_headroom(struct search *search)
{
    const struct axes *axes = &search->world->axes;

    VEC_EACH(item, &search->world->sites) {
        struct site *site = *item;
        const struct node_pool *pool = candidacy_pool(search->candidacy, site->host);

        if (!pool || !pool->headroom.count)
            continue;

        struct resources allocatable = host_allocatable(site->host, search->scratch);
        const int64_t *usable = axes_room(axes, search->scratch,
                                          pool_less_headroom(pool, allocatable, search->scratch));

        for (uint32_t i = 0; i < axes->count; i++)
            site->room[i] = MIN(site->room[i], usable[i]);
    }
}

static void make_room_for_candidates(struct search *search, struct pod_vector *pods)
{
    struct pod_vector roomy = {0};
    uint32_t most = pods->count;

    VEC_EACH(candidate, &search->candidates)
        most += (*candidate)->host->pods.count;
    vec_reserve_in(search->scratch, &roomy, most);
    VEC_EACH(pod, pods)
        roomy.items[roomy.count++] = *pod;
    *pods = roomy;
}

void search_init(struct search *search)
{
    search->supply = (struct static_supply){
        search->snapshot, solver_fit_options(&search->options->solve), search->scratch};
    search->statics = static_survey(search->snapshot, search->scratch);
    search->snapshot = static_foresee(search->snapshot, search->statics, NULL, 0, search->arena);
    search->candidacy = candidacy_new(search->snapshot, search->scratch);
    candidacy_hold_adopted(search->candidacy, search->options->hold_adopted);
    if (search->options->wide_budgets)
        candidacy_widen_budgets(search->candidacy);
    open_ledgers(search);
    list_candidates(search);
    if (!search->candidates.count)
        return;

    struct pod_vector pods = pods_waiting(search->snapshot, search->scratch);
    uint32_t waiting = pods.count;

    make_room_for_candidates(search, &pods);
    VEC_EACH(candidate, &search->candidates) {
        uint32_t first = pods.count;

        VEC_EACH(pod, &(*candidate)->host->pods)
            if (pod_is_reschedulable(*pod))
                vec_push_in(search->scratch, &pods, *pod);
        (*candidate)->pod_count = pods.count - first;
        pods_sort(pods.items + first, pods.count - first);
    }

    uint32_t real = pods.count;

    buffers_add_pods(search->snapshot, &pods, search->scratch, search->scratch);

    struct fit_options fit = solver_fit_options(&search->options->solve);
    struct group **groups = ARENA_ARRAY(search->scratch, struct group *, pods.count);

    search->world =
        world_new(search->snapshot, &fit, pods.items, pods.count, groups, search->scratch);
    search->replicas = replicas_index(search->world);
    link_candidates(search, pods.items + waiting, groups + waiting);

    struct round *round = round_run(
        search->world, &(struct round_request){pods.items, groups, waiting}, search->scratch);

    round_note_replicas(round, &search->replicas);
    if (pods.count > real)
        search_settle_buffers(
            search, round,
            (struct round_request){pods.items + real, groups + real, pods.count - real});
    keep_headroom(search);
}
