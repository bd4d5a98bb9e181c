/* What a MachineHealthCheck makes of one Machine. Times are minutes after noon. */
#include <string.h>

#include "base/alloc.h"
#include "codec/yaml.h"
#include "control/clusterapi/health_check_rules.h"
#include "support/fake_platform.h"
#include "support/test.h"

#define AT(minute) "'2026-06-01T12:" #minute ":00Z'"
#define SINCE(type, status, minute) \
    "{type: " type ", status: '" status "', lastTransitionTime: " AT(minute) "}"
#define PROVISIONED SINCE("InfrastructureReady", "True", 00)
#define UP \
    "status: {conditions: [" PROVISIONED ", " SINCE("ControlPlaneInitialized", "True", 02) "]}"
#define NOT_UP "status: {conditions: [" PROVISIONED "]}"
#define NEW_MACHINE "metadata: {creationTimestamp: " AT(01) "}"
#define JOINED "status: {nodeRef: {name: n1}}"

struct story {
    struct arena arena;
    const char *version;
    struct health_rules rules;
    struct node node;
    struct condition ready;
    const char *cluster;
};

static const struct json *object(struct story *story, const char *fields)
{
    const char *text = arena_printf(&story->arena, "{apiVersion: cluster.x-k8s.io/%s, %s}",
                                    story->version, fields);
    struct error err;
    struct json *json = yaml_parse(text, strlen(text), &err);

    assert_ok(json, &err);
    json_give(&story->arena, json);
    return json;
}

/* Returns the error, or "". */
static const char *use_spec(struct story *story, const char *version, const char *spec)
{
    struct error err = {0};

    story->version = version;
    if (health_rules_read(object(story, arena_printf(&story->arena, "spec: {%s}", spec)),
                          &story->arena, &story->rules, &err))
        return "";
    return arena_strdup(&story->arena, err.text);
}

static int64_t minute_ms(int minute)
{
    return FAKE_EPOCH_MS + minute * MINUTE_MS;
}

static const struct node *node_since(struct story *story, enum condition_status ready, int minute)
{
    story->ready =
        (struct condition){.type = "Ready", .status = ready, .changed_ms = minute_ms(minute)};
    story->node.conditions = (struct conditions){&story->ready, 1};
    return &story->node;
}

/* "good", the reason, "until MINUTE", or "undecided". */
static const char *judge(struct story *story, const char *machine, const struct node *node,
                         int minute)
{
    struct health_subject subject = {object(story, story->cluster), object(story, machine), node,
                                     minute_ms(minute)};
    struct health_verdict verdict = health_judge(&story->rules, &subject, &story->arena);

    if (verdict.state != HEALTH_UNDECIDED)
        return verdict.state == HEALTH_GOOD ? "good" : verdict.reason;
    if (verdict.next_ms == NEVER_MS)
        return "undecided";
    return arena_printf(&story->arena, "until %d",
                        (int)((verdict.next_ms - FAKE_EPOCH_MS) / MINUTE_MS));
}

static int setup(void **state)
{
    struct story *story = *state = NEW(struct story);

    story->cluster = UP;
    use_spec(story, "v1beta2", "");
    return 0;
}

static int teardown(void **state)
{
    struct story *story = *state;

    arena_done(&story->arena);
    free(story);
    return 0;
}

static void a_node_condition_counts_after_its_timeout(void **state)
{
    static const char *const SPECS[][2] = {
        {"v1beta1", "unhealthyConditions: [{type: Ready, status: Unknown, timeout: 5m}]"},
        {"v1beta2", "checks: {unhealthyNodeConditions: "
                    "[{type: Ready, status: Unknown, timeoutSeconds: 300}]}"},
    };
    struct story *story = *state;

    for (size_t i = 0; i < LENGTH(SPECS); i++) {
        const struct node *node = node_since(story, CONDITION_UNKNOWN, 20);

        assert_string_equal(use_spec(story, SPECS[i][0], SPECS[i][1]), "");
        assert_string_equal(judge(story, JOINED, node, 24), "until 25");
        assert_string_equal(judge(story, JOINED, node, 25), "UnhealthyNode");
        assert_string_equal(judge(story, JOINED, node_since(story, CONDITION_FALSE, 0), 25),
                            "good");
        assert_string_equal(judge(story, JOINED, NULL, 25), "NodeDeleted");
    }
}

static void the_startup_clock_runs_from_the_last_prerequisite(void **state)
{
    struct story *story = *state;
    const char *late =
        NEW_MACHINE ", status: {conditions: [" SINCE("InfrastructureReady", "True", 08) "]}";

    assert_string_equal(judge(story, NEW_MACHINE, NULL, 11), "until 12");
    assert_string_equal(judge(story, NEW_MACHINE, NULL, 12), "NodeStartupTimeout");
    assert_string_equal(judge(story, late, NULL, 12), "until 18");
    story->cluster = "status: {conditions: [" PROVISIONED ", " SINCE(
        "ControlPlaneInitialized", "True", 02) ", " SINCE("RemoteConnectionProbe", "True", 30) "]}";
    assert_string_equal(judge(story, NEW_MACHINE, NULL, 31), "until 40");
    use_spec(story, "v1beta1", "nodeStartupTimeout: '0'");
    assert_string_equal(judge(story, NEW_MACHINE, NULL, 59), "undecided");
}

static void only_the_control_plane_is_judged_before_it_is_up(void **state)
{
    struct story *story = *state;
    const char *founder = "metadata: {labels: {cluster.x-k8s.io/control-plane: ''}, "
                          "creationTimestamp: " AT(01) "}";
    const char *joined = arena_printf(&story->arena, "%s, " JOINED, founder);

    story->cluster = NOT_UP;
    assert_string_equal(judge(story, NEW_MACHINE, NULL, 59), "undecided");
    assert_string_equal(judge(story, founder, NULL, 59), "NodeStartupTimeout");
    assert_string_equal(judge(story, joined, NULL, 59), "undecided");
    story->cluster = "status: {}";
    assert_string_equal(judge(story, founder, NULL, 59), "undecided");
}

static void machine_conditions_count_unless_they_tell_of_an_outage(void **state)
{
    struct story *story = *state;
    const struct node *node = node_since(story, CONDITION_TRUE, 0);
    const char *stuck = "status: {conditions: [" SINCE("Ready", "Unknown", 10) "]}";
    const char *cut_off = "status: {conditions: [{type: NodeReady, status: Unknown, reason: "
                          "ConnectionDown}, " SINCE("Ready", "Unknown", 10) "]}";

    use_spec(story, "v1beta2",
             "checks: {unhealthyMachineConditions: "
             "[{type: Ready, status: Unknown, timeoutSeconds: 60}]}");
    assert_string_equal(judge(story, stuck, node, 10), "until 11");
    assert_string_equal(judge(story, stuck, node, 11), "UnhealthyMachine");
    assert_string_equal(judge(story, cut_off, node, 11), "undecided");
}

static void annotations_and_failures_decide_at_once(void **state)
{
    struct story *story = *state;
    const struct node *node = node_since(story, CONDITION_TRUE, 0);
    const struct json *check = object(story, "spec: {selector: {}}");

    assert_string_equal(
        judge(story, "metadata: {annotations: {cluster.x-k8s.io/remediate-machine: ''}}", node, 5),
        "HasRemediateAnnotation");
    assert_true(health_check_covers(check, object(story, JOINED)));
    assert_false(health_check_covers(
        check, object(story, "metadata: {annotations: {cluster.x-k8s.io/paused: ''}}")));
    assert_string_equal(
        judge(story, "status: {deprecated: {v1beta1: {failureReason: X}}}", node, 5), "good");
    story->version = "v1beta1";
    assert_string_equal(judge(story, "status: {failureReason: X}", node, 5), "UnhealthyMachine");
}

static void limits_round_down_and_a_range_comes_first(void **state)
{
    struct story *story = *state;

    assert_int_equal(health_rules_allowance(&story->rules, 6, 6), 0);
    use_spec(story, "v1beta1", "maxUnhealthy: 40%");
    assert_int_equal(health_rules_allowance(&story->rules, 6, 2), 0);
    assert_true(health_rules_allowance(&story->rules, 6, 3) < 0);
    use_spec(
        story, "v1beta2",
        "remediation: {triggerIf: {unhealthyLessThanOrEqualTo: 0, unhealthyInRange: '[2-4]'}}");
    assert_true(health_rules_allowance(&story->rules, 9, 1) < 0);
    assert_int_equal(health_rules_allowance(&story->rules, 9, 2), 2);
    assert_true(health_rules_allowance(&story->rules, 9, 5) < 0);
}

static void a_bad_field_is_named(void **state)
{
    static const char *const CASES[][2] = {
        {"maxUnhealthy: many", "spec.maxUnhealthy"},
        {"maxUnhealthy: -1", "spec.maxUnhealthy"},
        {"maxUnhealthy: 99999999999999999999%", "spec.maxUnhealthy"},
        {"unhealthyRange: '[5-3]'", "spec.unhealthyRange"},
        {"unhealthyRange: ''", "spec.unhealthyRange"},
        {"nodeStartupTimeout: -5m", "spec.nodeStartupTimeout"},
        {"unhealthyConditions: [{type: Ready}]", "spec.unhealthyConditions[0]: timeout"},
        {"unhealthyConditions: [{timeout: soon}]", "spec.unhealthyConditions[0]: timeout"},
    };

    for (size_t i = 0; i < LENGTH(CASES); i++)
        assert_contains(use_spec(*state, "v1beta1", CASES[i][0]), CASES[i][1]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_node_condition_counts_after_its_timeout),
        TEST(the_startup_clock_runs_from_the_last_prerequisite),
        TEST(only_the_control_plane_is_judged_before_it_is_up),
        TEST(machine_conditions_count_unless_they_tell_of_an_outage),
        TEST(annotations_and_failures_decide_at_once),
        TEST(limits_round_down_and_a_range_comes_first),
        TEST(a_bad_field_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
