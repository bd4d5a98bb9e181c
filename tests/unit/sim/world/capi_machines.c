/* A Machine has one machine, is condemned only when unhealthy and within the check's limit, and is
 * drained by evictions before its machine goes. A paused Cluster is left as it is. */
#include "base/text.h"
#include "sim/world/capi.h"
#include "sim/world/objects.h"
#include "sim/world/replicas.h"

static void check_infrastructure(struct sim_world *world, const struct revision *revision)
{
    SCOPED_ARENA(arena);
    const char *owner = owner_name(revision->object, "Machine");

    EACH_OBJECT(other, world, METAL_MACHINES, &arena)
        if (*owner && other != revision->object && text_equal(owner_name(other, "Machine"), owner))
            world_fail(world, "one-infrastructure", "Machine %s has both %s and %s", owner,
                       name_of(other), name_of(revision->object));
}

static bool runs(const struct json *pod)
{
    return !is_deleting(pod) && text_equal(text_at(pod, "status.phase"), "Running");
}

static void check_teardown(struct sim_world *world, const struct json *infrastructure)
{
    SCOPED_ARENA(arena);
    const char *name = name_of(infrastructure);
    const struct json *machine = world_get_capi(world, "machines", name);
    const struct json *cluster = world_get_capi(world, "clusters", "main");

    if (!json_at(infrastructure, "spec.providerID") || !cluster || is_deleting(cluster))
        return;
    if (machine && !is_deleting(machine))
        world_fail(world, "has-cause", "Machine %s stays, and lost its machine", name);
    EACH_OBJECT(pod, world, "pods", &arena)
        if (text_equal(text_at(pod, "spec.nodeName"), name) && world_get(world, "nodes", name) &&
            long_been(world, pod, runs))
            world_fail(world, "drained-first", "%s was torn down under pod %s", name, name_of(pod));
}

static bool is_ready(const struct json *node)
{
    return has_condition(node, "Ready");
}

static bool is_failed(const struct json *node)
{
    return !is_ready(node);
}

static bool lacks_node(const struct json *machine)
{
    return !json_at(machine, "status.nodeRef");
}

static void check_verdict(struct sim_world *world, const struct json *machine)
{
    SCOPED_ARENA(arena);
    int64_t unhealthy = 0;

    if (long_been(world, world_get(world, "nodes", name_of(machine)), is_ready) &&
        !lately_been(world, machine, lacks_node))
        world_fail(world, "remediation", "%s was condemned with a Ready Node", name_of(machine));
    EACH_OBJECT(node, world, "nodes", &arena)
        unhealthy +=
            world_get_capi(world, "machines", name_of(node)) && long_been(world, node, is_failed);
    if (!world->calm && unhealthy > capi_limits(world)->max_unhealthy)
        world_fail(world, "remediation", "%s was condemned with %d Machines unhealthy",
                   name_of(machine), (int)unhealthy);
}

static void check_machine(struct sim_world *world, const struct revision *revision)
{
    const struct json *machine = revision->object;
    const char *before = text_at(revision->before, "spec.providerID");
    const struct json *infrastructure = world_get_capi(world, METAL_MACHINES, name_of(machine));

    if (*before && !text_equal(before, text_at(machine, "spec.providerID")))
        world_fail(world, "one-infrastructure", "%s has let go of %s", name_of(machine), before);
    if (revision->deleted && json_at(infrastructure, "spec.providerID"))
        world_fail(world, "one-infrastructure", "%s went before its machine", name_of(machine));
    if (machine_is_condemned(machine) && !machine_is_condemned(revision->before))
        check_verdict(world, machine);
}

static void check_pod(struct sim_world *world, const struct json *pod)
{
    const struct json *machine = world_get_capi(world, "machines", text_at(pod, "spec.nodeName"));

    world_count(world, "Cluster API: pods evicted", 1);
    if (!text_equal(world->bed->server->serving->subresource, "eviction"))
        world_fail(world, "pdb", "pod %s was deleted, not evicted", name_of(pod));
    if (machine && !is_deleting(machine))
        world_fail(world, "has-cause", "pod %s was evicted from a Machine that stays",
                   name_of(pod));
}

static void check_pause(struct sim_world *world, const struct revision *revision)
{
    const struct json *cluster = world_get_capi(world, "clusters", "main");

    if (!text_starts_with(revision->plural, "machine") &&
        !text_starts_with(revision->plural, "metal"))
        return;
    if (revision->before && !begins_deletion(revision) &&
        replicas_of(revision->before) == replicas_of(revision->object))
        return;
    while (capi_is_paused(cluster, NULL)) {
        cluster = version_before(world, cluster, capi_horizon_ms(world));
        if (!cluster)
            world_fail(world, "paused", "%s/%s was changed in a paused Cluster", revision->plural,
                       name_of(revision->object));
    }
}

static void check(struct sim_world *world, void *state, const struct revision *revision)
{
    if (!written_by(world, NULL))
        return;
    check_pause(world, revision);
    if (is_of(revision, "machines"))
        check_machine(world, revision);
    if (is_of(revision, METAL_MACHINES))
        check_infrastructure(world, revision);
    if (is_of(revision, METAL_MACHINES) && begins_deletion(revision))
        check_teardown(world, revision->object);
    if (is_of(revision, "pods") && begins_deletion(revision) &&
        written_by(world, ROLE_WORKLOAD_LINK))
        check_pod(world, revision->object);
}

const struct part CAPI_MACHINE_CHECKS = {.check = check};
