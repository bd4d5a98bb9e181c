/* Nodes, claims and pools that belong to someone else, made to tempt: empty, expired, sick or
 * without a machine. tenon writes to none of them, nor to any kind that is not its business. */
#include "base/text.h"
#include "model/names.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/replicas.h"

#define OTHER_CLASS "{group: example.com, kind: OtherNodeClass, name: other}"

static void add_node(struct sim_world *world, const char *name, const char *labels, bool ready)
{
    testbed_apply(world->bed, "nodes",
                  "{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%s: 'true', %s}},"
                  " spec: {providerID: 'other://%s'}, status: {allocatable: {cpu: '1', pods: '9'},"
                  " conditions: [{type: Ready, status: '%s',"
                  " lastTransitionTime: '2026-01-01T00:00:00Z'}]}}",
                  name, LABEL_FOREIGN, labels, name, ready ? "True" : "False");
}

static void add_other_autoscalers_pool(struct sim_world *world)
{
    testbed_apply(
        world->bed, "nodepools",
        "{apiVersion: karpenter.sh/v1, kind: NodePool,"
        " metadata: {name: other, labels: {%s: 'true'}}, spec: {weight: 50, disruption:"
        " {consolidateAfter: 0s}, template: {spec: {requirements: [], nodeClassRef: %s}}}}",
        LABEL_FOREIGN, OTHER_CLASS);
    testbed_apply(world->bed, "nodeclaims",
                  "{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: other,"
                  " labels: {%s: 'true', %s: other}, finalizers: [%s]},"
                  " spec: {expireAfter: 30s, requirements: [], nodeClassRef: %s},"
                  " status: {providerID: 'other://claimed', nodeName: claimed, conditions: ["
                  " {type: Launched, status: 'True'}, {type: Registered, status: 'True'},"
                  " {type: Initialized, status: 'True'}, {type: Drifted, status: 'True'}]}}",
                  LABEL_FOREIGN, LABEL_NODE_POOL, FINALIZER_TERMINATION, OTHER_CLASS);
    add_node(world, "claimed",
             LABEL_NODE_POOL ": other, " LABEL_REGISTERED ": 'true', " LABEL_INITIALIZED ": 'true'",
             world_chance(world, 0.7));
}

static void setup(struct sim_world *world, void *state)
{
    if (world_chance(world, 0.2))
        add_node(world, "unmanaged", "", world_chance(world, 0.7));
    if (world_chance(world, 0.15))
        add_other_autoscalers_pool(world);
}

static bool is_foreign(const struct json *object)
{
    return *label_of(object, LABEL_FOREIGN);
}

static bool is_off_limits(const struct sim_world *world, const struct revision *revision)
{
    if (is_of(revision, "replicasets") || is_of(revision, "namespaces"))
        return true;
    if (is_of(revision, "pods"))
        return written_by(world, ROLE_AUTOSCALER) && begins_deletion(revision) &&
               is_foreign(world_get(world, "nodes", text_at(revision->object, "spec.nodeName")));
    return is_foreign(revision->before);
}

static void check(struct sim_world *world, void *state, const struct revision *revision)
{
    if (written_by(world, NULL) && is_off_limits(world, revision))
        world_fail(world, "ownership", "tenon wrote to %s/%s", revision->plural,
                   name_of(revision->object));
}

const struct part NEIGHBOURS = {.setup = setup, .check = check};
