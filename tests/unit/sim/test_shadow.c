/* Stories about `tenon run --shadow`, on simulated time. The stage's leader stands for Karpenter.
 */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "cloud/sim/sim.h"
#include "kube/resource.h"
#include "sim/stage.h"
#include "support/test.h"

#define C5_LARGE 0.085
#define C5_4XLARGE 0.68
#define T3A_MEDIUM 0.0376

struct shadow {
    struct stage *stage;
    struct process *process;
    struct metrics *metrics;
    FILE *stream;
    char *log;
    size_t log_length;
};

static struct shadow *shadow_start(struct stage *stage)
{
    static const struct sim_options cloud = {0};
    struct shadow *shadow = NEW(struct shadow);
    struct process *process = NEW(struct process);
    struct error err;

    *shadow = (struct shadow){stage, process, metrics_new()};
    shadow->stream = open_memstream(&shadow->log, &shadow->log_length);
    interner_init(&process->interner);
    process->cluster = kube_cluster_new_take(
        &stage->bed->fake->platform, kube_config_new(TESTBED_SERVER),
        &(struct kube_cluster_options){.read_only = true, .log = {shadow->stream, LOG_LEVEL_INFO}});
    process->provider = sim_provider_new_take(process->cluster, kube_config_new(TESTBED_SERVER),
                                              &process->interner, &cloud, &err);
    assert_ok(process->provider, &err);
    process->autoscaler = autoscaler_new(&(struct autoscaler_options){
        process->cluster,
        process->provider,
        &process->interner,
        shadow->metrics,
        {DEFAULT_BATCH_IDLE_MS, DEFAULT_BATCH_MAX_MS, .shadow = true,
         .gated_on = stage->bed->gated_on, .gates = stage->bed->gates,
         .validation_delay_ms = DEFAULT_VALIDATION_DELAY_MS,
         .disruption = {.hold_adopted = HOLD_UNLESS_ALLOWED}},
    });
    fake_platform_run(stage->bed->fake, 5 * SECOND_MS);
    return shadow;
}

static uint32_t said(const struct shadow *shadow, const char *text)
{
    uint32_t count = 0;

    assert_int_equal(fflush(shadow->stream), 0);
    for (const char *at = shadow->log; (at = strstr(at, text)); at++)
        count++;
    return count;
}

static void shadow_end(struct shadow *shadow)
{
    assert_int_equal(said(shadow, "not sent"), 0);
    process_kill(shadow->process);
    metrics_free(shadow->metrics);
    fclose(shadow->stream);
    free(shadow->log);
    free(shadow);
}

static void pass(const struct shadow *shadow, int64_t duration_ms)
{
    fake_platform_run(shadow->stage->bed->fake, duration_ms);
}

/* `series` is as a scrape prints it, less the prefix. */
static void expect(const struct shadow *shadow, const char *series, double wanted)
{
    AUTO_FREE char *start = xprintf("\ntenon_shadow_%s ", series);
    SCOPED_BUF(page);

    metrics_write(shadow->metrics, &page);

    const char *line = strstr(buf_text(&page), start);
    double value = line ? strtod(line + strlen(start), NULL) : 0;

    assert_int_equal(fflush(shadow->stream), 0);
    if (fabs(value - wanted) > 1e-6)
        fail_msg("%s is %g, not %g\n%s", series, value, wanted, shadow->log);
}

static void expect_compared(const struct shadow *shadow, double karpenter, double tenon)
{
    expect(shadow, "compared_dollars_per_hour_total{launcher=\"karpenter\"}", karpenter);
    expect(shadow, "compared_dollars_per_hour_total{launcher=\"tenon\"}", tenon);
}

static void dismiss_leader(struct stage *stage)
{
    process_kill(stage->process);
    stage->process = NULL;
}

static void edit_claims(struct stage *stage, const char *annotations, const char *rest)
{
    SCOPED_ARENA(arena);
    struct api_list claims = api_store_list(stage->bed->store, "nodeclaims", &arena);

    VEC_EACH(claim, &claims)
        testbed_apply(stage->bed, "nodeclaims", "{metadata: {name: %s, annotations: %s}, %s}",
                      kube_metadata((*claim)->object, "name"), annotations, rest);
}

static void create_claim(struct stage *stage, const char *name)
{
    testbed_apply(stage->bed, "nodeclaims",
                  "{apiVersion: karpenter.sh/v1, kind: NodeClaim,"
                  " metadata: {name: %s, labels: {karpenter.sh/nodepool: main}},"
                  " spec: {requirements: [], nodeClassRef:"
                  "  {group: karpenter.k8s.aws, kind: EC2NodeClass, name: main}}}",
                  name);
}

static void launch_claim(struct stage *stage, const char *name, const char *type, int cpus)
{
    testbed_apply(
        stage->bed, "nodeclaims",
        "{metadata: {name: %s, labels: {node.kubernetes.io/instance-type: %s,"
        "  topology.kubernetes.io/zone: us-east-1a,"
        "  karpenter.sh/capacity-type: on-demand}},"
        " status: {providerID: 'aws:///%s', allocatable: {cpu: %d, memory: 3Gi, pods: 29},"
        "  conditions: [{type: Launched, status: 'True'}]}}",
        name, type, name, cpus);
}

static void a_launch_is_told_once_and_nothing_is_written(struct stage *stage)
{
    dismiss_leader(stage);

    struct shadow *shadow = shadow_start(stage);

    stage_edit_app(stage, "web", "{replicas: 4}");
    pass(shadow, 5 * SECOND_MS);

    uint32_t revisions = stage->bed->store->history.count;

    pass(shadow, HOUR_MS);
    assert_int_equal(stage->bed->store->history.count, revisions);
    assert_int_equal(said(shadow, "would launch"), 2);
    assert_int_equal(said(shadow, "would save"), 1);
    expect(shadow, "launch_dollars_per_hour", 2 * C5_LARGE);

    stage_edit_app(stage, "web", "{replicas: 0}");
    pass(shadow, MINUTE_MS);
    expect(shadow, "launch_dollars_per_hour", 0);
    shadow_end(shadow);
}

static void a_static_pool_is_told_of_both_ways(struct stage *stage)
{
    stage_scale(stage, "web", 4);
    dismiss_leader(stage);
    stage->bed->gates.static_capacity = true;

    struct shadow *shadow = shadow_start(stage);

    stage_edit_pool(stage, "main", "{replicas: 5}");
    pass(shadow, MINUTE_MS);
    expect(shadow, "launch_dollars_per_hour", 3 * C5_LARGE);
    stage_edit_pool(stage, "main", "{replicas: 1}");
    pass(shadow, 5 * MINUTE_MS);
    assert_int_equal(said(shadow, "would scale down"), 1);
    shadow_end(shadow);
}

static void a_dearer_launch_is_compared_though_it_came_first(struct stage *stage)
{
    dismiss_leader(stage);

    struct shadow *shadow = shadow_start(stage);

    stage_edit_app(stage, "web", "{replicas: 4}");
    pass(shadow, 3 * SECOND_MS);
    create_claim(stage, "theirs");
    pass(shadow, 4 * SECOND_MS);
    launch_claim(stage, "theirs", "c5.4xlarge", 16);
    pass(shadow, 10 * MINUTE_MS);
    expect_compared(shadow, C5_4XLARGE, 2 * C5_LARGE);
    expect(shadow, "launch_dollars_per_hour", 0);
    assert_int_equal(said(shadow, "compared a launch"), 1);
    assert_int_equal(said(shadow, "would launch"), 2);
    shadow_end(shadow);
}

static void pods_that_take_several_rounds_are_priced_once(struct stage *stage)
{
    dismiss_leader(stage);

    struct shadow *shadow = shadow_start(stage);

    stage_edit_app(stage, "web", "{replicas: 4}");
    pass(shadow, 3 * SECOND_MS);
    create_claim(stage, "no-capacity");
    pass(shadow, SECOND_MS);
    testbed_delete(stage->bed, "nodeclaims", "no-capacity");
    pass(shadow, 10 * SECOND_MS);
    expect_compared(shadow, 0, 0);
    assert_int_equal(said(shadow, "a launch failed"), 1);

    for (int i = 0; i < 2; i++) {
        create_claim(stage, i ? "second" : "first");
        launch_claim(stage, i ? "second" : "first", "c5.large", 2);
        pass(shadow, 10 * SECOND_MS);
    }
    expect_compared(shadow, 2 * C5_LARGE, 2 * C5_LARGE);
    shadow_end(shadow);
}

static void a_launch_without_a_price_is_not_counted(struct stage *stage)
{
    dismiss_leader(stage);

    struct shadow *shadow = shadow_start(stage);

    stage_edit_app(stage, "web", "{replicas: 2}");
    pass(shadow, 3 * SECOND_MS);
    create_claim(stage, "theirs");
    launch_claim(stage, "theirs", "z99.huge", 16);
    pass(shadow, MINUTE_MS);
    expect_compared(shadow, 0, 0);
    expect(shadow, "unpriced_nodes", 1);
    assert_int_equal(said(shadow, "cannot compare a launch"), 1);
    shadow_end(shadow);
}

static void beside_its_like_it_finds_no_saving(struct stage *stage)
{
    stage_scale(stage, "web", 2);

    struct shadow *shadow = shadow_start(stage);

    stage_scale(stage, "web", 6);
    stage_scale(stage, "web", 12);
    pass(shadow, MINUTE_MS);
    expect_compared(shadow, 5 * C5_LARGE, 5 * C5_LARGE);
    expect(shadow, "cost_dollars_per_hour{stage=\"current\"}", 6 * C5_LARGE);
    expect(shadow, "cost_dollars_per_hour{stage=\"after_held_moves\"}", 6 * C5_LARGE);
    shadow_end(shadow);
}

static void a_replacement_is_compared_too(struct stage *stage)
{
    stage_scale(stage, "web", 2);
    dismiss_leader(stage);

    struct shadow *shadow = shadow_start(stage);

    edit_claims(stage, "{}", "status: {conditions: [{type: DisruptionReason, status: 'True'}]}");
    create_claim(stage, "theirs");
    launch_claim(stage, "theirs", "c5.4xlarge", 16);
    pass(shadow, 15 * SECOND_MS);
    expect_compared(shadow, C5_4XLARGE, C5_LARGE);
    shadow_end(shadow);
}

static void a_pod_that_fits_nowhere_spoils_one_round_alone(struct stage *stage)
{
    dismiss_leader(stage);

    struct shadow *shadow = shadow_start(stage);

    testbed_apply(stage->bed, "pods",
                  "{apiVersion: v1, kind: Pod, metadata: {name: huge, namespace: default},"
                  " spec: {containers: [{name: main, resources: {requests: {cpu: 64}}}]}}");
    stage_edit_app(stage, "web", "{replicas: 4}");
    pass(shadow, 3 * SECOND_MS);
    for (int i = 0; i < 2; i++) {
        create_claim(stage, i ? "second" : "first");
        launch_claim(stage, i ? "second" : "first", "c5.large", 2);
        pass(shadow, MINUTE_MS);
    }
    expect_compared(shadow, C5_LARGE, C5_LARGE);
    expect(shadow, "unschedulable_pods", 1);
    assert_int_equal(said(shadow, "cannot compare a launch"), 1);
    assert_int_equal(said(shadow, "default/huge"), 1);
    shadow_end(shadow);
}

static void overlays_price_both_sides_and_buffers_neither(struct stage *stage)
{
    dismiss_leader(stage);
    stage->bed->gated_on = GATED_KINDS;
    testbed_apply(stage->bed, "nodeoverlays",
                  "{metadata: {name: deal}, spec: {priceAdjustment: -50%%, requirements: []}}");

    struct shadow *shadow = shadow_start(stage);

    stage_edit_app(stage, "web", "{replicas: 2}");
    pass(shadow, 3 * SECOND_MS);
    create_claim(stage, "first");
    launch_claim(stage, "first", "c5.large", 2);
    pass(shadow, MINUTE_MS);
    expect_compared(shadow, C5_LARGE / 2, C5_LARGE / 2);

    testbed_apply(stage->bed, "capacitybuffers",
                  "{metadata: {name: spare, namespace: default},"
                  " spec: {scalableRef: {kind: ReplicaSet, name: web}, replicas: 2}}");
    pass(shadow, 3 * SECOND_MS);
    create_claim(stage, "second");
    launch_claim(stage, "second", "c5.large", 2);
    pass(shadow, MINUTE_MS);
    expect_compared(shadow, C5_LARGE / 2, C5_LARGE / 2);
    assert_int_equal(said(shadow, "a CapacityBuffer needed room"), 1);
    shadow_end(shadow);
}

static void a_held_saving_shows_apart_until_the_pool_allows_it(struct stage *stage)
{
    stage_scale(stage, "web", 2);
    stage_pass(stage, 15 * SECOND_MS);
    dismiss_leader(stage);
    edit_claims(stage, "{tenon.sh/seats: null}", "");
    stage_sell(stage, "main", "c5.large, t3a.medium");

    struct shadow *shadow = shadow_start(stage);

    pass(shadow, 15 * SECOND_MS);
    expect(shadow, "cost_dollars_per_hour{stage=\"after_moves\"}", C5_LARGE);
    expect(shadow, "cost_dollars_per_hour{stage=\"after_held_moves\"}", T3A_MEDIUM);
    expect(shadow, "disruption_nodes{reason=\"Underutilized\",held_back=\"true\"}", 1);
    pass(shadow, 10 * MINUTE_MS);
    assert_int_equal(said(shadow, "would disrupt"), 1);

    testbed_apply(stage->bed, "nodepools",
                  "{metadata: {name: main, annotations: {tenon.sh/consolidate-adopted: 'true'}}}");
    pass(shadow, 10 * MINUTE_MS);
    expect(shadow, "savings_dollars_per_hour{held_back=\"false\"}", C5_LARGE - T3A_MEDIUM);
    expect(shadow, "savings_dollars_per_hour{held_back=\"true\"}", 0);
    expect(shadow, "disruption_nodes{reason=\"Underutilized\",held_back=\"true\"}", 0);
    assert_int_equal(said(shadow, "would disrupt"), 2);

    /* What Karpenter is already taking away is not tenon's saving. */
    edit_claims(stage, "{}", "status: {conditions: [{type: DisruptionReason, status: 'True'}]}");
    pass(shadow, MINUTE_MS);
    expect(shadow, "cost_dollars_per_hour{stage=\"current\"}", 0);
    expect(shadow, "savings_dollars_per_hour{held_back=\"false\"}", 0);
    shadow_end(shadow);
}

static void unmarked_drift_and_expiry_are_told_once(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{template: {spec: {expireAfter: 30m}}}");
    stage_scale(stage, "web", 2);
    dismiss_leader(stage);

    struct shadow *shadow = shadow_start(stage);

    assert_int_equal(said(shadow, "would find drift"), 0);
    stage_sell(stage, "main", "m5.large");
    pass(shadow, 15 * SECOND_MS);
    expect(shadow, "disruption_nodes{reason=\"Drifted\",held_back=\"false\"}", 1);
    expect(shadow, "savings_dollars_per_hour{held_back=\"false\"}", C5_LARGE - 0.096);
    pass(shadow, HOUR_MS);
    assert_int_equal(said(shadow, "RequirementsDrifted"), 1);
    assert_int_equal(said(shadow, "Expired"), 1);
    shadow_end(shadow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(a_launch_is_told_once_and_nothing_is_written),
        STORY(a_static_pool_is_told_of_both_ways),
        STORY(a_dearer_launch_is_compared_though_it_came_first),
        STORY(pods_that_take_several_rounds_are_priced_once),
        STORY(a_launch_without_a_price_is_not_counted),
        STORY(beside_its_like_it_finds_no_saving),
        STORY(a_replacement_is_compared_too),
        STORY(a_pod_that_fits_nowhere_spoils_one_round_alone),
        STORY(overlays_price_both_sides_and_buffers_neither),
        STORY(a_held_saving_shows_apart_until_the_pool_allows_it),
        STORY(unmarked_drift_and_expiry_are_told_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
