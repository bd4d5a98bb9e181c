/* Which pods a plan is made for. */
#include "solve/manifests.h"
#include "solve/waiting.h"
#include "support/scenario.h"
#include "support/test.h"

/* Pods from files count as refused by the scheduler. */
static void forget_refusal(struct scenario *scenario, const char *key)
{
    struct pod draft = *(const struct pod *)state_get_key(scenario->state, KIND_POD, key);

    draft.unschedulable = false;

    struct pod *pod = pod_pack(&draft);

    state_put(scenario->state, pod);
    object_release(pod);
    scenario_refresh(scenario);
}

static void an_untried_pod_waits_only_beside_a_refused_one_like_it(void **state)
{
    AUTO_SCENARIO struct scenario *scenario =
        scenario_new(DEPLOYMENT("web", 2, "1", "") DEPLOYMENT("big", 1, "2", ""));

    forget_refusal(scenario, "default/web-0");
    forget_refusal(scenario, "default/big-0");
    assert_int_equal(pods_waiting(scenario->snapshot, &scenario->arena).count, 2);
    forget_refusal(scenario, "default/web-1");
    assert_int_equal(pods_waiting(scenario->snapshot, &scenario->arena).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_untried_pod_waits_only_beside_a_refused_one_like_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
