#include "codec/encode.h"
#include "codec/scheduler/config.h"
#include "solve/manifests.h"
#include "solve/solver.h"
#include "support/scenario.h"
#include "support/test.h"

#define C5 "c5.large, c5.xlarge, c5.2xlarge, c5.4xlarge, c5.9xlarge, c5.12xlarge"

static const struct plan *solve(struct scenario *scenario)
{
    return solver_plan(scenario->snapshot, &(struct solve_options){.huddle_replicas = true},
                       &scenario->arena);
}

/* "pool type:pods", for each claim; then "node:pods", for each placement. */
static const char *summary(struct scenario *scenario)
{
    const struct plan *plan = solve(scenario);
    SCOPED_BUF(text);

    VEC_EACH(claim, &plan->claims) {
        buf_separate(&text, ", ");
        buf_printf(&text, "%s %s:%u", claim->pool->meta.name, claim->type->name->text,
                   claim->pods.count);
    }
    VEC_EACH(placement, &plan->placements) {
        buf_separate(&text, ", ");
        buf_printf(&text, "%s:%u", host_name(placement->host), placement->pods.count);
    }
    if (plan->unschedulable.count) {
        buf_separate(&text, ", ");
        buf_printf(&text, "left:%u", plan->unschedulable.count);
    }
    return arena_strdup(&scenario->arena, buf_text(&text));
}

static void expect(const char *yaml, const char *expected)
{
    AUTO_SCENARIO struct scenario *scenario = scenario_new(yaml);

    assert_string_equal(summary(scenario), expected);
}

static void two_nodes_beat_one_when_they_cost_less(void **state)
{
    expect(POOL("p", C5, "", "") DEPLOYMENT("big", 1, "35", "") DEPLOYMENT("small", 1, "1", ""),
           "p c5.9xlarge:1, p c5.large:1");
}

static void one_node_beats_two_at_the_same_price(void **state)
{
    expect(POOL("p", C5, "", "") DEPLOYMENT("web", 2, "1500m", ""), "p c5.xlarge:2");
}

static void existing_room_is_used_first(void **state)
{
    expect(POOL("p", C5, "", "") NODE("n1", "4", "") BOUND_POD("old", "n1", "1", "")
               DEPLOYMENT("web", 4, "1", ""),
           "p c5.large:1, n1:3");
}

static void a_node_keeps_room_for_daemons_that_have_not_arrived(void **state)
{
    expect(NODE("n1", "4", "") DAEMON_SET("logs", "2", "") DEPLOYMENT("web", 3, "1", ""),
           "n1:2, left:1");
}

static void pods_of_a_deleted_node_get_a_new_one_unless_protected(void **state)
{
    expect(POOL("p", C5, "", "") NODE("n1", "8", "deletionTimestamp: '2026-06-01T11:00:00Z',")
               BOUND_POD("free", "n1", "1", "") BOUND_POD(
                   "held", "n1", "4", "annotations: {karpenter.sh/do-not-disrupt: 'true'},"),
           "p c5.large:1");
}

static void a_taint_keeps_pods_out_of_a_cheaper_pool(void **state)
{
    expect(POOL("cheap", "c5.large", "", "taints: [{key: team, effect: NoSchedule}],")
               POOL("dear", "m5.large", "", "") DEPLOYMENT("plain", 1, "1500m", "") DEPLOYMENT(
                   "member", 1, "1500m", "tolerations: [{key: team, operator: Exists}],"),
           "cheap c5.large:1, dear m5.large:1");
}

static void the_heavier_pool_is_used_up_to_its_limit(void **state)
{
    expect(POOL("heavy", "m5.large", "weight: 10, limits: {cpu: 4},", "")
               POOL("light", "c5.large", "", "") DEPLOYMENT("web", 3, "1500m", ""),
           "heavy m5.large:1, heavy m5.large:1, light c5.large:1");
}

static void a_limit_on_nodes_is_met_with_larger_ones(void **state)
{
    expect(POOL("p", C5, "limits: {nodes: 1},", "") DEPLOYMENT("big", 1, "35", "")
               DEPLOYMENT("small", 1, "1", ""),
           "p c5.12xlarge:2");
}

static void no_alternative_could_exceed_a_limit(void **state)
{
    AUTO_SCENARIO struct scenario *scenario =
        scenario_new(POOL("p", C5, "limits: {cpu: 8},", "") DEPLOYMENT("web", 1, "1", ""));
    const struct planned_claim *claim = solve(scenario)->claims.items;

    assert_int_equal(claim->alternatives.count, 2);
    assert_string_equal(claim->alternatives.items[0]->name->text, "c5.xlarge");
    assert_string_equal(claim->alternatives.items[1]->name->text, "c5.2xlarge");
}

static void add_claim(struct buf *yaml, const struct planned_claim *claim, struct arena *arena)
{
    AUTO_JSON struct json *requirements = requirements_encode(claim->requirements);

    buf_printf(yaml,
               "---\n{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: c%zu, labels: "
               "{karpenter.sh/nodepool: p}, annotations: {tenon.sh/seats: '%s'}}, spec: {" CLASS_REF
               ", requirements: ",
               yaml->length, seats_encode(arena, claim->seats));
    json_write(yaml, requirements);
    buf_add_text(yaml, "}}\n");
}

static void a_tight_plan_is_not_launched_twice(void **state)
{
    SCOPED_BUF(yaml);

    buf_add_text(&yaml, POOL("p", "c5.xlarge, c5.2xlarge", "", "") DAEMON_SET("logs", "100m", ""));
    for (int i = 0; i < 20; i++)
        buf_printf(&yaml, DEPLOYMENT("app%d", 7, "%dm", ""), i, i, i, 700 + 137 * i);

    AUTO_SCENARIO struct scenario *first = scenario_new(buf_text(&yaml));
    const struct plan *plan = solve(first);

    assert_true(plan->lower_bound <= plan->launch_cost);
    assert_true(plan->launch_cost < plan->lower_bound * 1.03);
    VEC_EACH(claim, &plan->claims)
        add_claim(&yaml, claim, &first->arena);

    AUTO_SCENARIO struct scenario *second = scenario_new(buf_text(&yaml));
    const struct plan *again = solve(second);

    assert_int_equal(again->claims.count, 0);
    assert_int_equal(again->unschedulable.count, 0);
    assert_int_equal(again->placements.count, plan->claims.count);
}

static void equal_snapshots_give_equal_plans(void **state)
{
    SCOPED_BUF(forwards);
    SCOPED_BUF(backwards);

    for (int i = 0, j = 29; i < 30; i++, j--) {
        buf_printf(&forwards, DEPLOYMENT("app%d", 3, "%dm", ""), i, i, i, 300 + 211 * i);
        buf_printf(&backwards, DEPLOYMENT("app%d", 3, "%dm", ""), j, j, j, 300 + 211 * j);
    }
    buf_add_text(&forwards, POOL("p", C5, "", ""));
    buf_add_text(&backwards, POOL("p", C5, "", ""));

    AUTO_SCENARIO struct scenario *a = scenario_new(buf_text(&forwards));
    AUTO_SCENARIO struct scenario *b = scenario_new(buf_text(&backwards));

    assert_string_equal(summary(a), summary(b));
}

static void a_booking_keeps_pods_where_the_last_plan_put_them(void **state)
{
    AUTO_SCENARIO struct scenario *scenario =
        scenario_new(NODE("a", "8", "") NODE("b", "8", "") DEPLOYMENT("web", 3, "1", ""));
    struct seat seat = {pod_seat_key(state_get_key(scenario->state, KIND_POD, "default/web-0")), 2};
    const struct host *host = state_host_of_node(scenario->state, "b");

    (void)state;
    state_nominate(scenario->state, host, (struct seats){&seat, 1}, SCENARIO_NOW_MS + 1);
    scenario_refresh(scenario);
    assert_string_equal(summary(scenario), "a:1, b:2");
    state_nominate(scenario->state, state_host_of_node(scenario->state, "b"),
                   (struct seats){&seat, 1}, SCENARIO_NOW_MS);
    scenario_refresh(scenario);
    assert_string_equal(summary(scenario), "a:3");
}

static void a_profiles_added_affinity_binds_its_own_pods(void **state)
{
    AUTO_SCENARIO struct scenario *scenario = scenario_new(
        POOL("default", C5, "", "") NODE("roomy", "64", "") DEPLOYMENT("plain", 1, "1", "")
            DEPLOYMENT("confined", 1, "1", "schedulerName: picky,"));
    struct error err = {0};
    struct scheduler_config *config = scheduler_config_parse(
        &scenario->interner,
        "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: "
        "[{schedulerName: picky, pluginConfig: [{name: NodeAffinity, args: {addedAffinity: "
        "{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["
        "{matchExpressions: [{key: absent, operator: Exists}]}, {matchExpressions: [{key: "
        "node.kubernetes.io/instance-type, operator: In, values: [c5.4xlarge]}]}]}}}}]}]}",
        &err);

    (void)state;
    assert_ok(config, &err);

    const struct plan *plan =
        solver_plan(scenario->snapshot, &(struct solve_options){.profiles = config->profiles},
                    &scenario->arena);

    assert_int_equal(plan->claims.count, 1);
    assert_string_equal(plan->claims.items[0].type->name->text, "c5.4xlarge");
    assert_int_equal(plan->placements.count, 1);
    assert_string_equal(plan->placements.items[0].pods.items[0]->meta.name, "plain-0");
    scheduler_config_free(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_booking_keeps_pods_where_the_last_plan_put_them),
        cmocka_unit_test(a_profiles_added_affinity_binds_its_own_pods),
        cmocka_unit_test(two_nodes_beat_one_when_they_cost_less),
        cmocka_unit_test(one_node_beats_two_at_the_same_price),
        cmocka_unit_test(existing_room_is_used_first),
        cmocka_unit_test(a_node_keeps_room_for_daemons_that_have_not_arrived),
        cmocka_unit_test(pods_of_a_deleted_node_get_a_new_one_unless_protected),
        cmocka_unit_test(a_taint_keeps_pods_out_of_a_cheaper_pool),
        cmocka_unit_test(the_heavier_pool_is_used_up_to_its_limit),
        cmocka_unit_test(a_limit_on_nodes_is_met_with_larger_ones),
        cmocka_unit_test(no_alternative_could_exceed_a_limit),
        cmocka_unit_test(a_tight_plan_is_not_launched_twice),
        cmocka_unit_test(equal_snapshots_give_equal_plans),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
