/* The tenants: ReplicaSets that come, grow, shrink and go, with their priorities and protections.
 * In the end every pod runs, but for those of `giant`, which fit nowhere. */
#include "base/text.h"
#include "model/names.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/protection.h"

#define SETS "replicasets"
#define PDBS "poddisruptionbudgets"
#define GIANT "giant"

static void add_app(struct sim_world *world, const char *name, int cpu_milli, int replicas)
{
    static const char *const limits[] = {"maxUnavailable: 1", "maxUnavailable: 0",
                                         "minAvailable: 1"};
    bool pinned = world_chance(world, 0.2);
    int priority = world_chance(world, 0.4) ? 1000 : 0;
    int grace = (int)world_between(world, 1, 30);

    testbed_apply(world->bed, SETS,
                  "{metadata: {name: %s, namespace: default}, spec: {replicas: %d, template: {"
                  " metadata: {labels: {app: %s}, annotations: {%s}}, spec: {priority: %d,"
                  " schedulerName: default-scheduler, terminationGracePeriodSeconds: %d,"
                  " containers: [{name: main, resources: {requests: {cpu: %dm}}}]}}}}",
                  name, replicas, name, pinned ? ANNOTATION_DO_NOT_DISRUPT ": 'true'" : "",
                  priority, grace, cpu_milli);
    if (!pdb_of_app(world, name) && world_chance(world, 0.35))
        testbed_apply(world->bed, PDBS,
                      "{metadata: {name: %s, namespace: default},"
                      " spec: {selector: {matchLabels: {app: %s}}, %s}}",
                      name, name, WORLD_PICK(world, limits));
}

static bool deploy(struct sim_world *world, void *state)
{
    static const char *const names[] = {"web", "queue", "cache"};
    static const int sizes[] = {400, 900, 1500};
    const char *name = WORLD_PICK(world, names);
    int size = WORLD_PICK(world, sizes);

    if (api_store_get(world->store, (struct api_key){SETS, "default", name}))
        return false;
    add_app(world, name, size, (int)world_between(world, 1, 3));
    return true;
}

static void setup(struct sim_world *world, void *state)
{
    deploy(world, state);
    if (world_chance(world, 0.4))
        deploy(world, state);
    if (world_chance(world, 0.03))
        add_app(world, GIANT, 500000, 1);
}

static bool is_any(const struct json *object)
{
    return true;
}

static bool scale(struct sim_world *world, void *state)
{
    const struct json *set = world_pick_object(world, SETS, is_any);

    if (set)
        world_patch(world, SETS, set, "{'spec': {'replicas': %d}}",
                    (int)world_between(world, 0, 4));
    return set != NULL;
}

static bool delete_one(struct sim_world *world, const char *plural)
{
    const struct json *object = world_pick_object(world, plural, is_any);

    if (object)
        world_delete(world, plural, object);
    return object != NULL;
}

static bool withdraw(struct sim_world *world, void *state)
{
    return delete_one(world, SETS);
}

static bool delete_pod(struct sim_world *world, void *state)
{
    return delete_one(world, "pods");
}

static bool pin_pod(struct sim_world *world, void *state)
{
    const struct json *pod = world_pick_object(world, "pods", is_any);

    if (pod)
        protect_object(world, "pods", pod, true);
    return pod != NULL;
}

static void calm(struct sim_world *world, void *state)
{
    SCOPED_ARENA(arena);

    EACH_OBJECT(set, world, SETS, &arena)
        world_patch(world, SETS, set,
                    "{'spec': {'template': {'metadata': {'annotations': null}}}}");
    EACH_OBJECT(pod, world, "pods", &arena)
        if (is_protected(pod))
            protect_object(world, "pods", pod, false);
    EACH_OBJECT(pdb, world, PDBS, &arena)
        world_patch(world, PDBS, pdb, "{'spec': {'minAvailable': null, 'maxUnavailable': 1}}");
}

static bool settled(struct sim_world *world, void *state, struct error *err)
{
    SCOPED_ARENA(arena);

    EACH_OBJECT(pod, world, "pods", &arena)
        if (!text_equal(label_of(pod, "app"), GIANT) &&
            (is_deleting(pod) || !has_condition(pod, "Ready")))
            return error_set(err, ERROR_FAILED, "pod %s does not run", name_of(pod));
    return true;
}

static const struct deed deeds[] = {
    {"user: workloads deployed", 12, deploy},         {"user: workloads scaled", 25, scale},
    {"user: workloads deleted", 6, withdraw},         {"user: pods deleted", 4, delete_pod},
    {"user: pods marked do-not-disrupt", 4, pin_pod}, {0},
};

const struct part WORKLOADS = {.setup = setup, .deeds = deeds, .calm = calm, .settled = settled};
