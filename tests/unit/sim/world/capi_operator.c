/* Cluster API's user: rolls, pauses and deletes things, and scales what no autoscaler does.
 * In the end each MachineDeployment has its replicas, and nothing is left over. */
#include "base/text.h"
#include "sim/world/capi.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"

#define CHECKS "machinehealthchecks"

const struct capi_limits *capi_limits(const struct sim_world *world)
{
    return world_state(world, &CAPI_OPERATOR);
}

static void set_strategy(struct sim_world *world, const struct json *deployment)
{
    const struct capi_limits *limits = capi_limits(world);
    struct arena *arena = &world->arena;
    const char *rolling = arena_printf(arena, "rollingUpdate: {maxSurge: %d, maxUnavailable: %d}",
                                       limits->max_surge, limits->max_unavailable);
    const char *remedy =
        arena_printf(arena, "remediation: {maxInFlight: %d}", limits->max_in_flight);

    metal_apply(
        world_metal(world), "MachineDeployment", name_of(deployment), "",
        metal_either(world_metal(world), arena_printf(arena, "strategy: {%s, %s}", rolling, remedy),
                     arena_printf(arena, "rollout: {strategy: {%s}}, %s", rolling, remedy)));
}

/* By default a Node is left behind if its deletion fails for 10 s, as it does in a storm. */
static void insist_on_node_deletion(struct sim_world *world, const struct json *deployment)
{
    world_patch(world, DEPLOYMENTS, deployment, "{'spec': {'template': {'spec': {%s}}}}",
                metal_either(world_metal(world), "'nodeDeletionTimeout': '0s'",
                             "'deletion': {'nodeDeletionTimeoutSeconds': 0}"));
}

static void set_health_check(struct sim_world *world, int max_unhealthy)
{
    struct metal *metal = world_metal(world);
    const char *rules =
        metal_either(metal,
                     "nodeStartupTimeout: 90s, unhealthyConditions: [{type: Ready, status: "
                     "'False', timeout: 10s}]",
                     "checks: {nodeStartupTimeoutSeconds: 90, unhealthyNodeConditions:"
                     " [{type: Ready, status: 'False', timeoutSeconds: 10}]}");

    metal_apply(metal, "MachineHealthCheck", "all", "",
                arena_printf(&world->arena, "clusterName: main, selector: {}, %s, %s%d%s", rules,
                             metal_either(metal, "maxUnhealthy: ",
                                          "remediation: {triggerIf: {unhealthyLessThanOrEqualTo: "),
                             max_unhealthy, metal_either(metal, "", "}}")));
}

/* One looks like what an interrupted attempt leaves, and the other is out of tenon's namespace. */
static void add_foreigners(struct sim_world *world)
{
    struct metal *metal = world_metal(world);

    metal_apply(metal, "MetalMachine", "foreign",
                "labels: {" LABEL_FOREIGN ": 'true', " CAPI_CLUSTER_NAME_LABEL ": main},"
                " annotations: {" CAPI_GROUP "/cloned-from-name: small}",
                "");
    testbed_apply(world->bed, "machines",
                  "{apiVersion: " CAPI_GROUP "/%s, kind: Machine, spec: {clusterName: main},"
                  " metadata: {name: foreign, namespace: other, labels: {%s: 'true'}}}",
                  metal->version, LABEL_FOREIGN);
}

static void setup(struct sim_world *world, void *state)
{
    SCOPED_ARENA(arena);
    struct capi_limits *limits = state;

    limits->max_surge = (int)world_between(world, 0, 2);
    limits->max_unavailable = (int)world_between(world, !limits->max_surge, 1);
    limits->max_in_flight = (int)world_between(world, 1, 2);
    limits->max_unhealthy = (int)world_between(world, 1, 4);
    if (!world->scene->cloud)
        metal_add_deployment(world_metal(world), "workers", "large",
                             (int)world_between(world, 1, 3));
    EACH_OBJECT(deployment, world, DEPLOYMENTS, &arena) {
        set_strategy(world, deployment);
        insist_on_node_deletion(world, deployment);
    }
    set_health_check(world, limits->max_unhealthy);
    if (world_chance(world, 0.3))
        add_foreigners(world);
}

static bool is_own(const struct json *object)
{
    return !*label_of(object, LABEL_FOREIGN);
}

static bool edit_deployment(struct sim_world *world, const char *patch)
{
    const struct json *deployment = world_pick_object(world, DEPLOYMENTS, is_own);

    if (deployment)
        world_patch(world, DEPLOYMENTS, deployment, "%s", patch);
    return deployment != NULL;
}

static bool scale(struct sim_world *world, void *state)
{
    return !world->scene->cloud &&
           edit_deployment(world, arena_printf(&world->arena, "{'spec': {'replicas': %d}}",
                                               (int)world_between(world, 0, 4)));
}

static bool roll(struct sim_world *world, void *state)
{
    return edit_deployment(world,
                           arena_printf(&world->arena,
                                        "{'spec': {'template': {'spec': {'version': 'v1.33.%d'}}}}",
                                        (int)world_between(world, 0, 2)));
}

static bool relabel(struct sim_world *world, void *state)
{
    return edit_deployment(
        world, arena_printf(&world->arena,
                            "{'spec': {'template': {'metadata': {'labels': {'team': %s}}}}}",
                            world_chance(world, 0.6) ? "'blue'" : "null"));
}

static void set_paused(struct sim_world *world, bool paused)
{
    const struct json *cluster = world_get_capi(world, "clusters", "main");

    if (cluster)
        world_patch(world, "clusters", cluster, "{'spec': {'paused': %s}}",
                    paused ? "true" : "null");
}

static bool toggle_pause(struct sim_world *world, void *state)
{
    set_paused(world, !capi_is_paused(world_get_capi(world, "clusters", "main"), NULL));
    return true;
}

static bool delete_one(struct sim_world *world, const char *plural)
{
    const struct json *object = world_pick_object(world, plural, is_own);

    if (object)
        world_delete(world, plural, object);
    return object != NULL;
}

static bool delete_machine(struct sim_world *world, void *state)
{
    return delete_one(world, "machines");
}

static bool dismantle(struct sim_world *world, void *state)
{
    static const char *const plurals[] = {SETS, SETS, DEPLOYMENTS, "clusters"};

    return !world->scene->cloud && delete_one(world, WORLD_PICK(world, plurals));
}

/* A budget whose pods have nowhere else to go would hold a drain up for ever. */
static void calm(struct sim_world *world, void *state)
{
    SCOPED_ARENA(arena);
    const struct json *workers = world_get_capi(world, DEPLOYMENTS, "workers");
    const struct json *cluster = world_get_capi(world, "clusters", "main");
    bool barren = !workers || is_deleting(workers) || !cluster || is_deleting(cluster);

    set_paused(world, false);
    if (world_get_capi(world, CHECKS, "all"))
        set_health_check(world, 100);
    EACH_OBJECT(budget, world, "poddisruptionbudgets", &arena)
        world_delete(world, "poddisruptionbudgets", budget);
    if (world->scene->cloud)
        return;

    /* What the Machines cannot hold goes, but for one pod of each application. */
    EACH_OBJECT(set, world, "replicasets", &arena)
        world_patch(world, "replicasets", set, "{'spec': {'replicas': %d}}",
                    !barren && replicas_of(workers) > 1);
}

static bool deployment_settled(const struct sim_world *world, const struct json *deployment,
                               struct error *err)
{
    SCOPED_ARENA(arena);
    const struct json *template = json_at(deployment, "spec.template");
    int64_t count = 0;

    EACH_OBJECT(machine, world, "machines", &arena) {
        if (!text_equal(label_of(machine, CAPI_DEPLOYMENT_NAME_LABEL), name_of(deployment)))
            continue;
        count++;
        if (!machine_is_available(machine) || machine_is_condemned(machine) ||
            !text_equal(text_at(machine, "spec.version"), text_at(template, "spec.version")) ||
            !text_equal(label_of(machine, "team"), label_of(template, "team")))
            return error_set(err, ERROR_FAILED, "Machine %s is unavailable or outdated",
                             name_of(machine));
    }
    if (count != replicas_of(deployment) ||
        count != json_int_or(capi_field(deployment, CAPI_AVAILABLE_REPLICAS), 0))
        return error_set(err, ERROR_FAILED, "%s has %d Machines for %d replicas, or says otherwise",
                         name_of(deployment), (int)count, (int)replicas_of(deployment));
    return true;
}

/* Whether the Node joined so shortly before its Machine's deletion that tenon may never have seen
 * the two together. Only a cloud controller can remove it. */
static bool joined_too_late(const struct sim_world *world, const struct json *node)
{
    const struct json *last = NULL;

    VEC_EACH(revision, &api_store_shelf(world->bed->store, "machines")->history)
        if (text_equal(name_of((*revision)->object), name_of(node)))
            last = (*revision)->object;
    return is_deleting(last) && !json_at(last, "status.nodeRef") &&
           time_at(last, "metadata.deletionTimestamp") <=
               time_at(node, "metadata.creationTimestamp") + world->view_lag_ms;
}

static bool settled(struct sim_world *world, void *state, struct error *err)
{
    /* Each object of the first kind needs its namesake, or else its owner, of the second. */
    static const char *const needs[][3] = {
        {METAL_MACHINES, "machines"},
        {METAL_CONFIGS, "machines"},
        {"machines", SETS, "MachineSet"},
        {SETS, DEPLOYMENTS, "MachineDeployment"},
        {DEPLOYMENTS, "clusters", "Cluster"},
        {"clusters", "metalclusters"},
        {"nodes", "machines"},
    };
    SCOPED_ARENA(arena);

    for (size_t i = 0; i < LENGTH(needs); i++) {
        EACH_OBJECT(object, world, needs[i][0], &arena) {
            const char *name = needs[i][2] ? owner_name(object, needs[i][2]) : name_of(object);

            /* A Cluster that is deleted takes its API server with it, which the model's is not. */
            if (text_equal(needs[i][0], "nodes") && !world_get_capi(world, "clusters", "main"))
                break;
            if (text_equal(needs[i][0], "nodes") && joined_too_late(world, object))
                continue;
            /* One whose Cluster went before tenon had seen it waits for another. */
            if (text_equal(needs[i][0], DEPLOYMENTS) && !is_deleting(object) && text_empty(name) &&
                !world_get_capi(world, "clusters", "main"))
                continue;
            if (is_own(object) &&
                (is_deleting(object) || !world_get_capi(world, needs[i][1], name)))
                return error_set(err, ERROR_FAILED, "%s/%s is left over", needs[i][0],
                                 name_of(object));
        }
    }
    EACH_OBJECT(deployment, world, DEPLOYMENTS, &arena)
        if (world_get_capi(world, "clusters", "main") &&
            !deployment_settled(world, deployment, err))
            return false;
    return true;
}

static const struct deed deeds[] = {
    {"Cluster API: deployments scaled", 20, scale},
    {"Cluster API: rollouts", 20, roll},
    {"Cluster API: templates relabelled", 4, relabel},
    {"Cluster API: pauses and resumptions", 4, toggle_pause},
    {"Cluster API: Machines deleted by a user", 8, delete_machine},
    {"Cluster API: sets, deployments and Clusters deleted", 3, dismantle},
    {0},
};

const struct part CAPI_OPERATOR = {sizeof(struct capi_limits), setup, deeds, .calm = calm,
                                   .settled = settled};
