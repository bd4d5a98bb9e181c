/* An evicted pod's successor is usually bound before it can be steered, and the scheduler puts
 * each pod on the emptiest node. That breaks up the room of a tight plan, and the pods that come
 * last need yet another node. This plays the scheduler's part, by resources alone, to price that.
 */
#include "fit/demand.h"
#include "solve/search.h"

/* A node for leftovers is packed worse than the ideal that pods are valued at. */
#define LEFTOVER_MARKUP 1.2

struct berth {
    const struct site *site;
    int64_t *used;
};

struct mover {
    const struct group *group;
    const struct site *planned_on;
    uint32_t position;
};

/* Drains evict the largest pods first. */
static int compare_movers(const void *left, const void *right)
{
    const struct mover *a = left;
    const struct mover *b = right;

    for (int axis = AXIS_CPU; axis <= AXIS_MEMORY; axis++)
        if (a->group->need[axis] != b->group->need[axis])
            return COMPARE(b->group->need[axis], a->group->need[axis]);
    return COMPARE(a->position, b->position);
}

static bool labels_suit(struct world *world, struct demand *demand, const struct site *site)
{
    if (site->host)
        return bitset_has(demand_sites(world, demand), site->index);
    demand_list_choices(world, demand);
    VEC_EACH(choice, &demand->choices) {
        const uint64_t *options = (*choice)->matches[site->backing->menu->index].options;

        if (options && bitset_has(options, site->backing->support.items[0]))
            return true;
    }
    return false;
}

/* The scheduler's least-allocated score; negative if the pod does not fit. */
static double score(const struct berth *berth, const int64_t *need, uint32_t axis_count)
{
    const int64_t *room = berth->site->room;
    double spare = 0;

    for (uint32_t i = 0; i < axis_count; i++)
        if (need[i] && need[i] > room[i] - berth->used[i])
            return -1;
    for (int axis = AXIS_CPU; axis <= AXIS_MEMORY; axis++)
        spare += (double)MAX(room[axis] - berth->used[axis] - need[axis], 0) /
                 (double)MAX(room[axis], 1);
    return spare;
}

/* A pod with rules about other pods has little choice, and is taken to go where it was planned. */
static struct berth *choose(struct world *world, const struct mover *mover, struct berth *berths,
                            uint32_t count)
{
    struct demand *demand =
        group_least_demand(world, world->groups.items[mover->group->original->index]);
    bool is_bound = demand->checks.count || mover->group->sample->class->host_ports.count;
    struct berth *best = NULL;
    double best_score = -1;

    for (struct berth *berth = berths; berth < berths + count; berth++) {
        double here = score(berth, mover->group->need, world->axes.count);

        if (is_bound && berth->site == mover->planned_on && here >= 0)
            return berth;
        if (here > best_score && labels_suit(world, demand, berth->site)) {
            best = berth;
            best_score = here;
        }
    }
    return best;
}

double trial_stranded_cost(struct trial *trial)
{
    struct world *world = trial->search->world;
    struct arena *arena = &trial->arena;
    struct map *known = map_new_in(arena);
    struct berth *berths = ARENA_ARRAY(arena, struct berth, trial->round->journal.count);
    uint32_t count = 0;
    uint32_t *seen = ARENA_ARRAY(arena, uint32_t, trial->round->journal.count);
    VEC(struct mover) movers = {0};
    double cost = 0;

    for (uint32_t i = trial->round->journal.count; i-- > 0;) {
        const struct site *site = trial->round->journal.items[i];
        struct map_entry *entry = map_entry_for(known, &site, sizeof(void *));

        if (!entry->value) {
            berths[count] = (struct berth){
                site, arena_copy(arena, site->used, world->axes.count, sizeof(int64_t))};
            entry->value = &berths[count++];
        }

        struct berth *berth = entry->value;
        const struct guest *guest =
            &site->guests.items[site->guests.count - ++seen[berth - berths]];

        vector_add(berth->used, guest->group->need, -1, world->axes.count);
        vec_push_in(arena, &movers, (struct mover){guest->group, site, i});
    }
    vec_sort(&movers, compare_movers);
    VEC_EACH(mover, &movers) {
        struct berth *berth = choose(world, mover, berths, count);

        if (berth)
            vector_add(berth->used, mover->group->need, 1, world->axes.count);
        else
            cost += trial->search->values[mover->group->original->index] * LEFTOVER_MARKUP;
    }
    return cost;
}
