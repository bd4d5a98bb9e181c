/* Claims record the pods that they were launched for. Giving pods those seats first repeats a
 * tight packing exactly, where fitting them afresh would leave some over and launch again. */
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
};

static void list_site(struct round *round, struct map *by_key, struct site *site)
{
    uint64_t *residents = NULL;

    VEC_EACH(seat, &site->host->claim->seats) {
        struct vacancies *vacancies = map_get_bytes(by_key, &seat->key, sizeof(seat->key));
        uint32_t count = seat->count;

        if (!vacancies)
            continue;
        if (!residents) {
            residents = ARENA_ARRAY(round->arena, uint64_t, site->host->pods.count);
            for (uint32_t i = 0; i < site->host->pods.count; i++)
                residents[i] = pod_seat_key(site->host->pods.items[i]);
        }
        for (uint32_t i = 0; i < site->host->pods.count && count; i++)
            count -= residents[i] == seat->key;
        if (count)
            vec_push_in(round->arena, vacancies, (struct vacancy){site, count});
    }
}

/* A pod that has been steered to a node stays with it. */
static void bring_nominee_forward(struct batch *batch, const struct site *site)
{
    const struct pod **pods = batch->waiting.items;
    uint32_t last = batch->waiting.count - 1;
    uint32_t best = last;

    for (uint32_t i = last + 1; batch->has_nominees && i-- > 0;) {
        if (pods[i]->nominated_node &&
            text_equal(pods[i]->nominated_node->text, host_name(site->host))) {
            best = i;
            break;
        }
        if (pods[best]->nominated_node && !pods[i]->nominated_node)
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

void round_take_seats(struct round *round)
{
    struct map *by_key = map_new_in(round->arena);
    struct vacancies **of_batch =
        ARENA_ARRAY(round->arena, struct vacancies *, round->batches.count);
    bool any = false;

    VEC_EACH(site, &round->hosts)
        any |= (*site)->host->claim && (*site)->host->claim->seats.count;
    for (uint32_t i = 0; any && i < round->batches.count; i++) {
        uint64_t key = pod_seat_key(round->batches.items[i]->group->sample);
        struct map_entry *entry = map_entry_for(by_key, &key, sizeof(key));

        if (!entry->value)
            entry->value = ARENA_NEW(round->arena, struct vacancies);
        of_batch[i] = entry->value;
    }
    VEC_EACH(site, &round->hosts)
        if ((*site)->host->claim)
            list_site(round, by_key, *site);
    while (any) {
        any = false;
        for (uint32_t i = 0; i < round->batches.count; i++)
            any |= seat_batch(round, round->batches.items[i], of_batch[i]);
    }
}
