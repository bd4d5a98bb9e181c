/* Places pods in three steps. Each pod gets a real site or, failing that, its domains on a node
 * yet to be chosen, with the topology counts kept as if it were there. The packer then proposes
 * nodes for the latter. Finally it is all taken back and replayed through `fit` in the same
 * order, so that whatever the packer could not deliver leaves no invalid placement behind. */
#include "solve/pack.h"
#include "solve/round_steps.h"

struct step {
    struct batch *batch;
    struct demand *demand;
    struct site *site;       /* a real one, or ... */
    struct opening *opening; /* ... a new one of this kind */
};

struct slot {
    struct site *site;
    uint32_t count;
};

struct slots {
    struct slot *items;
    uint32_t count;
    uint32_t capacity;
};

struct bulk {
    struct round *round;
    VEC(struct step) steps;
    VEC(struct pack_item) items;
    struct slots *slots; /* of each item */
};

static void reserve(struct bulk *bulk, struct step step)
{
    struct round *round = bulk->round;
    struct opening *opening = step.opening;

    if (!opening->item) {
        vec_push_in(round->arena, &bulk->items,
                    (struct pack_item){step.demand, opening->way->choice});
        opening->item = bulk->items.count;
    }
    bulk->items.items[opening->item - 1].count++;
    step.batch->waiting.count--;
    fit_count(step.batch->group, &opening->way->stand_in, 1);
}

static bool assign_pod(struct bulk *bulk, struct batch *batch)
{
    struct round *round = bulk->round;

    for (uint32_t level = 0; level < group_levels(round->world, batch->group); level++) {
        struct attempt *attempt = attempt_at(round, batch, level);
        struct step step = {batch, attempt->demand, attempt_real_site(round, batch, attempt)};

        if (step.site) {
            round_place(round, batch, step.site);
        } else {
            step.opening = attempt_opening(round, attempt);
            if (!step.opening)
                continue;
            round->abandoned = round->request.no_launch;
            if (round->abandoned)
                return false;
            reserve(bulk, step);
        }
        vec_push_in(round->arena, &bulk->steps, step);
        return true;
    }
    return false;
}

static void assign(struct bulk *bulk)
{
    struct round *round = bulk->round;
    uint32_t before = 0;

    /* Pods that wait for others to be placed first get further turns. */
    do {
        before = bulk->steps.count;
        VEC_EACH(item, &round->batches) {
            struct batch *batch = *item;

            if (!batch->waiting.count || batch->stuck || group_needs_companions(batch->group))
                continue;
            attempts_rewind(round, batch);
            while (batch->waiting.count && assign_pod(bulk, batch))
                continue;
            if (round->abandoned)
                return;
            batch->stuck = !batch->group->traits->checks.count;
        }
    } while (bulk->steps.count > before);
}

static void take_back(struct bulk *bulk)
{
    struct round *round = bulk->round;

    for (uint32_t i = bulk->steps.count; i-- > 0;) {
        const struct step *step = &bulk->steps.items[i];

        if (step->site) {
            fit_take_back(round->world, step->site);
            round->journal.count--;
        } else {
            fit_count(step->batch->group, &step->opening->way->stand_in, -1);
        }
        step->batch->waiting.count++;
    }
}

/* Marks the items that are all that their controller has: the rest span two nodes anyway. */
static void mark_for_spreading(struct bulk *bulk)
{
    struct round *round = bulk->round;

    VEC_EACH(item, &bulk->items) {
        const struct pod *pod = item->demand->group->sample;
        const struct batch *batch = round_batch(round, item->demand->group);

        item->spread = item->count > 1 && replicas_matter(pod) && item->count == batch->total &&
                       !replicas_footprint(round->request.replicas, pod->owner, false).site;
        item->must_spread = item->spread && batch->must_spread;
    }
}

static void open_sites(struct bulk *bulk, struct packing packing)
{
    struct round *round = bulk->round;

    bulk->slots = ARENA_ARRAY(round->arena, struct slots, bulk->items.count);
    VEC_EACH(node, &packing) {
        struct site *site = planned_site_new(round->world, node->backing);

        vec_push_in(round->arena, &round->planned, site);
        VEC_EACH(part, &node->parts)
            vec_push_in(round->arena, &bulk->slots[part->item], (struct slot){site, part->count});
    }
}

static void replay(struct bulk *bulk, const struct step *step)
{
    struct round *round = bulk->round;

    if (step->site) {
        if (fit_real(round->world, step->demand, step->site).kind == FITS)
            round_place(round, step->batch, step->site);
        return;
    }

    struct slots *slots = &bulk->slots[step->opening->item - 1];

    if (!slots->count)
        return;

    const struct choice *choice = step->opening->way->choice;
    struct site *site = vec_last(slots).site;
    const struct backing *backing = fit_planned(round->world, step->demand, choice, site);

    if (!--vec_last(slots).count)
        slots->count--;
    if (backing) {
        planned_site_adopt(round->world, site, choice, backing);
        round_place(round, step->batch, site);
    }
}

void round_place_in_bulk(struct round *round)
{
    struct bulk bulk = {round};

    assign(&bulk);
    if (!bulk.items.count)
        return;
    if (round->request.replicas)
        mark_for_spreading(&bulk);
    take_back(&bulk);
    open_sites(&bulk, pack(round->world, bulk.items.items, bulk.items.count, round->request.effort,
                           round->arena));
    VEC_EACH(step, &bulk.steps)
        replay(&bulk, step);
}
