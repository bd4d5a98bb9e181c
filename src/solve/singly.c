/* Places pods one at a time: on a real site, or wherever one more pod adds least to the bill. */
#include <math.h>

#include "solve/round_steps.h"

enum {
    GROWTH_WORK = 8000,            /* looking for a larger type */
    MOST_GROWTHS = 16,             /* that succeed, for one pod */
    MOST_WORK = 200 * 1000 * 1000, /* after which planned nodes take only what they have room for */
};

struct turn {
    struct batch *batch;
    double when;
    uint32_t position;
};

struct offer {
    struct site *site;
    const struct choice *choice;
    const struct backing *backing;
    double price;
};

static bool follows_by_host(const struct check *check)
{
    return check->kind == CHECK_AFFINITY && check->counter->by_host &&
           !check_relies_on_daemons(check);
}

static bool is_follower(const struct group *group)
{
    VEC_EACH(check, &group->traits->checks)
        if (follows_by_host(check))
            return true;
    VEC_EACH(wish, &group->traits->wishes)
        if (follows_by_host(&wish->check))
            return true;
    return false;
}

bool group_needs_companions(const struct group *group)
{
    VEC_EACH(counter, &group->traits->feeds)
        if ((*counter)->draws_to_host)
            return true;
    return is_follower(group);
}

static void consider_joining(struct round *round, const struct demand *demand,
                             const struct choice *choice, struct offer *best)
{
    uint32_t growths = 0;

    for (uint32_t i = round->planned.count; i-- > 0 && best->price > 0;) {
        struct site *site = round->planned.items[i];
        bool must_grow = site_shortage(site, demand->group->need, round->world->axes.count) >= 0;

        round->work++;
        if (must_grow && (growths >= MOST_GROWTHS || round->work > MOST_WORK))
            continue;

        const struct backing *backing = fit_planned(round->world, demand, choice, site);

        if (backing && backing->price - site->backing->price < best->price)
            *best = (struct offer){site, choice, backing, backing->price - site->backing->price};
        growths += backing && must_grow;
        round->work += must_grow ? GROWTH_WORK : 4;
    }
}

/* Openings are listed afresh, since limits run out as the round goes on. */
static struct offer best_offer(struct round *round, struct attempt *attempt)
{
    const struct demand *demand = attempt->demand;
    struct offer best = {.price = INFINITY};

    attempt->has_openings = false;
    attempt->openings.count = 0;

    const struct opening *opening = attempt_opening(round, attempt);

    VEC_EACH(way, &demand->ways)
        if (!opening || way->term <= opening->way->term)
            consider_joining(round, demand, way->choice, &best);
    if (!opening || best.price <= opening->price)
        return best;
    return (struct offer){
        NULL, opening->way->choice,
        fit_new(round->world, demand->group, opening->way->choice, round->world->arena)};
}

static bool place_pod(struct round *round, struct batch *batch)
{
    for (uint32_t level = 0; level < group_levels(round->world, batch->group); level++) {
        struct attempt *attempt = attempt_at(round, batch, level);
        struct site *site = attempt_real_site(round, batch, attempt);

        if (!site) {
            struct offer offer = best_offer(round, attempt);

            if (!offer.backing)
                continue;
            site = offer.site ? offer.site : planned_site_new(round->world, offer.backing);
            if (!offer.site)
                vec_push_in(round->arena, &round->planned, site);
            planned_site_adopt(round->world, site, offer.choice, offer.backing);
        }
        round_place(round, batch, site);
        return true;
    }
    return false;
}

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left;
    const struct turn *b = right;

    return a->when != b->when ? COMPARE(a->when, b->when) : COMPARE(a->position, b->position);
}

/* Companions take turns in proportion, so that a node gets its share of each before it is full.
 * Returns whether it placed any pod. */
static bool take_turns(struct round *round, bool companions)
{
    SCOPED_ARENA(scratch);
    VEC(struct turn) turns = {0};
    uint32_t before = round->journal.count;

    VEC_EACH(item, &round->batches) {
        struct batch *batch = *item;
        bool mingles = group_needs_companions(batch->group);

        if (!batch->waiting.count || (companions && !mingles))
            continue;
        batch->stuck = false;
        attempts_rewind(round, batch);
        for (uint32_t i = 0; i < batch->waiting.count; i++)
            vec_push_in(
                &scratch, &turns,
                (struct turn){batch, mingles ? (double)i / batch->waiting.count : 1, turns.count});
    }
    vec_sort(&turns, compare_turns);
    VEC_EACH(turn, &turns) {
        struct batch *batch = turn->batch;
        bool follows = is_follower(batch->group) && round->work < MOST_WORK;

        /* A follower's chances change with every pod that is placed. */
        if (batch->stuck && (!follows || batch->stuck_at == round->journal.count))
            continue;
        if (follows)
            attempts_rewind(round, batch);
        batch->stuck = !place_pod(round, batch);
        batch->stuck_at = round->journal.count;
    }
    return round->journal.count > before;
}

void round_place_singly(struct round *round, bool companions)
{
    while (take_turns(round, companions) && round->work < 2ULL * MOST_WORK)
        continue;
}
