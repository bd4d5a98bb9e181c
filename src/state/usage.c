/* Which hosts count as capacity, and how much of it each pool has.
 *
 * A Node can be seen before its claim has recorded the provider ID, or before it has one itself.
 * The two are then separate hosts, though one machine. So each claim that is waiting in this way
 * stands in for one Node of its pool that has no claim and has not been registered. */
#include "base/text.h"
#include "model/names.h"
#include "state/internal.h"

/* A pool's claims that have no Node. */
struct waiting {
    uint32_t unlaunched; /* may be any Node's */
    uint32_t launched;   /* may be the claim of a Node that has no provider ID */
};

static const char *pool_of(const struct host *host)
{
    const struct labels *labels = host->claim ? host->claim->meta.labels : host_labels(host);

    return atom_text(labels_get(labels, KNOWN(LABEL_NODE_POOL)));
}

static void note_waiting(struct arena *arena, struct map *pools, const struct host *host)
{
    struct waiting *waiting = map_get(pools, pool_of(host));

    if (!waiting) {
        waiting = ARENA_NEW(arena, struct waiting);
        map_put(pools, pool_of(host), waiting);
    }
    if (text_empty(host->claim->provider_id))
        waiting->unlaunched++;
    else
        waiting->launched++;
}

static bool take_stand_in(const struct map *pools, const struct host *host)
{
    if (host->claim || node_is_registered(host->node) || text_empty(pool_of(host)))
        return false;

    struct waiting *waiting = map_get(pools, pool_of(host));

    if (waiting && waiting->launched && text_empty(host->node->provider_id)) {
        waiting->launched--;
        return true;
    }
    if (waiting && waiting->unlaunched) {
        waiting->unlaunched--;
        return true;
    }
    return false;
}

static int compare_hosts(const void *a, const void *b)
{
    const struct host *left = *(const struct host *const *)a;
    const struct host *right = *(const struct host *const *)b;
    int order = text_compare_natural(host_name(left), host_name(right));

    return order ? order : COMPARE(!left->node, !right->node);
}

/* `pool` is NULL for all. */
static host_vec counted_hosts(const struct state *state, const char *pool)
{
    SCOPED_ARENA(arena);
    struct map *pools = map_new_in(&arena);
    host_vec hosts = {0};
    uint32_t cursor = 0;
    uint32_t kept = 0;

    for (const struct host *host; (host = state_next_host(state, &cursor));) {
        if (pool && !text_equal(pool_of(host), pool))
            continue;
        vec_push(&hosts, host);
        if (!host->node)
            note_waiting(&arena, pools, host);
    }
    vec_sort(&hosts, compare_hosts);
    VEC_EACH(host, &hosts)
        if (!take_stand_in(pools, *host))
            hosts.items[kept++] = *host;
    hosts.count = kept;
    return hosts;
}

host_vec state_counted_hosts(const struct state *state)
{
    return counted_hosts(state, NULL);
}

struct resources state_pool_usage(const struct state *state, const char *pool, struct arena *arena)
{
    SCOPED_ARENA(scratch);
    host_vec hosts = counted_hosts(state, pool);
    struct resource nodes = {KNOWN(RESOURCE_NODES), 0};
    struct resources sum = {0};

    VEC_EACH(host, &hosts) {
        if (host_is_leaving(*host))
            continue;
        sum = resources_add(&scratch, sum, host_capacity(*host, &scratch));
        nodes.amount++;
    }
    vec_done(&hosts);
    sum = resources_add(&scratch, sum, (struct resources){&nodes, 1});
    return resources_make(arena, sum.items, sum.count);
}
