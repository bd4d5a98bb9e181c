/* The operator: sets up NodePools, edits them, and meddles with their nodes. */
#include "base/text.h"
#include "cloud/sim/status.h"
#include "model/names.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/protection.h"

#define POOLS_PLURAL "nodepools"

static const char *const budgets[] = {
    "[{'nodes': '1'}]",
    "[{'nodes': '1'}]",
    "[{'nodes': '2'}]",
    "[{'nodes': '10%'}]",
    "[{'nodes': '50%'}]",
    "[{'nodes': '100%'}]",
    "[{'nodes': '0'}]",
    "[{'nodes': '2'}, {'nodes': '0', 'reasons': ['Drifted']}]",
    "[{'nodes': '100%'}, {'nodes': '1', 'reasons': ['Empty', 'Underutilized']}]",
};

static bool is_own(const struct json *object)
{
    return !*label_of(object, LABEL_FOREIGN);
}

static const struct json *pick_pool(struct sim_world *world)
{
    return world_pick_object(world, POOLS_PLURAL, is_own);
}

static void add_pool(struct sim_world *world, const char *name, const char *more)
{
    const struct cloud *cloud = world->scene->cloud;
    SCOPED_BUF(life);

    if (world_chance(world, 0.3))
        buf_printf(&life, "terminationGracePeriod: %ds,", (int)world_between(world, 20, 90));
    if (world_chance(world, 0.08))
        buf_printf(&life, "expireAfter: %ds,", (int)world_between(world, 90, 200));
    else
        buf_add_text(&life, "expireAfter: Never,");
    testbed_apply(world->bed, POOLS_PLURAL,
                  "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: %s}, spec: {%s"
                  " disruption: {consolidateAfter: %ds, budgets: %s},"
                  " template: {spec: {%s nodeClassRef: %s, requirements:"
                  " [{key: %s, operator: In, values: [%s, %s, %s]}]}}}}",
                  name, more, world_chance(world, 0.6) ? 0 : 20, WORLD_PICK(world, budgets),
                  buf_text(&life), cloud->class_ref, LABEL_INSTANCE_TYPE, cloud->types[0],
                  cloud->types[1], cloud->types[world_chance(world, 0.5) ? 2 : 1]);
}

static void setup(struct sim_world *world, void *state)
{
    add_pool(world, "main", world_chance(world, 0.25) ? "limits: {cpu: '4'}," : "");
    if (world_chance(world, 0.2))
        add_pool(world, "fixed", "replicas: 1,");
    else if (world_chance(world, 0.1))
        add_pool(world, "first", "weight: 10, limits: {cpu: '2'},");
}

static bool edit_template(struct sim_world *world, void *state)
{
    world_patch(world, POOLS_PLURAL, pick_pool(world),
                "{'spec': {'template': {'metadata': {'labels': {'edition': '%d'}}}}}",
                (int)world_between(world, 1, 2));
    return true;
}

static bool edit_budgets(struct sim_world *world, void *state)
{
    const struct json *pool = pick_pool(world);

    world_patch(world, POOLS_PLURAL, pool, "{'spec': {'disruption': {'budgets': %s}}}",
                WORLD_PICK(world, budgets));
    return true;
}

static bool toggle_pause(struct sim_world *world, void *state)
{
    const struct json *pool = pick_pool(world);

    world_patch(world, POOLS_PLURAL, pool, "{'metadata': {'annotations': {'%s': %s}}}",
                ANNOTATION_PAUSE, *annotation_of(pool, ANNOTATION_PAUSE) ? "null" : "'true'");
    return true;
}

static bool resize(struct sim_world *world, void *state)
{
    const struct json *pool = world_get(world, POOLS_PLURAL, "fixed");

    if (pool)
        world_patch(world, POOLS_PLURAL, pool, "{'spec': {'replicas': %d}}",
                    (int)world_between(world, 0, 3));
    return pool != NULL;
}

static bool delete_pool(struct sim_world *world, void *state)
{
    const struct json *pool = pick_pool(world);

    if (text_equal(name_of(pool), "main"))
        return false;
    world_delete(world, POOLS_PLURAL, pool);
    return true;
}

static bool delete_host(struct sim_world *world, void *state)
{
    bool by_node = world_chance(world, 0.5);
    const char *plural = by_node ? "nodes" : "nodeclaims";
    const struct json *object = world_pick_object(world, plural, by_node ? is_working : is_own);

    if (object)
        world_delete(world, plural, object);
    return object != NULL;
}

static bool pin_node(struct sim_world *world, void *state)
{
    const struct json *node = world_pick_object(world, "nodes", is_working);

    if (node)
        protect_object(world, "nodes", node, true);
    return node != NULL;
}

/* The sickness is backdated, to spare the run most of the time for which it is tolerated. */
static bool sicken_node(struct sim_world *world, void *state)
{
    const struct json *node = world_pick_object(world, "nodes", is_working);
    int64_t since_ms =
        world_now_ms(world) - tolerated_ms(world) + world_between(world, 0, MINUTE_MS);

    if (!node || !has_condition(node, "Ready"))
        return false;
    world_patch(world, "nodes", node,
                "{'status': {'conditions': [{'type': 'Ready', 'status': 'False', 'reason': 'Sick',"
                " 'lastTransitionTime': '%s'}]}}",
                time_format(since_ms).text);
    return true;
}

/* Repair stands back while many nodes are sick, which would last for ever. Some nodes stay
 * protected, so that no later disruption clears away a mark that was left on them. */
static void release_node(struct sim_world *world, const struct json *node)
{
    if (is_protected(node) && world_chance(world, 0.4))
        protect_object(world, "nodes", node, false);
    if (text_equal(text_at(sim_condition(node, "Ready"), "reason"), "Sick"))
        world_patch(
            world, "nodes", node,
            "{'status': {'conditions': [{'type': 'Ready', 'status': 'True', 'reason': null}]}}");
}

static void calm(struct sim_world *world, void *state)
{
    SCOPED_ARENA(arena);

    EACH_OBJECT(pool, world, POOLS_PLURAL, &arena)
        if (is_own(pool))
            world_patch(world, POOLS_PLURAL, pool,
                        "{'metadata': {'annotations': {'%s': null}}, 'spec': {'limits': null,"
                        " 'disruption': {'budgets': [{'nodes': '1'}]},"
                        " 'template': {'spec': {'expireAfter': 'Never'}}}}",
                        ANNOTATION_PAUSE);
    EACH_OBJECT(node, world, "nodes", &arena)
        release_node(world, node);
}

static bool has_pods(const struct sim_world *world, const char *node)
{
    SCOPED_ARENA(arena);

    EACH_OBJECT(pod, world, "pods", &arena)
        if (text_equal(text_at(pod, "spec.nodeName"), node))
            return true;
    return false;
}

static bool pool_settled(const struct sim_world *world, const struct json *pool, struct error *err)
{
    SCOPED_ARENA(arena);
    int64_t replicas = json_int_or(json_at(pool, "spec.replicas"), -1);
    const char *edition = text_at(pool, "spec.template.metadata.labels.edition");
    int64_t count = 0;

    EACH_OBJECT(claim, world, "nodeclaims", &arena) {
        if (!text_equal(label_of(claim, LABEL_NODE_POOL), name_of(pool)))
            continue;
        count++;
        if (is_protected(node_of_claim(world, claim)))
            continue;
        if (has_condition(claim, "Drifted") || !text_equal(label_of(claim, "edition"), edition))
            return error_set(err, ERROR_FAILED, "claim %s stays drifted", name_of(claim));
        if (replicas < 0 && !has_pods(world, text_at(claim, "status.nodeName")))
            return error_set(err, ERROR_FAILED, "claim %s stays empty", name_of(claim));
    }
    if (replicas >= 0 && count != replicas)
        return error_set(err, ERROR_FAILED, "pool %s has %d claims for %d replicas", name_of(pool),
                         (int)count, (int)replicas);
    return true;
}

static bool settled(struct sim_world *world, void *state, struct error *err)
{
    SCOPED_ARENA(arena);

    EACH_OBJECT(pool, world, POOLS_PLURAL, &arena)
        if (is_own(pool) && !pool_settled(world, pool, err))
            return false;
    return true;
}

static const struct deed deeds[] = {
    {"user: template edits", 10, edit_template},
    {"user: budget edits", 5, edit_budgets},
    {"user: pauses and resumptions", 2, toggle_pause},
    {"user: static pools resized", 10, resize},
    {"user: pools deleted", 2, delete_pool},
    {"user: nodes and claims deleted", 5, delete_host},
    {"user: nodes marked do-not-disrupt", 4, pin_node},
    {"cloud: nodes that fall sick", 3, sicken_node},
    {0},
};

const struct part POOLS = {.setup = setup, .deeds = deeds, .calm = calm, .settled = settled};
