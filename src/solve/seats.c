/* Claims record the pods that they were launched for, and hosts those that the latest plan gave
 * them. Giving pods those seats first repeats a tight packing exactly, where fitting them afresh
 * would leave some over and launch again. */
#include "base/text.h"
#include "solve/round_steps.h"

struct vacancy {
    struct site *site;
    uint32_t count;
};

struct vacancies {
    struct vacancy *items;
    uint32_t count;
    uint32_t capacity;
    uint32_t position; /* of the first batch that has a claim on them */
};

struct party {
    struct batch *batch;
    struct vacancies *vacancies;
    uint32_t suitable_sites;
    uint32_t position;
};

static void list_site(struct round *round, struct map *by_key, struct site *site)
{
    SCOPED_ARENA(scratch);
    struct seats vacant =
        host_vacant_seats(site->host, true, round->world->snapshot->now_ms, &scratch);

    VEC_EACH(seat, &vacant) {
        struct vacancies *vacancies = map_get_bytes(by_key, &seat->key, sizeof(seat->key));

        if (vacancies)
            vec_push_in(round->arena, vacancies, (struct vacancy){site, seat->count});
    }
}

/* A pod that has been steered to a node stays with it. */
static void bring_nominee_forward(struct batch *batch, const struct site *site)
{
    const struct pod **pods = batch->waiting.items;
    uint32_t last = batch->waiting.count - 1;
    uint32_t best = last;

    for (uint32_t i = last + 1; batch->has_nominees && i-- > 0;) {
        if (pods[i]->extras->nominated_node &&
            text_equal(pods[i]->extras->nominated_node->text, host_name(site->host))) {
            best = i;
            break;
        }
        if (pods[best]->extras->nominated_node && !pods[i]->extras->nominated_node)
            best = i;
    }

    const struct pod *chosen = pods[best];

    pods[best] = pods[last];
    pods[last] = chosen;
}

/* Returns whether it seated any pod. */
static bool seat_batch(struct round *round, struct batch *batch, struct vacancies *vacancies)
{
    struct demand *demand = group_least_demand(round->world, batch->group);
    uint32_t before = batch->waiting.count;
    uint32_t refusals = 0;

    for (uint32_t at = 0; batch->waiting.count && refusals < vacancies->count;) {
        at %= vacancies->count;

        struct vacancy *vacancy = &vacancies->items[at];

        if (fit_real(round->world, demand, vacancy->site).kind != FITS) {
            refusals++;
            at++;
            continue;
        }
        bring_nominee_forward(batch, vacancy->site);
        round_place(round, batch, vacancy->site);
        refusals = 0;
        if (!--vacancy->count)
            vec_swap_remove(vacancies, at);
    }
    return batch->waiting.count < before;
}

/* Pods with one seat key can still differ in their volumes. Those with the fewest places to go
 * choose first, or a pod that could go anywhere would take the only seat of one that cannot. */
static int compare_parties(const void *left, const void *right)
{
    const struct party *a = left;
    const struct party *b = right;

    if (a->vacancies != b->vacancies)
        return COMPARE(a->vacancies->position, b->vacancies->position);
    return a->suitable_sites != b->suitable_sites ? COMPARE(a->suitable_sites, b->suitable_sites)
                                                  : COMPARE(a->position, b->position);
}

static struct party party_of(struct round *round, struct map *by_key, uint32_t position)
{
    struct world *world = round->world;
    struct batch *batch = round->batches.items[position];
    uint64_t key = pod_seat_key(batch->group->sample);
    struct map_entry *entry = map_entry_for(by_key, &key, sizeof(key));
    const uint64_t *suitable = demand_sites(world, group_least_demand(world, batch->group));

    if (!entry->value) {
        entry->value = ARENA_NEW(round->arena, struct vacancies);
        ((struct vacancies *)entry->value)->position = position;
    }
    return (struct party){batch, entry->value,
                          bitset_count(suitable, bitset_words(world->sites.count)), position};
}

void round_take_seats(struct round *round)
{
    struct map *by_key = map_new_in(round->arena);
    VEC(struct party) parties = {0};
    bool any = false;

    VEC_EACH(site, &round->hosts)
        any |= (*site)->host->booked.count ||
               ((*site)->host->claim && (*site)->host->claim->seats.count);
    for (uint32_t i = 0; any && i < round->batches.count; i++)
        vec_push_in(round->arena, &parties, party_of(round, by_key, i));
    vec_sort(&parties, compare_parties);
    VEC_EACH(site, &round->hosts)
        if (map_count(by_key))
            list_site(round, by_key, *site);
    while (any) {
        any = false;
        VEC_EACH(party, &parties)
            any |= seat_batch(round, party->batch, party->vacancies);
    }
}
