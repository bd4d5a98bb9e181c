/* Every working claim that tenon deletes has a cause, and voluntary ones keep within the budgets
 * and spare what is protected. */
#include <string.h>

#include "base/text.h"
#include "cloud/sim/status.h"
#include "model/names.h"
#include "sim/world/machines.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/protection.h"
#include "sim/world/replicas.h"

struct removals {
    struct map voluntary; /* the UIDs of the claims that were deleted so */
};

static bool is_starting(const struct json *claim)
{
    return !has_condition(claim, "Initialized");
}

static bool is_down(const struct json *node)
{
    return is_deleting(node) || !has_condition(node, "Ready");
}

static bool has_expired(const struct sim_world *world, const struct json *claim)
{
    int64_t life_ms = 0;
    struct error err;

    return duration_parse(text_at(claim, "spec.expireAfter"), &life_ms, &err) &&
           time_at(claim, "metadata.creationTimestamp") + life_ms <= world_now_ms(world);
}

/* The name of the count for a cause that no budget holds back, or NULL. */
static const char *forceful_cause(const struct sim_world *world, const struct json *claim)
{
    const struct json *node = node_of_claim(world, claim);
    const struct machine_entry *machine = machine_find(world, text_at(claim, "status.providerID"));

    if (is_starting(claim))
        return "claims removed: never started";
    if (!node || is_deleting(node))
        return "claims removed: Node deleted";
    if (machine && (machine->ended_ms || machine->interrupted))
        return "claims removed: machine lost or interrupted";
    if (machine && machine->denied && lately_been(world, node, is_down))
        return "claims removed: not Ready, and denied by the cloud";
    if (has_expired(world, claim))
        return "claims removed: expired";
    return is_due_for_repair(world, node) ? "claims removed: repair" : NULL;
}

static bool lists_reason(const struct json *budget, const char *reason)
{
    JSON_EACH(listed, json_get(budget, "reasons"))
        if (text_equal(json_string(listed), reason))
            return true;
    return !json_get(budget, "reasons");
}

static int64_t allowance(const struct json *pool, const char *reason, int64_t nodes)
{
    int64_t least = INT32_MAX;

    if (*annotation_of(pool, ANNOTATION_PAUSE))
        return 0;
    JSON_EACH(budget, json_at(pool, "spec.disruption.budgets")) {
        char *unit = NULL;
        int64_t number = strtoll(text_at(budget, "nodes"), &unit, 10);

        if (lists_reason(budget, reason))
            least = MIN(least, *unit == '%' ? (number * nodes + 99) / 100 : number);
    }
    return least;
}

/* The most claims that the pool can have seemed to have. */
static int64_t count_recent_claims(const struct sim_world *world, const char *pool,
                                   bool initialized)
{
    int64_t count = 0;

    VEC_EACH(entry, &api_store_shelf(world->store, "nodeclaims")->history) {
        const struct revision *revision = *entry;
        bool recent = revision->deleted
                          ? world->written_ms.items[revision->version - 1] >= horizon_ms(world)
                          : !revision->superseded;

        count += recent && !(initialized && is_starting(revision->object)) &&
                 text_equal(label_of(revision->object, LABEL_NODE_POOL), pool);
    }
    return count;
}

/* Claims whose machines are all but gone have ceased to count. */
static int64_t count_disrupted(const struct sim_world *world, const struct removals *removals,
                               const char *pool)
{
    SCOPED_ARENA(arena);
    int64_t count = 0;

    EACH_OBJECT(claim, world, "nodeclaims", &arena) {
        const struct json *node = node_of_claim(world, claim);

        if (text_equal(label_of(claim, LABEL_NODE_POOL), pool) && node && !is_starting(claim) &&
            !has_condition(claim, "InstanceTerminating"))
            count += map_get(&removals->voluntary, text_at(claim, "metadata.uid")) ||
                     long_been(world, claim, is_deleting) || long_been(world, node, is_down);
    }
    return count;
}

static void check_budget(struct sim_world *world, const struct removals *removals,
                         const struct json *claim, const char *reason)
{
    const char *name = label_of(claim, LABEL_NODE_POOL);
    const struct json *pool = world_get(world, "nodepools", name);
    int64_t nodes = count_recent_claims(world, name, true);
    int64_t disrupted = count_disrupted(world, removals, name);
    int64_t allowed = pool ? 0 : INT32_MAX;

    for (; pool; pool = version_before(world, pool, horizon_ms(world)))
        allowed = MAX(allowed, allowance(pool, reason, nodes));
    if (disrupted > allowed)
        world_fail(world, "budget", "claim %s (%s) makes %d disrupted nodes where %d are allowed",
                   name_of(claim), reason, (int)disrupted, (int)allowed);
}

static bool is_bound_and_protected(const struct json *pod)
{
    return json_at(pod, "spec.nodeName") && !is_deleting(pod) && is_protected(pod);
}

static void check_protections(struct sim_world *world, const struct json *claim, const char *reason)
{
    SCOPED_ARENA(arena);
    const struct json *node = node_of_claim(world, claim);

    if (long_been(world, node, is_protected))
        world_fail(world, "do-not-disrupt", "node %s was disrupted (%s)", name_of(node), reason);
    if (text_equal(reason, "Drifted") && json_at(claim, "spec.terminationGracePeriod"))
        return;
    EACH_OBJECT(pod, world, "pods", &arena)
        if (text_equal(text_at(pod, "spec.nodeName"), name_of(node)) &&
            long_been(world, pod, is_bound_and_protected))
            world_fail(world, "do-not-disrupt", "the node of pod %s was disrupted (%s)",
                       name_of(pod), reason);
}

static void check_voluntary(struct sim_world *world, struct removals *removals,
                            const struct json *claim, const char *reason)
{
    world_count(world, arena_printf(&world->arena, "claims removed: %s", reason), 1);
    map_put(&removals->voluntary, text_at(claim, "metadata.uid"), removals);
    check_budget(world, removals, claim, reason);
    check_protections(world, claim, reason);
}

static bool is_bound(const struct json *pod)
{
    return json_at(pod, "spec.nodeName") && !is_deleting(pod);
}

static bool is_in_use(const struct sim_world *world, const struct json *claim)
{
    SCOPED_ARENA(arena);

    EACH_OBJECT(pod, world, "pods", &arena)
        if (text_equal(text_at(pod, "spec.nodeName"), text_at(claim, "status.nodeName")) &&
            long_been(world, pod, is_bound))
            return true;
    return false;
}

/* A stalled deletion may land after its command has turned back, and the mark has gone. */
static const char *marked_reason(const struct sim_world *world, const struct json *claim)
{
    for (; claim; claim = version_before(world, claim, horizon_ms(world)))
        if (has_condition(claim, "DisruptionReason"))
            return text_at(sim_condition(claim, "DisruptionReason"), "reason");
    return NULL;
}

/* Scaling down may take a claim that a command had marked. A command's own deletion names the
 * claim's version. */
static bool is_surplus(const struct sim_world *world, const struct json *pool)
{
    int64_t claims = count_recent_claims(world, name_of(pool), false);

    if (json_at(world->bed->server->serving->body, "preconditions.resourceVersion"))
        return false;
    for (; pool; pool = version_before(world, pool, horizon_ms(world)))
        if (claims > json_int_or(json_at(pool, "spec.replicas"), INT64_MAX))
            return true;
    return false;
}

static void check(struct sim_world *world, void *state, const struct revision *revision)
{
    if (!is_of(revision, "nodeclaims") || !begins_deletion(revision) || !written_by(world, NULL))
        return;

    const struct json *claim = revision->before;
    const struct json *pool = world_get(world, "nodepools", label_of(claim, LABEL_NODE_POOL));
    const char *cause = forceful_cause(world, claim);
    const char *reason = marked_reason(world, claim);

    if (cause)
        world_count(world, cause, 1);
    else if (is_surplus(world, pool))
        world_count(world, "claims removed: static surplus", 1);
    else if (reason)
        check_voluntary(world, state, claim, reason);
    else if (!pool)
        world_count(world, "claims removed: pool deleted", 1);
    else if (!is_in_use(world, claim))
        world_count(world, "claims removed: unused replacement", 1);
    else
        world_fail(world, "has-cause", "claim %s was deleted for no reason", name_of(claim));
}

static void done(struct sim_world *world, void *state)
{
    map_done(&((struct removals *)state)->voluntary);
}

const struct part REMOVAL_CHECKS = {sizeof(struct removals), .check = check, .done = done};
