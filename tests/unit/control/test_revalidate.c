/* A planned node is dropped if the cluster has moved on during the solve. */
#include "control/autoscaler/revalidate.h"
#include "solve/manifests.h"
#include "solve/solver.h"
#include "support/scenario.h"
#include "support/test.h"

#define TWO_PODS_FOR_ONE_NODE(pool_extra) \
    POOL("p", "c5.xlarge", pool_extra, "") DEPLOYMENT("web", 2, "1", "")

static const struct planned_claim *only_claim(struct scenario *scenario)
{
    const struct plan *plan = solver_plan(
        scenario->snapshot, &(struct solve_options){.huddle_replicas = true}, &scenario->arena);

    assert_int_equal(plan->claims.count, 1);
    return &plan->claims.items[0];
}

static const char *verdict(struct scenario *scenario, const struct planned_claim *claim,
                           bool lenient)
{
    struct revalidation check = {scenario->state, &scenario->arena, lenient};
    const char *objection = revalidate_claim(&check, claim);

    return objection ? objection : "holds";
}

static void remove_pod(struct scenario *scenario, const struct pod *pod)
{
    state_remove(scenario->state, KIND_POD, pod->meta.namespace, pod->meta.name);
}

static void a_claim_needs_all_its_pods_or_on_a_second_try_one(void **state)
{
    AUTO_SCENARIO struct scenario *scenario = scenario_new(TWO_PODS_FOR_ONE_NODE(""));
    const struct planned_claim *claim = only_claim(scenario);

    assert_string_equal(verdict(scenario, claim, false), "holds");
    remove_pod(scenario, claim->pods.items[0]);
    assert_string_equal(verdict(scenario, claim, false), "its pods no longer wait");
    assert_string_equal(verdict(scenario, claim, true), "holds");
    remove_pod(scenario, claim->pods.items[1]);
    assert_string_equal(verdict(scenario, claim, true), "its pods no longer wait");
}

static void a_claim_needs_its_pool(void **state)
{
    AUTO_SCENARIO struct scenario *scenario = scenario_new(TWO_PODS_FOR_ONE_NODE(""));
    const struct planned_claim *claim = only_claim(scenario);

    state_remove(scenario->state, KIND_NODE_POOL, NULL, "p");
    assert_string_equal(verdict(scenario, claim, true), "its pool has changed");
}

static void admitted_claims_count_against_the_limits(void **state)
{
    AUTO_SCENARIO struct scenario *scenario =
        scenario_new(TWO_PODS_FOR_ONE_NODE("limits: {cpu: 7},"));
    const struct planned_claim *claim = only_claim(scenario);
    struct revalidation check = {scenario->state, &scenario->arena};

    assert_null(revalidate_claim(&check, claim));
    assert_string_equal(revalidate_claim(&check, claim), "it would exceed its pool's limits");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_claim_needs_all_its_pods_or_on_a_second_try_one),
        cmocka_unit_test(a_claim_needs_its_pool),
        cmocka_unit_test(admitted_claims_count_against_the_limits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
