/* Seeded scenarios: whatever the network does, each node that is needed is launched once.
 *
 * The pool has one type, which holds two pods, so the right number of claims is known. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/resource.h"
#include "sim/actors.h"
#include "sim/invariants.h"
#include "sim/process.h"
#include "support/test.h"

#define DEFAULT_SEEDS 5
#define SETTLE_LIMIT_MS (10 * MINUTE_MS)

struct run {
    struct testbed *bed;
    struct fault_rates *rates;
    struct actors *actors;
    struct invariants invariants;
    struct process *process;
    uint32_t restarts;
    struct rng rng;
    uint32_t replicas;
};

static void apply_pool(struct testbed *bed)
{
    testbed_apply(bed, "ec2nodeclasses",
                  "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: main},"
                  " spec: {role: node, amiSelectorTerms: [{alias: al2023@latest}]}}");
    testbed_apply(bed, "nodepools",
                  "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: main},"
                  " spec: {template: {spec: {"
                  "  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: main},"
                  "  requirements: [{key: node.kubernetes.io/instance-type, operator: In,"
                  "                  values: [c5.large]}]}}}}");
}

static void add_pods(struct run *run)
{
    uint32_t nodes_before = (run->replicas + 1) / 2;

    run->replicas += 1 + (uint32_t)rng_below(&run->rng, 4);
    run->invariants.claims_needed += (run->replicas + 1) / 2 - nodes_before;
    testbed_apply(run->bed, "replicasets",
                  "{metadata: {name: web, namespace: default}, spec: {replicas: %u, template:"
                  " {spec: {containers: [{name: web, resources: {requests: {cpu: 800m}}}]}}}}",
                  run->replicas);
}

static void expect(const struct run *run, bool holds, const struct error *err)
{
    if (!holds)
        fail_msg("seed %" PRIu64 ", at %s: %s", run->bed->seed,
                 time_format(platform_now_ms(&run->bed->fake->platform)).text, err->text);
}

static void restart(struct run *run)
{
    AUTO_FREE char *identity = xprintf("tenon-%u", run->restarts++);

    process_kill(run->process);
    run->process = process_start(run->bed, identity);
}

/* Lets time pass, and starts tenon again whenever it exits. */
static void pass(struct run *run, int64_t duration_ms)
{
    for (; duration_ms > 0; duration_ms -= SECOND_MS) {
        fake_platform_run(run->bed->fake, MIN(duration_ms, SECOND_MS));
        if (run->process->exited)
            restart(run);
    }
    expect(run, run->invariants.broken.kind == ERROR_NONE, &run->invariants.broken);
}

static void pass_up_to(struct run *run, int64_t limit_ms)
{
    pass(run, (int64_t)rng_below(&run->rng, (uint64_t)limit_ms));
}

/* Ends the faults, and waits for the cluster to come right and stay so. */
static void settle(struct run *run)
{
    struct error err;

    *run->rates = (struct fault_rates){0};
    pass(run, SECOND_MS);
    for (int64_t waited_ms = 0; !invariants_settled(&run->invariants, &err);
         waited_ms += SECOND_MS) {
        expect(run, waited_ms < SETTLE_LIMIT_MS, &err);
        pass(run, SECOND_MS);
    }
    /* Long enough for every late request and lagging event to arrive. */
    pass(run, 2 * MINUTE_MS);
    expect(run, invariants_settled(&run->invariants, &err), &err);
    assert_int_equal(testbed_count(run->bed, "pods"), run->replicas);
}

static void run_seed(uint64_t seed, void (*story)(struct run *run))
{
    struct run run = {.bed = testbed_new(seed), .rng = {seed << 32}};

    run.rates = &run.bed->faults->rates;
    run.actors = actors_new(run.bed->store);
    invariants_watch(&run.invariants, run.bed);
    apply_pool(run.bed);
    restart(&run);
    pass(&run, 5 * SECOND_MS);

    story(&run);
    settle(&run);

    process_kill(run.process);
    actors_free(run.actors);
    testbed_free(run.bed);
}

static void run_seeds(void **story)
{
    struct seeds seeds = testbed_seeds(DEFAULT_SEEDS);

    for (uint64_t seed = seeds.first; seed <= seeds.last; seed++)
        run_seed(seed, *story);
}

/* Pods that keep coming make tenon plan again while its earlier claims are in doubt. */
static void add_pods_in_waves(struct run *run)
{
    for (int wave = 0; wave < 3; wave++) {
        add_pods(run);
        pass_up_to(run, 20 * SECOND_MS);
    }
    pass(run, MINUTE_MS);
}

static void a_calm_cluster_gets_the_nodes_it_needs(struct run *run)
{
    add_pods_in_waves(run);
}

/* Only claims lag, so the pods are seen to wait, and the reads that would settle it fail too. */
static void lost_create_replies_and_lagging_watches_cause_no_second_launch(struct run *run)
{
    *run->rates = (struct fault_rates){.plural = "nodeclaims",
                                       .fates = {[FATE_REPLY_LOST] = 0.7, [FATE_REPLY_SLOW] = 0.3}};
    run->bed->faults->next_write = FATE_REPLY_LOST;
    faults_lag_watches(run->bed->faults, 20 * SECOND_MS, 40 * SECOND_MS);
    add_pods_in_waves(run);
    assert_true(run->bed->faults->met[FATE_REPLY_LOST] > 0);
}

static void creations_that_land_late_cause_no_second_launch(struct run *run)
{
    *run->rates = (struct fault_rates){
        .method = "POST", .plural = "nodeclaims", .fates[FATE_APPLIED_LATE] = 0.9};
    faults_lag_watches(run->bed->faults, 0, 10 * SECOND_MS);
    add_pods_in_waves(run);
}

static const struct fault_rates stormy = {
    .fates = {[FATE_REPLY_LOST] = 0.1,
              [FATE_REPLY_SLOW] = 0.05,
              [FATE_REQUEST_LOST] = 0.05,
              [FATE_APPLIED_LATE] = 0.05},
    .spare_leases = true,
    .watch_lag_max_ms = 15 * SECOND_MS,
    .watch_drops = 0.02,
    .compactions = 0.1,
};

static void all_faults_at_once_cause_no_second_launch(struct run *run)
{
    *run->rates = stormy;
    add_pods_in_waves(run);
}

static void a_crash_in_mid_launch_causes_no_second_launch(struct run *run)
{
    *run->rates = (struct fault_rates){.method = "POST", .fates[FATE_REPLY_LOST] = 0.5};
    add_pods(run);
    pass(run, SECOND_MS);
    pass_up_to(run, 2 * SECOND_MS);
    restart(run);
    add_pods_in_waves(run);
}

/* A new leader cannot know of a creation that its predecessor sent and that has yet to land, so
 * it may make a claim too many. Each claim must still get one instance. */
static void changes_of_leader_leak_nothing(struct run *run)
{
    *run->rates = stormy;
    run->rates->spare_leases = false;
    run->invariants.claims_needed += 100;
    for (int i = 0; i < 3; i++) {
        add_pods(run);
        pass_up_to(run, 30 * SECOND_MS);
        restart(run);
    }
}

static void a_deleted_node_is_drained_and_replaced_once(struct run *run)
{
    SCOPED_ARENA(arena);

    add_pods(run);
    settle(run);

    const struct json *node = api_store_list(run->bed->store, "nodes", &arena).items[0]->object;

    *run->rates = stormy;
    run->invariants.claims_needed++;
    testbed_delete(run->bed, "nodes", kube_metadata(node, "name"));
    pass(run, MINUTE_MS);
}

#define STORY(story)                                \
    {                                               \
#story, run_seeds, .initial_state = (story) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(a_calm_cluster_gets_the_nodes_it_needs),
        STORY(lost_create_replies_and_lagging_watches_cause_no_second_launch),
        STORY(creations_that_land_late_cause_no_second_launch),
        STORY(all_faults_at_once_cause_no_second_launch),
        STORY(a_crash_in_mid_launch_causes_no_second_launch),
        STORY(changes_of_leader_leak_nothing),
        STORY(a_deleted_node_is_drained_and_replaced_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
