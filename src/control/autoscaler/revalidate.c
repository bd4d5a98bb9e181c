/* What must still hold for a planned claim to be created. */
#include "control/autoscaler/revalidate.h"

#include "base/text.h"
#include "model/names.h"
#include "solve/static_pool.h"

bool pod_still_waits(const struct state *state, const struct pod *planned)
{
    const struct pod *pod = state_get(state, KIND_POD, planned->meta.namespace, planned->meta.name);

    if (!pod || !text_equal(pod->meta.uid, planned->meta.uid) || pod->class != planned->class ||
        pod->node_name != planned->node_name)
        return false;
    if (!pod->node_name)
        return pod_awaits_node(pod);

    const struct host *host = state_host_of_node(state, pod->node_name->text);

    return host && host_is_leaving(host) && pod_is_reschedulable(pod);
}

static bool pool_is_unchanged(const struct state *state, const struct node_pool *planned)
{
    const struct node_pool *pool = state_get(state, KIND_NODE_POOL, NULL, planned->meta.name);

    return pool && text_equal(pool->meta.uid, planned->meta.uid) &&
           pool->generation == planned->generation && pool->ready && !pool->meta.deleted_ms;
}

static struct resources *pool_usage(struct revalidation *check, const char *pool)
{
    if (!check->usage)
        check->usage = map_new_in(check->arena);

    struct resources *usage = map_get(check->usage, pool);

    if (!usage) {
        usage = ARENA_NEW(check->arena, struct resources);
        *usage = state_pool_usage(check->state, pool, check->arena);
        map_put(check->usage, pool, usage);
    }
    return usage;
}

static bool admit_within_limits(struct revalidation *check, const struct planned_claim *planned)
{
    static const struct resource one_node = {KNOWN(RESOURCE_NODES), 1};
    const struct node_pool *pool = planned->pool;

    if (pool->limits.count == 0)
        return true;

    struct resources *usage = pool_usage(check, pool->meta.name);
    struct resources added =
        resources_add(check->arena, planned->type->capacity, (struct resources){&one_node, 1});
    struct resources total = resources_add(check->arena, *usage, added);

    VEC_EACH(limit, &pool->limits)
        if (resources_get(total, limit->name) > limit->amount)
            return false;
    *usage = total;
    return true;
}

/* A deletion that the server has not confirmed may yet fail, so it leaves no vacancy. */
static struct static_count count_confirmed(const struct state *state, const struct node_pool *pool)
{
    struct static_count count = {0};
    uint32_t cursor = 0;

    for (const struct host *host; (host = state_next_host(state, &cursor));) {
        if (!host_is_of_pool(host, pool))
            continue;

        const struct object *confirmed =
            state_get_confirmed(state, KIND_NODE_CLAIM, NULL, host->claim->meta.name);

        if (host->claim->meta.deleted_ms && confirmed && !confirmed->deleted_ms)
            count.chosen++;
        else
            static_count_add(&count, host);
    }
    return count;
}

static const char *admit_static(struct revalidation *check, const struct node_pool *pool)
{
    if (check->stale)
        return "the cache is not current";
    if (!check->counts)
        check->counts = map_new_in(check->arena);

    struct static_count *count = map_get(check->counts, pool->meta.name);

    if (!count) {
        count = ARENA_NEW(check->arena, struct static_count);
        *count = count_confirmed(check->state, pool);
        map_put(check->counts, pool->meta.name, count);
    }
    if (check->replacing ? count->staying >= pool->replicas : !static_shortfall(pool, *count))
        return "its pool has its replicas";
    if (!static_room(pool, *count))
        return "it would exceed its pool's limits";
    count->staying++;
    return NULL;
}

const char *revalidate_claim(struct revalidation *check, const struct planned_claim *planned)
{
    uint32_t waiting = 0;

    if (!pool_is_unchanged(check->state, planned->pool))
        return "its pool has changed";
    if (planned->pool->is_static)
        return admit_static(check, planned->pool);
    VEC_EACH(pod, &planned->pods)
        waiting += pod_still_waits(check->state, *pod);
    if (waiting < planned->pods.count && (waiting == 0 || !check->lenient))
        return "its pods no longer wait";
    if (!admit_within_limits(check, planned))
        return "it would exceed its pool's limits";
    return NULL;
}
