/* How each pod leaves a Machine's Node. */
#include <inttypes.h>

#include "control/clusterapi/machine_drain_rules.h"
#include "control/drain.h"
#include "support/decoding.h"
#include "support/scenario.h"

#define NAMESPACES                                                                     \
    "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: front}}}" \
    "\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: batch}}"
#define RULE(name, spec) "{metadata: {name: " name "}, spec: {" spec "}}"
#define OWNER(version, kind)                                  \
    "ownerReferences: [{apiVersion: " version ", kind: " kind \
    ", name: o, uid: o, controller: true}]"

struct story {
    struct decoding *t;
    struct scenario *scenario;
    struct drain_rules rules;
};

static struct story story_new(void **state)
{
    return (struct story){*state, scenario_new(NAMESPACES)};
}

static void story_done(struct story *story)
{
    scenario_free(story->scenario);
}

#define STORY(name) CLEANUP(story_done) struct story name = story_new(state)

static bool use_rules(struct story *s, const char *list)
{
    struct capi_objects all = {0};

    JSON_EACH(rule, decoding_json(s->t, list))
        vec_push_in(&s->t->arena, &all, rule);
    return drain_rules_read(all, decoding_json(s->t, "metadata: {labels: {pool: gpu}}"),
                            decoding_json(s->t, "metadata: {labels: {stage: live}}"),
                            s->scenario->state, &s->scenario->arena, &s->rules, &s->t->err);
}

static const struct pod *pod_in(struct story *s, const char *namespace, const char *metadata)
{
    const char *text = arena_printf(
        &s->t->arena,
        "{apiVersion: v1, kind: Pod, metadata: {name: p, uid: p, namespace: %s, %s}, "
        "spec: {nodeName: n1, terminationGracePeriodSeconds: 600, containers: [{name: c}]}}",
        namespace, metadata);
    struct object *pod = NULL;
    struct error *err = &s->t->err;

    assert_ok(object_decode(&s->scenario->interner, KIND_POD, decoding_json(s->t, text), &pod, err),
              err);
    object_give(&s->scenario->arena, pod);
    return (const struct pod *)pod;
}

/* "skip", "wait ORDER" or "evict ORDER". */
static const char *judge(struct story *s, const char *namespace, const char *metadata)
{
    struct drain_verdict verdict = drain_rules_judge(&s->rules, pod_in(s, namespace, metadata));

    if (verdict.behavior == BEHAVIOR_SKIP)
        return "skip";
    return arena_printf(&s->t->arena, "%s %" PRId32,
                        verdict.behavior == BEHAVIOR_DRAIN ? "evict" : "wait", verdict.order);
}

static void a_pods_kind_and_label_come_before_any_rule(void **state)
{
    STORY(s);

    assert_true(use_rules(&s, "[" RULE("all", "drain: {behavior: Drain, order: -5}") "]"));
    assert_string_equal(judge(&s, "shop", OWNER("apps/v1", "DaemonSet")), "skip");
    assert_string_equal(judge(&s, "shop", OWNER("v1", "Node")), "skip");
    assert_string_equal(judge(&s, "shop", "labels: {cluster.x-k8s.io/drain: Skip}"), "skip");
    assert_string_equal(judge(&s, "shop", "labels: {cluster.x-k8s.io/drain: wait-completed}"),
                        "wait 0");
    assert_string_equal(judge(&s, "shop", "labels: {cluster.x-k8s.io/drain: soon}"), "evict -5");
}

static void the_first_rule_that_selects_machine_and_pod_decides(void **state)
{
    static const char rules[] =
        "- metadata: {name: other-cluster}\n"
        "  spec:\n"
        "    drain: {behavior: Skip}\n"
        "    machines:\n"
        "    - selector: {matchLabels: {pool: gpu}}\n"
        "      clusterSelector: {matchLabels: {stage: test}}\n"
        "- metadata: {name: front-databases}\n"
        "  spec:\n"
        "    drain: {behavior: Drain, order: 100}\n"
        "    machines: [{selector: {matchLabels: {pool: cpu}}}, {clusterSelector: {}}]\n"
        "    pods:\n"
        "    - selector: {matchLabels: {app: db}}\n"
        "      namespaceSelector: {matchLabels: {tier: front}}\n"
        "- metadata: {name: all-apps}\n"
        "  spec:\n"
        "    drain: {behavior: WaitCompleted}\n"
        "    pods: [{selector: {matchExpressions: [{key: app, operator: Exists}]}}]\n";
    STORY(s);

    assert_ok(use_rules(&s, rules), &s.t->err);
    assert_true(s.rules.need_namespaces);
    assert_string_equal(judge(&s, "shop", "labels: {app: db}"), "evict 100");
    assert_string_equal(judge(&s, "batch", "labels: {app: db}"), "wait 0");
    assert_string_equal(judge(&s, "shop", "labels: {}"), "evict 0");
    assert_string_equal(judge(&s, "unseen", "labels: {}"), "wait -2147483648");
}

static void a_rule_that_cannot_be_read_is_named(void **state)
{
    STORY(s);

    assert_false(use_rules(&s, "[" RULE("odd", "drain: {behavior: Later}") "]"));
    assert_contains(s.t->err.text, "MachineDrainRule odd");
    assert_contains(s.t->err.text, "spec.drain.behavior");
    assert_false(use_rules(&s, "[{metadata: {name: odd}, spec: {drain: {behavior: Skip}, pods: "
                               "[{selector: {matchExpressions: [{key: a, operator: Near}]}}]}}]"));
    assert_contains(s.t->err.text, "operator");
}

static void only_an_unreachable_nodes_evicted_pods_are_given_up(void **state)
{
    STORY(s);
    const struct pod *running = pod_in(&s, "shop", "labels: {}");
    const struct pod *evicted = pod_in(&s, "shop", "deletionTimestamp: '2026-06-01T12:10:00Z'");
    int64_t later_ms = SCENARIO_NOW_MS + 2 * SECOND_MS;

    assert_true(use_rules(&s, "[" RULE("last", "drain: {behavior: Drain, order: 2147483647}") "]"));
    assert_int_equal(drain_rules_wave(&s.rules, running, true, later_ms), DRAIN_STAYS - 1);
    assert_int_equal(drain_rules_wave(&s.rules, evicted, false, later_ms), DRAIN_STAYS - 1);
    assert_int_equal(drain_rules_wave(&s.rules, evicted, true, later_ms - 1), DRAIN_STAYS - 1);
    assert_int_equal(drain_rules_wave(&s.rules, evicted, true, later_ms), DRAIN_STAYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(a_pods_kind_and_label_come_before_any_rule),
        DECODING_TEST(the_first_rule_that_selects_machine_and_pod_decides),
        DECODING_TEST(a_rule_that_cannot_be_read_is_named),
        DECODING_TEST(only_an_unreachable_nodes_evicted_pods_are_given_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
