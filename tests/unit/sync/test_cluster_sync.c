/* Following a cluster: relists, staleness, node classes and objects that cannot be read. */
#include <string.h>

#include "base/time.h"
#include "codec/decode.h"
#include "model/pool.h"
#include "sync/images.h"
#include "sync/rig.h"
#include "sync/stand_in.h"

static int count_in_log(struct rig *rig, const char *text)
{
    int count = 0;

    assert_int_equal(fflush(rig->bed->log.stream), 0);
    for (const char *at = rig->log_text; (at = strstr(at, text)); at++)
        count++;
    return count;
}

/* Cuts every watch, with what it has not yet delivered, and lets none resume. */
static void expire_watches(struct rig *rig)
{
    struct api_server *server = rig->bed->server;

    while (server->watches.count)
        api_server_end_watch(server, 0, ERROR_UNKNOWN);
    server->compacted = api_store_version(&server->store) + 1;
    testbed_apply(rig->bed, "namespaces", "{metadata: {name: n%u}}", server->store.history.count);
}

static void a_relist_removes_what_went_and_keeps_what_is_unchanged(void **in)
{
    struct rig *rig = *in;
    const char *const names[] = {"a", "b", "c", "d", "e", "f", "g"};

    for (size_t i = 0; i < LENGTH(names); i++)
        testbed_apply(rig->bed, "nodes", "{metadata: {name: %s}}", names[i]);
    rig_run(rig, SECOND_MS);

    const void *unchanged = state_get_key(rig->state, KIND_NODE, "g");

    object_retain(unchanged);
    expire_watches(rig);
    testbed_delete(rig->bed, "nodes", "b");
    rig_run(rig, MINUTE_MS);
    assert_int_equal(state_count(rig->state, KIND_NODE), LENGTH(names) - 1);
    assert_null(state_get_key(rig->state, KIND_NODE, "b"));
    assert_ptr_equal(state_get_key(rig->state, KIND_NODE, "g"), unchanged);
    object_release(unchanged);
}

static void the_view_is_current_only_while_the_watches_speak(void **in)
{
    struct rig *rig = *in;

    rig_run(rig, 20 * MINUTE_MS);
    assert_true(cluster_sync_current(rig->sync, ALL_KINDS));
    faults_lag_watches(rig->bed->faults, HOUR_MS, HOUR_MS);
    rig_run(rig, 3 * MINUTE_MS);
    assert_true(cluster_sync_synced(rig->sync));
    assert_false(cluster_sync_current(rig->sync, KIND_BIT(KIND_POD)));
}

static void count_call(void *context)
{
    ++*(int *)context;
}

static void an_optional_class_may_lack_its_crd(void **in)
{
    struct rig *rig = *in;
    int calls = 0;

    rig->bed->server->unserved = KUBE_KWOK_NODE_CLASSES.plural;
    testbed_apply(rig->bed, KUBE_EC2_NODE_CLASSES.plural,
                  "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: main}}");
    cluster_sync_follow_class(rig->sync, &KUBE_EC2_NODE_CLASSES, true);
    cluster_sync_follow_class(rig->sync, &KUBE_KWOK_NODE_CLASSES, true);
    cluster_sync_on_synced(rig->sync, count_call, &calls);
    assert_false(cluster_sync_synced(rig->sync));
    rig_run(rig, MINUTE_MS);
    assert_int_equal(calls, 1);
    assert_null(cluster_sync_error(rig->sync));
    assert_true(cluster_sync_current(rig->sync, ALL_KINDS));
    assert_non_null(
        state_get_key(rig->state, KIND_NODE_CLASS, "karpenter.k8s.aws/EC2NodeClass/main"));

    testbed_delete(rig->bed, KUBE_EC2_NODE_CLASSES.plural, "main");
    rig_run(rig, SECOND_MS);
    assert_int_equal(state_count(rig->state, KIND_NODE_CLASS), 0);
}

static void an_unreadable_pod_protects_its_node_and_stalls_nothing(void **in)
{
    struct rig *rig = *in;

    testbed_apply(rig->bed, "nodes", "{metadata: {name: n1}}");
    rig_apply_pod(rig, "odd");
    testbed_apply(rig->bed, "pods",
                  "{metadata: {name: odd, namespace: default}, spec: {tolerations: 7}}");
    rig_run(rig, SECOND_MS);
    expire_watches(rig);
    rig_run(rig, MINUTE_MS);

    const struct host *host = state_host_of_node(rig->state, "n1");

    assert_int_equal(host->pods.count, 1);
    assert_int_equal(pod_protected_until(host->pods.items[0]), NEVER_MS);
    assert_string_equal(labels_get_text(host->pods.items[0]->meta.labels, "app"), "web");
    assert_true(cluster_sync_current(rig->sync, ALL_KINDS));
    assert_int_equal(count_in_log(rig, "cannot read an object"), 1);
}

static void an_unreadable_budget_blocks_its_namespace(void **in)
{
    struct rig *rig = *in;

    rig_apply_pod(rig, "web");
    testbed_apply(rig->bed, "poddisruptionbudgets",
                  "{metadata: {name: odd, namespace: default}, status: {disruptionsAllowed: 5},"
                  " spec: {selector: {matchExpressions: 7}}}");
    rig_run(rig, SECOND_MS);

    const struct disruption_budget *budget =
        state_get_key(rig->state, KIND_DISRUPTION_BUDGET, "default/odd");

    assert_true(budget->blocks_all);
    assert_int_equal(budget->disruptions_allowed, 0);
    assert_true(
        disruption_budget_covers(budget, state_get_key(rig->state, KIND_POD, "default/web")));
}

static void nothing_in_a_namespace_makes_the_view_stale(void **in)
{
    static const char text[] = "{\"metadata\":{\"name\":\"a\",\"namespace\":\"b\"},\"spec\":7}";
    struct rig *rig = *in;
    struct error err;
    AUTO_JSON struct json *odd = json_parse(text, sizeof(text) - 1, &err);

    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!api_kind_of(kind)->namespaced)
            continue;

        struct object *stand_in = stand_in_decode(state_interner(rig->state), kind, odd);

        if (!stand_in)
            fail_msg("%s has no stand-in", kind_name(kind));
        object_release(stand_in);
    }
}

static void an_unreadable_claim_keeps_its_last_version_and_makes_the_view_stale(void **in)
{
    struct rig *rig = *in;

    testbed_apply(rig->bed, "nodeclaims",
                  "{metadata: {name: c1}, spec: {nodeClassRef: {group: g, kind: K, name: c},"
                  " requirements: []}, status: {providerID: id}}");
    rig_run(rig, SECOND_MS);
    testbed_apply(rig->bed, "nodeclaims", "{metadata: {name: c1}, status: {capacity: 7}}");
    expire_watches(rig);
    rig_run(rig, MINUTE_MS);
    assert_non_null(state_host_of_provider_id(rig->state, "id"));
    assert_false(cluster_sync_current(rig->sync, KIND_BIT(KIND_NODE_CLAIM)));

    expire_watches(rig);
    testbed_delete(rig->bed, "nodeclaims", "c1");
    rig_run(rig, MINUTE_MS);
    assert_null(state_host_of_provider_id(rig->state, "id"));
    assert_true(cluster_sync_current(rig->sync, KIND_BIT(KIND_NODE_CLAIM)));
}

static uint32_t images_kept_of(struct rig *rig, const char *name)
{
    testbed_apply(rig->bed, "nodes",
                  "{metadata: {name: %s}, status: {images: [{names: ['a:1'], sizeBytes: 9}]}}",
                  name);
    rig_run(rig, SECOND_MS);
    return ((const struct node *)state_get_key(rig->state, KIND_NODE, name))->makeup->images.count;
}

static void images_are_kept_only_on_request(void **in)
{
    struct rig *rig = *in;

    assert_int_equal(images_kept_of(rig, "a"), 0);
    cluster_sync_keep_images(rig->sync);
    assert_int_equal(images_kept_of(rig, "b"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_relist_removes_what_went_and_keeps_what_is_unchanged),
        RIG_TEST(the_view_is_current_only_while_the_watches_speak),
        RIG_TEST(images_are_kept_only_on_request),
        RIG_TEST(an_optional_class_may_lack_its_crd),
        RIG_TEST(an_unreadable_pod_protects_its_node_and_stalls_nothing),
        RIG_TEST(an_unreadable_budget_blocks_its_namespace),
        RIG_TEST(nothing_in_a_namespace_makes_the_view_stale),
        RIG_TEST(an_unreadable_claim_keeps_its_last_version_and_makes_the_view_stale),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
