/* Which pods surge, and which disruption budgets that satisfies. */
#include "base/time.h"
#include "model/surge.h"
#include "support/decoding.h"

#define HASHED "app: web, pod-template-hash: abc"

static const struct pod *pod_of(struct decoding *t, const char *owner, const char *labels,
                                const char *surge, const char *ready)
{
    return decoded(t, KIND_POD,
                   "metadata: {name: p, labels: {%s}, annotations: {tenon.sh/surge: '%s'},"
                   " ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %s, uid: u,"
                   "                    controller: true}]}\n"
                   "spec: {nodeName: n1}\nstatus: {conditions: [{type: Ready, status: '%s'}]}",
                   labels, surge, owner, ready);
}

static void only_ready_pods_of_deployments_surge(void **state)
{
    struct decoding *t = *state;

    assert_int_equal(pod_of(t, "web-abc", HASHED, "true", "True")->extras->surge_seconds, 600);
    assert_int_equal(pod_of(t, "web-abc", HASHED, "90s", "True")->extras->surge_seconds, 90);
    assert_true(pod_wants_surge(pod_of(t, "web-abc", HASHED, "true", "True")));
    assert_false(pod_wants_surge(pod_of(t, "web-abc", HASHED, "false", "True")));
    assert_false(pod_wants_surge(pod_of(t, "web-abc", HASHED, "true", "False")));
    assert_false(pod_wants_surge(pod_of(t, "web", "app: web", "true", "True")));
}

static void a_family_outlasts_a_rollout(void **state)
{
    struct decoding *t = *state;
    struct surge_family web = surge_family_of(pod_of(t, "web-abc", HASHED, "", ""));
    struct surge_family next = surge_family_of(pod_of(t, "web-x", "pod-template-hash: x", "", ""));
    struct surge_family other = surge_family_of(pod_of(t, "api-abc", HASHED, "", ""));

    assert_string_equal(web.text, next.text);
    assert_string_not_equal(web.text, other.text);
}

static void a_released_pod_needs_no_other_node(void **state)
{
    const struct pod *pod = pod_of(
        *state, "web-abc", "tenon.sh/surge-of: f, tenon.sh/surge-until: '5'", "true", "True");

    assert_false(pod_is_reschedulable(pod));
    assert_false(pod_wants_surge(pod));
    assert_int_equal(pod_surge_until_ms(pod), 5 * SECOND_MS);
}

static bool yields(struct decoding *t, const char *limit, const char *labels, int pods)
{
    const struct disruption_budget *budget =
        decoded(t, KIND_DISRUPTION_BUDGET,
                "metadata: {name: b}\nspec: {%s, selector: {matchLabels: {%s}}}\n"
                "status: {expectedPods: %d, currentHealthy: %d, desiredHealthy: %d}",
                limit, labels, pods, pods, pods);

    return disruption_budget_yields_to_surge(budget, pod_of(t, "web-abc", HASHED, "true", "True"));
}

static void a_budget_yields_only_if_the_new_pod_satisfies_it(void **state)
{
    assert_true(yields(*state, "minAvailable: 1", "app: web", 1));
    assert_false(yields(*state, "minAvailable: 2", "app: web", 2));
    assert_false(yields(*state, "maxUnavailable: 0", "app: web", 1));
    assert_false(yields(*state, "minAvailable: 1", HASHED, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(only_ready_pods_of_deployments_surge),
        DECODING_TEST(a_family_outlasts_a_rollout),
        DECODING_TEST(a_released_pod_needs_no_other_node),
        DECODING_TEST(a_budget_yields_only_if_the_new_pod_satisfies_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
