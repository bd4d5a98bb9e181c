/* Counts static pools, and picks the nodes that one has too many of. */
#include "solve/static_pool.h"

#include "base/map.h"
#include "base/text.h"
#include "model/names.h"
#include "solve/candidacy.h"

/* In the order in which a pool gives its nodes up. */
enum standing {
    STANDING_UNCREATED, /* its creation may yet fail, which would settle the matter */
    STANDING_UNLAUNCHED,
    STANDING_EMPTY,
    STANDING_OCCUPIED,
    STANDING_PROTECTED,
};

struct contender {
    const struct host *host;
    uint32_t index;
    enum standing standing;
    double cost;
    bool working;
    bool drifted;
};

bool host_is_of_pool(const struct host *host, const struct node_pool *pool)
{
    return host->claim &&
           text_equal(atom_text(labels_get(host->claim->meta.labels, KNOWN(LABEL_NODE_POOL))),
                      pool->meta.name);
}

void static_count_add(struct static_count *count, const struct host *host)
{
    if (!host_is_leaving(host))
        count->staying++;
    else if (host->claim->meta.deleted_ms || (host->node && host->node->meta.deleted_ms))
        count->deleting++;
    else
        count->chosen++;
}

struct static_count static_count_of(const struct snapshot *snapshot, const struct node_pool *pool)
{
    struct static_count count = {0};

    VEC_EACH(host, &snapshot->hosts)
        if (host_is_of_pool(*host, pool))
            static_count_add(&count, *host);
    return count;
}

int64_t static_room(const struct node_pool *pool, struct static_count count)
{
    VEC_EACH(limit, &pool->limits)
        if (limit->name == KNOWN(RESOURCE_NODES))
            return MAX(limit->amount - count.staying - count.chosen - count.deleting, 0);
    return INT64_MAX;
}

int64_t static_shortfall(const struct node_pool *pool, struct static_count count)
{
    return MAX(pool->replicas - count.staying - count.chosen, 0);
}

static enum standing standing_of(const struct host *host, int64_t now_ms)
{
    bool occupied = false;

    if (text_empty(host->claim->provider_id))
        return text_empty(host->claim->meta.uid) ? STANDING_UNCREATED : STANDING_UNLAUNCHED;
    if (host->node &&
        text_equal(labels_get_text(host->node->annotations, ANNOTATION_DO_NOT_DISRUPT), VALUE_TRUE))
        return STANDING_PROTECTED;
    VEC_EACH(pod, &host->pods) {
        if (pod_is_active(*pod) && pod_protected_until(*pod) > now_ms)
            return STANDING_PROTECTED;
        occupied |= pod_is_reschedulable(*pod);
    }
    return occupied ? STANDING_OCCUPIED : STANDING_EMPTY;
}

/* The pods of a node that is near its expiry would soon have had to move anyway. */
static double cost_of(const struct host *host, int64_t now_ms)
{
    int64_t life_ms = host->claim->spec.expire_after_ms;
    int64_t expiry_ms = claim_expiry_ms(host->claim);
    double left =
        expiry_ms == NEVER_MS ? 1 : (double)(expiry_ms - now_ms) / (double)MAX(life_ms, 1);

    return (host_disruption_cost(host) - 1) * MIN(MAX(left, 0), 1);
}

static int compare_contenders(const void *left, const void *right)
{
    const struct contender *a = left;
    const struct contender *b = right;

    if (a->standing != b->standing)
        return COMPARE(a->standing, b->standing);
    if (a->cost != b->cost)
        return COMPARE(a->cost, b->cost);
    if (a->working != b->working)
        return COMPARE(a->working, b->working);
    return a->drifted != b->drifted ? COMPARE(b->drifted, a->drifted) : COMPARE(a->index, b->index);
}

static void pick_surplus(struct static_step *step, const struct snapshot *snapshot, int64_t surplus,
                         struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct candidacy *candidacy = candidacy_new(snapshot, &scratch);
    VEC(struct contender) contenders = {0};

    VEC_EACH(item, &snapshot->hosts) {
        const struct host *host = *item;

        if (host_is_of_pool(host, step->pool) && !host_is_leaving(host))
            vec_push_in(
                &scratch, &contenders,
                (struct contender){host, contenders.count, standing_of(host, snapshot->now_ms),
                                   cost_of(host, snapshot->now_ms),
                                   host_is_initialized(host) && node_is_ready(host->node),
                                   conditions_true(host->claim->conditions, CONDITION_DRIFTED)});
    }
    vec_sort(&contenders, compare_contenders);
    for (uint32_t i = 0; i < contenders.count && step->removed.count < surplus; i++) {
        const struct host *host = contenders.items[i].host;
        const struct offering *offering = candidacy_offering(candidacy, host);
        struct group_slack *slack = candidacy_slack(candidacy, host);

        if (slack && ++slack->taken > slack->spare)
            continue;
        vec_push_in(arena, &step->removed, host);
        step->savings += offering ? offering->price : 0;
    }
    if (step->removed.count < surplus)
        step->obstacle = "its node groups may not shrink further";
}

static struct static_step survey_pool(const struct snapshot *snapshot, const struct node_pool *pool,
                                      struct arena *arena)
{
    struct static_count count = static_count_of(snapshot, pool);
    struct static_step step = {pool, (uint32_t)count.staying};

    if (!snapshot->gates.static_capacity)
        step.obstacle = STATIC_CAPACITY_IS_OFF;
    else if (pool->invalid)
        step.obstacle = arena_printf(arena, "it is not valid: %s", pool->invalid);
    else if (pool->meta.deleted_ms)
        step.obstacle = "it is being deleted";
    else if (count.staying > pool->replicas && pool->disruption.paused)
        step.obstacle = "it has the annotation " ANNOTATION_PAUSE;
    else if (count.staying > pool->replicas)
        pick_surplus(&step, snapshot, count.staying - pool->replicas, arena);
    return step;
}

struct static_steps static_survey(const struct snapshot *snapshot, struct arena *arena)
{
    struct static_steps steps = {0};

    VEC_EACH(object, &snapshot->objects[KIND_NODE_POOL]) {
        const struct node_pool *pool = (const struct node_pool *)*object;

        if (pool->is_static)
            vec_push_in(arena, &steps, survey_pool(snapshot, pool, arena));
    }
    return steps;
}

static const struct host *host_for(const struct planned_claim *planned, uint32_t index,
                                   struct arena *arena)
{
    const struct node_pool *pool = planned->pool;
    struct node_claim *claim = ARENA_NEW(arena, struct node_claim);
    struct host *host = ARENA_NEW(arena, struct host);

    *claim = (struct node_claim){
        .meta = {.kind = KIND_NODE_CLAIM,
                 .name = arena_printf(arena, "%s (new %u)", pool->meta.name, index),
                 .uid = "",
                 .labels = pool->node_labels},
        .annotations = pool->annotations,
        .spec = pool->spec,
        .provider_id = "",
        .node_name = "",
        .image_id = "",
    };
    claim->spec.requirements = planned->requirements;
    host->claim = claim;
    return host;
}

const struct snapshot *static_foresee(const struct snapshot *snapshot, struct static_steps steps,
                                      const struct planned_claim *claims, uint32_t count,
                                      struct arena *arena)
{
    CLEANUP(map_done) struct map removed = {0};
    VEC(const struct host *) hosts = {0};

    VEC_EACH(step, &steps)
        VEC_EACH(host, &step->removed)
            map_put(&removed, (*host)->claim->meta.name, &removed);
    if (!count && !map_count(&removed))
        return snapshot;
    VEC_EACH(host, &snapshot->hosts) {
        struct host *leaving = NULL;

        if ((*host)->claim && map_get(&removed, (*host)->claim->meta.name)) {
            /* All but `refs`, which the loop's thread may be changing. */
            leaving = ARENA_NEW(arena, struct host);
            leaving->node = (*host)->node;
            leaving->claim = (*host)->claim;
            leaving->pods = (*host)->pods;
            leaving->condemned = true;
        }
        vec_push_in(arena, &hosts, leaving ? leaving : *host);
    }
    for (uint32_t i = 0; i < count; i++)
        vec_push_in(arena, &hosts, host_for(&claims[i], i, arena));

    struct snapshot *foreseen = arena_copy(arena, snapshot, 1, sizeof(*snapshot));

    foreseen->hosts.items = hosts.items;
    foreseen->hosts.count = hosts.count;
    return foreseen;
}
