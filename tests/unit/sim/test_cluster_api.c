/* Seeded stories of the autoscaler on Cluster API. Odd seeds use v1beta2, and even ones v1beta1.
 *
 * The MachineDeployment `small` starts with one Machine that tenon did not ask for, and which no
 * pod can use. Each further one holds two pods. */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "catalog/cluster_api.h"
#include "kube/capi/object.h"
#include "model/names.h"
#include "sim/actors.h"
#include "sim/cluster_api.h"
#include "sim/process.h"
#include "support/test.h"

#define DEFAULT_SEEDS 2
#define SIZE "cluster.x-k8s.io/cluster-api-autoscaler-node-group-"

struct run {
    struct testbed *bed;
    const char *version;
    struct cluster_api api;
    struct process *process;
    uint32_t restarts;
    struct rng rng;
    const char *elder; /* the key of the Machine that was there first */
    uint32_t raised;   /* replicas, over all MachineDeployments */
    uint32_t lowered;
    bool kill_on_scale; /* in the instant after each change to replicas */
    bool doomed;
};

static const struct fault_rates stormy = {
    .fates = {[FATE_REPLY_LOST] = 0.15,
              [FATE_REPLY_SLOW] = 0.1,
              [FATE_REQUEST_LOST] = 0.05,
              [FATE_APPLIED_LATE] = 0.1},
    .spare_leases = true,
    .watch_lag_max_ms = 4 * SECOND_MS,
    .watch_drops = 0.01,
};

static void on_commit(void *context, const struct revision *revision)
{
    struct run *run = context;

    if (!revision->before || !text_equal(revision->plural, "machinedeployments"))
        return;

    int64_t change = json_int_or(json_at(revision->object, "spec.replicas"), 0) -
                     json_int_or(json_at(revision->before, "spec.replicas"), 0);

    run->raised += (uint32_t)MAX(change, 0);
    run->lowered += (uint32_t)MAX(-change, 0);
    run->doomed |= change && run->kill_on_scale;
}

static void restart(struct run *run)
{
    AUTO_FREE char *identity = xprintf("tenon-%u", run->restarts++);

    process_kill(run->process);
    run->process = process_start_on_cluster_api(run->bed, identity);
    run->doomed = false;
}

static void pass(struct run *run, int64_t duration_ms)
{
    int64_t step_ms = run->kill_on_scale ? 1 : SECOND_MS;

    for (; duration_ms > 0; duration_ms -= step_ms) {
        fake_platform_run(run->bed->fake, MIN(duration_ms, step_ms));
        if (run->process->exited || run->doomed)
            restart(run);
    }
}

#define AWAIT(run, limit_ms, condition)                                       \
    for (int64_t waited_ms = 0; !(condition); waited_ms += SECOND_MS) {       \
        if (waited_ms > (limit_ms))                                           \
            fail_msg("seed %d: never %s", (int)(run)->bed->seed, #condition); \
        pass(run, SECOND_MS);                                                 \
    }

static uint32_t count(const struct run *run, const char *plural)
{
    return testbed_count(run->bed, plural);
}

static uint32_t count_with(const struct run *run, const char *plural, const char *type,
                           const char *reason)
{
    SCOPED_ARENA(arena);
    struct api_list objects = api_store_list(run->bed->store, plural, &arena);
    uint32_t found = 0;

    VEC_EACH(revision, &objects)
        JSON_EACH(condition, json_at((*revision)->object, "status.conditions"))
            found += text_equal(json_string(json_get(condition, "type")), type) &&
                     text_equal(json_string(json_get(condition, reason ? "reason" : "status")),
                                reason ? reason : "True");
    return found;
}

static const struct json *first(const struct run *run, const char *plural)
{
    SCOPED_ARENA(arena);

    return api_store_list(run->bed->store, plural, &arena).items[0]->object;
}

static const struct json *deployment(const struct run *run, const char *name)
{
    return api_store_get(run->bed->store, (struct api_key){"machinedeployments", "default", name});
}

static int64_t replicas(const struct run *run, const char *name)
{
    return json_int_or(json_at(deployment(run, name), "spec.replicas"), -1);
}

static void edit_deployment(struct run *run, const char *name, const char *annotations,
                            const char *spec)
{
    testbed_apply(run->bed, "machinedeployments",
                  "{apiVersion: " CAPI_GROUP "/%s, kind: MachineDeployment, spec: {%s},"
                  " metadata: {name: %s, namespace: default, labels: {" LABEL_MEMBER
                  ": ''}, annotations: {%s}}}",
                  run->version, spec, name, annotations);
}

static void add_deployment(struct run *run, const char *name, const char *cluster,
                           const char *annotations)
{
    bool old = text_equal(run->version, "v1beta1");
    AUTO_FREE char *spec =
        xprintf("clusterName: %s, replicas: 0, template: {spec: {version: one, infrastructureRef:"
                " {%s: infrastructure." CAPI_GROUP "%s, kind: MetalMachineTemplate, name: metal}}}",
                cluster, old ? "apiVersion" : "apiGroup", old ? "/v1beta1" : "");

    edit_deployment(run, name, annotations, spec);
}

static void edit_class(struct run *run, const char *annotations)
{
    testbed_apply(run->bed, "clusterapinodeclasses",
                  "{apiVersion: karpenter.cluster.x-k8s.io/v1alpha1, kind: ClusterAPINodeClass,"
                  " metadata: {name: main, annotations: {%s}}, spec: {}}",
                  annotations);
}

static void scale(struct run *run, uint32_t pods)
{
    testbed_apply(
        run->bed, "replicasets",
        "{metadata: {name: web, namespace: default}, spec: {replicas: %u, template: {spec: {"
        " nodeSelector: {" LABEL_NODE_POOL ": main},"
        " containers: [{name: web, resources: {requests: {cpu: 800m}}}]}}}}",
        pods);
}

static bool is_settled(const struct run *run, uint32_t pods, uint32_t claims)
{
    return count(run, "pods") == pods && count_with(run, "pods", "Ready", NULL) == pods &&
           count(run, "nodeclaims") == claims &&
           count_with(run, "nodeclaims", "Initialized", NULL) == claims &&
           count(run, "machines") == claims + 1 && count(run, "nodes") == claims + 1;
}

/* Ends the faults, and waits for the cluster to come right and stay so. */
static void settle(struct run *run, uint32_t pods, uint32_t claims)
{
    run->bed->faults->rates = (struct fault_rates){0};
    AWAIT(run, 10 * MINUTE_MS, is_settled(run, pods, claims));
    run->kill_on_scale = false;
    pass(run, 75 * SECOND_MS);
    assert_true(is_settled(run, pods, claims));
    assert_int_equal(run->api.unasked, 0);
    if (run->elder)
        assert_non_null(
            api_store_get(run->bed->store, (struct api_key){"machines", "default", run->elder}));
    if (!claims)
        assert_null(capi_annotation(deployment(run, "small"), ANNOTATION_CLAIMS));
}

static void play(void **story)
{
    struct seeds seeds = testbed_seeds(DEFAULT_SEEDS);

    for (uint64_t seed = seeds.first; seed <= seeds.last; seed++) {
        struct run run = {testbed_new(seed), seed % 2 ? "v1beta2" : "v1beta1", .rng = {seed << 32}};
        struct actors *actors = actors_new(run.bed->store);

        cluster_api_init(&run.api, run.bed, run.version);
        add_deployment(&run, "small", "main", "");
        edit_deployment(&run, "small", "", "replicas: 1");
        edit_class(&run, "");
        testbed_apply(
            run.bed, "nodepools",
            "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: main}, spec: {"
            " disruption: {consolidateAfter: 10s, budgets: [{nodes: 100%%}]},"
            " template: {spec: {requirements: [], nodeClassRef:"
            " {group: karpenter.cluster.x-k8s.io, kind: ClusterAPINodeClass, name: main}}}}}");
        restart(&run);
        AWAIT(&run, MINUTE_MS,
              count_with(&run, "nodepools", "Ready", NULL) && count(&run, "nodes"));
        run.elder = capi_name(first(&run, "machines"));
        api_store_listen(run.bed->store, on_commit, &run);

        ((void (*)(struct run *)) * story)(&run);

        process_kill(run.process);
        cluster_api_done(&run.api);
        actors_free(actors);
        testbed_free(run.bed);
    }
}

static void kills_right_after_scaling_add_and_remove_each_replica_once(struct run *run)
{
    run->kill_on_scale = true;
    scale(run, 4);
    settle(run, 4, 2);
    run->kill_on_scale = true;
    scale(run, 0);
    settle(run, 0, 0);
    assert_true(run->restarts >= 3);
    assert_int_equal(run->raised, 2);
    assert_int_equal(run->lowered, 2);
    assert_int_equal(testbed_count_created(run->bed, "machines"), 3);
}

static void weather(struct run *run, uint32_t pods)
{
    run->bed->faults->rates = stormy;
    scale(run, pods);
    for (int i = 0; i < 3; i++) {
        pass(run, (int64_t)rng_below(&run->rng, 50 * SECOND_MS));
        restart(run);
    }
    settle(run, pods, (pods + 1) / 2);
}

static void lost_replies_and_kills_leak_nothing(struct run *run)
{
    add_deployment(run, "other", "main", "");
    weather(run, 8);
    weather(run, 1);
    weather(run, 0);
    assert_int_equal(run->raised, run->lowered);
    assert_true(run->raised <= testbed_count_created(run->bed, "nodeclaims"));
}

static void sizes_taints_pauses_and_clusters_limit_the_choice(struct run *run)
{
    add_deployment(run, "tainted", "main",
                   "tenon.sh/price: '0.001', capacity.cluster-autoscaler.kubernetes.io/taints: "
                   "'a=b:NoSchedule'");
    add_deployment(run, "paused", "main", "tenon.sh/price: '0.001', cluster.x-k8s.io/paused: ''");
    add_deployment(run, "foreign", "elsewhere", "tenon.sh/price: '0.001'");
    add_deployment(run, "cheap", "main", "tenon.sh/price: '0.01', " SIZE "max-size: '2'");
    edit_deployment(run, "small", SIZE "min-size: '2'", "");
    pass(run, SECOND_MS);
    scale(run, 10);
    settle(run, 10, 5);
    assert_int_equal(replicas(run, "cheap"), 2);
    assert_int_equal(replicas(run, "small"), 4);
    assert_int_equal(testbed_count_created(run->bed, "nodeclaims"), 5);

    scale(run, 0);
    settle(run, 0, 1);
    assert_int_equal(replicas(run, "small"), 2);
    assert_int_equal(testbed_count_created(run->bed, "machines"), 6);
}

static void a_paused_cluster_keeps_its_nodes(struct run *run)
{
    scale(run, 2);
    settle(run, 2, 1);
    testbed_apply(run->bed, "clusters",
                  "{metadata: {name: main, namespace: default}, spec: {paused: true}}");
    scale(run, 0);
    settle(run, 0, 1);
    testbed_apply(run->bed, "clusters",
                  "{metadata: {name: main, namespace: default}, spec: {paused: false}}");
    settle(run, 0, 0);
}

static void a_slow_boot_is_waited_for_if_the_class_says_so(struct run *run)
{
    edit_class(run, ANNOTATION_LAUNCH_TIMEOUT ": 20m");
    run->api.boot_ms = 17 * MINUTE_MS;
    scale(run, 2);
    pass(run, 16 * MINUTE_MS);
    restart(run);
    assert_int_equal(count_with(run, "nodeclaims", "Launched", "Provisioning"), 1);
    settle(run, 2, 1);
    assert_int_equal(testbed_count_created(run->bed, "nodeclaims"), 1);
}

static void a_machine_that_never_boots_is_removed_and_another_kind_is_tried(struct run *run)
{
    edit_class(run, ANNOTATION_LAUNCH_TIMEOUT ": 30s");
    add_deployment(run, "dear", "main", "tenon.sh/price: '9'");
    run->api.boot_ms = HOUR_MS;
    scale(run, 2);
    AWAIT(run, 2 * MINUTE_MS, replicas(run, "dear") == 1 && replicas(run, "small") == 1);
    run->api.boot_ms = 0;
    settle(run, 2, 1);
}

static void an_order_that_is_never_filled_is_withdrawn(struct run *run)
{
    run->api.barren = true;
    scale(run, 2);
    AWAIT(run, MINUTE_MS, replicas(run, "small") == 2);
    scale(run, 0);
    pass(run, SECOND_MS);
    testbed_delete(run->bed, "nodeclaims", capi_name(first(run, "nodeclaims")));
    settle(run, 0, 0);
    assert_int_equal(replicas(run, "small"), 1);
}

static void a_remediated_machine_gets_an_heir(struct run *run)
{
    scale(run, 2);
    settle(run, 2, 1);
    testbed_delete(run->bed, "machines",
                   capi_annotation(first(run, "nodeclaims"), ANNOTATION_MACHINE));
    weather(run, 2);
    weather(run, 0);
}

static void a_rollout_leaves_as_many_claims_as_before(struct run *run)
{
    scale(run, 4);
    settle(run, 4, 2);
    run->elder = NULL;
    edit_deployment(run, "small", "", "template: {spec: {version: two}}");
    pass(run, MINUTE_MS);
    settle(run, 4, 2);
    assert_int_equal(count_with(run, "nodeclaims", "Drifted", NULL), 0);
    scale(run, 0);
    settle(run, 0, 0);
}

static void the_machine_of_a_vanished_claim_is_collected(struct run *run)
{
    run->api.boot_ms = HOUR_MS;
    scale(run, 2);
    AWAIT(run, MINUTE_MS, count(run, "machines") == 2);
    scale(run, 0);
    process_kill(run->process);
    run->process = NULL;

    const char *claim = capi_name(first(run, "nodeclaims"));

    testbed_apply(run->bed, "nodeclaims", "{metadata: {name: %s, finalizers: []}}", claim);
    testbed_delete(run->bed, "nodeclaims", claim);
    restart(run);
    settle(run, 0, 0);
}

/* Whenever the Machine gets its provider ID, among the lists and the attempts to remove it. */
static void a_claim_that_is_forced_out_loses_its_machine_soon_and_quietly(struct run *run)
{
    FILE *usual = run->bed->log.stream;
    AUTO_FREE char *log = NULL;
    size_t length = 0;

    run->bed->log.stream = open_memstream(&log, &length);
    restart(run);
    for (int64_t boot_ms = 28 * SECOND_MS; boot_ms <= MINUTE_MS; boot_ms += 8 * SECOND_MS) {
        run->api.boot_ms = boot_ms;
        scale(run, 2);
        AWAIT(run, MINUTE_MS, count(run, "machines") == 2);

        const char *claim = capi_name(first(run, "nodeclaims"));

        scale(run, 0);
        pass(run, SECOND_MS);
        testbed_delete(run->bed, "nodeclaims", claim);
        testbed_apply(run->bed, "nodeclaims", "{metadata: {name: %s, finalizers: []}}", claim);
        AWAIT(run, 65 * SECOND_MS, replicas(run, "small") == 1);
        settle(run, 0, 0);
    }
    process_kill(run->process);
    run->process = NULL;
    fclose(run->bed->log.stream);
    run->bed->log.stream = usual;
    assert_null(strstr(log, "level=ERROR"));
}

static void a_claim_without_an_entry_is_matched_by_provider_id(struct run *run)
{
    scale(run, 2);
    settle(run, 2, 1);
    edit_deployment(run, "small", ANNOTATION_CLAIMS ": null", "");
    scale(run, 0);
    settle(run, 0, 0);
}

static void at_the_minimum_a_deleted_claim_has_its_machine_replaced(struct run *run)
{
    edit_deployment(run, "small", SIZE "min-size: '2'", "");
    scale(run, 2);
    settle(run, 2, 1);
    scale(run, 0);
    pass(run, SECOND_MS);
    testbed_delete(run->bed, "nodeclaims", capi_name(first(run, "nodeclaims")));
    pass(run, 3 * MINUTE_MS);
    assert_int_equal(count(run, "nodeclaims"), 0);
    assert_int_equal(run->lowered, 0);
    assert_int_equal(testbed_count_created(run->bed, "machines"), 3);
    assert_int_equal(count(run, "machines"), 2);
}

static void a_marked_stranger_holds_up_a_removal(struct run *run)
{
    static const char mark[] = "{metadata: {name: %s, namespace: default, annotations: {%s: %s}}}";

    scale(run, 2);
    settle(run, 2, 1);
    testbed_apply(run->bed, "machines", mark, run->elder, CAPI_DELETE_MACHINE_ANNOTATION, "now");
    scale(run, 0);
    pass(run, 90 * SECOND_MS);
    assert_int_equal(run->lowered, 0);
    testbed_apply(run->bed, "machines", mark, run->elder, CAPI_DELETE_MACHINE_ANNOTATION, "null");
    settle(run, 0, 0);
}

static void a_machine_that_its_set_passes_over_is_deleted(struct run *run)
{
    scale(run, 2);
    settle(run, 2, 1);
    run->api.barren = true;
    edit_deployment(run, "small", "", "replicas: 3");
    scale(run, 0);
    settle(run, 0, 0);
    assert_int_equal(replicas(run, "small"), 2);
}

static void a_machine_that_a_user_scales_away_gets_no_heir(struct run *run)
{
    scale(run, 2);
    settle(run, 2, 1);
    scale(run, 0);
    pass(run, SECOND_MS);
    edit_deployment(run, "small", "", "replicas: 1");
    testbed_delete(run->bed, "machines",
                   capi_annotation(first(run, "nodeclaims"), ANNOTATION_MACHINE));
    settle(run, 0, 0);
    assert_int_equal(run->lowered, 1);
    assert_int_equal(testbed_count_created(run->bed, "nodeclaims"), 1);
}

static void a_removal_waits_for_a_rollout(struct run *run)
{
    scale(run, 2);
    settle(run, 2, 1);
    run->elder = NULL;
    run->api.boot_ms = HOUR_MS;
    edit_deployment(run, "small", "", "template: {spec: {version: two}}");
    scale(run, 0);
    pass(run, MINUTE_MS);
    assert_null(json_at(first(run, "nodeclaims"), "metadata.deletionTimestamp"));
    testbed_delete(run->bed, "nodeclaims", capi_name(first(run, "nodeclaims")));
    pass(run, MINUTE_MS);
    assert_int_equal(run->lowered, 0);
    run->api.boot_ms = 0;
    settle(run, 0, 0);
}

static bool class_says(const struct run *run, const char *text)
{
    const struct json *ready =
        json_first(json_at(first(run, "clusterapinodeclasses"), "status.conditions"));

    return strstr(json_string_or(json_get(ready, "message"), ""), text);
}

static void the_class_says_what_is_wrong(struct run *run)
{
    edit_deployment(run, "small", SIZE "max-size: lots", "");
    AWAIT(run, MINUTE_MS, class_says(run, "small is left out: annotation " SIZE "max-size"));
    edit_class(run, ANNOTATION_REGISTRATION_TIMEOUT ": soon");
    AWAIT(run, MINUTE_MS, class_says(run, ANNOTATION_REGISTRATION_TIMEOUT));
    assert_int_equal(count_with(run, "clusterapinodeclasses", "Ready", NULL), 0);
    testbed_delete(run->bed, "clusters", "default/main");
    AWAIT(run, MINUTE_MS, class_says(run, "no Cluster default/main"));
}

#define STORY(story)                           \
    {                                          \
#story, play, .initial_state = (story) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(kills_right_after_scaling_add_and_remove_each_replica_once),
        STORY(lost_replies_and_kills_leak_nothing),
        STORY(sizes_taints_pauses_and_clusters_limit_the_choice),
        STORY(a_paused_cluster_keeps_its_nodes),
        STORY(a_slow_boot_is_waited_for_if_the_class_says_so),
        STORY(a_machine_that_never_boots_is_removed_and_another_kind_is_tried),
        STORY(an_order_that_is_never_filled_is_withdrawn),
        STORY(a_remediated_machine_gets_an_heir),
        STORY(a_rollout_leaves_as_many_claims_as_before),
        STORY(the_machine_of_a_vanished_claim_is_collected),
        STORY(a_claim_that_is_forced_out_loses_its_machine_soon_and_quietly),
        STORY(a_claim_without_an_entry_is_matched_by_provider_id),
        STORY(at_the_minimum_a_deleted_claim_has_its_machine_replaced),
        STORY(a_marked_stranger_holds_up_a_removal),
        STORY(a_machine_that_its_set_passes_over_is_deleted),
        STORY(a_machine_that_a_user_scales_away_gets_no_heir),
        STORY(a_removal_waits_for_a_rollout),
        STORY(the_class_says_what_is_wrong),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
