/* Nodes, claims, pools, classes and storage from their manifests, and back. */
#include "base/time.h"
#include "codec/encode.h"
#include "model/names.h"
#include "model/pool.h"
#include "model/volume.h"
#include "support/decoding.h"

#define CLASS_REF "nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}"
#define POOL                                                                          \
    "metadata: {name: main}\nstatus: {conditions: [{type: Ready, status: 'True'}]}\n" \
    "spec: {template: {metadata: {labels: {%s}}, spec: {" CLASS_REF ", %s}}, %s}"
#define REQUIRES(fields) "requirements: [{" fields "}]"

static void assert_encodes_as(struct decoding *t, struct json *actual, const char *yaml)
{
    SCOPED_BUF(seen);
    SCOPED_BUF(wanted);

    json_write(&seen, actual);
    json_free(actual);
    json_write(&wanted, decoding_json(t, yaml));
    assert_string_equal(seen.data, wanted.data);
}

static void a_pool_gets_defaults_and_labels(void **state)
{
    struct decoding *t = *state;
    const struct node_pool *pool =
        decoded(t, KIND_NODE_POOL, POOL, "team: a",
                REQUIRES("key: beta.kubernetes.io/arch, operator: In, values: [arm64]"),
                "limits: {cpu: 1000, nodes: '3'}");

    assert_null(pool->invalid);
    assert_true(pool->ready);
    assert_int_equal(pool->spec.expire_after_ms, 720 * HOUR_MS);
    assert_int_equal(pool->spec.grace_period_ms, NEVER_MS);
    assert_string_equal(pool->spec.class_ref.key, "karpenter.k8s.aws/EC2NodeClass/default");
    assert_string_equal(requirements_text(t, pool->spec.requirements),
                        "kubernetes.io/arch in [arm64]");
    assert_encodes_as(t, resources_encode(pool->limits), "{cpu: '1000', nodes: '3'}");
    assert_encodes_as(t, labels_encode(pool->node_labels),
                      "{karpenter.k8s.aws/ec2nodeclass: default, karpenter.sh/nodepool: main,"
                      " team: a}");
}

static void an_invalid_pool_says_why(void **state)
{
    static const char *const cases[][4] = {
        {"labels.karpenter.sh/nodepool: the label", "karpenter.sh/nodepool: x", "", ""},
        {"is restricted", "sub.karpenter.sh/a: x", "", ""},
        {"is not a valid key", "Bad_Domain/a: x", "", ""},
        {"labels.a: \"-x\" is not a valid value", "a: -x", "", ""},
        {"startupTaints[0]: duplicate taint a:NoSchedule", "",
         "taints: [{key: a, effect: NoSchedule}], startupTaints: [{key: a, effect: NoSchedule}]",
         ""},
        {"requirements[0].key: the label", "",
         REQUIRES("key: kubernetes.io/hostname, operator: Exists"), ""},
        {"requirements[0].minValues", "",
         REQUIRES("key: a, operator: In, values: [x], minValues: 2"), ""},
        {"requirements[0].operator", "", REQUIRES("key: a, operator: Near"), ""},
        {"Gt needs an integer", "", REQUIRES("key: a, operator: Gt, values: ['-1']"), ""},
        {"needs one of on-demand", "",
         REQUIRES("key: karpenter.sh/capacity-type, operator: In, values: [ondemand]"), ""},
        {"spec.template.spec.expireAfter", "", "expireAfter: 99999999999h", ""},
        {"spec.limits.cpu", "", "", "limits: {cpu: -1}"},
        {"spec.weight", "", "", "weight: 101"},
        {"spec.replicas", "", "", "replicas: -1"},
        {"spec.weight: a pool with replicas", "", "", "replicas: 1, weight: 1"},
        {"spec.limits: a pool with replicas", "", "", "replicas: 1, limits: {cpu: 1}"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        const struct node_pool *pool =
            decoded(*state, KIND_NODE_POOL, POOL, cases[i][1], cases[i][2], cases[i][3]);

        assert_contains(pool->invalid, cases[i][0]);
        assert_false(pool->ready);
    }
    assert_contains(
        decoding_error(*state, KIND_NODE_POOL, "metadata: {name: a}\nspec: {template: {spec: {}}}"),
        "NodePool a: spec.template.spec.nodeClassRef: is required");
}

static void a_claim_reads_back_what_was_written(void **state)
{
#define CLAIM                                                                   \
    "metadata: {name: c, annotations: {tenon.sh/seats: '%s'}}\n"                \
    "spec: {" CLASS_REF ", expireAfter: Never, taints: %s, requirements: %s}\n" \
    "status: {conditions: %s}"
    struct decoding *t = *state;
    const char *seats = "ffffffffffffffff=3,a=1";
    const char *taints = "[{key: a, value: b, effect: NoExecute}, {key: c, effect: NoSchedule}]";
    const char *requirements = "[{key: a, operator: In, minValues: 2, values: [x, z]}]";
    const char *conditions = "[{type: Launched, status: 'False', reason: Full, message: none left,"
                             " lastTransitionTime: '2026-06-01T12:00:00Z', observedGeneration: 2}]";
    const struct node_claim *claim =
        decoded(t, KIND_NODE_CLAIM, CLAIM, seats, taints, requirements, conditions);

    assert_int_equal(claim->spec.expire_after_ms, NEVER_MS);
    assert_string_equal(claim->provider_id, "");
    assert_string_equal(seats_encode(&t->arena, claim->seats), seats);
    assert_encodes_as(t, taints_encode(claim->spec.taints), taints);
    assert_encodes_as(t, requirements_encode(claim->spec.requirements), requirements);
    assert_encodes_as(t, conditions_encode(claim->conditions), conditions);

    claim = decoded(t, KIND_NODE_CLAIM, CLAIM, "a=1,b=-2", "[]", "[]", "[]");
    assert_int_equal(claim->seats.count, 0);
}

static void a_node_keeps_what_matters(void **state)
{
    struct decoding *t = *state;
    const struct node *node = decoded(
        t, KIND_NODE,
        "metadata: {name: n1, resourceVersion: '12', labels: {karpenter.sh/registered: 'true'},"
        " annotations: {karpenter.sh/do-not-disrupt: 'true', notkarpenter.sh/a: b}}\n"
        "spec: {unschedulable: true, taints: [{key: readiness.k8s.io/cni, effect: NoSchedule}]}\n"
        "status: {capacity: {cpu: 2}, conditions: [{type: Ready, status: 'True'}]}");

    assert_int_equal(node->meta.version, 12);
    assert_null(node->meta.namespace);
    assert_int_equal(node->annotations->count, 1);
    assert_true(node->cordoned && node_is_ready(node) && node_is_registered(node));
    assert_false(node_is_initialized(node));
    assert_true(taint_is_ephemeral(&node->taints.items[0]));
    assert_string_equal(resources_text(t, node->allocatable), "cpu=2");
}

static void kinds_are_found_and_named(void **state)
{
    enum kind kind = KIND_COUNT;
    const struct object *namespace = decoded(*state, KIND_NAMESPACE, "metadata: {name: a}");
    const struct node_class *class =
        decoded(*state, KIND_NODE_CLASS,
                "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: a}}");

    assert_string_equal(labels_get_text(namespace->labels, LABEL_NAMESPACE_NAME), "a");
    assert_string_equal(class->meta.name, "karpenter.k8s.aws/EC2NodeClass/a");
    assert_true(api_kind_find("apps/v1", "DaemonSet", &kind));
    assert_string_equal(api_kind_of(kind)->plural, "daemonsets");
    assert_true(api_kind_find("karpenter.kwok.sh/v1alpha1", "KWOKNodeClass", &kind));
    assert_int_equal(kind, KIND_NODE_CLASS);
    assert_false(api_kind_find("karpenter.sh/v1beta1", "NodePool", &kind));
    assert_false(api_kind_find(NULL, NULL, &kind));
}

static void storage_speaks_of_csi_drivers_and_zones(void **state)
{
    struct decoding *t = *state;
    const struct volume *volume =
        decoded(t, KIND_VOLUME,
                "metadata: {name: v, labels: {failure-domain.beta.kubernetes.io/zone: b__a}}\n"
                "spec: {awsElasticBlockStore: {}}");
    const struct storage_class *class =
        decoded(t, KIND_STORAGE_CLASS,
                "{metadata: {name: s}, provisioner: kubernetes.io/aws-ebs,"
                " volumeBindingMode: WaitForFirstConsumer,"
                " allowedTopologies: [{matchLabelExpressions: [{key: z, values: [a]}]}]}");
    const struct volume_claim *claim = decoded(
        t, KIND_VOLUME_CLAIM,
        "{metadata: {name: c}, spec: {storageClassName: '', accessModes: [ReadWriteOncePod]}}");
    const struct csi_node *node = decoded(
        t, KIND_CSI_NODE,
        "{metadata: {name: a}, spec: {drivers: [{name: a}, {name: b, allocatable: {count: 0}}]}}");
    const struct volume_attachment *attachment =
        decoded(t, KIND_VOLUME_ATTACHMENT,
                "{metadata: {name: a}, spec: {nodeName: n1, source: {persistentVolumeName: v}}}");

    assert_string_equal(requirements_text(t, volume->node_affinity.items[0]),
                        LABEL_ZONE " in [a, b]");
    assert_string_equal(volume->driver->text, "ebs.csi.aws.com");
    assert_ptr_equal(class->driver, volume->driver);
    assert_true(class->waits_for_consumer && !class->is_default);
    assert_string_equal(requirements_text(t, class->allowed_topologies.items[0]), "z in [a]");
    assert_string_equal(claim->storage_class, "");
    assert_true((claim->modes & ACCESS_READ_WRITE_ONCE_POD) && !claim->volume_name);
    assert_int_equal(node->limits.count, 1);
    assert_string_equal(node->limits.items[0].driver->text, "b");
    assert_string_equal(attachment->volume_name, "v");
}

#define SIZED_CLAIM                                                                              \
    "metadata: {name: %s}\nspec: {" CLASS_REF ", " REQUIRES("%s") "}\nstatus: {capacity: {cpu: " \
                                                                  "%d}}"

static void claims_share_equal_lists_and_no_others(void **state)
{
    static const char *const others[] = {
        "key: b, operator: In, values: ['1', '2']",
        "key: a, operator: In, values: ['1']",
        "key: a, operator: In, values: ['1', '3']",
        "key: a, operator: NotIn, values: ['1', '2']",
        "key: a, operator: In, values: ['1', '2'], minValues: 2",
    };
    struct decoding *t = *state;
    const char *usual = "key: a, operator: In, values: ['1', '2']";
    const struct node_claim *first = decoded(t, KIND_NODE_CLAIM, SIZED_CLAIM, "c1", usual, 2);
    const struct node_claim *twin = decoded(t, KIND_NODE_CLAIM, SIZED_CLAIM, "c2", usual, 2);

    assert_ptr_equal(first->spec.requirements.items, twin->spec.requirements.items);
    assert_ptr_equal(first->capacity.items, twin->capacity.items);
    for (size_t i = 0; i < LENGTH(others); i++) {
        const struct node_claim *other =
            decoded(t, KIND_NODE_CLAIM, SIZED_CLAIM, "c3", others[i], 4);

        assert_ptr_not_equal(first->spec.requirements.items, other->spec.requirements.items);
        assert_string_equal(resources_text(t, other->capacity), "cpu=4");
    }
    shared_pool_sweep(&t->interner.requirement_lists);
    shared_pool_sweep(&t->interner.atoms.pool);
    assert_string_equal(requirements_text(t, twin->spec.requirements), "a in [1, 2]");
}

static void only_a_replica_set_without_replicas_loses_its_selector(void **state)
{
    struct decoding *t = *state;
#define SET "metadata: {name: web}\nspec: {selector: {matchLabels: {a: b}}, %s}"
    const struct pod_set *old = decoded(t, KIND_REPLICA_SET, SET, "replicas: 0");
    const struct pod_set *current = decoded(t, KIND_REPLICA_SET, SET, "replicas: 2");
    const struct pod_set *by_default = decoded(t, KIND_REPLICA_SET, SET, "");

    assert_false(old->selector.present);
    assert_string_equal(requirements_text(t, current->selector.requirements), "a in [b]");
    assert_string_equal(requirements_text(t, by_default->selector.requirements), "a in [b]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(a_pool_gets_defaults_and_labels),
        DECODING_TEST(an_invalid_pool_says_why),
        DECODING_TEST(a_claim_reads_back_what_was_written),
        DECODING_TEST(claims_share_equal_lists_and_no_others),
        DECODING_TEST(only_a_replica_set_without_replicas_loses_its_selector),
        DECODING_TEST(a_node_keeps_what_matters),
        DECODING_TEST(kinds_are_found_and_named),
        DECODING_TEST(storage_speaks_of_csi_drivers_and_zones),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
