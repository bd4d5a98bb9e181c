/* The binder on the model API server. The tests play the volume controller and the provisioner. */
#include "base/time.h"
#include "control/scheduler/volume_binder.h"
#include "model/volume.h"
#include "sync/rig.h"

#define CLAIMS "persistentvolumeclaims"
#define VOLUMES "persistentvolumes"
#define ON(node)                                                                               \
    "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: " \
    "In, values: [" node "]}]}]}}"

static const struct profile profile = {.enabled = PLUGIN_BIT(PLUGIN_VOLUME_BINDING),
                                       .bind_timeout_ms = 10 * MINUTE_MS};

struct bench {
    struct rig *rig;
    struct testbed *bed;
    struct control control;
    struct volume_binder *binder;
};

struct outcome {
    struct operation *operation; /* NULL once it is over */
    struct error err;
};

static int set_up(void **out)
{
    struct bench *t = *out = calloc(1, sizeof(*t));
    void *rig = NULL;

    rig_set_up(&rig);
    t->rig = rig;
    t->bed = t->rig->bed;
    t->control = (struct control){
        .platform = &t->bed->fake->platform, .state = t->rig->state, .writer = t->rig->writer};
    t->binder = volume_binder_new(&t->control);
    testbed_apply(t->bed, "nodes", "metadata: {name: n1, labels: {host: n1}}");
    testbed_apply(t->bed, "nodes", "metadata: {name: n2, labels: {host: n2}}");
    testbed_apply(t->bed, "storageclasses",
                  "{metadata: {name: disk}, provisioner: csi.example.com,"
                  " volumeBindingMode: WaitForFirstConsumer}");
    return 0;
}

static int tear_down(void **in)
{
    struct bench *t = *in;

    volume_binder_free(t->binder);
    rig_tear_down(&(void *){t->rig});
    free(t);
    return 0;
}

static void add_volume(struct bench *t, const char *name, int size)
{
    testbed_apply(t->bed, VOLUMES,
                  "{metadata: {name: %s}, status: {phase: Available},"
                  " spec: {storageClassName: disk, capacity: {storage: %d}, " ON("n1") "}}",
                  name, size);
}

static void add_pod(struct bench *t, const char *name, const char *claim)
{
    testbed_apply(t->bed, CLAIMS,
                  "{metadata: {name: %s, namespace: default},"
                  " spec: {storageClassName: disk, resources: {requests: {storage: 2}}}}",
                  claim);
    testbed_apply(t->bed, "pods",
                  "{metadata: {name: %s, namespace: default}, spec: {containers: [{name: c}],"
                  " volumes: [{name: v, persistentVolumeClaim: {claimName: %s}}]}}",
                  name, claim);
    rig_run(t->rig, SECOND_MS);
}

static void complete(struct bench *t, const char *claim, const char *volume)
{
    testbed_apply(t->bed, CLAIMS,
                  "{metadata: {name: %s, namespace: default, annotations:"
                  " {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: %s}}",
                  claim, volume);
    rig_run(t->rig, SECOND_MS);
}

static void record(void *context, const struct error *err)
{
    struct outcome *outcome = context;

    if (err)
        outcome->err = *err;
    operation_clear(&outcome->operation);
}

static void start(struct bench *t, struct outcome *outcome, const char *pod_key, const char *node)
{
    const struct pod *pod = state_get_key(t->rig->state, KIND_POD, pod_key);

    *outcome =
        (struct outcome){volume_binder_bind(t->binder, pod, node, &profile, record, outcome)};
}

static void expect_waiting(struct bench *t, const struct outcome *outcome)
{
    rig_run(t->rig, MINUTE_MS);
    assert_string_equal(outcome->err.text, "");
    assert_non_null(outcome->operation);
}

static void expect_end(struct bench *t, const struct outcome *outcome, const char *text)
{
    rig_run(t->rig, MINUTE_MS);
    assert_null(outcome->operation);
    if (*text)
        assert_contains(outcome->err.text, text);
    else
        assert_string_equal(outcome->err.text, "");
}

static const char *stored(struct bench *t, const char *plural, const char *key, const char *path)
{
    return json_string_or(json_at(testbed_get(t->bed, plural, key), path), "");
}

static const char *annotation(struct bench *t, const char *plural, const char *key,
                              const char *name)
{
    return json_string_or(
        json_get(json_at(testbed_get(t->bed, plural, key), "metadata.annotations"), name), "");
}

static const struct volume *cached_volume(struct bench *t, const char *name)
{
    return state_get_key(t->rig->state, KIND_VOLUME, name);
}

static void pods_of_one_turn_get_different_volumes_smallest_first(void **state)
{
    struct bench *t = *state;
    struct outcome a;
    struct outcome b;
    struct outcome c;

    add_volume(t, "tiny", 1);
    add_volume(t, "large", 9);
    add_volume(t, "small", 3);
    add_pod(t, "a", "a");
    add_pod(t, "b", "b");
    add_pod(t, "c", "c");
    start(t, &a, "default/a", "n1");
    start(t, &b, "default/b", "n1");
    start(t, &c, "default/c", "n1");
    expect_waiting(t, &a);
    assert_string_equal(stored(t, VOLUMES, "small", "spec.claimRef.uid"),
                        stored(t, CLAIMS, "default/a", "metadata.uid"));
    assert_string_equal(annotation(t, VOLUMES, "small", "pv.kubernetes.io/bound-by-controller"),
                        "yes");
    assert_string_equal(stored(t, VOLUMES, "large", "spec.claimRef.name"), "b");
    assert_string_equal(annotation(t, CLAIMS, "default/c", ANNOTATION_SELECTED_NODE), "n1");
    assert_string_equal(annotation(t, CLAIMS, "default/a", ANNOTATION_SELECTED_NODE), "");

    testbed_apply(t->bed, CLAIMS,
                  "{metadata: {name: a, namespace: default}, spec: {volumeName: small}}");
    expect_waiting(t, &a);
    complete(t, "a", "small");
    expect_end(t, &a, "");
    complete(t, "b", "large");
    expect_end(t, &b, "");
    complete(t, "c", "made");
    expect_waiting(t, &c);
    add_volume(t, "made", 2);
    expect_end(t, &c, "");

    start(t, &a, "default/a", "n1");
    assert_null(a.operation);
}

static void pods_that_share_a_claim_share_its_volume(void **state)
{
    struct bench *t = *state;
    struct outcome a;
    struct outcome b;

    add_volume(t, "v1", 2);
    add_volume(t, "v2", 2);
    add_pod(t, "a", "data");
    add_pod(t, "b", "data");
    start(t, &a, "default/a", "n1");
    start(t, &b, "default/b", "n1");
    operation_clear(&a.operation);
    assert_string_equal(cached_volume(t, "v1")->claim_name, "data");
    expect_waiting(t, &b);
    assert_null(cached_volume(t, "v2")->claim_name);
    complete(t, "data", "v1");
    expect_end(t, &b, "");
}

static void a_volume_that_another_took_is_not_overwritten(void **state)
{
    struct bench *t = *state;
    struct outcome a;

    add_volume(t, "v", 2);
    add_pod(t, "a", "a");
    faults_lag_watches(t->bed->faults, HOUR_MS, HOUR_MS);
    testbed_apply(t->bed, VOLUMES,
                  "{metadata: {name: v}, spec: {claimRef: {namespace: x, name: z}}}");
    start(t, &a, "default/a", "n1");
    expect_end(t, &a, "PersistentVolume v is no longer available");
    assert_string_equal(stored(t, VOLUMES, "v", "spec.claimRef.name"), "z");
    assert_string_equal(cached_volume(t, "v")->claim_name, "z");
}

static void an_unrelated_change_does_not_fail_the_binding(void **state)
{
    struct bench *t = *state;
    struct outcome a;

    add_volume(t, "v", 2);
    add_pod(t, "a", "a");
    faults_lag_watches(t->bed->faults, HOUR_MS, HOUR_MS);
    testbed_apply(t->bed, VOLUMES, "metadata: {name: v, labels: {new: label}}");
    start(t, &a, "default/a", "n1");
    expect_waiting(t, &a);
    assert_string_equal(stored(t, VOLUMES, "v", "spec.claimRef.name"), "a");
    operation_clear(&a.operation);
}

static void lost_requests_and_replies_are_settled(void **state)
{
    static const enum fate fates[] = {FATE_REPLY_LOST, FATE_REPLY_SLOW, FATE_REQUEST_LOST,
                                      FATE_APPLIED_LATE};
    struct bench *t = *state;
    SCOPED_ARENA(arena);

    for (size_t i = 0; i < LENGTH(fates) * 2; i++) {
        const char *name = arena_printf(&arena, "x%zu", i);
        const char *key = arena_printf(&arena, "default/%s", name);
        bool exists = i % 2;
        struct outcome outcome;

        if (exists)
            add_volume(t, name, 2);
        add_pod(t, name, name);
        t->bed->faults->next_write = fates[i / 2];
        start(t, &outcome, key, "n1");
        expect_waiting(t, &outcome);
        assert_int_equal(t->bed->faults->met[fates[i / 2]], 1 + exists);
        if (exists) {
            assert_string_equal(stored(t, VOLUMES, name, "spec.claimRef.name"), name);
        } else {
            assert_string_equal(annotation(t, CLAIMS, key, ANNOTATION_SELECTED_NODE), "n1");
            add_volume(t, name, 0);
        }
        complete(t, name, name);
        expect_end(t, &outcome, "");
    }
}

static void a_refused_write_gives_the_volume_back(void **state)
{
    struct bench *t = *state;
    struct outcome a;

    add_volume(t, "v", 2);
    add_pod(t, "a", "a");
    t->bed->faults->next_write = FATE_DENIED;
    start(t, &a, "default/a", "n1");
    assert_string_equal(cached_volume(t, "v")->claim_name, "a");
    expect_end(t, &a, "binding volumes: ");
    assert_int_equal(a.err.kind, ERROR_DENIED);
    assert_null(cached_volume(t, "v")->claim_name);
}

static void a_later_try_carries_on_without_writing(void **state)
{
    struct bench *t = *state;
    struct outcome a;
    struct outcome b;

    add_volume(t, "v", 9);
    add_pod(t, "a", "a");
    add_pod(t, "b", "b");
    start(t, &a, "default/a", "n1");
    start(t, &b, "default/b", "n2");
    rig_run(t->rig, profile.bind_timeout_ms);
    expect_end(t, &a, "timed out, with 0 of 1 claims bound");
    expect_end(t, &b, "timed out");
    add_volume(t, "better", 2);
    rig_run(t->rig, SECOND_MS);

    uint64_t version = api_store_version(t->bed->store);

    start(t, &b, "default/b", "n1");
    expect_end(t, &b, "Node n1 has no volume for one of the pod's claims");
    start(t, &a, "default/a", "n1");
    start(t, &b, "default/b", "n2");
    expect_waiting(t, &a);
    assert_int_equal(api_store_version(t->bed->store), version);
    complete(t, "a", "v");
    expect_end(t, &a, "");
    complete(t, "b", "better");
    expect_end(t, &b, "PersistentVolume better has a node affinity that the node does not match");
}

static void what_is_undone_or_deleted_ends_the_wait(void **state)
{
    struct bench *t = *state;
    struct outcome a;

    add_volume(t, "v", 2);
    add_pod(t, "a", "a");
    start(t, &a, "default/a", "n1");
    expect_waiting(t, &a);
    testbed_apply(t->bed, VOLUMES, "{metadata: {name: v}, spec: {claimRef: null}}");
    expect_end(t, &a, "PersistentVolume v is no longer available");

    start(t, &a, "default/a", "n2");
    expect_waiting(t, &a);
    testbed_apply(t->bed, CLAIMS, "metadata: {name: a, namespace: default, annotations: null}");
    expect_end(t, &a, "PersistentVolumeClaim default/a could not be provisioned");

    start(t, &a, "default/a", "n2");
    expect_waiting(t, &a);
    testbed_delete(t->bed, CLAIMS, "default/a");
    expect_end(t, &a, "PersistentVolumeClaim default/a has been deleted");

    add_pod(t, "b", "b");
    start(t, &a, "default/b", "n2");
    expect_waiting(t, &a);
    testbed_delete(t->bed, "nodes", "n2");
    expect_end(t, &a, "Node n2 has gone");

    add_pod(t, "c", "c");
    start(t, &a, "default/c", "n1");
    expect_waiting(t, &a);
    testbed_delete(t->bed, "pods", "default/c");
    expect_end(t, &a, "Pod default/c has gone");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(pods_of_one_turn_get_different_volumes_smallest_first),
        TEST(pods_that_share_a_claim_share_its_volume),
        TEST(a_volume_that_another_took_is_not_overwritten),
        TEST(an_unrelated_change_does_not_fail_the_binding),
        TEST(lost_requests_and_replies_are_settled),
        TEST(a_refused_write_gives_the_volume_back),
        TEST(a_later_try_carries_on_without_writing),
        TEST(what_is_undone_or_deleted_ends_the_wait),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
