#include "solve/pack.h"

#include <string.h>

#include "solve/packer.h"

#define MOST_EFFORT_SHARES 16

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

static void pack_by_tiers(struct job *job)
{
    const struct world *world = job->world;

    VEC_EACH(menu, &world->menus) {
        int32_t weight = (*menu)->pool->weight;

        if (menu > world->menus.items && menu[-1]->pool->weight == weight)
            continue;
        /* As reservations and limits run out, other bins come into question. */
        for (unsigned level = FLEXIBILITY_FULL; level <= world_least_flexibility(world); level++)
            while (pack_stage(job, weight, (enum flexibility)level))
                continue;
    }
}

/* Items that the same pools accept. */
struct tribe {
    VEC(uint32_t) items;
    uint32_t pools;
    uint32_t position;
};

struct tribes {
    struct tribe **items;
    uint32_t count;
    uint32_t capacity;
};

/* Those with the fewest pools first, so that others do not use up their limits. */
static int compare_tribes(const void *left, const void *right)
{
    const struct tribe *a = *(struct tribe *const *)left;
    const struct tribe *b = *(struct tribe *const *)right;

    return a->pools != b->pools ? COMPARE(a->pools, b->pools) : COMPARE(a->position, b->position);
}

static struct tribes list_tribes(const struct job *job, struct arena *arena)
{
    uint32_t menus = job->world->menus.count;
    struct map *known = map_new_in(arena);
    struct tribes tribes = {0};

    for (uint32_t i = 0; i < job->count; i++) {
        uint64_t *pools = bitset_new(arena, bitset_words(menus));

        for (uint32_t menu = 0; menu < menus; menu++)
            if (job->items[i].choice->matches[menu].options)
                bitset_add(pools, menu);

        struct map_entry *entry = map_entry_for(known, pools, bitset_words(menus) * sizeof(*pools));

        if (!entry->value) {
            struct tribe tribe = {.pools = bitset_count(pools, bitset_words(menus)), i};

            entry->value = arena_copy(arena, &tribe, 1, sizeof(tribe));
            vec_push_in(arena, &tribes, entry->value);
        }
        vec_push_in(arena, &((struct tribe *)entry->value)->items, i);
    }
    vec_sort(&tribes, compare_tribes);
    return tribes;
}

static bool overflows_window(const struct job *job, struct arena *arena)
{
    struct packer packer = {job->world, arena};

    lots_create(&packer, job->items, job->left, job->count);
    return packer.shapes.count > WINDOW_SIZE;
}

/* A window of shapes that cannot share a node packs badly, so when there are too many for one,
 * each tribe is packed by itself. */
static void pack_by_tribes(struct job *job)
{
    SCOPED_ARENA(scratch);
    struct tribes tribes = list_tribes(job, &scratch);

    if (tribes.count < 2 || !overflows_window(job, &scratch)) {
        pack_by_tiers(job);
        return;
    }
    job->effort /= MIN(tribes.count, MOST_EFFORT_SHARES);
    VEC_EACH(tribe, &tribes) {
        memset(job->left, 0, job->count * sizeof(*job->left));
        VEC_EACH(item, &(*tribe)->items)
            job->left[*item] = job->items[*item].count;
        pack_by_tiers(job);
    }
}

struct packing pack(struct world *world, const struct pack_item *items, uint32_t count,
                    uint64_t effort, struct arena *arena)
{
    struct job job = {world, items, count, ARENA_ARRAY(arena, uint32_t, count), effort};

    job.arena = arena;
    for (uint32_t i = 0; i < count; i++)
        job.left[i] = items[i].count;
    pack_by_tribes(&job);
    VEC_EACH(node, &job.packing)
        backing_charge(node->backing, -1);
    return job.packing;
}
