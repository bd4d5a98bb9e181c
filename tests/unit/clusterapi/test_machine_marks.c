/* What a Machine puts on its Node, and takes off it again. */
#include "control/clusterapi/machine_marks.h"
#include "kube/capi/object.h"
#include "support/decoding.h"

#define ROLE "node-role.kubernetes.io/worker"
#define MACHINE(metadata, spec) \
    "{metadata: {name: m1, namespace: fleet, " metadata "}, spec: {clusterName: main, " spec "}}"
#define PLAIN MACHINE("uid: u", "version: v1")
#define TAINT(key, value, propagation) \
    "{key: " key ", value: " value ", effect: NoSchedule, propagation: " propagation "}"

static void mark(struct decoding *t, struct json *node, const char *machine,
                 struct machine_traits traits)
{
    AUTO_JSON struct json *marks = machine_marks_new(decoding_json(t, machine), traits);

    machine_marks_apply(marks, node);

    AUTO_JSON struct json *again = json_copy(node);

    machine_marks_apply(marks, again);
    assert_null(capi_diff(node, again));
}

static void assert_at(struct decoding *t, const struct json *node, const char *path,
                      const char *expected)
{
    SCOPED_BUF(text);

    json_write(&text, json_at(node, path));
    if (!json_equal(json_at(node, path), decoding_json(t, expected)))
        fail_msg("%s is %s", path, buf_text(&text));
}

static void only_shared_keys_go_and_only_they_are_removed(void **state)
{
    struct decoding *t = *state;
    struct json *node = decoding_json(t, "metadata: {labels: {node.cluster.x-k8s.io/own: x}}");

    mark(t, node,
         MACHINE("labels: {" ROLE ": '', a.node-restriction.kubernetes.io/b: c, team: red, "
                 "evilnode.cluster.x-k8s.io/d: e, x." ROLE ": ''}, "
                 "annotations: {node.cluster.x-k8s.io/note: hi, other: z}, "
                 "ownerReferences: [{kind: MachineSet, name: s1, controller: true}]",
                 "version: v1"),
         (struct machine_traits){.interruptible = true});
    assert_at(t, node, "metadata.labels",
              "{node.cluster.x-k8s.io/own: x, " ROLE ": '', a.node-restriction.kubernetes.io/b: c, "
              "cluster.x-k8s.io/interruptible: ''}");
    assert_string_equal(capi_annotation(node, "node.cluster.x-k8s.io/note"), "hi");
    assert_string_equal(capi_annotation(node, "cluster.x-k8s.io/machine"), "m1");
    assert_string_equal(capi_annotation(node, "cluster.x-k8s.io/owner-name"), "s1");
    assert_null(capi_annotation(node, "other"));

    mark(t, node, PLAIN, (struct machine_traits){0});
    assert_at(t, node, "metadata.labels", "{node.cluster.x-k8s.io/own: x}");
    assert_null(capi_annotation(node, "node.cluster.x-k8s.io/note"));
    assert_null(capi_annotation(node, "cluster.x-k8s.io/owner-name"));
}

static void a_key_outlasts_its_pattern_but_not_the_machines_label(void **state)
{
    struct decoding *t = *state;
    struct json *node = decoding_json(t, "metadata: {labels: {os: linux}}");
    CLEANUP(machine_keys_done) struct machine_keys keys = {0};

    assert_ok(key_patterns_add(&keys.labels, "^example\\.com/", &t->err), &t->err);
    assert_false(machine_shares_annotation(&keys, "example.com/rack"));
    mark(t, node, MACHINE("labels: {example.com/rack: r1, team: red}", "version: v1"),
         (struct machine_traits){.keys = &keys});
    assert_at(t, node, "metadata.labels", "{os: linux, example.com/rack: r1}");
    mark(t, node, MACHINE("labels: {example.com/rack: r2, example.com/row: w}", "version: v1"),
         (struct machine_traits){0});
    assert_at(t, node, "metadata.labels", "{os: linux, example.com/rack: r2}");
    mark(t, node, PLAIN, (struct machine_traits){0});
    assert_at(t, node, "metadata.labels", "{os: linux}");
}

static void patterns_that_only_go_understands_are_refused(void **state)
{
    struct decoding *t = *state;
    struct key_patterns patterns = {0};

    assert_false(key_patterns_add(&patterns, "rack-\\d+", &t->err));
    assert_contains(t->err.text, "\\d is not supported");
    assert_false(key_patterns_add(&patterns, "(?i)rack", &t->err));
    assert_false(key_patterns_add(&patterns, "rack\\", &t->err));
    assert_int_equal(patterns.list.count, 0);
}

static void initial_taints_go_on_once_and_the_others_follow_the_machine(void **state)
{
    struct decoding *t = *state;
    struct json *node =
        decoding_json(t, "{metadata: {name: n1}, spec: {taints: [{key: own, effect: NoExecute}, "
                         "{key: node.cluster.x-k8s.io/uninitialized, effect: NoSchedule}]}}");

    mark(t, node,
         MACHINE("uid: u", "taints: [" TAINT("once", "a", "OnInitialization") ", " TAINT(
                               "kept", "a", "Always") "]"),
         (struct machine_traits){0});
    assert_at(t, node, "spec.taints",
              "[{key: own, effect: NoExecute}, {key: once, value: a, effect: NoSchedule}, "
              "{key: kept, value: a, effect: NoSchedule}]");

    json_remove(json_get(node, "spec"), "taints");
    mark(t, node,
         MACHINE("uid: u", "taints: [" TAINT("once", "a", "OnInitialization") ", " TAINT(
                               "kept", "b", "Always") "]"),
         (struct machine_traits){0});
    assert_at(t, node, "spec.taints", "[{key: kept, value: b, effect: NoSchedule}]");

    mark(t, node, PLAIN, (struct machine_traits){.outdated = true});
    assert_at(t, node, "spec.taints",
              "[{key: node.cluster.x-k8s.io/outdated-revision, effect: PreferNoSchedule}]");
    mark(t, node, PLAIN, (struct machine_traits){0});
    assert_int_equal(json_count(json_at(node, "spec.taints")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(only_shared_keys_go_and_only_they_are_removed),
        DECODING_TEST(a_key_outlasts_its_pattern_but_not_the_machines_label),
        DECODING_TEST(patterns_that_only_go_understands_are_refused),
        DECODING_TEST(initial_taints_go_on_once_and_the_others_follow_the_machine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
