/* Manifests into a state: replicas, admission, catalogs and errors. */
#include "base/vec.h"
#include "model/catalog.h"
#include "model/names.h"
#include "model/pool.h"
#include "support/scenario.h"
#include "support/test.h"

#define OBJECT(version, kind, name, rest) \
    "---\n{apiVersion: " version ", kind: " kind ", metadata: {name: " name "}, " rest "}\n"
#define WORKLOAD(version, kind, name, spec, pod_spec)                                            \
    OBJECT(version, kind, name,                                                                  \
           "spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, " \
           "spec: {containers: [{name: c}], " pod_spec "}}, " spec "}")
#define POD(metadata, spec, rest) \
    OBJECT("v1", "Pod", metadata, "spec: {containers: [{name: c}], " spec "}, " rest)
#define OWNED(kind, name) \
    ", ownerReferences: [{apiVersion: apps/v1, controller: true, kind: " kind ", name: " name "}]"
#define POOL(name, group, kind)                                                      \
    OBJECT("karpenter.sh/v1", "NodePool", name,                                      \
           "spec: {template: {spec: {requirements: [], nodeClassRef: {group: " group \
           ", kind: " kind ", name: default}}}}")

static const char *names(struct scenario *s, enum kind kind)
{
    SCOPED_BUF(list);

    VEC_EACH(object, &s->snapshot->objects[kind]) {
        buf_separate(&list, " ");
        buf_add_text(&list, (*object)->name);
    }
    return arena_strdup(&s->arena, buf_text(&list));
}

static void expect_pending(const char *yaml, const char *expected)
{
    AUTO_SCENARIO struct scenario *s = scenario_new(yaml);

    assert_string_equal(names(s, KIND_POD), expected);
    VEC_EACH(pod, &s->snapshot->objects[KIND_POD])
        assert_true(pod_is_provisionable((const struct pod *)*pod));
}

static const struct pod_class *class_of(struct scenario *s, const char *key)
{
    const struct pod *pod = state_get_key(s->state, KIND_POD, key);

    assert_non_null(pod);
    return pod->class;
}

/* clang-format off */
static void workloads_add_what_pods_do_not_cover(void **state)
{
    expect_pending(WORKLOAD("apps/v1", "Deployment", "web", "", ""), "web-0");
    expect_pending(
        WORKLOAD("apps/v1", "Deployment", "web", "replicas: 5", "")
        WORKLOAD("apps/v1", "ReplicaSet", "old" OWNED("Deployment", "web"), "replicas: 9", "")
        POD("a" OWNED("ReplicaSet", "old"), "nodeName: n1", "")
        POD("b, labels: {pod-template-hash: h}" OWNED("ReplicaSet", "web-h"), "nodeName: n1", "")
        POD("bare, labels: {app: a}", "nodeName: n1", "")
        POD("failed" OWNED("ReplicaSet", "old"), "", "status: {phase: Failed}")
        POD("elsewhere, namespace: other, labels: {app: a}", "nodeName: n1", "")
        POD("web-0, labels: {app: a, pod-template-hash: h}" OWNED("ReplicaSet", "canary-h"),
            "nodeName: n1", ""),
        "web-1 web-2");
}

static void jobs_run_what_is_left(void **state)
{
    expect_pending(
        WORKLOAD("batch/v1", "Job", "few", "parallelism: 5, completions: 2", "")
        WORKLOAD("batch/v1", "Job", "late", "parallelism: 5, completions: 9}, status: {succeeded: 8", "")
        WORKLOAD("batch/v1", "Job", "paused", "suspend: true", "")
        WORKLOAD("batch/v1", "Job", "done", "}, status: {conditions: [{type: Failed, status: 'True'}]", ""),
        "few-0 few-1 late-0");
}

static void replicas_get_their_own_claims(void **state)
{
    AUTO_SCENARIO struct scenario *s = scenario_new(
        WORKLOAD("apps/v1", "StatefulSet", "db",
                 "replicas: 3, ordinals: {start: 1}, volumeClaimTemplates: [{metadata: {name: data}}]",
                 "volumes: [{name: data, persistentVolumeClaim: {claimName: unused}},"
                 " {name: tmp, ephemeral: {volumeClaimTemplate: {spec: {}}}}]")
        POD("db-2" OWNED("StatefulSet", "db"), "nodeName: n1", "")
        POD("solo", "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {}}}}]", ""));
    const struct pod *pod = state_get_key(s->state, KIND_POD, "default/db-3");

    assert_string_equal(names(s, KIND_POD), "db-1 db-3 solo");
    assert_string_equal(names(s, KIND_VOLUME_CLAIM), "data-db-1 data-db-3 db-1-tmp db-3-tmp solo-v");
    assert_int_equal(pod->extras->volume_claims.count, 2);
    assert_true(texts_contain(pod->extras->volume_claims, "db-3-tmp"));
    assert_string_equal(names(s, KIND_NAMESPACE), "default");
}

static void admission_applies_whatever_the_order(void **state)
{
    AUTO_SCENARIO struct scenario *s = scenario_new(
        WORKLOAD("apps/v1", "Deployment", "web", "", "runtimeClassName: kata")
        OBJECT("v1", "Pod", "limited", "spec: {priorityClassName: absent,"
               " containers: [{name: c, resources: {limits: {cpu: 3}}}]}")
        POD("live, uid: u", "", "")
        OBJECT("v1", "LimitRange", "l", "spec: {limits: [{type: Container,"
               " defaultRequest: {cpu: 100m}, default: {cpu: 1, memory: 1Ki}}]}")
        OBJECT("scheduling.k8s.io/v1", "PriorityClass", "usual", "value: 7, globalDefault: true")
        OBJECT("node.k8s.io/v1", "RuntimeClass", "kata", "overhead: {podFixed: {cpu: 250m}},"
               " scheduling: {nodeSelector: {kata: 'true'}, tolerations: [{operator: Exists}]}"));
    const struct pod_class *web = class_of(s, "default/web-0");

    assert_int_equal(resources_get(web->requests, KNOWN(RESOURCE_CPU)), 350);
    assert_int_equal(resources_get(web->requests, KNOWN(RESOURCE_MEMORY)), 1024);
    assert_int_equal(web->priority, 7);
    assert_int_equal(web->node_selector.count, 1);
    assert_int_equal(web->tolerations.count, 1);
    assert_int_equal(resources_get(class_of(s, "default/limited")->requests, KNOWN(RESOURCE_CPU)), 3000);
    assert_int_equal(resources_get(class_of(s, "default/live")->requests, KNOWN(RESOURCE_CPU)), 0);
    assert_contains(s->warnings.data, "Pod default/limited: PriorityClass absent is not in the input");
}

static void pools_are_ready_and_have_catalogs(void **state)
{
    AUTO_SCENARIO struct scenario *s = scenario_new(
        POOL("aws", "karpenter.k8s.aws", "EC2NodeClass")
        POOL("fake", "karpenter.kwok.sh", "KWOKNodeClass")
        OBJECT("karpenter.k8s.aws/v1", "EC2NodeClass", "default", "spec: {kubelet: {maxPods: 7}}")
        OBJECT("v1", "Node", "n1, labels: {" LABEL_ZONE ": eu-west-1a}", ""));
    const struct node_pool *pool = state_get_key(s->state, KIND_NODE_POOL, "aws");
    const struct catalog *catalog = state_get(s->state, KIND_CATALOG, NULL, pool->spec.class_ref.key);

    assert_true(pool->ready);
    assert_int_equal(state_count(s->state, KIND_CATALOG), 2);
    assert_int_equal(catalog->types.items[0].offerings.count, 8);
    assert_int_equal(resources_get(catalog->types.items[0].capacity, KNOWN(RESOURCE_PODS)), 7);
}

static void lists_are_opened_and_later_objects_win(void **state)
{
    expect_pending(
        "{kind: List, items: [{apiVersion: v1, kind: PodList, items: [{metadata: {generateName: p-},"
        " spec: {containers: [{name: c}]}}]}]}\n"
        "---\n{}\n"
        OBJECT("longhorn.io/v1beta2", "Node", "unrelated", "spec: 1")
        WORKLOAD("apps/v1", "Deployment", "web", "replicas: 9", "")
        WORKLOAD("apps/v1", "Deployment", "web", "replicas: 1", ""),
        "p-0 web-0");
}

static void errors_name_file_line_object_and_field(void **state)
{
    static const char *const cases[][2] = {
        {WORKLOAD("apps/v1", "Deployment", "web", "", "nodeSelector: {a: true}"),
         "scenario: line 2: Deployment default/web: spec.template.spec.nodeSelector.a: must be a"},
        {WORKLOAD("apps/v1", "Deployment", "web", "replicas: -1", ""), "web: spec.replicas"},
        {WORKLOAD("apps/v1", "Deployment", "web", "replicas: 2000000000", ""), "at most 2000000"},
        {OBJECT("apps/v1", "Deployment", "web", "spec: {}"), "spec.template: is required"},
        {OBJECT("extensions/v1beta1", "Deployment", "web", ""), "use apps/v1 Deployment"},
        {OBJECT("karpenter.sh/v1alpha5", "Provisioner", "p", ""), "use karpenter.sh/v1 NodePool"},
        {OBJECT("v1", "LimitRange", "l", "spec: {limits: [{max: {cpu: x}}]}"), "limits[0].max.cpu"},
        {OBJECT("v1", "Pod", "''", ""), "metadata.name"},
        {"\nhello", "scenario: line 2: not a Kubernetes object"},
        {"a: [", "scenario: line 2: not valid YAML"},
    };
    struct error err;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_null(scenario_try(cases[i][0], &err));
        assert_contains(err.text, cases[i][1]);
    }

    SCOPED_BUF(long_name);

    buf_printf(&long_name, OBJECT("apps/v1", "Deployment", "a%05000d", ""), 0);
    assert_null(scenario_try(long_name.data, &err));
    assert_contains(err.text, "metadata.name: is longer than 253");
}
/* clang-format on */

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workloads_add_what_pods_do_not_cover),
        cmocka_unit_test(jobs_run_what_is_left),
        cmocka_unit_test(replicas_get_their_own_claims),
        cmocka_unit_test(admission_applies_whatever_the_order),
        cmocka_unit_test(pools_are_ready_and_have_catalogs),
        cmocka_unit_test(lists_are_opened_and_later_objects_win),
        cmocka_unit_test(errors_name_file_line_object_and_field),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
