#include "solve/disruption.h"

#include <math.h>

#include "solve/search.h"

/* After this many drifted nodes whose pods have nowhere to go, a pool's turn ends. */
#define MOST_DRIFT_FAILURES 32

struct drifter {
    struct candidate *candidate;
    int64_t since_ms;
};

struct drift_queue {
    VEC(struct drifter) drifters;
    uint32_t next;
    uint32_t started;
    uint32_t failures;
};

struct drift_rules {
    struct trial_rules lasting; /* onto nodes that have not drifted */
    struct trial_rules any;
};

/* Pods that count for nothing leave a node empty, and are not simulated. */
static void remove_empty(struct search *search, struct candidate *candidate)
{
    struct trial trial;

    if (!candidate_is_free(candidate)) {
        candidate->outcomes[METHOD_EMPTINESS] = "it stays, to take pods that are waiting";
        return;
    }
    if (!search_budget(search, candidate->pool, REASON_EMPTY)) {
        candidate->outcomes[METHOD_EMPTINESS] = "other nodes have used up the pool's budget";
        return;
    }
    if (!candidate_slack(candidate)) {
        candidate->outcomes[METHOD_EMPTINESS] = GROUP_AT_MINIMUM;
        return;
    }
    if (candidate->buffered) {
        search_remove_buffered(search, candidate);
        return;
    }
    trial_skip(&trial, search, candidate);

    struct disruption command = trial_command(&trial, REASON_EMPTY, INFINITY);

    search_note(search, candidate, METHOD_EMPTINESS, "removing it saves $%.4f an hour",
                command.savings);
    trial_adopt(&trial, &command);
}

static bool has_not_drifted(struct search *search, const struct site *site)
{
    return !candidacy_drifted_ms(search->candidacy, site->host);
}

static struct drift_rules drift_rules(struct search *search)
{
    struct site_list lists[] = {search_destinations(search, has_not_drifted),
                                search_destinations(search, NULL)};
    const struct site_list *kept = arena_copy(search->scratch, lists, 2, sizeof(*lists));

    return (struct drift_rules){{&kept[0], .keep_spread = true}, {&kept[1]}};
}

/* Pods go where they can stay, and keep their spread. Failing that, anywhere will do. */
static bool replace_drifted(struct search *search, struct candidate *candidate,
                            const struct drift_rules *rules)
{
    struct candidates only = {&candidate, 1};
    struct trial trial;

    trial_run(&trial, search, only, &rules->lasting);
    if (trial_failure(&trial)) {
        trial_take_back(&trial);
        trial_run(&trial, search, only, &rules->any);
    }

    /* Room for a buffer is no reason to keep a node that has drifted. */
    if (candidate->buffered && trial_failure(&trial)) {
        trial_take_back(&trial);
        candidate->pod_count -= candidate->buffered;
        trial_run(&trial, search, only, &rules->any);
        candidate->pod_count += candidate->buffered;
    }

    const char *failure = trial_failure(&trial);

    if (failure) {
        search_note(search, candidate, METHOD_DRIFT, "%s", failure);
        candidate->stuck[METHOD_DRIFT] = true;
        trial_take_back(&trial);
        return false;
    }

    struct disruption command = trial_command(&trial, REASON_DRIFTED, INFINITY);

    search_note(search, candidate, METHOD_DRIFT, "it goes now, with %u replacement%s",
                command.replacements.count, command.replacements.count == 1 ? "" : "s");
    trial_adopt(&trial, &command);
    return true;
}

/* Empty nodes first, then the longest drifted. */
static int compare_drifters(const void *left, const void *right)
{
    const struct drifter *a = left;
    const struct drifter *b = right;

    if (!a->candidate->pod_count != !b->candidate->pod_count)
        return a->candidate->pod_count ? 1 : -1;
    return a->since_ms != b->since_ms
               ? COMPARE(a->since_ms, b->since_ms)
               : COMPARE(a->candidate->site->index, b->candidate->site->index);
}

static bool may_drift(const struct search *search, const struct drift_queue *queue,
                      const struct node_pool *pool)
{
    return queue->started < search_ledger(search, pool)->pace.drift_width &&
           search_budget(search, pool, REASON_DRIFTED);
}

/* Starts the pool's next drifted node. Returns whether the pool wants another turn. */
static bool take_drift_turn(struct search *search, struct drift_queue *queue,
                            const struct drift_rules *rules)
{
    while (queue->next < queue->drifters.count && queue->failures < MOST_DRIFT_FAILURES) {
        struct candidate *candidate = queue->drifters.items[queue->next].candidate;

        if (!may_drift(search, queue, candidate->pool))
            return false;
        queue->next++;
        if (!candidate_is_free(candidate) || !candidate_slack(candidate))
            continue;
        if (candidate->pool->is_static ? replace_static(search, candidate)
                                       : replace_drifted(search, candidate, rules)) {
            queue->started++;
            return true;
        }
        queue->failures++;
    }
    return false;
}

static void fill_drift_queue(struct search *search, struct drift_queue *queue,
                             const struct candidates *candidates, const struct node_pool *pool)
{
    VEC_EACH(item, candidates) {
        struct candidate *candidate = *item;

        if (candidate->pool != pool || !candidate->allowed[METHOD_DRIFT])
            continue;
        candidate->outcomes[METHOD_DRIFT] = "it waits for its turn";
        vec_push_in(
            search->scratch, &queue->drifters,
            (struct drifter){candidate, candidacy_drifted_ms(search->candidacy, candidate->host)});
    }
    vec_sort(&queue->drifters, compare_drifters);
}

static void search_drift(struct search *search, const struct candidates *candidates)
{
    const struct object_list *pools = &search->snapshot->objects[KIND_NODE_POOL];
    struct drift_queue *queues = ARENA_ARRAY(search->scratch, struct drift_queue, pools->count);
    struct drift_rules rules = drift_rules(search);

    for (uint32_t i = 0; i < pools->count; i++)
        fill_drift_queue(search, &queues[i], candidates, (const struct node_pool *)pools->items[i]);
    for (bool more = true; more;) {
        more = false;
        for (uint32_t i = 0; i < pools->count; i++)
            more |= take_drift_turn(search, &queues[(i + search->options->turn) % pools->count],
                                    &rules);
    }
}

static void search_emptiness(struct search *search, const struct candidates *candidates)
{
    /* Those that keep no buffer's room go first, before any is moved onto them. */
    for (int buffered = 0; buffered <= 1; buffered++)
        VEC_EACH(candidate, candidates)
            if ((*candidate)->allowed[METHOD_EMPTINESS] && ((*candidate)->buffered > 0) == buffered)
                remove_empty(search, *candidate);
}

static void recheck(struct search *search)
{
    static const enum disruption_method methods[REASON_COUNT] = {
        [REASON_EMPTY] = METHOD_EMPTINESS,
        [REASON_UNDERUTILIZED] = METHOD_CONSOLIDATION,
        [REASON_DRIFTED] = METHOD_DRIFT,
    };
    struct map *by_name = map_new_in(search->scratch);
    struct candidates singles[REASON_COUNT] = {0};
    VEC(struct candidates) sets = {0};

    VEC_EACH(candidate, &search->candidates)
        map_put(by_name, host_name((*candidate)->host), *candidate);
    VEC_EACH(request, &search->options->recheck) {
        struct candidates *set = &singles[request->reason];

        if (request->reason == REASON_UNDERUTILIZED) {
            vec_push_in(search->scratch, &sets, (struct candidates){0});
            set = &vec_last(&sets);
        }
        VEC_EACH(name, &request->nodes) {
            struct candidate *candidate = map_remove(by_name, *name);

            if (candidate && candidate->allowed[methods[request->reason]])
                vec_push_in(search->scratch, set, candidate);
        }
    }
    search_emptiness(search, &singles[REASON_EMPTY]);
    search_drift(search, &singles[REASON_DRIFTED]);
    recheck_consolidation(search, sets.items, sets.count);
}

static void list_outcomes(struct search *search)
{
    VEC_EACH(item, &search->candidates) {
        const struct candidate *candidate = *item;

        for (enum disruption_method method = 0; method < METHOD_COUNT; method++) {
            const char *text = candidate->outcomes[method];

            if (candidate->allowed[method])
                vec_push_in(search->arena, &search->plan->outcomes,
                            (struct disruption_outcome){candidate->host, method,
                                                        text ? text : "it goes for another reason",
                                                        candidate->stuck[method]});
        }
    }
}

struct disruption_plan *disruption_plan(const struct snapshot *snapshot,
                                        const struct disruption_options *options,
                                        struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct search search = {snapshot, options, arena, &scratch,
                            ARENA_NEW(arena, struct disruption_plan)};

    search_init(&search);
    if (!search.candidates.count)
        return search.plan;
    if (options->recheck.count) {
        recheck(&search);
        return search.plan;
    }
    search_emptiness(&search, &search.candidates);
    search_drift(&search, &search.candidates);
    search_consolidation(&search);
    list_outcomes(&search);
    return search.plan;
}
