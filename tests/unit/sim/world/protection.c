/* No PodDisruptionBudget or do-not-disrupt is overridden, except by preemption, repair or a
 * termination deadline. The API server itself holds evictions to the budgets. */
#include "sim/world/protection.h"

#include "base/text.h"
#include "cloud/sim/status.h"
#include "model/names.h"
#include "sim/world/machines.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/replicas.h"

bool is_protected(const struct json *object)
{
    return *annotation_of(object, ANNOTATION_DO_NOT_DISRUPT);
}

void protect_object(struct sim_world *world, const char *plural, const struct json *object,
                    bool protect)
{
    world_patch(world, plural, object, "{'metadata': {'annotations': {'%s': %s}}}",
                ANNOTATION_DO_NOT_DISRUPT, protect ? "'true'" : "null");
}

int64_t tolerated_ms(const struct sim_world *world)
{
    return world->scene->cloud->tolerated_ms ? world->scene->cloud->tolerated_ms : 30 * MINUTE_MS;
}

bool is_due_for_repair(const struct sim_world *world, const struct json *node)
{
    for (; node; node = version_before(world, node, 0)) {
        const struct json *ready = sim_condition(node, "Ready");

        if (ready && !has_condition(node, "Ready") &&
            time_at(ready, "lastTransitionTime") + tolerated_ms(world) <= world_now_ms(world))
            return true;
    }
    return false;
}

const struct json *pdb_of_app(const struct sim_world *world, const char *app)
{
    return api_store_get(world->store, (struct api_key){"poddisruptionbudgets", "default", app});
}

struct pdb_status pdb_status(const struct sim_world *world, const struct json *pdb)
{
    SCOPED_ARENA(arena);
    const struct json *set =
        api_store_get(world->store, (struct api_key){"replicasets", "default", name_of(pdb)});
    struct pdb_status status = {.expected = (int)json_int_or(json_at(set, "spec.replicas"), 0)};
    int most_down = (int)json_int_or(json_at(pdb, "spec.maxUnavailable"), 0);

    EACH_OBJECT(pod, world, "pods", &arena)
        status.healthy += text_equal(label_of(pod, "app"), name_of(pdb)) && !is_deleting(pod) &&
                          has_condition(pod, "Ready");
    status.desired =
        (int)json_int_or(json_at(pdb, "spec.minAvailable"), MAX(status.expected - most_down, 0));
    return status;
}

/* Whether repair, a failed machine or the claim's deadline lets the pod be deleted outright. */
static bool may_be_forced(const struct sim_world *world, const struct json *pod)
{
    const struct json *node = world_get(world, "nodes", text_at(pod, "spec.nodeName"));
    const struct json *claim = claim_of_node(world, node);
    const struct machine_entry *machine = machine_find(world, text_at(node, "spec.providerID"));
    int64_t notice_ms = json_int_or(json_at(pod, "spec.terminationGracePeriodSeconds"), 0) * 1000;
    int64_t period_ms = 0;
    struct error err;

    if (is_due_for_repair(world, node) || (machine && machine->pods_may_drop))
        return true;
    return is_deleting(claim) &&
           duration_parse(text_at(claim, "spec.terminationGracePeriod"), &period_ms, &err) &&
           time_at(claim, "metadata.deletionTimestamp") + period_ms - notice_ms <=
               world_now_ms(world);
}

static bool runs(const struct json *pod)
{
    return !is_deleting(pod) && text_equal(text_at(pod, "status.phase"), "Running");
}

void check_termination(struct sim_world *world, const char *provider_id)
{
    SCOPED_ARENA(arena);

    EACH_OBJECT(pod, world, "pods", &arena) {
        const struct json *node = world_get(world, "nodes", text_at(pod, "spec.nodeName"));

        if (text_equal(text_at(node, "spec.providerID"), provider_id) &&
            long_been(world, pod, runs) && !may_be_forced(world, pod))
            world_fail(world, "drained-first", "%s was terminated under pod %s", name_of(node),
                       name_of(pod));
    }
}

static int64_t priority_of(const struct json *pod)
{
    return json_int_or(json_at(pod, "spec.priority"), 0);
}

static bool is_unbound(const struct json *pod)
{
    return !json_at(pod, "spec.nodeName");
}

/* The preemptor may have been bound or deleted since the scheduler last heard of it. */
static bool was_outranked(const struct sim_world *world, const struct json *victim)
{
    VEC_EACH(entry, &api_store_shelf(world->store, "pods")->history) {
        const struct revision *revision = *entry;

        if (!revision->deleted && is_unbound(revision->object) &&
            priority_of(revision->object) > priority_of(victim) &&
            (!revision->superseded ||
             world->written_ms.items[revision->superseded - 1] >= horizon_ms(world)))
            return true;
    }
    return false;
}

static void check_eviction(struct sim_world *world, const struct json *pod)
{
    const struct json *node = world_get(world, "nodes", text_at(pod, "spec.nodeName"));

    world_count(world, "pods evicted", 1);
    if (long_been(world, pod, is_protected) && !may_be_forced(world, pod))
        world_fail(world, "do-not-disrupt", "pod %s was evicted", name_of(pod));
    if (node && !is_deleting(node) && claim_of_node(world, node) &&
        !is_deleting(claim_of_node(world, node)))
        world_fail(world, "has-cause", "pod %s was evicted from a node that stays", name_of(pod));
}

static void check(struct sim_world *world, void *state, const struct revision *revision)
{
    const struct json *pod = revision->before;

    if (!is_of(revision, "pods") || !begins_deletion(revision) || !written_by(world, NULL) ||
        written_by(world, ROLE_WORKLOAD_LINK))
        return;
    if (text_equal(world->bed->server->serving->subresource, "eviction")) {
        check_eviction(world, pod);
    } else if (written_by(world, ROLE_SCHEDULER)) {
        world_count(world, "pods preempted", 1);
        if (!was_outranked(world, pod))
            world_fail(world, "preemption", "pod %s made way for no higher one", name_of(pod));
    } else {
        world_count(world, "pods deleted at a deadline", 1);
        if (world_get(world, "nodes", text_at(pod, "spec.nodeName")) && !may_be_forced(world, pod))
            world_fail(world, is_protected(pod) ? "do-not-disrupt" : "pdb",
                       "pod %s was deleted, not evicted, before any deadline", name_of(pod));
    }
}

const struct part POD_CHECKS = {.check = check};
