/* What pods are to the autoscaler, and the values that they share. */
#include "base/time.h"
#include "model/catalog.h"
#include "model/names.h"
#include "model/surge.h"
#include "support/decoding.h"

#define NOON "'2026-06-01T12:00:00Z'"
#define NOON_MS INT64_C(1780315200000)
#define FAILED "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]"
#define OWNER(api, kind) \
    "ownerReferences: [{apiVersion: " api ", kind: " kind ", name: o, uid: u, controller: true}]"
#define PROTECTED(value) "annotations: {karpenter.sh/do-not-disrupt: '" value "'}"

static const struct pod *pod_of(struct decoding *t, const char *metadata, const char *spec,
                                const char *status)
{
    return decoded(t, KIND_POD, "metadata: {name: p, %s}\nspec: {%s}\nstatus: {%s}", metadata, spec,
                   status);
}

static void predicates_follow_the_pod(void **state)
{
    /* Provisionable, Reschedulable, Evictable, Holds up a drain; at 30 seconds past noon. */
    static const char *const cases[][4] = {
        {"PREH", "", "", FAILED},
        {"-REH", "", "", ""},
        {"-REH", "", "nodeName: n1", FAILED},
        {"-REH", "", "schedulingGates: [{name: g}]", FAILED},
        {"-REH", "", "", "nominatedNodeName: n1, " FAILED},
        {"PREH", "annotations: {tenon.sh/nominated-node: n1}", "",
         "nominatedNodeName: n1, " FAILED},
        {"-REH", "annotations: {tenon.sh/nominated-node: n2}", "",
         "nominatedNodeName: n1, " FAILED},
        {"--EH", OWNER("apps/v1", "DaemonSet"), "", FAILED},
        {"PREH", OWNER("example.com/v1", "DaemonSet"), "", FAILED},
        {"----", OWNER("v1", "Node"), "", FAILED},
        {"----", "", "", "phase: Succeeded, " FAILED},
        {"---H", "deletionTimestamp: " NOON, "", FAILED},
        {"----", "deletionTimestamp: '2026-06-01T11:59:29Z'", "", ""},
        {"-R-H", "deletionTimestamp: " NOON ", " OWNER("apps/v1", "StatefulSet"), "", ""},
        {"-R--", "", "tolerations: [{operator: Exists}]", ""},
        {"-REH", "", "tolerations: [{operator: Exists, effect: NoExecute}]", ""},
        {"-R-H", PROTECTED("true"), "", "startTime: " NOON},
        {"-R-H", PROTECTED("1m"), "", "startTime: " NOON},
        {"-REH", PROTECTED("30s"), "", "startTime: " NOON},
        {"-R-H", PROTECTED("30s"), "", ""},
        {"-REH", PROTECTED("false"), "", ""},
    };
    int64_t now_ms = NOON_MS + 30 * SECOND_MS;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        const struct pod *pod = pod_of(*state, cases[i][1], cases[i][2], cases[i][3]);
        char seen[] = {pod_is_provisionable(pod) ? 'P' : '-', pod_is_reschedulable(pod) ? 'R' : '-',
                       pod_is_evictable(pod, now_ms) ? 'E' : '-',
                       pod_holds_up_drain(pod, now_ms) ? 'H' : '-', 0};

        assert_string_equal(seen, cases[i][0]);
    }
}

static void replicas_share_despite_noise(void **state)
{
    const struct pod *a = pod_of(
        *state, "labels: {a: '1', b: '2'}, " OWNER("apps/v1", "ReplicaSet"),
        "nodeSelector: {a: x, b: z}, tolerations: [{key: a}, {key: b}], volumes: [{name: token-a}],"
        "containers: [{env: [{name: A}], resources: {requests: {cpu: 1, memory: 1Ki}}}]",
        "");
    const struct pod *b =
        pod_of(*state, "labels: {b: '2', a: '1'}, " OWNER("apps/v1", "ReplicaSet"),
               "nodeSelector: {b: z, a: x}, tolerations: [{key: b, operator: Equal}, {key: a}],"
               "volumes: [{name: token-b}], nodeName: n1, schedulerName: default-scheduler,"
               "containers: [{resources: {limits: {memory: '1024', cpu: 1000m}}}]",
               "phase: Running");

    assert_ptr_equal(a->class, b->class);
    assert_ptr_equal(a->meta.labels, b->meta.labels);
    assert_ptr_equal(a->owner, b->owner);
    assert_int_equal(pod_seat_key(a), pod_seat_key(b));
}

#define SPREAD(fields) "topologySpreadConstraints: [{topologyKey: z, " fields "}]"
#define TERM(side, fields) \
    "affinity: {" side     \
    ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: z, " fields "}]}}"

static void every_scheduling_field_splits_a_class(void **state)
{
    static const char *const specs[] = {
        "",
        "overhead: {cpu: 1}",
        "nodeSelector: {a: bc}",
        "nodeSelector: {ab: c}",
        "tolerations: [{key: a}]",
        "tolerations: [{key: a, operator: Exists}]",
        "tolerations: [{key: a, effect: NoExecute}]",
        "containers: [{ports: [{hostPort: 80}]}]",
        "containers: [{ports: [{hostPort: 80, protocol: UDP}]}]",
        "containers: [{ports: [{hostPort: 80, hostIP: 10.0.0.1}]}]",
        "priority: 1",
        "priority: 1, priorityClassName: system-node-critical",
        "schedulerName: other",
        "volumes: [{name: v, rbd: {}}]",
        "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}}",
        SPREAD("maxSkew: 1"),
        SPREAD("maxSkew: 2"),
        SPREAD("maxSkew: 1, minDomains: 2"),
        SPREAD("maxSkew: 1, labelSelector: {}"),
        SPREAD("maxSkew: 1, matchLabelKeys: [a]"),
        SPREAD("maxSkew: 1, whenUnsatisfiable: ScheduleAnyway"),
        SPREAD("maxSkew: 1, nodeAffinityPolicy: Ignore"),
        SPREAD("maxSkew: 1, nodeTaintsPolicy: Honor"),
        TERM("podAffinity", ""),
        TERM("podAntiAffinity", ""),
        TERM("podAffinity", "labelSelector: {}"),
        TERM("podAffinity", "namespaceSelector: {}"),
        TERM("podAffinity", "namespaces: [a]"),
        TERM("podAffinity", "matchLabelKeys: [a]"),
        TERM("podAffinity", "mismatchLabelKeys: [a]"),
    };
    struct decoding *t = *state;

    for (size_t i = 0; i < LENGTH(specs); i++) {
        pod_of(t, "", specs[i], "");
        assert_int_equal(t->interner.pod_classes.table.count, i + 1);
    }
}

static void unused_values_are_reclaimed(void **state)
{
    struct decoding *t = *state;

    for (int i = 0; i < 2000; i++) {
        decoded(t, KIND_POD,
                "metadata: {name: p, labels: {a: v%d}, ownerReferences: [{kind: Job, name: j%d}]}\n"
                "spec: {nodeSelector: {a: w%d}}",
                i, i, i);
        arena_done(&t->arena);
    }
    assert_in_range(t->interner.pod_classes.table.count, 1, 100);
    assert_in_range(t->interner.label_sets.table.count, 1, 100);
    assert_in_range(t->interner.owners.table.count, 1, 100);
    assert_in_range(t->interner.atoms.pool.table.count, KNOWN_COUNT, 500);
}

static void any_one_extra_is_kept_and_plain_pods_have_none(void **state)
{
    struct decoding *t = *state;
    const struct pod_extras *none = pod_of(t, "", "", "")->extras;
    const struct pod *pods[] = {
        pod_of(t, "", "", "nominatedNodeName: n1"),
        pod_of(t, "", "schedulingGates: [{name: g}]", ""),
        pod_of(t, "", "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]", ""),
        pod_of(t, "", "resourceClaims: [{name: gpu}]", ""),
        pod_of(t, PROTECTED("true"), "", ""),
        pod_of(t, "", "", FAILED),
        pod_of(t, "annotations: {controller.kubernetes.io/pod-deletion-cost: '-1'}", "", ""),
        pod_of(t, "annotations: {" ANNOTATION_SURGE ": 'true'}", "", ""),
    };

    assert_ptr_equal(pod_of(t, "uid: u", "nodeName: n1", "phase: Running")->extras, none);
    for (size_t i = 0; i < LENGTH(pods); i++)
        assert_ptr_not_equal(pods[i]->extras, none);
}

static void copies_outlive_their_original(void **state)
{
    struct decoding *t = *state;
    const struct pod *pod = pod_of(t, "uid: u, labels: {a: b}", "", "");
    struct pod *derived = object_derive(pod);
    struct pod *replica = pod_replicate(pod, "p-1", (struct texts){(const char *[]){"data"}, 1});

    arena_done(&t->arena);
    assert_string_equal(derived->meta.uid, "u");
    object_release(derived);
    shared_pool_sweep(&t->interner.label_sets);
    assert_string_equal(object_key(&t->arena, &replica->meta), "default/p-1");
    assert_string_equal(labels_get_text(replica->meta.labels, "a"), "b");
    assert_true(texts_contain(replica->extras->volume_claims, "data"));
    object_release(replica);
}

static void a_node_finds_its_offering(void **state)
{
    struct decoding *t = *state;
    const char *zone_a = "labels: {" LABEL_ZONE ": a, zone-id: one}";
    struct offering offerings[] = {{pod_of(t, zone_a, "", "")->meta.labels},
                                   {pod_of(t, "labels: {" LABEL_ZONE ": b}", "", "")->meta.labels}};
    struct instance_type type = {.offerings = {offerings, LENGTH(offerings)}};
    const struct pod *holder = pod_of(t, "labels: {" LABEL_ZONE ": a, other: x}", "", "");

    assert_ptr_equal(instance_type_offering(&type, holder->meta.labels), &offerings[0]);
    assert_null(instance_type_offering(&type, labels_none()));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(predicates_follow_the_pod),
        DECODING_TEST(replicas_share_despite_noise),
        DECODING_TEST(every_scheduling_field_splits_a_class),
        DECODING_TEST(unused_values_are_reclaimed),
        DECODING_TEST(any_one_extra_is_kept_and_plain_pods_have_none),
        DECODING_TEST(copies_outlive_their_original),
        DECODING_TEST(a_node_finds_its_offering),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
