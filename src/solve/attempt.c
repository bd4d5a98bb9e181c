/* Finding a real site or an opening for a batch's next pod, without starting over for each. */
#include "fit/memo.h"
#include "solve/round_steps.h"

/* A way that no node can be launched for costs a look at every offering. A namespace that has led
 * to so many gets no more new nodes for its preferences, and only its first few terms are tried. */
enum {
    MOST_DEAD_ENDS = 20 * 1000,
    FEW_TERMS = 8,
};

struct attempt *attempt_at(struct round *round, struct batch *batch, uint32_t level)
{
    if (!batch->attempts)
        batch->attempts =
            ARENA_ARRAY(round->arena, struct attempt, group_levels(round->world, batch->group));
    batch->attempts[level].demand = group_demand(round->world, batch->group, level);
    return &batch->attempts[level];
}

void attempts_rewind(struct round *round, struct batch *batch)
{
    for (uint32_t level = 0; level < group_levels(round->world, batch->group); level++) {
        struct attempt *attempt = attempt_at(round, batch, level);

        attempt->cursor = attempt->deferred.count = 0;
    }
}

/* Spread and affinity may let a pod into a domain later; nothing else gets better by waiting. */
static void defer(struct round *round, struct attempt *attempt, struct site *site,
                  struct misfit misfit)
{
    if (misfit.kind != MISFIT_TOPOLOGY || misfit.check->counter->by_host ||
        (misfit.check->kind != CHECK_SPREAD && misfit.check->kind != CHECK_AFFINITY))
        return;

    const void *domain = site_domain(site, misfit.check->counter->key);
    uint32_t at = 0;

    while (at < attempt->deferred.count && (attempt->deferred.items[at].check != misfit.check ||
                                            attempt->deferred.items[at].domain != domain))
        at++;
    if (at == attempt->deferred.count)
        vec_push_in(round->arena, &attempt->deferred, (struct deferred){misfit.check, domain});
    vec_push_in(round->arena, &attempt->deferred.items[at].sites, site);
}

static struct site *next_deferred(struct round *round, struct attempt *attempt)
{
    for (uint32_t at = 0; at < attempt->deferred.count; at++) {
        struct deferred *deferred = &attempt->deferred.items[at];

        while (deferred->sites.count && check_passes(deferred->check, vec_last(&deferred->sites))) {
            struct site *site = vec_last(&deferred->sites);
            struct misfit misfit = fit_real(round->world, attempt->demand, site);

            if (misfit.kind == FITS)
                return site;
            deferred->sites.count--;
            defer(round, attempt, site, misfit);
            deferred = &attempt->deferred.items[at];
        }
    }
    return NULL;
}

static bool has_room(const struct round *round, const struct demand *demand,
                     const struct site *site)
{
    return site_shortage(site, demand->group->need, round->world->axes.count) < 0;
}

static struct site *next_site(struct round *round, struct attempt *attempt)
{
    struct world *world = round->world;
    const uint64_t *suitable = demand_sites(world, attempt->demand);
    struct site *deferred = next_deferred(round, attempt);

    if (deferred)
        return deferred;
    if (round->request.first_room)
        attempt->cursor = MAX(attempt->cursor,
                              round->request.first_room[attempt->demand->group->original->index]);
    for (; attempt->cursor < round->hosts.count; attempt->cursor++) {
        struct site *site = round->hosts.items[attempt->cursor];

        round->work++;
        if (!bitset_has(suitable, site->index) || !has_room(round, attempt->demand, site))
            continue;

        struct misfit misfit = fit_real(world, attempt->demand, site);

        if (misfit.kind == FITS)
            return site;
        defer(round, attempt, site, misfit);
    }
    return NULL;
}

static bool would_huddle(const struct round *round, const struct batch *batch,
                         const struct site *site)
{
    return round->request.replicas && replicas_matter(batch->group->sample) &&
           site == batch->first_site && batch->on_first_site + 1 == batch->total;
}

struct site *attempt_real_site(struct round *round, struct batch *batch, struct attempt *attempt)
{
    struct site *site = round->hosts.count ? next_site(round, attempt) : NULL;

    if (!site || !would_huddle(round, batch, site))
        return site;
    VEC_EACH(other, &round->hosts)
        if (*other != site && fit_real(round->world, attempt->demand, *other).kind == FITS)
            return *other;
    return batch->must_spread ? NULL : site;
}

static void attempt_list_openings(struct round *round, struct attempt *attempt)
{
    if (attempt->has_openings)
        return;

    SCOPED_ARENA(scratch);
    struct demand *demand = attempt->demand;
    const struct group *group = demand->group;
    uint32_t *dead_ends = memo_tally(round->dead_ends, group->sample->meta.namespace, round->arena);
    bool overdrawn = *dead_ends > MOST_DEAD_ENDS;

    attempt->has_openings = true;
    if (overdrawn && demand != &vec_last(&group->demands))
        return;
    demand_list_ways(round->world, demand);
    VEC_EACH(way, &demand->ways) {
        if (overdrawn && way->term >= FEW_TERMS)
            break;

        const struct backing *backing = fit_new(round->world, group, way->choice, &scratch);

        *dead_ends += !backing && !attempt->retried;
        if (backing)
            vec_push_in(round->arena, &attempt->openings,
                        (struct opening){way, backing->menu->pool->weight, backing->price});
    }
    attempt->retried = true;
}

static int64_t crowding(const struct demand *demand, const struct way *way)
{
    int64_t pods = 0;

    VEC_EACH(check, &demand->checks)
        if (check->kind == CHECK_SPREAD && !check->counter->by_host)
            pods +=
                tally_get(&check->counter->pods, site_domain(&way->stand_in, check->counter->key));
    return pods;
}

static bool is_better(const struct demand *demand, const struct opening *a, const struct opening *b)
{
    if (a->way->term != b->way->term)
        return a->way->term < b->way->term;
    if (a->weight != b->weight)
        return a->weight > b->weight;

    int64_t difference = crowding(demand, a->way) - crowding(demand, b->way);

    return difference ? difference < 0 : a->price < b->price;
}

struct opening *attempt_opening(struct round *round, struct attempt *attempt)
{
    const struct demand *demand = attempt->demand;
    struct opening *best = NULL;

    attempt_list_openings(round, attempt);
    /* Groups start at different openings, so that ties do not all fall to one zone. */
    for (uint32_t i = 0; i < attempt->openings.count; i++) {
        struct opening *opening =
            &attempt->openings.items[(i + demand->group->index) % attempt->openings.count];

        if ((!best || is_better(demand, opening, best)) &&
            fit_neighbours(demand, &opening->way->stand_in).kind == FITS)
            best = opening;
    }
    return best;
}

void round_place(struct round *round, struct batch *batch, struct site *site)
{
    const struct pod *pod = batch->waiting.items[--batch->waiting.count];

    if (!batch->first_site)
        batch->first_site = site;
    batch->on_first_site += site == batch->first_site;
    fit_place(round->world, site, (struct guest){pod, batch->group});
    vec_push_in(round->arena, &round->journal, site);
}
