#include "fit/sharing.h"

#include <string.h>

#include "model/names.h"

/* Outside the range that a manifest may give. */
#define IMPLIED_WEIGHT (-1)

static struct counter *find_counter(const struct world *world, const struct shared_claim *shared,
                                    const struct atom *key)
{
    const void *identity[] = {shared, key};

    return map_get_bytes(world->sharers, identity, sizeof(identity));
}

static struct check attraction(struct world *world, struct traits *traits,
                               const struct shared_claim *shared, const struct atom *key)
{
    const void *identity[] = {shared, key};
    struct map_entry *entry = map_entry_for(world->sharers, identity, sizeof(identity));

    if (!entry->value)
        entry->value = topology_add_counter(&world->topology, key);
    vec_push_in(world->arena, &traits->feeds, entry->value);
    return (struct check){CHECK_AFFINITY, entry->value, .self = true};
}

/* Some drivers serve a ReadWriteOnce volume to several nodes, and the scheduler does not keep its
 * users together, so one node is only a wish. Nor need a volume for many nodes have a zone. */
static void add_rules(struct world *world, struct traits *traits, const struct shared_claim *shared)
{
    bool one_node = !(shared->claim->modes & (ACCESS_READ_ONLY_MANY | ACCESS_READ_WRITE_MANY));

    if (one_node) {
        struct check host = attraction(world, traits, shared, KNOWN(LABEL_HOSTNAME));

        vec_push_in(world->arena, &traits->wishes, (struct wish){host, IMPLIED_WEIGHT});
    }
    if (!shared->awaits_zone)
        return;

    struct check zone = attraction(world, traits, shared, KNOWN(LABEL_ZONE));

    if (one_node)
        vec_push_in(world->arena, &traits->checks, zone);
    else
        vec_push_in(world->arena, &traits->wishes, (struct wish){zone, INT32_MAX});
}

const struct traits *sharing_traits(struct world *world, const struct traits *traits,
                                    const struct storage_need *storage)
{
    if (!storage->shared.count)
        return traits;

    struct traits *more = ARENA_NEW(world->arena, struct traits);

    more->overdrawn = traits->overdrawn;
    VEC_EACH(check, &traits->checks)
        vec_push_in(world->arena, &more->checks, *check);
    VEC_EACH(wish, &traits->wishes)
        vec_push_in(world->arena, &more->wishes, *wish);
    VEC_EACH(counter, &traits->feeds)
        vec_push_in(world->arena, &more->feeds, *counter);
    VEC_EACH(shared, &storage->shared)
        add_rules(world, more, *shared);
    return more;
}

bool sharing_made(const struct wish *wish)
{
    return wish->weight == IMPLIED_WEIGHT;
}

void sharing_count_resident(struct world *world, const struct site *site, const struct pod *pod,
                            int32_t change)
{
    const struct atom *keys[] = {KNOWN(LABEL_HOSTNAME), KNOWN(LABEL_ZONE)};

    /* A pod that is going will give the volume up. */
    if (!map_count(world->sharers) || !pod_is_active(pod))
        return;
    VEC_EACH(name, &pod->extras->volume_claims) {
        const struct shared_claim *shared = storage_shared(world->storage, pod, *name);

        for (size_t i = 0; shared && i < LENGTH(keys); i++) {
            struct counter *counter = find_counter(world, shared, keys[i]);

            if (counter)
                counter_add(counter, site_domain(site, keys[i]), change);
        }
    }
}

static bool is_attached(const struct shared_claim *shared, const struct site *site)
{
    VEC_EACH(guest, &site->guests)
        VEC_EACH(other, &guest->group->storage->shared)
            if (*other == shared)
                return true;
    if (site->host)
        VEC_EACH(host, &shared->hosts)
            if (*host == site->host)
                return true;
    return false;
}

const int64_t *sharing_need_at(struct world *world, const struct group *group,
                               const struct site *site)
{
    if (!world->scratch_need)
        world->scratch_need = axes_vector(&world->axes, world->arena);

    int64_t *need = memcpy(world->scratch_need, group->need, world->axes.count * sizeof(*need));

    VEC_EACH(shared, &group->storage->shared)
        if ((*shared)->driver && !is_attached(*shared, site))
            need[axes_find(&world->axes, (struct axis){(*shared)->driver, .volumes = true})]++;
    return need;
}
