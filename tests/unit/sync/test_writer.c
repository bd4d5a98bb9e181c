/* Writes under each fate that a request can meet. The watches are far behind throughout, so
 * whatever the state shows comes from the writer. */
#include "model/names.h"
#include "sync/rig.h"

static const struct taint disrupted = {KNOWN(TAINT_DISRUPTED), KNOWN(VALUE_EMPTY),
                                       EFFECT_NO_SCHEDULE};

struct outcome {
    struct operation *operation;
    enum error_kind kind;
};

static void record(void *context, const struct kube_reply *reply)
{
    struct outcome *outcome = context;

    outcome->kind = reply->error.kind;
    operation_clear(&outcome->operation);
}

static enum error_kind await(struct rig *rig, struct outcome *outcome)
{
    int64_t limit_ms = rig->bed->fake->monotonic_ms + 5 * MINUTE_MS;

    while (outcome->operation)
        assert_true(fake_platform_step(rig->bed->fake, limit_ms));
    return outcome->kind;
}

/* Starts a write whose last two arguments are the callback and its context. */
#define START(outcome, write, ...) ((outcome)->operation = write(__VA_ARGS__, record, outcome))

/* Lets the state catch up, then holds the watches back and sets the next write's fate. */
static void prepare(struct rig *rig, enum fate fate)
{
    rig_run(rig, SECOND_MS);
    faults_lag_watches(rig->bed->faults, HOUR_MS, HOUR_MS);
    rig->bed->faults->next_write = fate;
}

static const struct node *node(const struct rig *rig)
{
    return state_get_key(rig->state, KIND_NODE, "n1");
}

static const struct pod *pod(const struct rig *rig)
{
    return state_get_key(rig->state, KIND_POD, "default/web");
}

static void start_creation(struct rig *rig, struct outcome *outcome, const char *name)
{
    AUTO_JSON struct json *object = kube_object_new(&KUBE_NODES, NULL, name);

    START(outcome, writer_create, rig->writer, KIND_NODE, object);
}

static void a_creation_shows_throughout_and_happens_once(void **in)
{
    struct rig *rig = *in;
    const char *const names[] = {"served", "reply-lost", "reply-slow", "lost", "late"};

    for (enum fate fate = FATE_SERVED; fate <= FATE_APPLIED_LATE; fate++) {
        struct outcome outcome;

        prepare(rig, fate);
        start_creation(rig, &outcome, names[fate]);
        while (outcome.operation && fake_platform_step(rig->bed->fake, NEVER_MS))
            assert_non_null(state_get_key(rig->state, KIND_NODE, names[fate]));
        assert_int_equal(outcome.kind, ERROR_NONE);
        assert_non_null(state_get_confirmed(rig->state, KIND_NODE, NULL, names[fate]));
    }
    rig_run(rig, MINUTE_MS);
    assert_int_equal(testbed_count_created(rig->bed, "nodes"), LENGTH(names));
}

static void a_refused_creation_leaves_nothing(void **in)
{
    struct rig *rig = *in;
    struct outcome creation;
    struct outcome deletion;

    prepare(rig, FATE_DENIED);
    start_creation(rig, &creation, "n1");
    START(&deletion, writer_delete, rig->writer, node(rig), DEFAULT_GRACE);
    assert_int_equal(await(rig, &deletion), ERROR_NOT_READY);
    assert_int_equal(await(rig, &creation), ERROR_DENIED);
    assert_null(node(rig));
}

/* Sends a creation that meets `fate`, and refuses every later copy of it. */
static enum error_kind create_with_one_chance(struct rig *rig, enum fate fate)
{
    struct outcome outcome;

    prepare(rig, fate);
    rig->bed->faults->rates.method = "POST";
    rig->bed->faults->rates.fates[FATE_DENIED] = 1;
    start_creation(rig, &outcome, "n1");
    return await(rig, &outcome);
}

static void a_404_does_not_settle_a_creation_that_is_still_in_flight(void **in)
{
    assert_int_equal(create_with_one_chance(*in, FATE_APPLIED_LATE), ERROR_NONE);
    assert_non_null(node(*in));
}

static void a_lost_creation_fails_once_it_can_no_longer_land(void **in)
{
    assert_int_equal(create_with_one_chance(*in, FATE_REQUEST_LOST), ERROR_FAILED);
    assert_null(node(*in));
}

static void a_slow_reply_does_not_bring_back_what_was_deleted(void **in)
{
    struct rig *rig = *in;
    struct outcome outcome;

    rig->bed->faults->next_write = FATE_REPLY_SLOW;
    start_creation(rig, &outcome, "n1");
    rig_run(rig, SECOND_MS);
    testbed_delete(rig->bed, "nodes", "n1");
    assert_int_equal(await(rig, &outcome), ERROR_NONE);
    assert_null(node(rig));
}

static void a_conflict_refreshes_the_state_so_that_a_retry_works(void **in)
{
    struct rig *rig = *in;
    struct outcome outcome;

    testbed_apply(rig->bed, "nodes", "{metadata: {name: n1}}");
    prepare(rig, FATE_SERVED);
    testbed_apply(rig->bed, "nodes",
                  "{metadata: {name: n1}, spec: {taints: [{key: theirs, effect: NoExecute}]}}");
    START(&outcome, writer_taint, rig->writer, node(rig), &disrupted);
    assert_ptr_equal(node(rig)->taints.items[0].key, disrupted.key);
    assert_int_equal(await(rig, &outcome), ERROR_CONFLICT);
    assert_null(taints_find(node(rig)->taints, disrupted.key, EFFECT_ANY));

    rig->bed->faults->next_write = FATE_REPLY_LOST;
    START(&outcome, writer_taint, rig->writer, node(rig), &disrupted);
    assert_int_equal(await(rig, &outcome), ERROR_NONE);
    assert_int_equal(node(rig)->taints.count, 2);

    rig->bed->faults->next_write = FATE_REQUEST_LOST;
    START(&outcome, writer_untaint, rig->writer, node(rig), &disrupted);
    assert_int_equal(await(rig, &outcome), ERROR_NONE);
    assert_int_equal(json_count(json_at(testbed_get(rig->bed, "nodes", "n1"), "spec.taints")), 1);
}

static void a_deletion_spares_a_successor(void **in)
{
    struct rig *rig = *in;
    struct outcome outcome;

    testbed_apply(rig->bed, "nodes", "{metadata: {name: n1}}");
    prepare(rig, FATE_SERVED);
    testbed_delete(rig->bed, "nodes", "n1");
    testbed_apply(rig->bed, "nodes", "{metadata: {name: n1}}");
    START(&outcome, writer_delete, rig->writer, node(rig), DEFAULT_GRACE);
    assert_int_equal(await(rig, &outcome), ERROR_NOT_FOUND);
    assert_non_null(testbed_get(rig->bed, "nodes", "n1"));
    assert_int_equal(node(rig)->meta.deleted_ms, 0);
}

static void apply_claim(struct rig *rig)
{
    testbed_apply(rig->bed, "nodeclaims",
                  "{metadata: {name: c1},"
                  " spec: {nodeClassRef: {group: g, kind: K, name: c}, requirements: []}}");
}

static void a_status_patch_spares_a_successor(void **in)
{
    struct rig *rig = *in;
    AUTO_JSON struct json *patch = json_new_object();
    struct outcome outcome;

    apply_claim(rig);
    prepare(rig, FATE_SERVED);
    testbed_delete(rig->bed, "nodeclaims", "c1");
    apply_claim(rig);
    json_set_string(json_ensure_object(patch, "status"), "providerID", "id");
    START(&outcome, writer_patch, rig->writer, state_get_key(rig->state, KIND_NODE_CLAIM, "c1"),
          patch, WRITE_STATUS);
    assert_int_equal(await(rig, &outcome), ERROR_NOT_FOUND);
    assert_null(json_get(testbed_get(rig->bed, "nodeclaims", "c1"), "status"));
}

static void removing_the_last_finalizer_removes_the_object(void **in)
{
    struct rig *rig = *in;
    AUTO_JSON struct json *patch = json_new_object();
    struct outcome outcome;

    testbed_apply(rig->bed, "nodes", "{metadata: {name: n1, finalizers: [a.io/b]}}");
    prepare(rig, FATE_REPLY_LOST);
    START(&outcome, writer_delete, rig->writer, node(rig), DEFAULT_GRACE);
    assert_int_equal(await(rig, &outcome), ERROR_NONE);
    assert_int_not_equal(node(rig)->meta.deleted_ms, 0);

    json_ensure_array(patch, "metadata.finalizers");
    START(&outcome, writer_patch, rig->writer, node(rig), patch, WRITE_IF_UNCHANGED);
    assert_int_equal(await(rig, &outcome), ERROR_NONE);
    assert_null(node(rig));
}

static void an_eviction_shows_only_once_the_budget_has_allowed_it(void **in)
{
    struct rig *rig = *in;
    struct outcome outcome;

    rig_apply_pod(rig, "web");
    prepare(rig, FATE_SERVED);
    for (int allowed = 0; allowed <= 1; allowed++) {
        testbed_apply(rig->bed, "poddisruptionbudgets",
                      "{metadata: {name: b, namespace: default}, status: {disruptionsAllowed: %d},"
                      " spec: {selector: {matchLabels: {app: web}}}}",
                      allowed);
        START(&outcome, writer_evict, rig->writer, pod(rig));
        assert_int_equal(await(rig, &outcome), allowed ? ERROR_NONE : ERROR_THROTTLED);
        assert_int_equal(pod(rig)->meta.deleted_ms != 0, allowed);
    }
}

static void a_write_runs_on_when_its_caller_lets_go(void **in)
{
    struct rig *rig = *in;
    struct outcome outcome;

    testbed_apply(rig->bed, "pods",
                  "{metadata: {name: web, namespace: default}, spec: {containers: [{name: c}]}}");
    prepare(rig, FATE_REQUEST_LOST);
    operation_free(START(&outcome, writer_bind, rig->writer, pod(rig), "n1"));
    rig_run(rig, 10 * SECOND_MS);
    assert_string_equal(atom_text(pod(rig)->node_name), "n1");
    assert_non_null(json_at(testbed_get(rig->bed, "pods", "default/web"), "spec.nodeName"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_creation_shows_throughout_and_happens_once),
        RIG_TEST(a_refused_creation_leaves_nothing),
        RIG_TEST(a_404_does_not_settle_a_creation_that_is_still_in_flight),
        RIG_TEST(a_lost_creation_fails_once_it_can_no_longer_land),
        RIG_TEST(a_slow_reply_does_not_bring_back_what_was_deleted),
        RIG_TEST(a_conflict_refreshes_the_state_so_that_a_retry_works),
        RIG_TEST(a_deletion_spares_a_successor),
        RIG_TEST(a_status_patch_spares_a_successor),
        RIG_TEST(removing_the_last_finalizer_removes_the_object),
        RIG_TEST(an_eviction_shows_only_once_the_budget_has_allowed_it),
        RIG_TEST(a_write_runs_on_when_its_caller_lets_go),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
