/* Runs `tenon clusterapi` on the providers of sim/metal.h, whose machines may die. With an
 * autoscaler, two MachineDeployments are its cloud. */
#include "base/text.h"
#include "catalog/cluster_api.h"
#include "cloud/clusterapi/provider.h"
#include "control/clusterapi/clusterapi.h"
#include "control/clusterapi/conditions.h"
#include "model/names.h"
#include "sim/world/capi.h"
#include "sim/world/machines.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/replicas.h"

#define PASS_MS (20 * SECOND_MS)

struct metal *world_metal(const struct sim_world *world)
{
    return world_state(world, &CAPI_PROVIDERS);
}

const struct json *world_get_capi(const struct sim_world *world, const char *plural,
                                  const char *name)
{
    return metal_get(world_metal(world), plural, name);
}

int64_t replicas_of(const struct json *set_or_deployment)
{
    return json_int_or(json_at(set_or_deployment, "spec.replicas"), 0);
}

const char *owner_name(const struct json *object, const char *kind)
{
    return text_at(capi_owner_of_kind(object, kind), "name");
}

bool machine_is_available(const struct json *machine)
{
    return capi_is_true(machine, "Available") && !is_deleting(machine);
}

bool machine_is_condemned(const struct json *machine)
{
    return capi_condition(machine, "OwnerRemediated").status == CONDITION_FALSE;
}

int64_t capi_horizon_ms(const struct sim_world *world)
{
    return horizon_ms(world) - PASS_MS;
}

bool write_is_stalled(const struct sim_world *world)
{
    return world->bed->server->serving->received_ms < world_now_ms(world);
}

static struct provider *open_provider(struct replica *replica, struct kube_cluster *cluster)
{
    return cluster_api_provider_new(
        &(struct cluster_api_options){cluster, replica_connect(replica, ROLE_AUTOSCALER, false),
                                      &replica->interner, "default", "main"});
}

const struct cloud CAPI_CLOUD = {
    .class_ref = "{group: karpenter.cluster.x-k8s.io, kind: ClusterAPINodeClass, name: main}",
    .types = {"small", "small", "large"},
    .open = open_provider,
};

static void *start_controllers(struct replica *replica)
{
    struct clusterapi *running = clusterapi_new(&(struct clusterapi_options){
        .cluster = replica_connect(replica, ROLE_CLUSTER_API, true),
        .interner = &replica->interner,
        .table = capi_table(),
        .namespace = "default",
        .role = replica_role_options(replica, ROLE_CLUSTER_API),
    });

    replica_add_role(replica, clusterapi_role(running));
    return running;
}

static void free_controllers(void *running)
{
    clusterapi_free(running);
}

static void offer(struct sim_world *world, const char *size, const char *price)
{
    struct metal *metal = world_metal(world);

    metal_add_deployment(metal, size, size, 0);
    metal_apply(metal, "MachineDeployment", size,
                arena_printf(&world->arena,
                             "labels: {%s: ''}, annotations: {tenon.sh/price: '%s',"
                             " " PREFIX_CAPACITY "labels: %s=%s}",
                             LABEL_MEMBER, price, LABEL_INSTANCE_TYPE, size),
                "");
}

static void setup(struct sim_world *world, void *state)
{
    static const struct program controllers = {start_controllers, free_controllers};
    struct metal *metal = state;

    metal_init(metal, world->bed, world_chance(world, 0.5) ? "v1beta1" : "v1beta2");
    metal->boot_ms = world_between(world, 1, 15) * SECOND_MS;
    replicas_deploy(world, &controllers);
    if (!world->scene->cloud)
        return;
    metal->taints = "{key: " TAINT_UNREGISTERED ", effect: NoExecute}";
    offer(world, "small", "0.1");
    offer(world, "large", "0.18");
    testbed_apply(world->bed, "clusterapinodeclasses",
                  "{apiVersion: karpenter.cluster.x-k8s.io/v1alpha1, kind: ClusterAPINodeClass,"
                  " metadata: {name: main}, spec: {}}");
}

static bool serve_probe(struct sim_world *world, void *state, struct fake_exchange *exchange)
{
    if (!text_equal(exchange->path, "/"))
        return false;
    if (!world->calm && world_chance(world, world->bed->faults->rates.fates[FATE_REQUEST_LOST]))
        fake_fail(exchange, ERROR_UNKNOWN);
    else
        fake_reply(exchange, 200, "{}");
    return true;
}

static void keep_ledger(struct sim_world *world, void *state, const struct revision *revision)
{
    const char *provider_id = text_at(revision->object, "spec.providerID");

    if (!world->scene->cloud || !is_of(revision, METAL_MACHINES) || !*provider_id)
        return;

    /* Why a machine may end is for CAPI_MACHINE_CHECKS to say. */
    if (revision->deleted)
        machine_ended(world, provider_id, false);
    else if (!json_at(revision->before, "spec.providerID"))
        machine_launched(world, provider_id, name_of(revision->object));
}

static bool is_metal(const struct json *node)
{
    return text_starts_with(text_at(node, "spec.providerID"), "metal://");
}

static bool is_ready_metal(const struct json *node)
{
    return is_metal(node) && has_condition(node, "Ready");
}

static bool set_readiness(struct sim_world *world, const struct json *node, const char *status)
{
    if (node)
        world_patch(world, "nodes", node,
                    "{'status': {'conditions': [{'type': 'Ready', 'status': '%s',"
                    " 'lastTransitionTime': '%s'}]}}",
                    status, time_format(world_now_ms(world)).text);
    return node != NULL;
}

static bool fail_nodes(struct sim_world *world, void *state)
{
    bool any = false;

    for (int64_t left = world_chance(world, 0.3) ? 3 : 1; left > 0; left--)
        any |= set_readiness(world, world_pick_object(world, "nodes", is_ready_metal), "False");
    return any;
}

static bool is_failed_metal(const struct json *node)
{
    return is_metal(node) && !has_condition(node, "Ready");
}

static bool recover_node(struct sim_world *world, void *state)
{
    return set_readiness(world, world_pick_object(world, "nodes", is_failed_metal), "True");
}

static bool run_short(struct sim_world *world, void *state)
{
    ((struct metal *)state)->boot_ms = HOUR_MS;
    return true;
}

static void calm(struct sim_world *world, void *state)
{
    struct metal *metal = state;

    metal->boot_ms = MIN(metal->boot_ms, 15 * SECOND_MS);
}

static void done(struct sim_world *world, void *state)
{
    metal_done(state);
}

static const struct deed deeds[] = {
    {"Cluster API: nodes that fail", 10, fail_nodes},
    {"Cluster API: nodes that recover", 5, recover_node},
    {"Cluster API: providers that stall", 2, run_short},
    {0},
};

const struct part CAPI_PROVIDERS = {sizeof(struct metal), setup, deeds,       serve_probe,
                                    keep_ledger,          calm,  .done = done};
