/* Extenders, and the API server that has the whole objects, are both played by the test. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "codec/scheduler/config.h"
#include "control/scheduler/extenders.h"
#include "kube/script.h"
#include "support/decoding.h"

#define POD_JSON(version)                                           \
    "{'metadata':{'name':'p','uid':'p','resourceVersion':'" version \
    "'},'spec':{'hostname':'h" version "'}}"
#define BY_NAME(name, more) \
    "{urlPrefix: 'http://x.test/" name "', nodeCacheCapable: true, " more "}"

struct rig {
    struct script *script;
    struct decoding *decoding;
    struct scheduler_config *config;
    struct extenders *extenders;
    struct state *state;
    const struct pod *pod;
    struct fake_exchange *pod_watch;
    struct operation *operation;
    struct buf outcome;
};

static int setup(void **state)
{
    struct rig *rig = *state = NEW(struct rig);

    script_setup((void **)&rig->script);
    decoding_setup((void **)&rig->decoding);
    rig->state = state_new(&rig->decoding->interner);
    rig->pod = decoded(rig->decoding, KIND_POD,
                       "{metadata: {name: p, namespace: ns, uid: p, resourceVersion: '5'}, "
                       "spec: {priority: 9, containers: [{resources: {requests: {a.b/c: 1}}}]}}");
    return 0;
}

static int teardown(void **state)
{
    struct rig *rig = *state;

    operation_free(rig->operation);
    extenders_free(rig->extenders);
    scheduler_config_free(rig->config);
    state_free(rig->state);
    decoding_teardown((void **)&rig->decoding);
    script_teardown((void **)&rig->script);
    buf_done(&rig->outcome);
    free(rig);
    return 0;
}

static bool configure(struct rig *rig, const char *extenders, struct error *err)
{
    AUTO_FREE char *yaml = xprintf("{apiVersion: kubescheduler.config.k8s.io/v1, kind: "
                                   "KubeSchedulerConfiguration, extenders: [%s]}",
                                   extenders);

    rig->config = scheduler_config_parse(&rig->decoding->interner, yaml, err);
    assert_ok(rig->config, err);
    return extenders_new(rig->script->cluster, rig->config, &rig->extenders, err);
}

/* `nodes` is NULL if they must not be followed. */
static void start(struct rig *rig, const char *extenders, const char *pods, const char *nodes)
{
    static const char LIST[] = "{'metadata':{'resourceVersion':'5'},'items':[%s]}";
    struct script *script = rig->script;
    struct error err;

    assert_ok(configure(rig, extenders, &err), &err);

    struct fake_exchange *pod_list = script_expect(script, "GET /api/v1/pods");
    struct fake_exchange *node_list = nodes ? script_expect(script, "GET /api/v1/nodes") : NULL;

    script_answer(script, pod_list, 200, arena_printf(&rig->decoding->arena, LIST, pods));
    rig->pod_watch = script_expect(script, "GET /api/v1/pods?watch");
    fake_begin(rig->pod_watch, 200, NULL);
    if (nodes) {
        script_answer(script, node_list, 200, arena_printf(&rig->decoding->arena, LIST, nodes));
        fake_begin(script_expect(script, "GET /api/v1/nodes?watch"), 200, NULL);
    }
}

/* Frees the operation first, as a caller may. */
static void on_end(void *context, const struct error *err)
{
    struct rig *rig = context;

    operation_clear(&rig->operation);
    buf_truncate(&rig->outcome, 0);
    buf_add_text(&rig->outcome, err ? err->text : "");
}

static void on_advice(void *context, const struct node_advice *advice, uint32_t count,
                      const struct error *err)
{
    struct rig *rig = context;

    on_end(rig, err);
    for (const struct node_advice *node = advice; node < advice + count; node++) {
        buf_separate(&rig->outcome, "; ");
        if (node->refusal)
            buf_printf(&rig->outcome, "%s %s%s", node->node_name, node->refusal,
                       node->unresolvable ? "!" : "");
        else
            buf_printf(&rig->outcome, "%s %" PRId64, node->node_name, node->score);
    }
}

static void on_preemptions(void *context, const struct preemptions *preemptions,
                           const struct error *err)
{
    struct rig *rig = context;

    on_end(rig, err);
    VEC_EACH(candidate, preemptions) {
        buf_separate(&rig->outcome, "; ");
        buf_printf(&rig->outcome, "%s/%" PRIu32, candidate->node_name,
                   candidate->budget_violations);
        VEC_EACH(victim, &candidate->victims)
            buf_printf(&rig->outcome, " %s", (*victim)->meta.name);
    }
}

static void advise(struct rig *rig, uint32_t nodes)
{
    static const char *const NAMES[] = {"a", "b", "c", "d", "e"};

    rig->operation =
        extenders_advise(rig->extenders, rig->pod, (struct texts){NAMES, nodes}, on_advice, rig);
}

static void exchange(struct rig *rig, const char *request, const char *part, const char *reply)
{
    struct fake_exchange *question = script_expect(rig->script, request);

    assert_body_has(question, part);
    script_answer(rig->script, question, 200, reply);
}

static void assert_outcome(const struct rig *rig, const char *expected)
{
    assert_null(rig->operation);
    assert_string_equal(buf_text(&rig->outcome), expected);
}

static void filters_narrow_in_turn_and_scores_add_up(void **state)
{
    struct rig *rig = *state;

    start(
        rig,
        BY_NAME("lax", "filterVerb: f, prioritizeVerb: s, weight: 1, ignorable: true") "," BY_NAME(
            "one",
            "filterVerb: f, prioritizeVerb: s, weight: 3, managedResources: [{name: "
            "a.b/c}]") "," BY_NAME("other", "filterVerb: f, managedResources: [{name: "
                                            "a.b/d}]") "," BY_NAME("broken", "prioritizeVerb: s, "
                                                                             "weight: 1"),
        POD_JSON("5"), NULL);
    advise(rig, 5);
    exchange(rig, "POST /one/f", "'Nodes':null,'NodeNames':['a','b','c','d','e']}",
             "{'nodenames':['b','a'],'failedNodes':{'a':'x','c':'full','d':'x','z':'x'},"
             "'FailedAndUnresolvableNodes':{'d':'never'},'error':''}");
    exchange(rig, "POST /lax/f", "['a','b']", "{'NodeNames':['a','c']}");
    exchange(rig, "POST /one/s", "['a','b']",
             "[{'host':'a','score':2},{'Host':'b','Score':1e30},{'Host':'z','Score':1}]");
    exchange(rig, "POST /broken/s", "['a','b']", "[{'Host':'a','Score':9},{'Host':7}]");
    exchange(rig, "POST /lax/s", "['a','b']", "[{'Host':'a','Score':1},{'Host':'b','Score':-4}]");
    assert_outcome(rig, "a 70; b 300; c full; d never!; e node(s) were refused by an extender!");
}

static void whole_objects_are_awaited_and_a_lone_node_is_not_scored(void **state)
{
    struct rig *rig = *state;

    start(rig, "{urlPrefix: 'http://x.test', filterVerb: f, prioritizeVerb: s, weight: 1}",
          POD_JSON("4"), "{'metadata':{'name':'a'},'spec':{'podCIDR':'x'}}");
    advise(rig, 1);
    script_expect_silence(rig->script, SECOND_MS);
    script_send(rig->script, rig->pod_watch, "{'type':'MODIFIED','object':" POD_JSON("5") "}\n");
    exchange(rig, "POST /f", "'hostname':'h5'", "{'nodes':{'items':[{'metadata':{'name':'a'}}]}}");
    assert_outcome(rig, "a 0");

    advise(rig, 2);
    exchange(rig, "POST /f", "'podCIDR':'x'", "{'NodeNames':['a'],'FailedNodes':{'a':'no'}}");
    assert_outcome(rig, "a no; b node(s) no longer existed!");

    script_send(rig->script, rig->pod_watch, "{'type':'DELETED','object':" POD_JSON("6") "}\n");
    advise(rig, 1);
    script_expect_silence(rig->script, 3 * SECOND_MS);
    assert_outcome(rig, "the API server no longer shows the pod as pending");
}

static void a_faulty_filter_is_an_error(void **state)
{
    static const char *const CASES[][2] = {
        {"{'Error':'busy','NodeNames':['a']}", "extender x.test: f: busy"},
        {"{'NodeNames':['z']}", "the node \"z\", which was not offered"},
        {"{'NodeNames':[1]}", "not offered"},
        {"{'NodeNames':'a'}", "NodeNames cannot be a string"},
        {"{'Nodes':{'items':[[]]}}", "a list in place of an object"},
        {"['a']", "a list in place of an object"},
        {"<html>", "not JSON"},
        {"", "not JSON"},
    };
    struct rig *rig = *state;

    start(rig, BY_NAME("x", "filterVerb: f, httpTimeout: 2s"), POD_JSON("5"), NULL);
    for (size_t i = 0; i < LENGTH(CASES); i++) {
        advise(rig, 2);
        exchange(rig, "POST /x/f", "{'Pod':{", CASES[i][0]);
        assert_contains(buf_text(&rig->outcome), CASES[i][1]);
    }
    advise(rig, 2);
    script_answer(rig->script, script_expect(rig->script, "POST"), 201, "{}");
    assert_outcome(rig, "extender x.test: f: HTTP status 201");

    advise(rig, 2);
    script_expect(rig->script, "POST");
    script_expect_silence(rig->script, 1900);
    assert_non_null(rig->operation);
    script_expect_silence(rig->script, 200);
    assert_null(rig->operation);
}

static const struct pod *resident(struct rig *rig, const char *name, const char *node, int priority)
{
    const struct pod *pod = decoded(
        rig->decoding, KIND_POD,
        "{metadata: {name: %s, uid: %s}, spec: {nodeName: %s, priority: %d, containers: [{}]}}",
        name, name, node, priority);

    state_put(rig->state, decoded(rig->decoding, KIND_NODE, "{metadata: {name: %s}}", node));
    state_put(rig->state, pod);
    return pod;
}

static void preemption_is_narrowed_but_takes_only_lesser_pods_of_the_node(void **state)
{
    static const char *const CASES[][2] = {
        {"{'a':{'pods':[{'uid':'low'},{'uid':'mid'},{'uid':'low'}],'numPDBViolations':2},'b':{}}",
         "a/2 mid low"},
        {"null", ""},
        {"{'a':{'Pods':[{'UID':'far'}]}}", "extender x.test: p: no pod of a has the UID \"far\""},
        {"{'a':{'Pods':[{'UID':'peer'}]}}",
         "extender x.test: p: the victim default/peer is not of lower priority"},
        {"{'z':{}}", "extender x.test: p: the reply names a node that was not offered"},
    };
    struct rig *rig = *state;
    const struct pod *low = resident(rig, "low", "a", 1);
    const struct pod *far = resident(rig, "far", "b", 1);
    struct preemption offers[] = {{"a", {&low, 1}, 1}, {"b", {&far, 1}}};

    resident(rig, "mid", "a", 5);
    resident(rig, "peer", "a", 9);
    start(rig, BY_NAME("x", "preemptVerb: p"), POD_JSON("5"), NULL);
    for (size_t i = 0; i < LENGTH(CASES); i++) {
        AUTO_FREE char *reply = xprintf("{'nodeNameToMetaVictims':%s}", CASES[i][0]);

        rig->operation = extenders_preempt(rig->extenders, rig->state, rig->pod,
                                           &(struct preemptions){offers, 2}, on_preemptions, rig);
        exchange(rig, "POST /x/p",
                 "'NodeNameToMetaVictims':{'a':{'Pods':[{'UID':'low'}],'NumPDBViolations':1},'b':",
                 reply);
        assert_outcome(rig, CASES[i][1]);
    }
}

static void a_binder_follows_nothing_and_obeys_the_gate(void **state)
{
    struct rig *rig = *state;
    struct error err;

    assert_ok(configure(rig, "{urlPrefix: 'http://user:secret@x.test', bindVerb: b}", &err), &err);
    assert_true(extenders_bind_for(rig->extenders, rig->pod));
    assert_false(extenders_advise_on(rig->extenders, rig->pod));
    assert_false(extenders_bind_for(NULL, rig->pod));
    rig->operation = extenders_bind(rig->extenders, rig->pod, "a", on_end, rig);
    exchange(rig, "POST /b", "{'PodName':'p','PodNamespace':'ns','PodUID':'p','Node':'a'}",
             "{'error':'taken'}");
    assert_outcome(rig, "extender x.test: b: taken");

    rig->operation = extenders_bind(rig->extenders, rig->pod, "a", on_end, rig);
    kube_cluster_allow_writes_until(rig->script->cluster, 0);
    script_expect_silence(rig->script, SECOND_MS);
    assert_null(rig->operation);
}

static void a_missing_certificate_is_named(void **state)
{
    struct error err;

    assert_false(configure(
        *state, "{urlPrefix: 'https://x.test', bindVerb: b, tlsConfig: {caFile: /no/ca}}", &err));
    assert_contains(err.text, "extender x.test: tlsConfig: ");
    assert_contains(err.text, "/no/ca");
}

#define RIGGED_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED_TEST(filters_narrow_in_turn_and_scores_add_up),
        RIGGED_TEST(whole_objects_are_awaited_and_a_lone_node_is_not_scored),
        RIGGED_TEST(a_faulty_filter_is_an_error),
        RIGGED_TEST(preemption_is_narrowed_but_takes_only_lesser_pods_of_the_node),
        RIGGED_TEST(a_binder_follows_nothing_and_obeys_the_gate),
        RIGGED_TEST(a_missing_certificate_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
