#include "solve/pack.h"

#include "solve/packer.h"

struct job {
    struct world *world;
    const struct pack_item *items;
    uint32_t count;
    uint32_t *left; /* of each item */
    uint64_t effort;
    struct packing packing;
    struct arena *arena;
};

static void record(struct job *job, const struct load *load)
{
    struct pack_node node = {load->bin->backing};

    node.parts.items = ARENA_ARRAY(job->arena, struct pack_part, load->count);
    VEC_EACH(part, load) {
        node.parts.items[node.parts.count++] = (struct pack_part){part->lot->item, part->count};
        job->left[part->lot->item] -= part->count;
    }
    vec_push_in(job->arena, &job->packing, node);
}

/* Packs what it can into the pools of one weight. Returns whether that was anything. */
static bool pack_stage(struct job *job, int32_t weight, enum flexibility flexibility)
{
    SCOPED_ARENA(arena);
    struct packer packer = {job->world, &arena};
    struct loads loads = {0};

    lots_create(&packer, job->items, job->left, job->count);
    if (packer.pods_left)
        bins_create(&packer, weight, flexibility);
    if (!packer.pods_left)
        return false;
    packer.filler = filler_new(&packer);
    pack_in_passes(&packer, &loads, job->effort / 2);
    lots_abandon_all(&packer);
    pack_improve(&packer, &loads, job->effort - MIN(packer.work, job->effort));
    pack_spread_replicas(&packer, &loads, job->effort);
    VEC_EACH(load, &loads)
        record(job, load);

    bool packed = loads.count > 0;

    vec_done(&loads);
    return packed;
}

struct packing pack(struct world *world, const struct pack_item *items, uint32_t count,
                    uint64_t effort, struct arena *arena)
{
    struct job job = {world, items, count, ARENA_ARRAY(arena, uint32_t, count), effort};

    job.arena = arena;
    for (uint32_t i = 0; i < count; i++)
        job.left[i] = items[i].count;
    VEC_EACH(menu, &world->menus) {
        int32_t weight = (*menu)->pool->weight;

        if (menu > world->menus.items && menu[-1]->pool->weight == weight)
            continue;
        /* As reservations and limits run out, other bins come into question. */
        for (unsigned level = FLEXIBILITY_FULL; level <= world_least_flexibility(world); level++)
            while (pack_stage(&job, weight, (enum flexibility)level))
                continue;
    }
    VEC_EACH(node, &job.packing)
        backing_charge(node->backing, -1);
    return job.packing;
}
