/* A rollout stays within maxSurge and maxUnavailable: a deployment sizes its sets so, and a set
 * creates and deletes Machines only to reach its size, or to remediate within its limit. */
#include "base/text.h"
#include "control/clusterapi/conditions.h"
#include "sim/world/capi.h"
#include "sim/world/objects.h"
#include "sim/world/replicas.h"

struct scaling {
    struct map strays; /* the UIDs of Machines that stalled requests created or deleted */
};

struct range {
    int64_t least, most;
};

static struct range recent_replicas(const struct sim_world *world, const struct json *object)
{
    struct range range = {INT32_MAX, 0};

    for (; object; object = version_before(world, object, capi_horizon_ms(world)))
        range = (struct range){MIN(range.least, replicas_of(object)),
                               MAX(range.most, replicas_of(object))};
    return range;
}

static bool is_in(const struct json *machine, const struct json *set)
{
    return text_equal(owner_name(machine, "MachineSet"), name_of(set));
}

/* The set's Machines that have passed the test all along, as far as the writer can have known. */
static int64_t count_surely(const struct sim_world *world, const struct scaling *scaling,
                            const struct json *set, object_test_fn *test)
{
    SCOPED_ARENA(arena);
    int64_t count = 0;

    EACH_OBJECT(machine, world, "machines", &arena)
        count += is_in(machine, set) && !map_get(&scaling->strays, capi_uid(machine)) &&
                 long_been(world, machine, test);
    return count;
}

/* Those that may have seemed to pass it. */
static int64_t count_possibly(const struct sim_world *world, const struct json *set,
                              object_test_fn *test)
{
    SCOPED_ARENA(arena);
    struct map *found = map_new_in(&arena);

    VEC_EACH(entry, &api_store_shelf(world->store, "machines")->history) {
        const struct revision *revision = *entry;

        if (!revision->deleted && is_in(revision->object, set) && test(revision->object) &&
            (!revision->superseded ||
             world->written_ms.items[revision->superseded - 1] >= capi_horizon_ms(world)))
            map_put(found, capi_uid(revision->object), found);
    }
    return map_count(found);
}

static bool exists(const struct json *object)
{
    return true;
}

static bool stays(const struct json *object)
{
    return !is_deleting(object);
}

static bool is_sibling(const struct json *set, const struct json *deployment)
{
    return text_equal(owner_name(set, "MachineDeployment"), name_of(deployment));
}

static void check_surge(struct sim_world *world, const struct scaling *scaling,
                        const struct json *deployment)
{
    SCOPED_ARENA(arena);
    int64_t allowed = recent_replicas(world, deployment).most + capi_limits(world)->max_surge;
    int64_t total = 0;

    EACH_OBJECT(set, world, SETS, &arena)
        if (is_sibling(set, deployment))
            total += MAX(replicas_of(set), count_surely(world, scaling, set, exists));
    if (total > allowed)
        world_fail(world, "max-surge", "%s may come to %d Machines where %d are allowed",
                   name_of(deployment), (int)total, (int)allowed);
}

static bool is_marked(const struct json *machine)
{
    return capi_annotation(machine, CAPI_DELETE_MACHINE_ANNOTATION) != NULL;
}

static void check_availability(struct sim_world *world, const struct scaling *scaling,
                               const struct json *deployment, const struct json *shrunk)
{
    SCOPED_ARENA(arena);
    int64_t needed = recent_replicas(world, deployment).least - capi_limits(world)->max_unavailable;
    int64_t kept = 0;

    if (count_surely(world, scaling, shrunk, machine_is_available) <= replicas_of(shrunk) ||
        count_possibly(world, shrunk, is_marked))
        return;
    EACH_OBJECT(set, world, SETS, &arena)
        if (is_sibling(set, deployment))
            kept += MIN(replicas_of(set), count_possibly(world, set, machine_is_available));
    if (kept < needed)
        world_fail(world, "max-unavailable", "%s keeps %d available Machines where %d are needed",
                   name_of(deployment), (int)kept, (int)needed);
}

static void check_size(struct sim_world *world, const struct scaling *scaling,
                       const struct revision *revision)
{
    const struct json *set = revision->object;
    const struct json *deployment =
        world_get_capi(world, DEPLOYMENTS, owner_name(set, "MachineDeployment"));
    int64_t change = replicas_of(set) - replicas_of(revision->before);

    if (deployment && change > 0)
        check_surge(world, scaling, deployment);
    if (deployment && change < 0)
        check_availability(world, scaling, deployment, set);
}

static void check_creation(struct sim_world *world, const struct scaling *scaling,
                           const struct json *set)
{
    SCOPED_ARENA(arena);
    int64_t count = 0;

    world_count(world, "Cluster API: Machines created", 1);
    EACH_OBJECT(machine, world, "machines", &arena)
        count += is_in(machine, set) && !map_get(&scaling->strays, capi_uid(machine));
    if (count > recent_replicas(world, set).most)
        world_fail(world, "set-size", "%s has been given %d Machines for %d replicas", name_of(set),
                   (int)count, (int)replicas_of(set));
}

static bool is_being_remediated(const struct json *machine)
{
    return is_deleting(machine) &&
           text_equal(capi_condition(machine, "OwnerRemediated").reason, "MachineDeleting");
}

static void check_remediation(struct sim_world *world, const struct scaling *scaling,
                              const struct json *set, const struct json *deleted)
{
    int64_t count = 1 + count_surely(world, scaling, set, is_being_remediated);

    world_count(world, "Cluster API: Machines remediated", 1);
    if (count > capi_limits(world)->max_in_flight)
        world_fail(world, "remediation", "%s makes %d remediations at once", name_of(deleted),
                   (int)count);
}

static bool lacks_providers(const struct sim_world *world, const struct json *machine)
{
    return !json_at(machine, "spec.providerID") &&
           !(world_get_capi(world, METAL_MACHINES, name_of(machine)) &&
             world_get_capi(world, METAL_CONFIGS, name_of(machine)));
}

static void check_deletion(struct sim_world *world, const struct scaling *scaling,
                           const struct json *set, const struct json *machine)
{
    if (count_possibly(world, set, stays) > recent_replicas(world, set).least)
        world_count(world, "Cluster API: surplus Machines deleted", 1);
    else if (lately_been(world, machine, machine_is_condemned))
        check_remediation(world, scaling, set, machine);
    else if (lacks_providers(world, machine))
        world_count(world, "Cluster API: Machines without provider objects deleted", 1);
    else
        world_fail(world, "set-size", "%s was deleted for no reason", name_of(machine));
}

static void check(struct sim_world *world, void *state, const struct revision *revision)
{
    struct scaling *scaling = state;

    if (!written_by(world, ROLE_CLUSTER_API))
        return;
    if (is_of(revision, SETS) && !revision->deleted)
        check_size(world, scaling, revision);
    if (!is_of(revision, "machines") || (revision->before && !begins_deletion(revision)))
        return;

    const struct json *machine = revision->object;
    const struct json *set = world_get_capi(world, SETS, owner_name(machine, "MachineSet"));

    if (write_is_stalled(world))
        map_put(&scaling->strays, capi_uid(machine), scaling);
    if (!set || is_deleting(set))
        return;
    if (!revision->before)
        check_creation(world, scaling, set);
    else
        check_deletion(world, scaling, set, machine);
}

static void done(struct sim_world *world, void *state)
{
    map_done(&((struct scaling *)state)->strays);
}

const struct part CAPI_SCALING_CHECKS = {sizeof(struct scaling), .check = check, .done = done};
