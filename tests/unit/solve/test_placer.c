/* The scheduler's filters, messages, search, nominations and advice. */
#include "solve/placing.h"

#define ZONE "topology.kubernetes.io/zone"
#define HOST "kubernetes.io/hostname"
#define TAINTED "taints: [{key: k, effect: NoSchedule}]"
#define WEB "labelSelector: {matchLabels: {app: web}}"
#define SPREAD(more)                                              \
    "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " ZONE \
    ", whenUnsatisfiable: DoNotSchedule, " WEB more "}]"
#define REQUIRED(kind, terms) \
    "affinity: {" kind ": {requiredDuringSchedulingIgnoredDuringExecution: " terms "}}"
#define NAMED(name) "{key: metadata.name, operator: In, values: [" name "]}"

static void add_zones(struct placing *t)
{
    placing_node(t, "a1", ZONE ": a", "");
    placing_node(t, "a2", ZONE ": a", "");
    placing_node(t, "b1", ZONE ": b", "");
}

static void each_node_gives_the_reasons_of_its_first_failing_filter(void **state)
{
    struct placing *t = *state;
    const struct pod *pod = placing_pod(t, "p", "", 1000, "nodeSelector: {disk: ssd}");
    struct placement_request request = placing_request(t, pod);

    assert_string_equal(placing_place(t, pod), "no nodes available to schedule pods");
    placing_node(t, "cordoned", "", "unschedulable: true, " TAINTED);
    placing_node(t, "tainted", "", TAINTED);
    for (int i = 0; i < 10; i++)
        placing_node(t, arena_printf(&t->arena, "plain-%d", i), "", "");
    placing_put(t, KIND_NODE, "{metadata: {name: empty, labels: {disk: ssd}}}");
    placing_node(t, "full", "disk: ssd", "");
    placing_pod(t, "big", "", 3001, "nodeName: full");
    assert_string_equal(placing_place(t, pod),
                        "0/14 nodes are available: 1 Too many pods, 1 node(s) had untolerated "
                        "taint(s), 1 node(s) were unschedulable, 10 node(s) didn't match Pod's "
                        "node affinity/selector, 2 Insufficient cpu.");
    assert_int_equal(placer_place(t->placer, &request, &t->arena).rejected_by,
                     PLUGIN_BIT(PLUGIN_NODE_UNSCHEDULABLE) | PLUGIN_BIT(PLUGIN_TAINT_TOLERATION) |
                         PLUGIN_BIT(PLUGIN_NODE_AFFINITY) | PLUGIN_BIT(PLUGIN_NODE_RESOURCES_FIT));
    placing_pod(t, "big", "", 3000, "nodeName: full");
    assert_string_equal(placing_place(t, pod), "full");
    placing_node(t, "full", "disk: ssd", "unschedulable: true");
    assert_contains(placing_place(t, pod), "2 node(s) were unschedulable");
    placing_node(t, "full", "disk: ssd", "");
    assert_string_equal(placing_place(t, pod), "full");
    placing_node(t, "full", "disk: ssd", TAINTED);
    assert_contains(placing_place(t, pod), "2 node(s) had untolerated taint(s)");
}

static void a_profile_drops_orders_and_configures_filters(void **state)
{
    struct placing *t = *state;
    const struct pod *pod =
        placing_put(t, KIND_POD,
                    "{metadata: {name: p, namespace: default}, spec: {containers: "
                    "[{resources: {requests: {x.io/a: 1, y.io/b: 1}}}]}}");

    placing_node(t, "n1", "", TAINTED);
    placing_configure(t, "plugins: {filter: {enabled: [{name: NodeResourcesFit}]}}");
    assert_string_equal(placing_place(t, pod),
                        "0/1 nodes are available: 1 Insufficient x.io/a, 1 Insufficient y.io/b.");
    placing_configure(t, "plugins: {filter: {disabled: [{name: TaintToleration}]}}, pluginConfig: "
                         "[{name: NodeResourcesFit, args: {ignoredResources: [x.io/a], "
                         "ignoredResourceGroups: [y.io]}}]");
    assert_string_equal(placing_place(t, pod), "n1");
    placing_node(t, "n1", "", "");
    placing_configure(t, "pluginConfig: [{name: NodeAffinity, args: {addedAffinity: "
                         "{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
                         "[{matchExpressions: [{key: gpu, operator: Exists}]}]}}}}]");
    assert_contains(placing_place(t, pod),
                    "1 node(s) didn't match scheduler-enforced node affinity");
}

static void a_host_port_is_taken_until_its_pod_ends(void **state)
{
    static const char format[] =
        "{metadata: {name: %s, namespace: default}, status: {phase: %s}, spec: "
        "{containers: [{ports: [{containerPort: 1, hostPort: 80}]}], %s}}";
    struct placing *t = *state;
    const struct pod *pod = placing_put(t, KIND_POD, format, "p", "Pending", "");

    placing_put(t, KIND_POD, format, "old", "Running", "nodeName: n1");
    placing_node(t, "n1", "", "");
    assert_contains(placing_place(t, pod), "1 node(s) didn't have free ports");
    placing_put(t, KIND_POD, format, "old", "Succeeded", "nodeName: n1");
    assert_string_equal(placing_place(t, pod), "n1");
}

static const struct pod *with_ports(struct placing *t, const char *name, int first,
                                    const char *spec)
{
    SCOPED_BUF(ports);

    for (int port = first; port < first + 40; port++)
        buf_printf(&ports, "{containerPort: %d, hostPort: %d}, ", port, port);
    return placing_put(
        t, KIND_POD,
        "{metadata: {name: %s, namespace: default}, spec: {containers: [{ports: [%s]}], %s}}", name,
        buf_text(&ports), spec);
}

static void ranges_of_host_ports_conflict_only_where_they_overlap(void **state)
{
    struct placing *t = *state;

    placing_node(t, "n1", "", "");
    with_ports(t, "old", 65496, "nodeName: n1");
    assert_string_equal(placing_feasible(t, with_ports(t, "p", 65456, "")), "n1");
    assert_string_equal(placing_feasible(t, with_ports(t, "p", 65457, "")), "");
}

static void a_pod_that_names_nodes_tries_only_those(void **state)
{
    struct placing *t = *state;

    add_zones(t);
    assert_string_equal(
        placing_place(
            t, placing_pod(t, "p", "", 5000,
                           REQUIRED("nodeAffinity",
                                    "{nodeSelectorTerms: [{matchFields: [" NAMED("a2") "]}]}"))),
        "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) didn't satisfy plugin(s) "
        "[NodeAffinity].");
    assert_string_equal(
        placing_place(
            t,
            placing_put(
                t, KIND_POD,
                "{metadata: {name: d, namespace: default, ownerReferences: [{apiVersion: apps/v1, "
                "kind: DaemonSet, name: d, uid: u, controller: true}]}, spec: {containers: "
                "[{}], " REQUIRED("nodeAffinity",
                                  "{nodeSelectorTerms: [{matchFields: [" NAMED("a2") "]}]}") "}}")),
        "a2");
}

static void spread_goes_by_the_emptiest_domain(void **state)
{
    struct placing *t = *state;
    const struct pod *pod = placing_pod(t, "p", "app: web", 0, SPREAD(""));

    add_zones(t);
    placing_node(t, "zoneless", "", "");
    assert_string_equal(placing_feasible(t, pod), "a1 b1 a2");
    placing_pod(t, "w1", "app: web", 0, "nodeName: a1");
    assert_string_equal(placing_feasible(t, pod), "b1");
    placing_pod(t, "w2", "app: web", 0, "nodeName: b1");
    assert_string_equal(placing_feasible(t, pod), "a1 b1 a2");
    assert_string_equal(
        placing_feasible(t, placing_pod(t, "q", "app: web", 0, SPREAD(", minDomains: 3"))), "");

    placing_node(t, "c1", ZONE ": c", TAINTED);
    assert_string_equal(placing_place(t, pod),
                        "0/5 nodes are available: 1 node(s) didn't match pod topology spread "
                        "constraints (missing required label), 1 node(s) had untolerated taint(s), "
                        "3 node(s) didn't match pod topology spread constraints.");
    assert_string_equal(placing_feasible(t, placing_pod(t, "q", "app: web", 0,
                                                        SPREAD(", nodeTaintsPolicy: Honor"))),
                        "a1 b1 a2");
}

static void affinity_holds_in_both_directions(void **state)
{
    struct placing *t = *state;
    const char *near = REQUIRED("podAffinity", "[{topologyKey: " ZONE ", " WEB "}]");

    add_zones(t);
    assert_string_equal(placing_feasible(t, placing_pod(t, "p", "app: web", 0, near)), "a1 b1 a2");
    assert_contains(placing_place(t, placing_pod(t, "p", "", 0, near)),
                    "3 node(s) didn't match pod affinity rules");
    placing_pod(t, "w", "app: web", 0,
                "nodeName: a1, " REQUIRED("podAntiAffinity", "[{topologyKey: " HOST ", " WEB "}]"));
    assert_string_equal(placing_feasible(t, placing_pod(t, "p", "", 0, near)), "a1 a2");
    assert_string_equal(placing_feasible(t, placing_pod(t, "p", "app: web", 0, near)), "a2");
    assert_string_equal(
        placing_feasible(
            t, placing_pod(t, "p", "", 0,
                           REQUIRED("podAntiAffinity", "[{topologyKey: " ZONE ", " WEB "}]"))),
        "b1");
}

static void a_nominee_holds_room_against_equal_and_lower_priorities(void **state)
{
    static const char format[] =
        "{metadata: {name: nominee, namespace: default}, status: {nominatedNodeName: n1}, "
        "spec: {priority: 5, schedulerName: %s, containers: [{resources: {requests: {cpu: 3}}}]}}";
    struct placing *t = *state;
    const struct pod *equal = placing_pod(t, "equal", "", 2000, "priority: 5");

    placing_node(t, "n1", "", "");
    placing_put(t, KIND_POD, format, "another");
    assert_string_equal(placing_place(t, equal), "n1");

    const struct pod *nominee = placing_put(t, KIND_POD, format, "default-scheduler");

    assert_contains(placing_place(t, equal), "1 Insufficient cpu");
    assert_string_equal(placing_place(t, placing_pod(t, "higher", "", 2000, "priority: 6")), "n1");

    placing_node(t, "emptier", "", "");
    placing_pod(t, "small", "", 1000, "nodeName: n1");
    assert_string_equal(placing_place(t, nominee), "n1");
    placer_nominate(t->placer, nominee, NULL);
    assert_string_equal(placing_place(t, nominee), "emptier");
    assert_string_equal(placing_feasible(t, equal), "emptier n1");
}

static void a_reservation_counts_once_and_ends_with_its_pod(void **state)
{
    struct placing *t = *state;
    const struct pod *pod = placing_pod(t, "p", "", 2000, "priority: 9");
    const struct pod *waiting = placing_pod(t, "waiting", "", 3000, "");

    placing_node(t, "n1", "", "");
    placer_reserve(t->placer, waiting, "n1");
    assert_string_equal(placing_feasible(t, pod), "");
    placer_release(t->placer, waiting);
    assert_string_equal(placing_feasible(t, pod), "n1");
    placer_reserve(t->placer, waiting, "n1");
    placing_pod(t, "waiting", "", 2000, "nodeName: n1");
    assert_string_equal(placing_feasible(t, pod), "n1");
    placer_reserve(t->placer, placing_pod(t, "late", "", 1000, ""), "n1");
    assert_string_equal(placing_feasible(t, pod), "");
    placing_remove_pod(t, "late");
    assert_string_equal(placing_feasible(t, pod), "n1");
}

static void extenders_refuse_and_score(void **state)
{
    struct placing *t = *state;
    struct placement_request request = placing_request(t, placing_pod(t, "p", "", 0, ""));
    struct node_advice advice[] = {
        {"a1", "no licence", .score = 900}, {"a2"}, {"b1", .score = 500}, {"gone"}};

    add_zones(t);
    request.advised = true;
    request.advice = advice;
    request.advice_count = LENGTH(advice);
    assert_string_equal(placer_place(t->placer, &request, &t->arena).node_name, "b1");
    advice[1].refusal = arena_strdup(&t->arena, "no licence");
    placing_node(t, "b1", "", TAINTED);
    assert_string_equal(
        placer_place(t->placer, &request, &t->arena).message,
        "0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 no licence.");
}

static void a_large_cluster_is_sampled_in_turn_across_zones(void **state)
{
    struct placing *t = *state;
    struct placement_request request = placing_request(t, placing_pod(t, "p", "", 0, ""));

    for (int i = 0; i < 250; i++)
        placing_node(t, arena_printf(&t->arena, "n%03d", i), i < 125 ? ZONE ": a" : ZONE ": b", "");

    struct texts first = placer_feasible(t->placer, &request, &t->arena);
    struct texts second = placer_feasible(t->placer, &request, &t->arena);

    assert_int_equal(first.count, 120); /* 48% */
    assert_string_equal(first.items[1], "n125");
    assert_string_equal(second.items[0], "n060");
    placing_configure(t, "percentageOfNodesToScore: 1");
    request = placing_request(t, request.pod);
    assert_int_equal(placer_feasible(t->placer, &request, &t->arena).count, 100);
}

static void what_tenon_cannot_do_is_said(void **state)
{
    struct placing *t = *state;
    SCOPED_BUF(terms);

    placing_node(t, "n1", "", "");
    assert_contains(
        placing_place(
            t, placing_pod(t, "p", "", 0, "resourceClaims: [{name: a, resourceClaimName: gpu}]")),
        "spec.resourceClaims");
    for (int i = 0; i < 129; i++)
        buf_printf(&terms, "{topologyKey: key%d, " WEB "}, ", i);
    assert_contains(
        placing_place(t, placing_pod(t, "p", "", 0,
                                     arena_printf(&t->arena, REQUIRED("podAntiAffinity", "[%s]"),
                                                  buf_text(&terms)))),
        "more than 128 terms");
}

static void huge_requests_come_and_go_without_a_trace(void **state)
{
    struct placing *t = *state;
    const struct pod *pod = placing_pod(t, "p", "", 3000, "");

    placing_node(t, "n1", "", "");
    placing_pod(t, "small", "", 1000, "nodeName: n1");
    assert_string_equal(placing_feasible(t, pod), "n1");
    for (int i = 0; i < 2; i++)
        placing_put(
            t, KIND_POD,
            "{metadata: {name: huge%d, namespace: default}, spec: {nodeName: n1, containers: "
            "[{resources: {requests: {cpu: 9P}}}]}}",
            i);
    assert_string_equal(placing_feasible(t, pod), "");
    placing_remove_pod(t, "huge0");
    placing_remove_pod(t, "huge1");
    assert_string_equal(placing_feasible(t, pod), "n1");
    assert_string_equal(placing_feasible(t, placing_pod(t, "q", "", 3001, "")), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PLACING_TEST(each_node_gives_the_reasons_of_its_first_failing_filter),
        PLACING_TEST(a_profile_drops_orders_and_configures_filters),
        PLACING_TEST(a_host_port_is_taken_until_its_pod_ends),
        PLACING_TEST(ranges_of_host_ports_conflict_only_where_they_overlap),
        PLACING_TEST(a_pod_that_names_nodes_tries_only_those),
        PLACING_TEST(spread_goes_by_the_emptiest_domain),
        PLACING_TEST(affinity_holds_in_both_directions),
        PLACING_TEST(a_nominee_holds_room_against_equal_and_lower_priorities),
        PLACING_TEST(a_reservation_counts_once_and_ends_with_its_pod),
        PLACING_TEST(extenders_refuse_and_score),
        PLACING_TEST(a_large_cluster_is_sampled_in_turn_across_zones),
        PLACING_TEST(what_tenon_cannot_do_is_said),
        PLACING_TEST(huge_requests_come_and_go_without_a_trace),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
