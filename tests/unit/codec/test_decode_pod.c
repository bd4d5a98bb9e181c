/* Pods, DaemonSets and disruption budgets from their manifests. */
#include "base/time.h"
#include "support/decoding.h"

#define POD "metadata: {name: p}\nspec: {%s}\n"
#define LIVE_POD "metadata: {name: p, resourceVersion: '7'}\nspec: {%s}\n"
#define ASKS(amounts) "resources: {requests: {" amounts "}}"
#define SIDECAR "restartPolicy: Always, "
#define NODE_TERMS(terms)                                                        \
    "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " \
    "{nodeSelectorTerms: [" terms "]}}}"

static void requests_are_the_schedulers(void **state)
{
    static const char *const cases[][3] = {
        {"pods=1", "containers: [{" ASKS("cpu: 0") "}]", ""},
        {"cpu=300m pods=1", "containers: [{" ASKS("cpu: 0.1") "}, {" ASKS("cpu: 200m") "}]", ""},
        {"cpu=1 memory=1Gi pods=1",
         "containers: [{resources: {requests: {cpu: 1, a/b: 0}, limits: {cpu: 2, memory: 1Gi, a/b: "
         "1}}}]",
         ""},
        {"memory=214748365 pods=1",
         "containers: [{" ASKS("memory: 0.1Gi") "}, {" ASKS("memory: 0.1Gi") "}]", ""},
        {"cpu=3 memory=2 pods=1",
         "initContainers: [{" ASKS("cpu: 3, memory: 1") "}], containers: [{" ASKS(
             "cpu: 1, memory: 2") "}]",
         ""},
        /* An init container runs beside the sidecars before it, not those after. */
        {"cpu=5 pods=1",
         "initContainers: [{" SIDECAR ASKS("cpu: 1") "}, {" ASKS("cpu: 4") "}, {" SIDECAR ASKS(
             "cpu: 2") "}],"
                       "containers: [{" ASKS("cpu: 1") "}]",
         ""},
        {"cpu=3 pods=1",
         "initContainers: [{" SIDECAR ASKS("cpu: 1") "}], containers: [{" ASKS("cpu: 2") "}]", ""},
        {"cpu=4250m memory=1 pods=1",
         ASKS("cpu: 4") ", overhead: {cpu: 250m}, containers: [{" ASKS("cpu: 1, memory: 1") "}]",
         ""},
        {"cpu=1 hugepages-2Mi=4Mi memory=8 pods=1",
         "resources: {limits: {cpu: 4, memory: 8, hugepages-2Mi: 4Mi}},"
         "containers: [{" ASKS("cpu: 1, hugepages-2Mi: 2Mi") "}]",
         ""},
        {"cpu=2 memory=9 pods=1", "containers: [{name: c, " ASKS("cpu: 1, memory: 9") "}]",
         "containerStatuses: [{name: c, " ASKS("cpu: 2, memory: -1") "}]"},
        {"cpu=3 pods=1", "containers: [{name: c, " ASKS("cpu: 64") "}]",
         "containerStatuses: [{name: c, allocatedResources: {cpu: 3}, " ASKS(
             "cpu: 2") "}],"
                       "conditions: [{type: PodResizePending, reason: Infeasible}]"},
        {"memory=9223372036854775807 pods=1",
         "containers: [{" ASKS("memory: 7Ei") "}, {" ASKS("memory: '1e400'") "}]", ""},
    };
    struct decoding *t = *state;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        const struct pod *pod = decoded(t, KIND_POD, POD "status: {%s}", cases[i][1], cases[i][2]);

        assert_string_equal(resources_text(t, pod->class->requests), cases[i][0]);
    }
}

static void mistakes_name_their_field(void **state)
{
    static const char *const cases[][2] = {
        {"containers: {}",
         "Pod default/p: spec.containers: must be a list, not a mapping (line 2)"},
        {"containers: [a]", "spec.containers[0]: must be a mapping, not a string"},
        {"containers: [{}, {" ASKS("memory: 1GB") "}]",
         "spec.containers[1].resources.requests.memory: \"1GB\" is not a quantity"},
        {"nodeSelector: {gpu: true}",
         "spec.nodeSelector.gpu: must be a string, not a boolean; put"},
        {"tolerations: [{key: a, effect: Never}]", "effect: \"Never\" is not one of NoSchedule,"},
        {"topologySpreadConstraints: [{maxSkew: 1}]", "[0].topologyKey: is required"},
        {"priority: 1.5", "spec.priority: must be an integer"},
        {"containers: [{ports: [{hostPort: 70000}]}]", "hostPort: must be from 0 to 65535"},
        {NODE_TERMS("{matchExpressions: [{key: a, operator: In}]}"), "values: In needs a value"},
        {NODE_TERMS("{matchExpressions: [{key: a}]}"), "operator: is required"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_contains(decoding_error(*state, KIND_POD, POD, cases[i][0]), cases[i][1]);
    assert_contains(decoding_error(*state, KIND_POD, "spec: {}"), "Pod: metadata: is required");
    assert_contains(decoding_error(*state, KIND_POD, "[]"), "must be a mapping");
}

static void a_stored_pod_is_refused_but_counted(void **state)
{
    struct decoding *t = *state;
    const struct pod *pod = decoded(t, KIND_POD, LIVE_POD,
                                    "tolerations: [{key: sla, operator: Gt, value: '9'}],"
                                    "terminationGracePeriodSeconds: 9223372036854775807,"
                                    "containers: [{ports: [{hostPort: 80}], " ASKS("cpu: 1") "}]");

    assert_contains(pod->class->refusal, "spec.tolerations[0].operator");
    assert_string_equal(resources_text(t, pod->class->requests), "cpu=1 pods=1");
    assert_int_equal(pod->class->host_ports.count, 1);
    assert_int_equal(pod->grace_period_ms, NEVER_MS);
}

static void terms_that_match_nothing_stay_so(void **state)
{
    struct decoding *t = *state;
    const struct pod *pod =
        decoded(t, KIND_POD, POD,
                NODE_TERMS("{}, {matchExpressions: [{key: a, operator: Gt, values: [many]}]},"
                           "{matchExpressions: [{key: beta.kubernetes.io/os, operator: Exists}]}"));
    struct node_terms terms = pod->class->node_affinity;

    assert_null(pod->class->refusal);
    assert_int_equal(terms.count, 2);
    assert_string_equal(requirements_text(t, terms.items[0]), "a has no possible value");
    assert_string_equal(requirements_text(t, terms.items[1]), "beta.kubernetes.io/os exists");
}

static void a_daemons_node_stays_outside_its_class(void **state)
{
#define PINNED                                                                         \
    "metadata: {name: p, ownerReferences: [{kind: %s, name: d}]}\nspec: {" NODE_TERMS( \
        "{matchFields: [{key: metadata.name, operator: In, values: [%s]}]}") "}"
    const struct pod *a = decoded(*state, KIND_POD, PINNED, "DaemonSet", "n1");
    const struct pod *b = decoded(*state, KIND_POD, PINNED, "DaemonSet", "n2");
    const struct pod *job = decoded(*state, KIND_POD, PINNED, "Job", "n1");

    assert_ptr_equal(a->class, b->class);
    assert_false(a->class->node_affinity.present);
    assert_string_equal(b->target_node->text, "n2");
    assert_null(job->target_node);
    assert_string_equal(requirements_text(*state, job->class->node_affinity.items[0]),
                        "(node name) in [n1]");
}

static void a_daemon_set_gets_its_controllers_defaults(void **state)
{
    const struct daemon_set *set =
        decoded(*state, KIND_DAEMON_SET,
                "metadata: {name: d, namespace: sys}\n"
                "spec: {template: {metadata: {labels: {app: d}}, spec: {hostNetwork: true,"
                " priorityClassName: system-node-critical,"
                " initContainers: [{ports: [{containerPort: 1}]}],"
                " containers: [{ports: [{containerPort: 53, hostIP: 0.0.0.0}]}]}}}");
    const struct pod_class *class = set->pod->class;

    assert_true(pod_is_daemon(set->pod));
    assert_string_equal(labels_get_text(set->pod->meta.labels, "app"), "d");
    assert_int_equal(class->tolerations.count, 7);
    assert_int_equal(class->host_ports.count, 1);
    assert_int_equal(class->host_ports.items[0].port, 53);
    assert_null(class->host_ports.items[0].ip);
    assert_true(class->critical);
    assert_int_equal(class->priority, 2000001000);
}

static void claims_are_named(void **state)
{
    const struct pod *pod = decoded(*state, KIND_POD, POD,
                                    "volumes: [{name: a, persistentVolumeClaim: {claimName: data}},"
                                    " {name: tmp, ephemeral: {}}, {name: c, emptyDir: {}}],"
                                    "resourceClaims: [{name: g, resourceClaimTemplateName: gpu}]");

    assert_int_equal(pod->extras->volume_claims.count, 2);
    assert_true(texts_contain(pod->extras->volume_claims, "data"));
    assert_true(texts_contain(pod->extras->volume_claims, "p-tmp"));
    assert_true(texts_contain(pod->extras->resource_claims, "gpu"));
}

static void budgets_block_and_cover(void **state)
{
#define BUDGET "metadata: {name: b, generation: 2}\nspec: {%s}\nstatus: {%s}"
    const struct pod *pod = decoded(*state, KIND_POD, POD, "");
    const struct disruption_budget *all =
        decoded(*state, KIND_DISRUPTION_BUDGET, BUDGET, "selector: {}, maxUnavailable: 10%",
                "observedGeneration: 2, disruptionsAllowed: 3");
    const struct disruption_budget *stale =
        decoded(*state, KIND_DISRUPTION_BUDGET, BUDGET, "minAvailable: 100%",
                "observedGeneration: 1, disruptionsAllowed: 3");

    assert_true(disruption_budget_covers(all, pod));
    assert_false(all->blocks_all);
    assert_int_equal(all->disruptions_allowed, 3);
    assert_false(disruption_budget_covers(stale, pod));
    assert_true(stale->blocks_all);
    assert_int_equal(stale->disruptions_allowed, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(requests_are_the_schedulers),
        DECODING_TEST(mistakes_name_their_field),
        DECODING_TEST(a_stored_pod_is_refused_but_counted),
        DECODING_TEST(terms_that_match_nothing_stay_so),
        DECODING_TEST(a_daemons_node_stays_outside_its_class),
        DECODING_TEST(a_daemon_set_gets_its_controllers_defaults),
        DECODING_TEST(claims_are_named),
        DECODING_TEST(budgets_block_and_cover),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
