/* Stories about NodeOverlays and CapacityBuffers, on simulated time. */
#include "model/names.h"
#include "sim/stage.h"
#include "support/test.h"

static uint32_t nodes(const struct stage *stage)
{
    return testbed_count(stage->bed, "nodes");
}

static uint32_t claims_ever(const struct stage *stage)
{
    return testbed_count_created(stage->bed, "nodeclaims");
}

static bool is_kept(const struct stage *stage)
{
    return stage_count_with(stage, "capacitybuffers", "Provisioning") == 1;
}

static void open_gates(struct stage *stage)
{
    stage->bed->gated_on = GATED_KINDS;
    stage_restart(stage);
    stage_pass(stage, 30 * SECOND_MS);
}

static void edit_overlay(struct stage *stage, const char *name, const char *type, const char *more)
{
    testbed_apply(stage->bed, "nodeoverlays",
                  "{metadata: {name: %s}, spec: {%s,"
                  " requirements: [{key: " LABEL_INSTANCE_TYPE ", operator: In, values: [%s]}]}}",
                  name, more, type);
}

static void edit_buffer(struct stage *stage, const char *size)
{
    testbed_apply(stage->bed, "capacitybuffers",
                  "{metadata: {name: spare, namespace: default},"
                  " spec: {scalableRef: {kind: ReplicaSet, name: web}, %s}}",
                  size);
}

static void nothing_counts_while_the_gates_are_off(struct stage *stage)
{
    stage_sell(stage, "main", "c5.large, m5.large");
    edit_overlay(stage, "deal", "m5.large", "price: '0.01'");
    edit_buffer(stage, "replicas: 9");
    stage_scale(stage, "web", 1);
    stage_pass(stage, 5 * MINUTE_MS);
    assert_int_equal(claims_ever(stage), 1);
    assert_int_equal(stage_count_of_type(stage, "c5.large"), 1);
    assert_null(json_get(testbed_get(stage->bed, "nodeoverlays", "deal"), "status"));
}

static void a_fleet_follows_its_overlay_and_stays_through_restarts(struct stage *stage)
{
    open_gates(stage);
    stage_sell(stage, "main", "c5.large, m5.large");
    stage_scale(stage, "web", 1);
    edit_overlay(stage, "deal", "m5.large", "priceAdjustment: -50%");
    STAGE_AWAIT(stage, 5 * MINUTE_MS, nodes(stage) == 1 && stage_count_of_type(stage, "m5.large"));

    /* By list prices, c5.large would save more than the minimum. */
    for (int i = 0; i < 3; i++) {
        stage_restart(stage);
        stage_pass(stage, 2 * MINUTE_MS);
    }
    assert_int_equal(claims_ever(stage), 2);
    testbed_delete(stage->bed, "nodeoverlays", "deal");
    STAGE_AWAIT(stage, 5 * MINUTE_MS, nodes(stage) == 1 && stage_count_of_type(stage, "c5.large"));
}

static void a_conflict_ends_when_a_weight_changes(struct stage *stage)
{
    open_gates(stage);
    edit_overlay(stage, "a", "c5.large", "price: '1'");
    edit_overlay(stage, "b", "c5.large", "price: '2'");
    stage_pass(stage, 5 * SECOND_MS);
    assert_int_equal(stage_count_with(stage, "nodeoverlays", CONDITION_READY), 1);
    edit_overlay(stage, "b", "c5.large", "weight: 5");
    stage_pass(stage, 5 * SECOND_MS);
    assert_int_equal(stage_count_with(stage, "nodeoverlays", CONDITION_READY), 2);
}

static void a_slow_node_with_overlaid_resources_is_launched_once(struct stage *stage)
{
    open_gates(stage);
    stage_edit_class(stage, "main", "{tenon.sh/sim-boot-time: 2m}");
    edit_overlay(stage, "fuse", "c5.large", "capacity: {example.com/fuse: 1}");
    stage_edit_app(stage, "web",
                   "{replicas: 2, template: {spec: {containers:"
                   " [{name: main, resources: {limits: {example.com/fuse: 1}}}]}}}");
    STAGE_AWAIT(stage, 5 * MINUTE_MS, stage_count_with(stage, "pods", CONDITION_READY) == 2);
    assert_int_equal(claims_ever(stage), 2);
}

static void a_buffer_is_filled_kept_refilled_and_given_up(struct stage *stage)
{
    open_gates(stage);
    edit_buffer(stage, "replicas: 4");
    STAGE_AWAIT(stage, MINUTE_MS, is_kept(stage));
    stage_restart(stage);
    stage_pass(stage, 20 * MINUTE_MS);
    assert_int_equal(claims_ever(stage), 2);
    assert_int_equal(stage->most_disrupted, 0);

    stage_edit_class(stage, "main", "{tenon.sh/sim-boot-time: 2m}");
    stage_edit_app(stage, "web", "{replicas: 4}");
    stage_pass(stage, 20 * SECOND_MS);
    assert_int_equal(stage_count_with(stage, "pods", CONDITION_READY), 4);
    assert_false(is_kept(stage));
    STAGE_AWAIT(stage, 4 * MINUTE_MS, is_kept(stage));
    stage_pass(stage, 20 * MINUTE_MS);
    assert_int_equal(claims_ever(stage), 4);

    testbed_delete(stage->bed, "capacitybuffers", "default/spare");
    STAGE_AWAIT(stage, 5 * MINUTE_MS, nodes(stage) == 2);
    assert_int_equal(testbed_count_created(stage->bed, "pods"), 4);
}

static void a_buffer_scales_with_its_workload_and_comes_to_rest(struct stage *stage)
{
    open_gates(stage);
    stage_sell(stage, "main", "c5.large, c5.xlarge, c5.2xlarge, c5.4xlarge");
    edit_buffer(stage, "percentage: 100");
    stage_scale(stage, "web", 18);
    stage_pass(stage, 5 * MINUTE_MS);
    stage_scale(stage, "web", 2);
    stage_pass(stage, 20 * MINUTE_MS);

    uint32_t claims = claims_ever(stage);
    const struct json *buffer = testbed_get(stage->bed, "capacitybuffers", "default/spare");

    assert_int_equal(json_int_or(json_at(buffer, "status.replicas"), -1), 2);
    assert_int_equal(
        stage_count_of_type(stage, "c5.large") + 2 * stage_count_of_type(stage, "c5.xlarge"), 2);
    assert_in_range(nodes(stage), 1, 2);
    stage_pass(stage, HOUR_MS);
    assert_int_equal(claims_ever(stage), claims);
    assert_true(is_kept(stage));
}

static void a_drifted_node_hands_its_buffer_on(struct stage *stage)
{
    open_gates(stage);
    edit_buffer(stage, "replicas: 2");
    STAGE_AWAIT(stage, MINUTE_MS, is_kept(stage));
    stage_sell(stage, "main", "m5.large");
    stage_pass(stage, 10 * MINUTE_MS);
    assert_int_equal(claims_ever(stage), 2);
    assert_int_equal(stage_count_of_type(stage, "m5.large"), nodes(stage));
    assert_true(is_kept(stage));
}

static void a_buffer_that_fills_a_limit_gives_way_to_a_real_pod(struct stage *stage)
{
    open_gates(stage);
    stage_edit_pool(stage, "main", "{limits: {cpu: 4}}");
    edit_buffer(stage, "replicas: 4");
    STAGE_AWAIT(stage, MINUTE_MS, is_kept(stage));
    stage_sell(stage, "main", "c5.large, c5.xlarge");
    stage_edit_app(stage, "big",
                   "{replicas: 1, template: {spec: {containers:"
                   " [{name: main, resources: {requests: {cpu: 3}}}]}}}");
    STAGE_AWAIT(stage, 5 * MINUTE_MS, stage_count_with(stage, "pods", CONDITION_READY) == 1);
    stage_pass(stage, 10 * MINUTE_MS);
    assert_int_equal(claims_ever(stage), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(nothing_counts_while_the_gates_are_off),
        STORY(a_fleet_follows_its_overlay_and_stays_through_restarts),
        STORY(a_conflict_ends_when_a_weight_changes),
        STORY(a_slow_node_with_overlaid_resources_is_launched_once),
        STORY(a_buffer_is_filled_kept_refilled_and_given_up),
        STORY(a_buffer_scales_with_its_workload_and_comes_to_rest),
        STORY(a_drifted_node_hands_its_buffer_on),
        STORY(a_buffer_that_fills_a_limit_gives_way_to_a_real_pod),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
