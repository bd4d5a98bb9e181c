/* The volume plugins, through the placer. The nodes a and b are in zones of those names; the node c
 * has no zone. */
#include "base/text.h"
#include "model/names.h"
#include "solve/schedule/placer.h"
#include "support/decoding.h"

#define WHERE(key, values)                                                                        \
    "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " key ", operator: " \
    "In, values: [" values "]}]}]}}"
#define ON(nodes) WHERE(LABEL_HOSTNAME, nodes)
#define OLD_ZONE "failure-domain.beta.kubernetes.io/zone"
#define USES(claim) "{name: v, persistentVolumeClaim: {claimName: " claim "}}"
#define NO_VOLUME "node(s) didn't find available persistent volumes to bind"

static const enum plugin order[] = {PLUGIN_VOLUME_RESTRICTIONS, PLUGIN_NODE_VOLUME_LIMITS,
                                    PLUGIN_VOLUME_BINDING, PLUGIN_VOLUME_ZONE};
static const struct profile profile = {
    .enabled = UINT32_MAX, .filters = {order, LENGTH(order)}, .min_candidates = 100};

struct bench {
    struct decoding *d;
    struct state *state;
    struct placer *placer;
};

#define PUT(t, kind, ...) state_put((t)->state, decoded((t)->d, kind, __VA_ARGS__))

static int set_up(void **out)
{
    struct bench *t = *out = calloc(1, sizeof(*t));
    void *decoding = NULL;

    decoding_setup(&decoding);
    t->d = decoding;
    t->state = state_new(&t->d->interner);
    t->placer = placer_new(t->state, &(struct placer_options){0});
    for (const char *name = "abc"; *name; name++)
        PUT(t, KIND_NODE, "metadata: {name: %c, labels: {" LABEL_HOSTNAME ": %c, %s: %c}}", *name,
            *name, *name == 'c' ? "rack" : LABEL_ZONE, *name);
    PUT(t, KIND_STORAGE_CLASS,
        "{metadata: {name: local}, provisioner: kubernetes.io/no-provisioner,"
        " volumeBindingMode: WaitForFirstConsumer}");
    PUT(t, KIND_STORAGE_CLASS,
        "{metadata: {name: ebs}, provisioner: ebs.csi.aws.com, volumeBindingMode: "
        "WaitForFirstConsumer}");
    return 0;
}

static int tear_down(void **in)
{
    struct bench *t = *in;

    placer_free(t->placer);
    state_free(t->state);
    decoding_teardown(&(void *){t->d});
    free(t);
    return 0;
}

static void put_claim(struct bench *t, const char *name, const char *class, int size,
                      const char *spec)
{
    PUT(t, KIND_VOLUME_CLAIM,
        "{metadata: {name: %s, uid: %s}, spec: {storageClassName: %s,"
        " resources: {requests: {storage: %d}}, %s}}",
        name, name, class, size, spec);
}

static void put_local(struct bench *t, const char *name, int size, const char *spec)
{
    PUT(t, KIND_VOLUME,
        "{metadata: {name: %s}, spec: {storageClassName: local, capacity: {storage: %d}, %s}}",
        name, size, spec);
}

/* A claim and a volume of one name. */
static void put_bound(struct bench *t, const char *name, const char *mode, const char *labels,
                      const char *spec)
{
    PUT(t, KIND_VOLUME_CLAIM,
        "{metadata: {name: %s, annotations: {pv.kubernetes.io/bind-completed: 'yes'}},"
        " spec: {volumeName: %s, accessModes: [%s]}}",
        name, name, mode);
    PUT(t, KIND_VOLUME, "{metadata: {name: %s, labels: {%s}}, spec: {%s}}", name, labels, spec);
}

static void put_resident(struct bench *t, const char *name, const char *node, const char *volumes)
{
    PUT(t, KIND_POD,
        "{metadata: {name: %s, uid: %s}, spec: {nodeName: %s, containers: [{name: c}], volumes: "
        "[%s]}}",
        name, name, node, volumes);
}

static struct placement_request request_for(struct bench *t, const char *volumes)
{
    const struct pod *pod = decoded(t->d, KIND_POD,
                                    "{metadata: {name: p, uid: p}, spec: {priority: 1, containers: "
                                    "[{name: c}], volumes: [%s]}}",
                                    volumes);

    return (struct placement_request){pod, &profile};
}

/* The nodes that take a pod with these volumes, such as "ac", or else why none does. */
static const char *verdict(struct bench *t, const char *volumes)
{
    struct placement_request request = request_for(t, volumes);
    struct texts feasible = placer_feasible(t->placer, &request, &t->d->arena);
    const char *names = "";

    if (!feasible.count)
        return placer_place(t->placer, &request, &t->d->arena).message;
    for (const char *name = "abc"; *name; name++)
        if (texts_contain(feasible, (char[]){*name, 0}))
            names = arena_printf(&t->d->arena, "%s%c", names, *name);
    return names;
}

static void claims_that_cannot_be_used_reject_every_node(void **state)
{
    struct bench *t = *state;
    const char *scratch = "{name: tmp, ephemeral: {}}";
    static const char owned[] =
        "{metadata: {name: p-tmp, ownerReferences: [{uid: %s, controller: true}]},"
        " spec: {storageClassName: ebs}}";

    assert_string_equal(verdict(t, USES("x")),
                        "0/3 nodes are available: persistentvolumeclaim \"x\" not found.");
    put_claim(t, "x", "unknown", 1, "");
    assert_contains(verdict(t, USES("x")), "pod has unbound immediate PersistentVolumeClaims");
    put_claim(t, "x", "ebs", 1, "volumeName: not-confirmed");
    assert_contains(verdict(t, USES("x")), "pod has unbound immediate PersistentVolumeClaims");
    PUT(t, KIND_VOLUME_CLAIM, "metadata: {name: x, deletionTimestamp: '2026-01-01T00:00:00Z'}");
    assert_contains(verdict(t, USES("x")), "persistentvolumeclaim \"x\" is being deleted");
    PUT(t, KIND_VOLUME_CLAIM,
        "{metadata: {name: x}, spec: {volumeName: v}, status: {phase: Lost}}");
    assert_contains(verdict(t, USES("x")), "\"x\" bound to non-existent persistentvolume \"v\"");
    put_bound(t, "x", "ReadWriteOnce", "", "");
    state_remove(t->state, KIND_VOLUME, NULL, "x");
    assert_contains(verdict(t, USES("x")), "persistentvolume \"x\" not found");

    assert_contains(verdict(t, scratch),
                    "controller to create the persistentvolumeclaim \"p-tmp\"");
    PUT(t, KIND_VOLUME_CLAIM, owned, "other");
    assert_contains(verdict(t, scratch), "PVC default/p-tmp was not created for pod default/p");
    PUT(t, KIND_VOLUME_CLAIM, owned, "p");
    assert_string_equal(verdict(t, scratch), "abc");
}

static void bound_volumes_hold_a_pod_to_their_nodes_and_zones(void **state)
{
    struct bench *t = *state;

    put_bound(t, "x", "ReadWriteOnce", "", ON("a, c"));
    assert_string_equal(verdict(t, USES("x")), "ac");
    put_bound(t, "x", "ReadWriteOnce", OLD_ZONE ": b__z", "");
    assert_string_equal(verdict(t, USES("x")), "bc");
    put_bound(t, "x", "ReadWriteOnce", "", "awsElasticBlockStore: {}, " WHERE(OLD_ZONE, "b"));
    assert_string_equal(verdict(t, USES("x")), "b");
    put_bound(t, "x", "ReadWriteOnce", LABEL_ZONE ": b", ON("a"));
    assert_string_equal(verdict(t, USES("x")),
                        "0/3 nodes are available: 1 node(s) had no available volume zone, "
                        "2 node(s) didn't match PersistentVolume's node affinity.");
}

static void each_unbound_claim_needs_a_volume_of_its_own(void **state)
{
    struct bench *t = *state;

    put_claim(t, "large", "local", 5, "");
    put_claim(t, "small", "local", 1, "");
    assert_contains(verdict(t, USES("small")), "3 " NO_VOLUME);
    put_local(t, "a1", 5, ON("a"));
    put_local(t, "a2", 1, ON("a"));
    put_local(t, "b1", 9, ON("b"));
    put_local(t, "c1", 4, ON("c"));
    put_local(t, "c2", 9, ON("c") ", volumeMode: Block");
    put_local(t, "c3", 9, ON("c") ", volumeAttributesClassName: gold");
    put_local(t, "c4", 9, ON("c") ", claimRef: {name: large, uid: earlier}");
    assert_string_equal(verdict(t, USES("small")), "abc");
    assert_string_equal(verdict(t, USES("large") "," USES("large")), "ab");
    assert_string_equal(verdict(t, USES("large") "," USES("small")), "a");
    put_local(t, "shared", 1, ON("b, c"));
    assert_string_equal(verdict(t, USES("large") "," USES("small")), "ab");
    put_local(t, "c4", 9, ON("c") ", claimRef: {name: large}");
    assert_string_equal(verdict(t, USES("large")), "c");
    put_claim(t, "small", "local", 1, "accessModes: [ReadWriteMany]");
    assert_contains(verdict(t, USES("small")), "3 " NO_VOLUME);
    put_claim(t, "small", "local", 1, "selector: {matchLabels: {fast: 'yes'}}");
    assert_contains(verdict(t, USES("small")), "3 " NO_VOLUME);
}

static void provisioning_needs_topology_and_capacity(void **state)
{
    struct bench *t = *state;

    put_claim(t, "x", "ebs", 5, "");
    PUT(t, KIND_STORAGE_CLASS,
        "{metadata: {name: ebs}, provisioner: d, volumeBindingMode: WaitForFirstConsumer,"
        " allowedTopologies: [{matchLabelExpressions: [{key: " LABEL_ZONE ", values: [a, b]}]}]}");
    assert_string_equal(verdict(t, USES("x")), "ab");
    PUT(t, KIND_CSI_DRIVER, "{metadata: {name: d}, spec: {storageCapacity: true}}");
    PUT(t, KIND_STORAGE_CAPACITY,
        "{metadata: {name: nowhere}, storageClassName: ebs, capacity: 9}");
    PUT(t, KIND_STORAGE_CAPACITY,
        "{metadata: {name: splintered}, storageClassName: ebs, capacity: 9, maximumVolumeSize: 4, "
        "nodeTopology: {}}");
    PUT(t, KIND_STORAGE_CAPACITY,
        "{metadata: {name: other}, storageClassName: z, capacity: 9, nodeTopology: {}}");
    assert_contains(verdict(t, USES("x")),
                    "1 " NO_VOLUME ", 2 node(s) did not have enough free storage");
    PUT(t, KIND_STORAGE_CAPACITY,
        "{metadata: {name: b}, storageClassName: ebs, capacity: 5, nodeTopology: {matchLabels: "
        "{" LABEL_ZONE ": b}}}");
    assert_string_equal(verdict(t, USES("x")), "b");

    state_remove(t->state, KIND_CSI_DRIVER, NULL, "d");
    PUT(t, KIND_VOLUME_CLAIM,
        "{metadata: {name: x, annotations: {volume.kubernetes.io/selected-node: a}}, spec: "
        "{storageClassName: ebs}}");
    assert_string_equal(verdict(t, USES("x")), "a");
}

static void inline_disks_conflict_unless_all_only_read(void **state)
{
    struct bench *t = *state;

    put_resident(t, "ra", "a",
                 "{awsElasticBlockStore: {volumeID: x, readOnly: true}}, {cinder: {volumeID: x}},"
                 " {rbd: {image: x, monitors: [m1, m2]}}");
    put_resident(t, "rb", "b", "{gcePersistentDisk: {pdName: x, readOnly: true}}");
    put_resident(t, "rc", "c", "{iscsi: {iqn: x}}");
    assert_string_equal(verdict(t, "{awsElasticBlockStore: {volumeID: x, readOnly: true}}"), "bc");
    assert_string_equal(verdict(t, "{gcePersistentDisk: {pdName: x, readOnly: true}}"), "abc");
    assert_string_equal(verdict(t, "{gcePersistentDisk: {pdName: x}}"), "ac");
    assert_string_equal(verdict(t, "{iscsi: {iqn: x, readOnly: true}}"), "ab");
    assert_string_equal(verdict(t, "{cinder: {volumeID: x}}"), "abc");
    assert_string_equal(verdict(t, "{rbd: {image: x, monitors: [m2]}}"), "bc");
    assert_string_equal(verdict(t, "{rbd: {image: x, monitors: [m3]}}"), "abc");
    assert_string_equal(verdict(t, "{rbd: {image: x, pool: other, monitors: [m2]}}"), "abc");
}

static void only_preempting_its_user_frees_a_single_pod_claim(void **state)
{
    struct bench *t = *state;
    struct placement_request request = request_for(t, USES("x"));
    const char *why_not = NULL;

    put_bound(t, "x", "ReadWriteOncePod", "", "");
    put_resident(t, "bystander", "b", "");
    put_resident(t, "user", "b", USES("x"));

    struct preemptions found = placer_preemptions(t->placer, &request, &t->d->arena, &why_not);

    assert_int_equal(found.count, 1);
    assert_int_equal(found.items[0].victims.count, 1);
    assert_string_equal(found.items[0].victims.items[0]->meta.name, "user");
    assert_contains(verdict(t, USES("x")),
                    "3 node(s) unavailable due to PersistentVolumeClaim with");
    state_remove(t->state, KIND_POD, request.pod->meta.namespace, "user");
    assert_string_equal(verdict(t, USES("x")), "abc");
}

static void attach_limits_count_each_volume_once(void **state)
{
    struct bench *t = *state;
    static const char limit[] = "{metadata: {name: %s}, spec: {drivers: [{name: ebs.csi.aws.com, "
                                "allocatable: {count: 2}}]}}";

    PUT(t, KIND_CSI_NODE, limit, "a");
    PUT(t, KIND_CSI_NODE, limit, "b");
    put_bound(t, "x", "ReadWriteOnce", "", "csi: {driver: ebs.csi.aws.com, volumeHandle: vol-x}");
    put_bound(t, "twin", "ReadWriteOnce", "", "awsElasticBlockStore: {volumeID: 'aws://a/vol-x'}");
    put_bound(t, "foreign", "ReadWriteOnce", "", "csi: {driver: other, volumeHandle: f}");
    put_claim(t, "new", "ebs", 1, "");
    put_resident(t, "r1", "a", USES("x") "," USES("foreign"));
    put_resident(t, "r2", "a", USES("twin"));
    assert_string_equal(verdict(t, USES("new")), "abc");
    put_resident(t, "r3", "a", "{awsElasticBlockStore: {volumeID: vol-y}}");
    assert_string_equal(verdict(t, USES("new")), "bc");
    assert_string_equal(verdict(t, USES("x") "," USES("foreign")), "abc");

    const char *two = USES("new") ", {awsElasticBlockStore: {volumeID: vol-z}}";

    assert_string_equal(verdict(t, two), "bc");
    PUT(t, KIND_VOLUME_ATTACHMENT,
        "{metadata: {name: left}, spec: {nodeName: b, source: {persistentVolumeName: x}}}");
    assert_string_equal(verdict(t, two), "c");
    state_remove(t->state, KIND_VOLUME_ATTACHMENT, NULL, "left");
    assert_string_equal(verdict(t, two), "bc");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(claims_that_cannot_be_used_reject_every_node),
        TEST(bound_volumes_hold_a_pod_to_their_nodes_and_zones),
        TEST(each_unbound_claim_needs_a_volume_of_its_own),
        TEST(provisioning_needs_topology_and_capacity),
        TEST(inline_disks_conflict_unless_all_only_read),
        TEST(only_preempting_its_user_frees_a_single_pod_claim),
        TEST(attach_limits_count_each_volume_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
