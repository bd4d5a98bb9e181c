/* Who is preempted, where, and why nobody is. */
#include "solve/placing.h"

#define WEB "labelSelector: {matchLabels: {app: web}}"

static void run(struct placing *t, const char *name, const char *node, int cpu, int priority,
                int started_day)
{
    placing_put(t, KIND_POD,
                "{metadata: {name: %s, namespace: default, labels: {app: %s}}, status: {startTime: "
                "'2026-01-%02dT00:00:00Z'}, spec: {nodeName: %s, priority: %d, containers: "
                "[{resources: {requests: {cpu: %d}}}]}}",
                name, name, started_day, node, priority, cpu);
}

static void guard(struct placing *t, const char *selector, const char *status)
{
    placing_put(t, KIND_DISRUPTION_BUDGET,
                "{metadata: {name: b, namespace: default}, spec: {selector: {%s}}, status: {%s}}",
                selector, status);
}

static void the_most_important_pods_are_spared(void **state)
{
    struct placing *t = *state;
    const struct pod *pod = placing_pod(t, "p", "", 2000, "priority: 10");

    placing_node(t, "n1", "", "");
    run(t, "equal", "n1", 1, 10, 1);
    run(t, "young", "n1", 1, 5, 2);
    run(t, "old", "n1", 1, 5, 1);
    run(t, "low", "n1", 1, 1, 1);
    assert_string_equal(placing_preempt(t, pod), "n1: young low");
    assert_contains(placing_place(t, pod), "1 Insufficient cpu");

    guard(t, "matchLabels: {app: low}", "disruptionsAllowed: 0");
    assert_string_equal(placing_preempt(t, pod), "n1: old young");
    guard(t, "matchLabels: {app: low}", "disruptionsAllowed: 1");
    assert_string_equal(placing_preempt(t, pod), "n1: young low");
    guard(t, "matchLabels: {app: low}",
          "disruptionsAllowed: 0, disruptedPods: {low: '2026-01-01T00:00:00Z'}");
    assert_string_equal(placing_preempt(t, pod), "n1: young low");
}

static void the_node_of_least_harm_is_chosen(void **state)
{
    struct placing *t = *state;
    const struct pod *pod = placing_pod(t, "p", "", 4000, "priority: 10");

    placing_node(t, "n1", "", "");
    placing_node(t, "n2", "", "");
    run(t, "a", "n1", 2, 5, 1);
    run(t, "b", "n2", 2, 5, 2);
    assert_string_equal(placing_preempt(t, pod), "n2: b");
    run(t, "c", "n2", 2, -5, 2);
    assert_string_equal(placing_preempt(t, pod), "n1: a");
    run(t, "b", "n2", 2, 4, 2);
    assert_string_equal(placing_preempt(t, pod), "n2: b c");
    guard(t, "matchLabels: {app: c}", "disruptionsAllowed: 0");
    assert_string_equal(placing_preempt(t, pod), "n1: a");
}

static void victims_may_be_in_the_way_without_using_room(void **state)
{
    struct placing *t = *state;

    placing_node(t, "n1", "", "");
    run(t, "web", "n1", 0, 1, 1);
    run(t, "bystander", "n1", 0, 0, 1);
    placing_pod(t, "hermit", "", 0,
                "nodeName: n1, affinity: {podAntiAffinity: "
                "{requiredDuringSchedulingIgnoredDuringExecution: "
                "[{topologyKey: kubernetes.io/hostname, " WEB "}]}}");
    assert_string_equal(
        placing_preempt(
            t, placing_pod(t, "p", "app: web", 0,
                           "priority: 10, topologySpreadConstraints: [{maxSkew: 1, minDomains: 2, "
                           "topologyKey: "
                           "kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, " WEB "}]")),
        "n1: web hermit");
}

static void each_node_says_why_it_is_no_candidate(void **state)
{
    struct placing *t = *state;

    placing_node(t, "cordoned", "", "unschedulable: true");
    placing_node(t, "important", "", "");
    placing_node(t, "mixed", "", "");
    run(t, "a", "cordoned", 4, 0, 1);
    run(t, "b", "important", 4, 10, 1);
    run(t, "c", "mixed", 3, 10, 1);
    run(t, "d", "mixed", 1, 0, 1);
    assert_string_equal(placing_preempt(t, placing_pod(t, "p", "", 2000, "priority: 10")),
                        "0/3 nodes are available: 1 Insufficient cpu, 1 No preemption victims "
                        "found for incoming pod, 1 Preemption is not helpful for scheduling.");
    assert_string_equal(placing_preempt(t, placing_pod(t, "p", "", 4001, "priority: 20")),
                        "0/3 nodes are available: 3 Preemption is not helpful for scheduling.");
    assert_string_equal(
        placing_preempt(t, placing_pod(t, "p", "", 2000, "priority: 20, preemptionPolicy: Never")),
        "not eligible due to preemptionPolicy=Never.");
}

static void a_preemptor_waits_for_its_victims_while_their_node_can_serve(void **state)
{
    struct placing *t = *state;
    const struct pod *pod = placing_pod(t, "p", "", 4000, "priority: 10");

    placing_node(t, "n1", "", "");
    placing_node(t, "n2", "", "");
    run(t, "other", "n2", 4, 1, 1);
    placing_put(
        t, KIND_POD,
        "{metadata: {name: dying, namespace: default, deletionTimestamp: '2026-01-01T00:00:00Z'}, "
        "spec: {nodeName: n1, containers: [{resources: {requests: {cpu: 4}}}]}, status: "
        "{conditions: "
        "[{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler}]}}");
    placer_nominate(t->placer, pod, "n1");
    assert_string_equal(placing_preempt(t, pod),
                        "not eligible due to a terminating pod on the nominated node.");
    assert_string_equal(placing_preempt(t, placing_pod(t, "rival", "", 4000, "priority: 10")),
                        "n2: other");
    placing_node(t, "n1", "", "unschedulable: true");
    assert_string_equal(placing_preempt(t, pod), "n2: other");
}

static void the_search_stops_at_enough_candidates(void **state)
{
    struct placing *t = *state;
    const struct pod *pod = placing_pod(t, "p", "", 4000, "priority: 10");
    const char *why_not = NULL;

    placing_configure(
        t, "pluginConfig: [{name: DefaultPreemption, args: {minCandidateNodesAbsolute: 3}}]");
    for (int i = 0; i < 20; i++) {
        const char *name = arena_printf(&t->arena, "n%d", i);

        placing_node(t, name, "", "");
        run(t, name, name, 4, 0, 1);
    }

    struct placement_request request = placing_request(t, pod);

    assert_int_equal(placer_preemptions(t->placer, &request, &t->arena, &why_not).count, 3);
    guard(t, "matchExpressions: [{key: app, operator: NotIn, values: [n7]}]",
          "disruptionsAllowed: 0");
    assert_string_equal(placing_preempt(t, pod), "n7: n7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PLACING_TEST(the_most_important_pods_are_spared),
        PLACING_TEST(the_node_of_least_harm_is_chosen),
        PLACING_TEST(victims_may_be_in_the_way_without_using_room),
        PLACING_TEST(each_node_says_why_it_is_no_candidate),
        PLACING_TEST(a_preemptor_waits_for_its_victims_while_their_node_can_serve),
        PLACING_TEST(the_search_stops_at_enough_candidates),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
