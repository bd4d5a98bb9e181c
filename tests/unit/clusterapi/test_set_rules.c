/* A MachineSet's rules: the order of deletion, being out of date, names and preflight checks. */
#include <string.h>

#include "base/rng.h"
#include "base/text.h"
#include "codec/yaml.h"
#include "control/clusterapi/machine_set_steps.h"
#include "support/fake_platform.h"
#include "support/test.h"

#define AT(minute) "'2026-06-01T12:" #minute ":00Z'"
#define MARK "annotations: {" CAPI_DELETE_MACHINE_ANNOTATION ": ''}"
#define JOINED(conditions) "status: {nodeRef: {name: n}, conditions: [" conditions "]}"
#define FALSE(type) "{type: " type ", status: 'False'}"
#define WELL JOINED("{type: Available, status: 'True'}")
#define MACHINE(name, minute, metadata, status) \
    "metadata: {name: " name ", creationTimestamp: " AT(minute) ", " metadata "}, " status
#define TEMPLATE(fields) "spec: {template: {spec: {" fields "}}}"

static const struct json *object(struct arena *arena, const char *version, const char *fields)
{
    const char *text = arena_printf(arena, "{apiVersion: " CAPI_GROUP "/%s, %s}", version, fields);
    struct error err;
    struct json *json = yaml_parse(text, strlen(text), &err);

    assert_ok(json, &err);
    json_give(arena, json);
    return json;
}

/* The order must not depend on that of the input. */
static void expect_order(const char *version, const char *set, const char *deployment,
                         const char *expected)
{
    static const char *const machines[] = {
        MACHINE("a-middle", 02, "", WELL),
        MACHINE("b-newest", 04, "", WELL),
        MACHINE("c-oldest", 01, "", WELL),
        MACHINE("d-unready", 03, "", JOINED(FALSE("Available"))),
        MACHINE("e-nodeless", 02, "", ""),
        MACHINE("f-sick", 02, "", JOINED(FALSE("HealthCheckSucceeded"))),
        MACHINE("g-marked", 02, MARK, WELL),
        MACHINE("h-leaving", 02, "deletionTimestamp: " AT(09), WELL),
    };

    for (uint64_t seed = 0; seed < 20; seed++) {
        SCOPED_ARENA(arena);
        SCOPED_BUF(order);
        struct rng rng = {seed};
        struct capi_objects list = {0};

        for (size_t i = 0; i < LENGTH(machines); i++) {
            uint64_t place = rng_below(&rng, i + 1);
            const struct json *machine = object(&arena, "v1beta2", machines[i]);

            vec_push_in(&arena, &list, machine);
            list.items[i] = list.items[place];
            list.items[place] = machine;
        }
        set_sort_for_deletion(&list, object(&arena, version, set),
                              deployment ? object(&arena, version, deployment) : NULL,
                              FAKE_EPOCH_MS);
        VEC_EACH(machine, &list)
            buf_add_char(&order, *capi_name(*machine));
        assert_string_equal(buf_text(&order), expected);
    }
}

static void the_policy_orders_only_sound_unmarked_machines(void **state)
{
    expect_order("v1beta2", "spec: {}", NULL, "hgefabcd");
    expect_order("v1beta2", "spec: {deletion: {order: Oldest}}", NULL, "hgefcadb");
    expect_order("v1beta2", "spec: {deletion: {order: Newest}}", NULL, "hgefbdac");
    expect_order("v1beta1", "spec: {deletePolicy: Random}", NULL, "hgefabcd");
    expect_order("v1beta1", "spec: {deletePolicy: Oldest}", NULL, "hgefcadb");
    expect_order("v1beta1", "spec: {deletePolicy: Newest}", NULL, "hgefbdac");
}

static void a_superseded_set_gives_up_unavailable_machines_first(void **state)
{
    expect_order("v1beta2", TEMPLATE("version: v1.33.0"), TEMPLATE("version: v1.33.0"), "hgefabcd");
    expect_order("v1beta2", TEMPLATE("version: v1.33.0"), TEMPLATE("version: v1.34.0"), "hgefdabc");
}

static void only_a_real_difference_outdates_a_set(void **state)
{
    static const struct {
        const char *version, *set, *deployment, *field;
    } cases[] = {
        {"v1beta1", TEMPLATE("version: v1.34.0"), TEMPLATE("version: 1.34.0")},
        {"v1beta1", TEMPLATE("failureDomain: ''"), TEMPLATE("nodeDrainTimeout: 5m")},
        {"v1beta1", TEMPLATE("infrastructureRef: {apiVersion: x.io/v1alpha4, kind: K, name: a}"),
         TEMPLATE("infrastructureRef: {apiVersion: x.io/v1, kind: K, name: a, namespace: fleet}")},
        {"v1beta2", TEMPLATE(""), TEMPLATE("minReadySeconds: 9, taints: [{key: a}]")},
        {"v1beta2", TEMPLATE("version: v1.34.0"), TEMPLATE("version: v1.34.1"), "version"},
        {"v1beta2", TEMPLATE(""), TEMPLATE("failureDomain: a"), "failureDomain"},
        {"v1beta2", TEMPLATE("infrastructureRef: {apiGroup: x.io, kind: K, name: a}"),
         TEMPLATE("infrastructureRef: {apiGroup: y.io, kind: K, name: a}"), "infrastructureRef"},
        {"v1beta2", TEMPLATE("bootstrap: {configRef: {name: a}}"),
         TEMPLATE("bootstrap: {configRef: {name: b}}"), "configRef"},
        {"v1beta2", TEMPLATE("bootstrap: {dataSecretName: a}"),
         TEMPLATE("bootstrap: {dataSecretName: b}"), "dataSecretName"},
        {"v1beta1", MACHINE("s", 01, "", ""), "spec: {rolloutAfter: " AT(02) "}", "rollout after"},
        {"v1beta2", MACHINE("s", 02, "", ""), "spec: {rollout: {after: " AT(02) "}}"},
        {"v1beta2", MACHINE("s", 01, "", ""), "spec: {rollout: {after: " AT(11) "}}"},
        {"v1beta2", MACHINE("s", 01, "annotations: {" ANNOTATION_ROLLOUT_AFTER ": " AT(02) "}", ""),
         "spec: {rollout: {after: " AT(02) "}}"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        SCOPED_ARENA(arena);
        const char *why = set_outdated(&arena, object(&arena, cases[i].version, cases[i].set),
                                       object(&arena, cases[i].version, cases[i].deployment),
                                       FAKE_EPOCH_MS + 10 * MINUTE_MS);

        if (cases[i].field ? !why || !strstr(why, cases[i].field) : why != NULL)
            fail_msg("case %zu: %s", i, why ? why : "up to date");
    }
}

static void names_follow_the_template_and_stay_short(void **state)
{
    SCOPED_ARENA(arena);
    const struct json *set =
        object(&arena, "v1beta2", "metadata: {name: pool}, spec: {clusterName: main}");
    const char *name =
        set_machine_name(&arena, arena_printf(&arena, "%070d{{ .random }}", 0), set, "abcde");

    assert_int_equal(strlen(name), 63);
    assert_true(text_ends_with(name, "0abcde"));
    assert_string_equal(set_machine_name(&arena, NULL, set, "abcde"), "pool-abcde");
    assert_string_equal(set_machine_name(&arena, "{{.cluster.name}}-{{ .random }}-w", set, "abcde"),
                        "main-abcde-w");
    assert_null(set_machine_name(&arena, "{{ .machineSet.name }}", set, "abcde"));
    assert_null(set_machine_name(&arena, "{{ .random | upper }}", set, "abcde"));
    assert_null(set_machine_name(&arena, "{{ .random", set, "abcde"));
}

/* Another value would relabel Machines that their set selects by it. The figure is upstream's. */
static void a_long_name_has_the_label_value_that_upstream_gives_it(void **state)
{
    SCOPED_ARENA(arena);
    SCOPED_BUF(name);

    for (int i = 0; i < 12; i++)
        buf_add_text(&name, "machineSetName");
    assert_string_equal(children_label_value(&arena, buf_text(&name)), "hash_FR_ghQ_z");
    assert_string_equal(children_label_value(&arena, "workers"), "workers");
}

static void preflight_checks_name_what_cannot_join(void **state)
{
#define KUBEADM ", bootstrap: {configRef: {kind: KubeadmConfigTemplate}}"
#define SKIP(checks) \
    ", metadata: {annotations: {machineset." CAPI_GROUP "/skip-preflight-checks: '" checks "'}}"
    static const struct {
        const char *set, *running, *failure;
    } cases[] = {
        {TEMPLATE("version: v1.34.2" KUBEADM), "v1.34.1"},
        {TEMPLATE("version: v1.31.0"), "v1.34.1"},
        {TEMPLATE("version: v1.30.0"), "v1.34.1", "KubernetesVersionSkew"},
        {TEMPLATE("version: v1.35.0"), "v1.34.1", "KubernetesVersionSkew"},
        {TEMPLATE("version: v1.33.0" KUBEADM), "v1.34.1", "KubeadmVersionSkew"},
        {TEMPLATE("version: v1.33.0" KUBEADM) SKIP("Other, KubeadmVersionSkew"), "v1.34.1"},
        {TEMPLATE("version: v1.34.1"), "v1.34.0", "ControlPlaneIsStable"},
        {TEMPLATE("version: v1.34.1"), "v1.34.1-rc.1", "ControlPlaneIsStable"},
        {TEMPLATE("version: v1.34.1"), "", "ControlPlaneIsStable"},
        {TEMPLATE("version: v1.35.0") SKIP("All"), ""},
        {TEMPLATE("version: latest"), "v1.34.1", "not a version"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        SCOPED_ARENA(arena);
        const char *plane = arena_printf(
            &arena, "spec: {version: v1.34.1}, status: {version: '%s'}", cases[i].running);
        const char *why = set_preflight_check(&arena, object(&arena, "v1beta2", cases[i].set),
                                              object(&arena, "v1beta2", plane));

        if (cases[i].failure ? !why || !strstr(why, cases[i].failure) : why != NULL)
            fail_msg("case %zu: %s", i, why ? why : "passed");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_policy_orders_only_sound_unmarked_machines),
        cmocka_unit_test(a_superseded_set_gives_up_unavailable_machines_first),
        cmocka_unit_test(only_a_real_difference_outdates_a_set),
        cmocka_unit_test(names_follow_the_template_and_stay_short),
        cmocka_unit_test(a_long_name_has_the_label_value_that_upstream_gives_it),
        cmocka_unit_test(preflight_checks_name_what_cannot_join),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
