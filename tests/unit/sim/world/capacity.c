/* No node is overfilled, and no static pool exceeds its replicas. */
#include "base/text.h"
#include "catalog/cluster_api.h"
#include "model/names.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/replicas.h"

struct capacity {
    struct map strays; /* the UIDs of what a deposed leader's stalled requests bound or created */
};

static bool is_stray(struct sim_world *world, struct capacity *capacity, const struct json *object)
{
    return map_get(&capacity->strays, text_at(object, "metadata.uid")) != NULL;
}

static void note_stray(struct sim_world *world, struct capacity *capacity,
                       const struct json *object, const char *role)
{
    if (!written_by_deposed(world, role))
        return;
    map_put(&capacity->strays, text_at(object, "metadata.uid"), capacity);
    world_count(world, "exempt: bindings and claims stalled past a change of leader", 1);
}

static void check_binding(struct sim_world *world, struct capacity *capacity,
                          const struct json *bound)
{
    SCOPED_ARENA(arena);
    const char *name = text_at(bound, "spec.nodeName");
    const struct json *node = world_get(world, "nodes", name);
    int64_t room = cpu_milli(json_at(node, "status.allocatable.cpu"));

    world_count(world, "pods bound by tenon", 1);
    note_stray(world, capacity, bound, ROLE_SCHEDULER);
    EACH_OBJECT(pod, world, "pods", &arena)
        if (text_equal(text_at(pod, "spec.nodeName"), name) && !is_stray(world, capacity, pod))
            room -= cpu_milli(
                json_at(json_first(json_at(pod, "spec.containers")), "resources.requests.cpu"));
    if (node && room < 0)
        world_fail(world, "overfill", "pod %s overfills %s by %dm", name_of(bound), name,
                   (int)-room);
}

static bool is_leaving(const struct json *object)
{
    return is_deleting(object) || has_condition(object, "Drifted");
}

/* A replacement may come before the condition Drifted is stored. */
static bool predates_an_edit(const struct sim_world *world, const struct json *claim)
{
    const struct json *latest = world_get(world, "nodepools", label_of(claim, LABEL_NODE_POOL));
    int64_t since_ms = time_at(claim, "metadata.creationTimestamp") - world->view_lag_ms;

    for (const struct json *pool = latest; pool; pool = version_before(world, pool, since_ms))
        if (!json_equal(json_at(pool, "spec.template"), json_at(latest, "spec.template")))
            return true;
    return false;
}

static void check_creation(struct sim_world *world, struct capacity *capacity,
                           const struct revision *revision)
{
    SCOPED_ARENA(arena);
    const struct json *made = revision->object;
    const char *name = label_of(made, LABEL_NODE_POOL);
    int64_t replicas = -1;
    int64_t staying = 0;

    /* An heir takes on a machine that Cluster API has already made. */
    if (*annotation_of(made, ANNOTATION_SUCCEEDS))
        map_put(&capacity->strays, text_at(made, "metadata.uid"), capacity);
    note_stray(world, capacity, made, ROLE_AUTOSCALER);
    if (revives(world, revision)) {
        map_put(&capacity->strays, text_at(made, "metadata.uid"), capacity);
        world_count(world, "exempt: claims stalled past their own deletion", 1);
    }
    for (const struct json *pool = world_get(world, "nodepools", name); pool;
         pool = version_before(world, pool, horizon_ms(world) - MINUTE_MS))
        replicas = MAX(replicas, json_int_or(json_at(pool, "spec.replicas"), -1));
    EACH_OBJECT(claim, world, "nodeclaims", &arena)
        staying += text_equal(label_of(claim, LABEL_NODE_POOL), name) &&
                   !lately_been(world, claim, is_leaving) && !predates_an_edit(world, claim) &&
                   !is_deleting(node_of_claim(world, claim)) && !is_stray(world, capacity, claim);
    if (replicas >= 0 && staying > replicas)
        world_fail(world, "static-count", "claim %s makes %d for %d replicas", name_of(made),
                   (int)staying, (int)replicas);
}

static void check(struct sim_world *world, void *state, const struct revision *revision)
{
    if (binds_pod(revision) && written_by(world, ROLE_SCHEDULER))
        check_binding(world, state, revision->object);
    if (is_of(revision, "nodeclaims") && written_by(world, NULL) && !revision->before)
        check_creation(world, state, revision);
}

static void done(struct sim_world *world, void *state)
{
    map_done(&((struct capacity *)state)->strays);
}

const struct part CAPACITY_CHECKS = {sizeof(struct capacity), .check = check, .done = done};
