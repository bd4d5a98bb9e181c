/* Stories about static pools, on simulated time. */
#include "base/alloc.h"
#include "base/text.h"
#include "kube/resource.h"
#include "sim/stage.h"
#include "support/test.h"

#define CLAIMS "nodeclaims"

static uint32_t claims(const struct stage *stage)
{
    return testbed_count(stage->bed, CLAIMS);
}

static uint32_t claims_ever(const struct stage *stage)
{
    return testbed_count_created(stage->bed, CLAIMS);
}

static uint32_t most_claims_at_once(const struct stage *stage)
{
    uint32_t count = 0;
    uint32_t most = 0;

    VEC_EACH(revision, &stage->bed->store->history) {
        if (text_equal((*revision)->plural, CLAIMS))
            count += !(*revision)->before - (*revision)->deleted;
        most = MAX(most, count);
    }
    return most;
}

static bool has_settled_at(const struct stage *stage, uint32_t count)
{
    return claims(stage) == count && stage_count_with(stage, CLAIMS, "Ready") == count &&
           !stage_count_tainted(stage);
}

static bool pods_run(const struct stage *stage)
{
    return stage_count_with(stage, "pods", "Ready") == testbed_count(stage->bed, "pods");
}

static void set_replicas(struct stage *stage, uint32_t replicas)
{
    AUTO_FREE char *spec = xprintf("{replicas: %u}", replicas);

    stage_edit_pool(stage, "main", spec);
}

static void open_gate(struct stage *stage, bool open)
{
    stage->bed->gates.static_capacity = open;
    stage_restart(stage);
    stage_pass(stage, 30 * SECOND_MS);
}

static void begin(struct stage *stage, uint32_t replicas)
{
    open_gate(stage, true);
    set_replicas(stage, replicas);
    STAGE_AWAIT(stage, MINUTE_MS, has_settled_at(stage, replicas));
}

static const char *any_name(const struct stage *stage, const char *plural)
{
    SCOPED_ARENA(arena);

    return kube_metadata(api_store_list(stage->bed->store, plural, &arena).items[0]->object,
                         "name");
}

static void pods_neither_grow_nor_shrink_the_pool(struct stage *stage)
{
    begin(stage, 3);
    stage_edit_app(stage, "web", "{replicas: 10}");
    stage_pass(stage, 5 * MINUTE_MS);
    assert_int_equal(stage_count_with(stage, "pods", "Ready"), 6);
    stage_edit_app(stage, "web", "{replicas: 1}");
    stage_pass(stage, 10 * MINUTE_MS);
    assert_true(has_settled_at(stage, 3));
    assert_int_equal(claims_ever(stage), 3);
    assert_int_equal(stage_count_with(stage, CLAIMS, CONDITION_CONSOLIDATABLE), 0);
    assert_int_equal(
        json_int_or(json_at(testbed_get(stage->bed, "nodepools", "main"), "status.nodes"), 0), 3);
}

static void lost_replies_and_late_watches_cause_no_extra_claim(struct stage *stage)
{
    begin(stage, 0);
    stage->bed->faults->rates = (struct fault_rates){
        {[FATE_REPLY_LOST] = 0.2,
         [FATE_REQUEST_LOST] = 0.1,
         [FATE_APPLIED_LATE] = 0.2,
         [FATE_REPLY_SLOW] = 0.1},
        .plural = CLAIMS,
        .watch_lag_max_ms = 8 * SECOND_MS,
        .watch_drops = 0.05,
    };
    set_replicas(stage, 8);
    STAGE_AWAIT(stage, 15 * MINUTE_MS, has_settled_at(stage, 8));

    /* A stalled copy of a creation would bring a deleted claim back for a moment. And a watch that
     * never lasts until a bookmark leaves the cache too stale for a deletion. */
    stage->bed->faults->rates.watch_drops = 0;
    stage_pass(stage, 2 * MINUTE_MS);
    set_replicas(stage, 3);
    STAGE_AWAIT(stage, 15 * MINUTE_MS, has_settled_at(stage, 3));
    stage_pass(stage, 3 * MINUTE_MS);
    assert_true(has_settled_at(stage, 3));
    assert_int_equal(claims_ever(stage), 8);
}

static void a_crash_in_mid_launch_causes_no_extra_claim(struct stage *stage)
{
    begin(stage, 0);
    stage->bed->faults->rates = (struct fault_rates){
        {[FATE_REPLY_LOST] = 0.4, [FATE_REQUEST_LOST] = 0.4},
        .plural = CLAIMS,
        .watch_lag_min_ms = 20 * SECOND_MS,
        .watch_lag_max_ms = 20 * SECOND_MS,
    };
    set_replicas(stage, 8);
    STAGE_AWAIT(stage, MINUTE_MS, claims(stage) > 0);
    stage_restart(stage);
    stage_pass(stage, 2 * MINUTE_MS);
    stage->bed->faults->rates = (struct fault_rates){0};
    STAGE_AWAIT(stage, 5 * MINUTE_MS, has_settled_at(stage, 8));
    assert_int_equal(claims_ever(stage), 8);
}

static void a_creation_that_outlives_its_leader_is_taken_back(struct stage *stage)
{
    begin(stage, 2);
    stage_scale(stage, "web", 4);
    stage->bed->faults->rates = (struct fault_rates){{[FATE_APPLIED_LATE] = 1}, "POST", CLAIMS};
    set_replicas(stage, 8);
    STAGE_AWAIT(stage, MINUTE_MS, stage->bed->faults->met[FATE_APPLIED_LATE] >= 6);
    stage_restart(stage);
    stage->bed->faults->rates = (struct fault_rates){0};
    stage_pass(stage, 3 * MINUTE_MS);
    assert_true(has_settled_at(stage, 8));
    assert_int_equal(testbed_count_created(stage->bed, "pods"), 4);
}

static void scaling_down_ignores_budgets_and_spares_the_occupied(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '0'}]}}");
    begin(stage, 30);
    stage_scale(stage, "web", 1);
    set_replicas(stage, 1);
    STAGE_AWAIT(stage, MINUTE_MS, has_settled_at(stage, 1));
    assert_int_equal(testbed_count_created(stage->bed, "pods"), 1);
    assert_int_equal(claims_ever(stage), 30);
}

static void drift_swaps_one_for_one_within_the_limit(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{limits: {nodes: 5}, disruption: {budgets: [{nodes: 100%}]}}");
    begin(stage, 4);
    stage_scale(stage, "web", 8);
    stage_edit_class(stage, "main", "{tenon.sh/sim-boot-time: 1m}");
    stage_pass(stage, SECOND_MS);
    stage_sell(stage, "main", "m5.large");
    STAGE_AWAIT(stage, MINUTE_MS, stage_tainted_node(stage));
    stage_pass(stage, 30 * SECOND_MS);
    assert_int_equal(claims(stage), 5);
    assert_int_equal(testbed_count_created(stage->bed, "pods"), 8);

    STAGE_AWAIT(stage, 15 * MINUTE_MS,
                !stage_count_of_type(stage, "c5.large") && has_settled_at(stage, 4) &&
                    pods_run(stage));
    assert_int_equal(claims_ever(stage), 8);
    assert_int_equal(most_claims_at_once(stage), 5);
}

static void drift_keeps_to_the_budget(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '3'}]}}");
    begin(stage, 6);
    stage_scale(stage, "web", 12);
    stage_sell(stage, "main", "m5.large");
    STAGE_AWAIT(stage, 15 * MINUTE_MS,
                !stage_count_of_type(stage, "c5.large") && has_settled_at(stage, 6));
    assert_int_equal(claims_ever(stage), 12);
    assert_int_equal(stage->most_disrupted, 3);
}

static void a_replacement_that_fails_or_is_orphaned_costs_no_old_node(struct stage *stage)
{
    begin(stage, 2);
    stage_scale(stage, "web", 4);
    stage_edit_class(stage, "main", "{tenon.sh/sim-never-join: '*'}");
    stage_pass(stage, SECOND_MS);
    stage_sell(stage, "main", "m5.large");
    STAGE_AWAIT(stage, MINUTE_MS, stage_tainted_node(stage));
    stage_restart(stage);
    stage_pass(stage, 25 * MINUTE_MS);
    assert_true(claims_ever(stage) > 3);
    assert_int_equal(stage_count_of_type(stage, "c5.large"), 2);
    assert_int_equal(testbed_count_created(stage->bed, "pods"), 4);
}

static void expired_and_repaired_nodes_are_made_up_for_within_the_limit(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{limits: {nodes: 2}, template: {spec: {expireAfter: 10m}}}");
    begin(stage, 2);
    stage_pass(stage, 12 * MINUTE_MS);
    assert_true(has_settled_at(stage, 2));
    assert_int_equal(claims_ever(stage), 4);

    testbed_apply(stage->bed, "nodes",
                  "{metadata: {name: %s}, status: {conditions: [{type: Ready, status: 'False',"
                  " reason: Broken, lastTransitionTime: '%s'}]}}",
                  any_name(stage, "nodes"),
                  time_format(platform_now_ms(&stage->bed->fake->platform) - HOUR_MS).text);
    STAGE_AWAIT(stage, 5 * MINUTE_MS, claims_ever(stage) == 5 && has_settled_at(stage, 2));
    assert_int_equal(most_claims_at_once(stage), 2);
}

static void a_deletion_that_fails_leaves_no_vacancy(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{template: {spec: {expireAfter: 2m}}}");
    begin(stage, 2);
    stage->bed->faults->rates = (struct fault_rates){{[FATE_REQUEST_LOST] = 1}, "DELETE", CLAIMS};
    stage_pass(stage, 6 * MINUTE_MS);
    assert_int_equal(claims_ever(stage), 2);
}

static void a_shortage_is_waited_out(struct stage *stage)
{
    stage_edit_class(stage, "main", "{tenon.sh/sim-no-capacity: '*'}");
    begin(stage, 0);
    set_replicas(stage, 2);
    stage_pass(stage, 2 * MINUTE_MS);
    assert_int_equal(claims(stage), 0);
    assert_in_range(claims_ever(stage), 1, 6);
    stage_edit_class(stage, "main", "{tenon.sh/sim-no-capacity: null}");
    STAGE_AWAIT(stage, MINUTE_MS, has_settled_at(stage, 2));
}

static void with_the_gate_off_the_pool_is_left_alone(struct stage *stage)
{
    SCOPED_BUF(pool);

    stage_edit_pool(stage, "main", "{template: {spec: {expireAfter: 5m}}}");
    begin(stage, 2);
    open_gate(stage, false);
    stage_sell(stage, "main", "m5.large");
    for (uint32_t replicas = 0; replicas <= 4; replicas += 4) {
        set_replicas(stage, replicas);
        stage_pass(stage, 5 * MINUTE_MS);
    }
    assert_true(has_settled_at(stage, 2));
    assert_int_equal(claims_ever(stage), 2);
    json_write(&pool, testbed_get(stage->bed, "nodepools", "main"));
    assert_contains(buf_text(&pool), "needs the feature gate StaticCapacity");
}

static void another_pool_consolidates_onto_it(struct stage *stage)
{
    begin(stage, 0);
    stage_add_pool(stage, "elastic", "api");
    stage_edit_app(stage, "api", "{template: {spec: {nodeSelector: null}}}");
    stage_scale(stage, "api", 2);
    assert_true(text_starts_with(any_name(stage, CLAIMS), "elastic-"));
    set_replicas(stage, 1);
    STAGE_AWAIT(stage, 5 * MINUTE_MS,
                claims_ever(stage) == 2 && has_settled_at(stage, 1) && pods_run(stage));
    assert_true(text_starts_with(any_name(stage, CLAIMS), "main-"));
}

static void pods_wait_for_static_nodes_that_are_on_their_way(struct stage *stage)
{
    begin(stage, 0);
    stage_add_pool(stage, "elastic", "api");
    stage_edit_class(stage, "main", "{tenon.sh/sim-boot-time: 30s}");
    stage_edit_app(stage, "api", "{template: {spec: {nodeSelector: null}}}");
    stage_pass(stage, 5 * SECOND_MS);
    set_replicas(stage, 2);
    stage_scale(stage, "api", 4);
    assert_int_equal(claims_ever(stage), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(pods_neither_grow_nor_shrink_the_pool),
        STORY(lost_replies_and_late_watches_cause_no_extra_claim),
        STORY(a_crash_in_mid_launch_causes_no_extra_claim),
        STORY(a_creation_that_outlives_its_leader_is_taken_back),
        STORY(scaling_down_ignores_budgets_and_spares_the_occupied),
        STORY(drift_swaps_one_for_one_within_the_limit),
        STORY(drift_keeps_to_the_budget),
        STORY(a_replacement_that_fails_or_is_orphaned_costs_no_old_node),
        STORY(expired_and_repaired_nodes_are_made_up_for_within_the_limit),
        STORY(a_deletion_that_fails_leaves_no_vacancy),
        STORY(a_shortage_is_waited_out),
        STORY(with_the_gate_off_the_pool_is_left_alone),
        STORY(another_pool_consolidates_onto_it),
        STORY(pods_wait_for_static_nodes_that_are_on_their_way),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
