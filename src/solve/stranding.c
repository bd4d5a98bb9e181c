/* An evicted pod's successor is usually bound before it can be steered, and the scheduler spreads
 * pods out. That breaks up the room of a tight plan, and the pods that come last need yet another
 * node. This plays the scheduler's part, by resources alone, to price that. */
#include <math.h>
#include <string.h>

#include "fit/demand.h"
#include "fit/fit.h"
#include "solve/search.h"

/* A node for leftovers is packed worse than the ideal that pods are valued at. */
#define LEFTOVER_MARKUP 1.2

/* The scheduler's default scores pull in different directions, and which wins depends on nodes
 * and timing that a trial does not see. So each of these is tried, and the worst is believed. */
enum habit {
    HABIT_EMPTIEST,
    HABIT_BALANCED, /* ... and with CPU and memory filled alike */
    HABIT_APART,    /* ... and with the fewest pods of the same controller */
    HABIT_COUNT,
};

struct berth {
    const struct site *site;
    int64_t *before; /* in use without the trial's pods */
    int64_t *used;
    uint32_t guests;   /* of the trial */
    uint32_t siblings; /* of the pod in hand */
};

struct mover {
    const struct group *group;
    const struct site *planned_on;
    uint32_t position;
};

struct rehearsal {
    struct trial *trial;
    struct world *world;
    struct berth *berths;
    uint32_t count;
    VEC(struct mover) movers;
};

/* Drains evict the largest pods first. Buffers get what is left. */
static int compare_movers(const void *left, const void *right)
{
    const struct group *a = ((const struct mover *)left)->group;
    const struct group *b = ((const struct mover *)right)->group;

    if (pod_is_buffer(a->sample) != pod_is_buffer(b->sample))
        return pod_is_buffer(a->sample) ? 1 : -1;
    for (int axis = AXIS_CPU; axis <= AXIS_MEMORY; axis++)
        if (a->need[axis] != b->need[axis])
            return COMPARE(b->need[axis], a->need[axis]);
    return a->index != b->index ? COMPARE(a->index, b->index)
                                : COMPARE(((const struct mover *)left)->position,
                                          ((const struct mover *)right)->position);
}

static struct demand *demand_of(struct world *world, const struct group *group)
{
    struct demand *demand = group_least_demand(world, world->groups.items[group->original->index]);

    demand_list_choices(world, demand);
    return demand;
}

static bool labels_suit(struct world *world, struct demand *demand, const struct site *site)
{
    if (site->host)
        return bitset_has(demand_sites(world, demand), site->index);
    VEC_EACH(choice, &demand->choices) {
        const uint64_t *options = (*choice)->matches[site->backing->menu->index].options;

        if (options && bitset_has(options, site->backing->support.items[0]))
            return true;
    }
    return false;
}

static double fullness(const struct berth *berth, const int64_t *need, int axis)
{
    return fmin((double)(berth->used[axis] + need[axis]) / (double)MAX(berth->site->room[axis], 1),
                1);
}

/* Minus infinity if the pod does not fit. */
static double score(const struct berth *berth, const int64_t *need, uint32_t axis_count,
                    enum habit habit)
{
    for (uint32_t i = 0; i < axis_count; i++)
        if (need[i] && need[i] > berth->site->room[i] - berth->used[i])
            return -INFINITY;

    double cpu = fullness(berth, need, AXIS_CPU);
    double memory = fullness(berth, need, AXIS_MEMORY);

    return -(cpu + memory) / 2 - (habit >= HABIT_BALANCED ? fabs(cpu - memory) / 2 : 0) -
           (habit >= HABIT_APART ? 0.25 * berth->siblings : 0);
}

/* A pod with rules about other pods has little choice, and is taken to go where it was planned. */
static struct berth *choose(const struct rehearsal *rehearsal, const struct mover *mover,
                            enum habit habit)
{
    struct world *world = rehearsal->world;
    struct demand *demand = demand_of(world, mover->group);
    bool is_bound = demand->checks.count || mover->group->sample->class->host_ports.count;
    struct berth *best = NULL;
    double best_score = -INFINITY;

    for (struct berth *berth = rehearsal->berths; berth < rehearsal->berths + rehearsal->count;
         berth++) {
        double here = score(berth, mover->group->need, world->axes.count, habit);

        if (is_bound && berth->site == mover->planned_on && !isinf(here))
            return berth;
        if (here > best_score && labels_suit(world, demand, berth->site)) {
            best = berth;
            best_score = here;
        }
    }
    return best;
}

/* The least that a node for one such pod costs; 0 if there can be none. */
static double price_of_own_node(struct world *world, const struct group *group)
{
    SCOPED_ARENA(scratch);

    VEC_EACH(choice, &demand_of(world, group)->choices) {
        const struct backing *backing = fit_new(world, group, *choice, &scratch);

        if (backing)
            return backing->price;
    }
    return 0;
}

static double rehearse(const struct rehearsal *rehearsal, enum habit habit)
{
    uint32_t axis_count = rehearsal->world->axes.count;
    double value = 0;
    double first_node = 0;

    for (uint32_t i = 0; i < rehearsal->count; i++)
        memcpy(rehearsal->berths[i].used, rehearsal->berths[i].before,
               axis_count * sizeof(int64_t));
    VEC_EACH(mover, &rehearsal->movers) {
        if (mover == rehearsal->movers.items || mover[-1].group != mover->group)
            for (uint32_t i = 0; i < rehearsal->count; i++)
                rehearsal->berths[i].siblings = 0;

        struct berth *berth = choose(rehearsal, mover, habit);

        if (berth) {
            vector_add(berth->used, mover->group->need, 1, axis_count);
            berth->siblings++;
            continue;
        }
        if (first_node == 0)
            first_node = price_of_own_node(rehearsal->world, mover->group);
        value += rehearsal->trial->search->values[mover->group->original->index];
    }
    return fmax(value * LEFTOVER_MARKUP, first_node);
}

static void list_movers(struct rehearsal *rehearsal)
{
    const struct site_list *journal = &rehearsal->trial->round->journal;
    struct arena *arena = &rehearsal->trial->arena;
    uint32_t axis_count = rehearsal->world->axes.count;
    struct map *known = map_new_in(arena);

    rehearsal->berths = ARENA_ARRAY(arena, struct berth, journal->count);
    for (uint32_t i = journal->count; i-- > 0;) {
        const struct site *site = journal->items[i];
        struct map_entry *entry = map_entry_for(known, &site, sizeof(void *));

        if (!entry->value) {
            entry->value = &rehearsal->berths[rehearsal->count];
            rehearsal->berths[rehearsal->count++] =
                (struct berth){site, arena_copy(arena, site->used, axis_count, sizeof(int64_t)),
                               axes_vector(&rehearsal->world->axes, arena)};
        }

        struct berth *berth = entry->value;
        const struct guest *guest = &site->guests.items[site->guests.count - ++berth->guests];

        vector_add(berth->before, guest->group->need, -1, axis_count);
        vec_push_in(arena, &rehearsal->movers, (struct mover){guest->group, site, i});
    }
    vec_sort(&rehearsal->movers, compare_movers);
}

double trial_stranded_cost(struct trial *trial)
{
    struct rehearsal rehearsal = {trial, trial->search->world};
    double worst = 0;

    list_movers(&rehearsal);
    if (!rehearsal.movers.count || pod_is_buffer(rehearsal.movers.items[0].group->sample))
        return 0; /* the scheduler has no part in it */
    for (enum habit habit = 0; habit < HABIT_COUNT; habit++)
        worst = fmax(worst, rehearse(&rehearsal, habit));
    return worst;
}
