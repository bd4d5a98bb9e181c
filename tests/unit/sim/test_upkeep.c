/* What happens to claims as time passes: marks, expiry, repair, interruption and collection.
 *
 * Each pod needs a node of its own, and the pool's budget forbids voluntary disruption. */
#include "base/alloc.h"
#include "base/text.h"
#include "kube/resource.h"
#include "sim/actors.h"
#include "sim/process.h"
#include "support/test.h"

#define CLAIMS "nodeclaims"
#define NODES "nodes"
#define INSTANCES "configmaps"
#define NODE_COUNT 5

struct run {
    struct testbed *bed;
    struct actors *actors;
    struct process *process;
    const struct json *claims[NODE_COUNT]; /* as they were once the cluster was up */
};

static void pass(struct run *run, int64_t duration_ms)
{
    fake_platform_run(run->bed->fake, duration_ms);
    assert_false(run->process->exited);
}

static void scale(struct run *run, int replicas)
{
    testbed_apply(run->bed, "replicasets",
                  "{metadata: {name: web, namespace: default}, spec: {replicas: %d, template:"
                  " {spec: {containers: [{name: web, resources: {requests: {cpu: 1200m}}}]}}}}",
                  replicas);
}

static int setup(void **state)
{
    SCOPED_ARENA(arena);
    struct run *run = *state = NEW(struct run);

    run->bed = testbed_new(1);
    run->actors = actors_new(run->bed->store);
    testbed_apply(run->bed, "ec2nodeclasses",
                  "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: main},"
                  " spec: {role: node, amiFamily: AL2023}}");
    testbed_apply(run->bed, "nodepools",
                  "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: main}, spec: {"
                  " disruption: {consolidateAfter: 1m, budgets: [{nodes: '0'}]}, template: {spec: {"
                  "  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: main},"
                  "  expireAfter: 30m, requirements: [{key: node.kubernetes.io/instance-type,"
                  "   operator: In, values: [c5.large, m5.large]}]}}}}");
    run->process = process_start(run->bed, "first");
    scale(run, NODE_COUNT);
    pass(run, 2 * MINUTE_MS);

    struct api_list claims = api_store_list(run->bed->store, CLAIMS, &arena);

    assert_int_equal(claims.count, NODE_COUNT);
    for (uint32_t i = 0; i < NODE_COUNT; i++)
        run->claims[i] = claims.items[i]->object;
    return 0;
}

static int teardown(void **state)
{
    struct run *run = *state;

    process_kill(run->process);
    actors_free(run->actors);
    testbed_free(run->bed);
    free(run);
    return 0;
}

static const char *claim_name(const struct run *run, int index)
{
    return kube_metadata(run->claims[index], "name");
}

static const char *node_name(const struct run *run, int index)
{
    return json_string(json_at(run->claims[index], "status.nodeName"));
}

static const char *instance_key(const struct run *run, int index, struct arena *arena)
{
    return arena_printf(arena, "kube-system/tenon-sim-%s",
                        kube_metadata(run->claims[index], "uid"));
}

/* How many of the first claims are still there and not being deleted. */
static int survivors(const struct run *run)
{
    int count = 0;

    for (int i = 0; i < NODE_COUNT; i++) {
        const struct json *claim = testbed_get(run->bed, CLAIMS, claim_name(run, i));

        count += claim && !json_at(claim, "metadata.deletionTimestamp");
    }
    return count;
}

static int marked(const struct run *run, const char *type, const char *reason)
{
    int count = 0;

    for (int i = 0; i < NODE_COUNT; i++)
        JSON_EACH(mark,
                  json_at(testbed_get(run->bed, CLAIMS, claim_name(run, i)), "status.conditions"))
            count += text_equal(json_string(json_get(mark, "type")), type) &&
                     (!reason || text_equal(json_string(json_get(mark, "reason")), reason));
    return count;
}

static void annotate(struct run *run, const char *plural, const char *name, const char *yaml)
{
    testbed_apply(run->bed, plural, "{metadata: {name: %s, annotations: {%s}}}", name, yaml);
}

static void make_unready(struct run *run, int index, int64_t since_ms)
{
    testbed_apply(run->bed, NODES,
                  "{metadata: {name: %s}, status: {conditions: [{type: Ready, status: 'False',"
                  " reason: Broken, lastTransitionTime: '%s'}]}}",
                  node_name(run, index),
                  time_format(platform_now_ms(&run->bed->fake->platform) - since_ms).text);
}

static void force_remove(struct run *run, const char *plural, const char *name)
{
    testbed_apply(run->bed, plural, "{metadata: {name: %s, finalizers: []}}", name);
    testbed_delete(run->bed, plural, name);
}

/* Otherwise Kubernetes would delete the Node along with its owner. */
static void orphan(struct run *run, int index)
{
    testbed_apply(run->bed, NODES, "{metadata: {name: %s, ownerReferences: []}}",
                  node_name(run, index));
    force_remove(run, CLAIMS, claim_name(run, index));
}

static void label_template(struct run *run, const char *labels)
{
    testbed_apply(run->bed, "nodepools",
                  "{metadata: {name: main}, spec: {template: {metadata: {labels: %s}}}}", labels);
    pass(run, 5 * SECOND_MS);
}

/* The second pod event comes within the gap between writes. */
static void a_node_is_consolidatable_only_after_its_last_pod_event(void **state)
{
    struct run *run = *state;

    assert_int_equal(marked(run, "Consolidatable", NULL), NODE_COUNT);
    testbed_apply(run->bed, "pods",
                  "{metadata: {name: brief, namespace: default},"
                  " spec: {nodeName: %s, containers: [{name: brief}]}}",
                  node_name(run, 0));
    pass(run, 8 * SECOND_MS);
    assert_int_equal(marked(run, "Consolidatable", NULL), NODE_COUNT - 1);
    testbed_delete(run->bed, "pods", "default/brief");
    pass(run, MINUTE_MS - 1);
    assert_int_equal(marked(run, "Consolidatable", NULL), NODE_COUNT - 1);
    pass(run, 3 * SECOND_MS);
    assert_int_equal(marked(run, "Consolidatable", NULL), NODE_COUNT);
}

static void a_foreign_hash_drifts_nothing_until_an_edit(void **state)
{
    static const char stamp[] = "karpenter.sh/nodepool-hash: '7', tenon.sh/seen-hash: null";
    struct run *run = *state;

    process_kill(run->process);
    annotate(run, "nodepools", "main", stamp);
    for (int i = 0; i < NODE_COUNT; i++)
        annotate(run, CLAIMS, claim_name(run, i), stamp);
    run->process = process_start(run->bed, "second");
    pass(run, MINUTE_MS);
    assert_int_equal(marked(run, "Drifted", NULL), 0);

    label_template(run, "{team: a}");
    assert_int_equal(marked(run, "Drifted", "NodePoolDrifted"), NODE_COUNT);
    label_template(run, "null");
    assert_int_equal(marked(run, "Drifted", NULL), 0);
}

static void rotation_precedes_expiry_which_a_pause_holds(void **state)
{
    struct run *run = *state;

    annotate(run, "nodepools", "main", "tenon.sh/rotate-before: 10m, tenon.sh/pause: 'true'");
    pass(run, 17 * MINUTE_MS);
    assert_int_equal(marked(run, "Drifted", NULL), 0);
    pass(run, 2 * MINUTE_MS);
    assert_int_equal(marked(run, "Drifted", "RotationDue"), NODE_COUNT);
    pass(run, 11 * MINUTE_MS);
    assert_int_equal(survivors(run), NODE_COUNT);
    annotate(run, "nodepools", "main", "tenon.sh/pause: null");
    pass(run, 5 * SECOND_MS);
    assert_int_equal(survivors(run), 0);
}

static void repair_waits_out_an_outbreak(void **state)
{
    struct run *run = *state;

    make_unready(run, 0, 29 * MINUTE_MS);
    pass(run, 50 * SECOND_MS);
    make_unready(run, 1, 0);
    pass(run, 3 * MINUTE_MS);
    assert_int_equal(survivors(run), NODE_COUNT);
    testbed_apply(run->bed, NODES,
                  "{metadata: {name: %s}, status: {conditions: [{type: Ready, status: 'True'}]}}",
                  node_name(run, 1));
    pass(run, 3 * MINUTE_MS);
    assert_int_equal(survivors(run), NODE_COUNT - 1);
    assert_null(testbed_get(run->bed, CLAIMS, claim_name(run, 0)));
}

static void an_interruption_outlasts_failed_writes_and_a_crash(void **state)
{
    struct run *run = *state;

    run->bed->faults->rates = (struct fault_rates){{[FATE_DENIED] = 1}, "DELETE", CLAIMS};
    annotate(run, NODES, node_name(run, 0), "tenon.sh/sim-interrupt: spot_interrupted");
    pass(run, 10 * SECOND_MS);
    assert_int_equal(survivors(run), NODE_COUNT);
    process_kill(run->process);
    run->bed->faults->rates = (struct fault_rates){0};
    run->process = process_start(run->bed, "second");
    pass(run, MINUTE_MS);
    assert_int_equal(survivors(run), NODE_COUNT - 1);
}

static void only_a_dead_machine_costs_its_claim(void **state)
{
    SCOPED_ARENA(arena);
    struct run *run = *state;

    for (int i = 0; i < NODE_COUNT; i++)
        annotate(run, NODES, node_name(run, i), "tenon.sh/sim-hidden: 'true'");
    pass(run, 10 * MINUTE_MS);
    make_unready(run, 1, 0);
    pass(run, 15 * SECOND_MS);
    annotate(run, NODES, node_name(run, 1), "tenon.sh/sim-hidden: null");
    pass(run, 2 * MINUTE_MS);
    assert_int_equal(survivors(run), NODE_COUNT);

    testbed_delete(run->bed, INSTANCES, instance_key(run, 1, &arena));
    pass(run, 2 * MINUTE_MS);
    assert_int_equal(survivors(run), NODE_COUNT - 1);
    assert_null(testbed_get(run->bed, NODES, node_name(run, 1)));
}

static void claims_follow_their_nodes_but_slowly_if_many_go(void **state)
{
    struct run *run = *state;

    force_remove(run, NODES, node_name(run, 0));
    pass(run, 2 * MINUTE_MS);
    assert_int_equal(survivors(run), NODE_COUNT - 1);
    for (int i = 1; i < NODE_COUNT; i++)
        force_remove(run, NODES, node_name(run, i));
    pass(run, 14 * MINUTE_MS);
    assert_int_equal(survivors(run), NODE_COUNT - 1);
    pass(run, 2 * MINUTE_MS);
    assert_int_equal(survivors(run), 0);
}

static void a_leak_is_collected_but_not_a_fleet_without_claims(void **state)
{
    SCOPED_ARENA(arena);
    struct run *run = *state;

    orphan(run, 0);
    pass(run, 3 * MINUTE_MS);
    assert_null(testbed_get(run->bed, INSTANCES, instance_key(run, 0, &arena)));
    assert_null(testbed_get(run->bed, NODES, node_name(run, 0)));
    for (int i = 1; i < NODE_COUNT; i++)
        orphan(run, i);
    pass(run, 10 * MINUTE_MS);
    for (int i = 1; i < NODE_COUNT; i++) {
        assert_non_null(testbed_get(run->bed, INSTANCES, instance_key(run, i, &arena)));
        assert_non_null(testbed_get(run->bed, NODES, node_name(run, i)));
    }
}

static void launches_that_land_after_their_claims_are_collected(void **state)
{
    SCOPED_ARENA(arena);
    struct run *run = *state;
    struct api_list records = api_store_list(run->bed->store, INSTANCES, &arena);

    scale(run, 0);
    for (int i = 0; i < NODE_COUNT; i++)
        testbed_delete(run->bed, CLAIMS, kube_metadata(run->claims[i], "name"));
    pass(run, 2 * MINUTE_MS);
    assert_int_equal(testbed_count(run->bed, INSTANCES), 0);

    VEC_EACH(record, &records)
        assert_true(api_succeeded(api_store_create(
            run->bed->store, api_key_of(INSTANCES, (*record)->object), (*record)->object)));
    pass(run, 3 * MINUTE_MS);
    assert_int_equal(testbed_count_created(run->bed, NODES), 2 * NODE_COUNT);
    assert_int_equal(testbed_count(run->bed, INSTANCES), 0);
}

#define STORY(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(a_node_is_consolidatable_only_after_its_last_pod_event),
        STORY(a_foreign_hash_drifts_nothing_until_an_edit),
        STORY(rotation_precedes_expiry_which_a_pause_holds),
        STORY(repair_waits_out_an_outbreak),
        STORY(an_interruption_outlasts_failed_writes_and_a_crash),
        STORY(only_a_dead_machine_costs_its_claim),
        STORY(claims_follow_their_nodes_but_slowly_if_many_go),
        STORY(a_leak_is_collected_but_not_a_fleet_without_claims),
        STORY(launches_that_land_after_their_claims_are_collected),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
