/* The scheduler's queue: its order, its waits, and the changes that end them. */
#include "base/rng.h"
#include "codec/decode.h"
#include "codec/yaml.h"
#include "control/scheduler/pod_queue.h"
#include "support/test.h"

#define FIT PLUGIN_BIT(PLUGIN_NODE_RESOURCES_FIT)
#define TAINT PLUGIN_BIT(PLUGIN_TAINT_TOLERATION)

static const struct profile profile = {.enabled = ANY_PLUGIN};

struct rig {
    struct interner interner;
    struct arena arena;
    struct state *state;
    struct pod_queue *queue;
};

static int set_up(void **out)
{
    struct rig *rig = test_calloc(1, sizeof(*rig));

    interner_init(&rig->interner);
    rig->state = state_new(&rig->interner);
    rig->queue =
        pod_queue_new(&(struct pod_queue_options){SECOND_MS, 10 * SECOND_MS, 5 * MINUTE_MS, NULL});
    *out = rig;
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;

    pod_queue_free(rig->queue);
    state_free(rig->state);
    arena_done(&rig->arena);
    interner_done(&rig->interner);
    test_free(rig);
    return 0;
}

static struct json *parse(struct rig *rig, const char *yaml)
{
    SCOPED_BUF(text);
    struct error err;

    buf_printf(&text, "{%s}", yaml);

    struct json *json = yaml_parse(text.data, text.length, &err);

    assert_ok(json, &err);
    json_give(&rig->arena, json);
    return json;
}

/* A pod that asks for 2 CPUs or a node that has 4, with `yaml` merged in. NULL for NULL. */
static const void *make(struct rig *rig, enum kind kind, const char *name, const char *yaml)
{
    struct object *object = NULL;
    struct error err;

    if (!yaml)
        return NULL;

    struct json *json = parse(
        rig, kind == KIND_POD ? "spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}"
             : kind == KIND_NODE ? "status: {allocatable: {cpu: 4, pods: 9}}"
                                 : "spec: {}");
    struct json *metadata = json_ensure_object(json, "metadata");

    json_set_string(metadata, "name", name);
    json_set_string(metadata, "uid", name);
    if (kind != KIND_NODE)
        json_set_string(metadata, "namespace", "default");
    json_merge(json, parse(rig, yaml));
    assert_ok(object_decode(&rig->interner, kind, json, &object, &err), &err);
    object_give(&rig->arena, object);
    return object;
}

static struct queued_pod *add(struct rig *rig, const char *name, int priority)
{
    const struct pod *pod =
        make(rig, KIND_POD, name, arena_printf(&rig->arena, "spec: {priority: %d}", priority));

    pod_queue_add(rig->queue, pod, &profile);
    return pod_queue_find(rig->queue, pod);
}

static void reject(struct rig *rig, struct queued_pod *entry, uint32_t plugins, int64_t now_ms)
{
    assert_ptr_equal(pod_queue_pop(rig->queue, now_ms), entry);
    entry->rejected_by = plugins;
    pod_queue_reject(rig->queue, entry, now_ms);
}

static void change(struct rig *rig, uint32_t plugins, int64_t now_ms)
{
    pod_queue_notice(rig->queue, &(struct hint){.plugins = plugins, .event = "Test"}, now_ms);
}

static void pods_leave_by_priority_then_arrival(void **state)
{
    struct rig *rig = *state;
    struct rng rng = {7};
    struct queued_pod *entries[300];
    const struct queued_pod *last = NULL;
    uint32_t left = LENGTH(entries);

    for (size_t i = 0; i < LENGTH(entries); i++)
        entries[i] = add(rig, arena_printf(&rig->arena, "p%zu", i), (int)rng_below(&rng, 5) - 2);
    for (size_t i = 0; i < LENGTH(entries); i += 1 + rng_below(&rng, 4), left--)
        pod_queue_remove(rig->queue, entries[i]);
    for (struct queued_pod *entry; (entry = pod_queue_pop(rig->queue, 1)); last = entry, left--) {
        int fall = last ? last->pod->class->priority - entry->pod->class->priority : 1;

        assert_true(fall > 0 ||
                    (fall == 0 && object_compare(&last->pod->meta, &entry->pod->meta) < 0));
    }
    assert_int_equal(left, 0);
}

static void errors_back_off_in_full_up_to_the_limit(void **state)
{
    static const int64_t waits_s[] = {1, 2, 4, 8, 10, 10};
    struct rig *rig = *state;
    struct queued_pod *entry = add(rig, "a", 0);
    int64_t now_ms = 1;

    for (size_t i = 0; i < LENGTH(waits_s); i++) {
        assert_ptr_equal(pod_queue_pop(rig->queue, now_ms), entry);
        pod_queue_fail(rig->queue, entry, now_ms);
        change(rig, ANY_PLUGIN, now_ms);
        now_ms += waits_s[i] * SECOND_MS;
        assert_null(pod_queue_pop(rig->queue, now_ms - 1));
        assert_int_equal(pod_queue_due_ms(rig->queue), now_ms);
    }
}

static void a_woken_pod_backs_off_only_while_others_wait(void **state)
{
    struct rig *rig = *state;
    struct queued_pod *high = add(rig, "high", 9);

    reject(rig, high, FIT, 1);
    change(rig, TAINT, 2);
    assert_null(pod_queue_pop(rig->queue, 2));

    struct queued_pod *low = add(rig, "low", 0);

    change(rig, FIT, 3);
    assert_ptr_equal(pod_queue_pop(rig->queue, 3), low);
    reject(rig, high, FIT, 3);

    change(rig, FIT, 4);
    add(rig, "later", 0);
    assert_ptr_equal(pod_queue_pop(rig->queue, 3 + 2 * SECOND_MS), high);
}

static void a_change_during_the_try_counts(void **state)
{
    struct rig *rig = *state;
    struct queued_pod *entry = add(rig, "a", 0);

    for (int helps = 1; helps >= 0; helps--) {
        assert_ptr_equal(pod_queue_pop(rig->queue, 1), entry);
        change(rig, helps ? FIT : TAINT, 1);
        entry->rejected_by = FIT;
        pod_queue_reject(rig->queue, entry, 1);
        assert_int_equal(entry->stage, helps ? STAGE_BACKOFF : STAGE_PARKED);
    }
}

static void parking_ends_after_five_minutes_or_when_asked(void **state)
{
    struct rig *rig = *state;
    struct queued_pod *patient = add(rig, "patient", 0);
    struct queued_pod *planned = add(rig, "planned", 0);

    reject(rig, patient, FIT, 1);
    for (int64_t now_ms = 1; now_ms < 20 * SECOND_MS; now_ms += 2 * SECOND_MS) {
        assert_ptr_equal(pod_queue_pop(rig->queue, now_ms), planned);
        planned->rejected_by = FIT;
        planned->retry_after_ms = 2 * SECOND_MS;
        pod_queue_reject(rig->queue, planned, now_ms);
        assert_null(pod_queue_pop(rig->queue, now_ms + SECOND_MS));
    }
    pod_queue_remove(rig->queue, planned);
    assert_null(pod_queue_pop(rig->queue, 299 * SECOND_MS));
    assert_ptr_equal(pod_queue_pop(rig->queue, 5 * MINUTE_MS + 1), patient);
}

static void gates_and_edits_count_but_a_status_does_not(void **state)
{
    struct rig *rig = *state;
    const struct pod *gated = make(rig, KIND_POD, "a", "spec: {schedulingGates: [{name: g}]}");

    pod_queue_add(rig->queue, gated, &profile);
    change(rig, ANY_PLUGIN, 1);
    assert_null(pod_queue_pop(rig->queue, 1));

    struct queued_pod *entry = pod_queue_find(rig->queue, gated);

    pod_queue_update(rig->queue, entry, make(rig, KIND_POD, "a", ""), 1);
    reject(rig, entry, TAINT, 1);
    pod_queue_update(rig->queue, entry, make(rig, KIND_POD, "a", "status: {nominatedNodeName: n1}"),
                     2);
    assert_null(pod_queue_pop(rig->queue, 2));
    pod_queue_update(rig->queue, entry,
                     make(rig, KIND_POD, "a", "spec: {tolerations: [{operator: Exists}]}"), 2);
    assert_ptr_equal(pod_queue_pop(rig->queue, 2), entry);
}

#define BOUND "spec: {nodeName: n1}"
#define WEB "metadata: {labels: {app: web}}, "
#define TAINTED "spec: {taints: [{key: k, effect: NoSchedule}]}"
#define TERM "{topologyKey: zone, labelSelector: {matchLabels: {app: web}}"
#define AFFINITY(type) \
    "affinity: {" type ": {requiredDuringSchedulingIgnoredDuringExecution: [" TERM "}]}}"
#define SPREAD \
    "spec: {topologySpreadConstraints: [" TERM ", maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]}"
#define HUGE "spec: {containers: [{name: c, resources: {requests: {cpu: 64}}}]}"
#define MOUNTS(claim) "spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: " claim "}}]}"

static const struct hint_case {
    enum plugin rejected_by;
    const char *pod;
    enum kind kind;
    const char *before;
    const char *after;
    bool helps;
} hint_cases[] = {
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_POD, BOUND, NULL, true},
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_POD, BOUND, BOUND ", status: {phase: Failed}", true},
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_POD, BOUND, "", true},
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_POD, BOUND,
     "spec: {nodeName: n1, containers: [{name: c}]}", true},
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_POD, "status: {nominatedNodeName: n1}", "", true},
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_POD, "status: {nominatedNodeName: n2}", BOUND, true},
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_POD, "status: {nominatedNodeName: n1}", BOUND, false},
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_POD, BOUND, BOUND ", status: {phase: Running}", false},
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_POD, "", NULL, false},
    {PLUGIN_NODE_RESOURCES_FIT, HUGE, KIND_POD, BOUND, NULL, false},
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_NODE, NULL, "", true},
    {PLUGIN_NODE_RESOURCES_FIT, HUGE, KIND_NODE, NULL, "", false},
    {PLUGIN_NODE_RESOURCES_FIT, HUGE, KIND_NODE, "", "status: {allocatable: {cpu: 96}}", true},
    {PLUGIN_NODE_RESOURCES_FIT, "", KIND_NODE, "",
     "status: {conditions: [{type: Ready, status: 'True'}]}", false},
    {PLUGIN_NODE_PORTS, "", KIND_POD, BOUND, NULL, false},
    {PLUGIN_NODE_PORTS, "", KIND_POD,
     "spec: {nodeName: n1, containers: [{name: c, ports: [{containerPort: 1, hostPort: 1}]}]}",
     NULL, true},
    {PLUGIN_TAINT_TOLERATION, "", KIND_NODE, TAINTED, "", true},
    {PLUGIN_TAINT_TOLERATION, "", KIND_NODE, "", TAINTED, false},
    {PLUGIN_NODE_UNSCHEDULABLE, "", KIND_NODE, "spec: {unschedulable: true}", "", true},
    {PLUGIN_NODE_AFFINITY, "", KIND_NODE, "", WEB, true},
    {PLUGIN_NODE_AFFINITY, "", KIND_POD, BOUND, NULL, false},
    {PLUGIN_POD_TOPOLOGY_SPREAD, SPREAD, KIND_POD, WEB, WEB BOUND, true},
    {PLUGIN_POD_TOPOLOGY_SPREAD, SPREAD, KIND_POD, "", BOUND, false},
    {PLUGIN_POD_TOPOLOGY_SPREAD, SPREAD, KIND_POD, WEB BOUND, BOUND, true},
    {PLUGIN_POD_TOPOLOGY_SPREAD, SPREAD, KIND_POD, WEB BOUND,
     "metadata: {labels: {app: web}, deletionTimestamp: '2026-01-01T00:00:00Z'}, " BOUND, true},
    {PLUGIN_POD_TOPOLOGY_SPREAD, "", KIND_POD, "", BOUND, false},
    {PLUGIN_POD_TOPOLOGY_SPREAD, SPREAD, KIND_NODE, "", NULL, true},
    {PLUGIN_POD_TOPOLOGY_SPREAD, SPREAD, KIND_NODE, "", TAINTED, true},
    {PLUGIN_INTER_POD_AFFINITY, "spec: {" AFFINITY("podAffinity") "}", KIND_POD, NULL, WEB BOUND,
     true},
    {PLUGIN_INTER_POD_AFFINITY, "spec: {" AFFINITY("podAffinity") "}", KIND_POD, NULL, BOUND,
     false},
    {PLUGIN_INTER_POD_AFFINITY, "spec: {" AFFINITY("podAntiAffinity") "}", KIND_POD, WEB BOUND,
     NULL, true},
    {PLUGIN_INTER_POD_AFFINITY, "spec: {" AFFINITY("podAntiAffinity") "}", KIND_POD, NULL,
     WEB BOUND, false},
    {PLUGIN_INTER_POD_AFFINITY, WEB, KIND_POD,
     "spec: {nodeName: n1, " AFFINITY("podAntiAffinity") "}", NULL, true},
    {PLUGIN_VOLUME_BINDING, MOUNTS("other"), KIND_VOLUME_CLAIM, NULL, "", true},
    {PLUGIN_VOLUME_BINDING, MOUNTS("mine"), KIND_VOLUME_CLAIM, NULL, "", false},
    {PLUGIN_VOLUME_BINDING, MOUNTS("mine"), KIND_VOLUME, NULL, "", true},
    {PLUGIN_VOLUME_RESTRICTIONS, MOUNTS("mine"), KIND_POD, BOUND, NULL, true},
};

static void each_plugin_hears_of_just_its_changes(void **state)
{
    struct rig *rig = *state;

    state_put(rig->state, make(rig, KIND_NODE, "n1", ""));
    for (size_t i = 0; i < LENGTH(hint_cases); i++) {
        const struct hint_case *c = &hint_cases[i];
        struct hint hint =
            hint_of_change(rig->state, c->kind, make(rig, c->kind, "other", c->before),
                           make(rig, c->kind, "other", c->after));

        if (!!hint_helps(&hint, make(rig, KIND_POD, "a", c->pod), &profile,
                         PLUGIN_BIT(c->rejected_by)) != c->helps)
            fail_msg("case %zu: %s, from {%s} to {%s}", i, plugin_name(c->rejected_by),
                     c->before ? c->before : "nothing", c->after ? c->after : "nothing");
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(pods_leave_by_priority_then_arrival),
        TEST(errors_back_off_in_full_up_to_the_limit),
        TEST(a_woken_pod_backs_off_only_while_others_wait),
        TEST(a_change_during_the_try_counts),
        TEST(parking_ends_after_five_minutes_or_when_asked),
        TEST(gates_and_edits_count_but_a_status_does_not),
        TEST(each_plugin_hears_of_just_its_changes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
