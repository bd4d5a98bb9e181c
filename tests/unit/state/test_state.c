/* The cache, story by story: hosts, snapshots, and reading our own writes. */
#include "base/alloc.h"
#include "model/names.h"
#include "state/feed.h"
#include "state/overlay.h"
#include "state/snapshot.h"
#include "support/decoding.h"
#include "support/test.h"

#define NODE "{metadata: {name: %s, uid: %s, resourceVersion: '%d'}, spec: {providerID: '%s'}}"
#define CLAIM                                                                                      \
    "{metadata: {name: %s, uid: '%s', resourceVersion: '%d', labels: {karpenter.sh/nodepool: p}}," \
    " spec: {nodeClassRef: {group: g, kind: K, name: c}, requirements: []},"                       \
    " status: {providerID: '%s', capacity: {cpu: 4}}}"
#define POD                                                \
    "{metadata: {name: %s, uid: u, resourceVersion: '1'}," \
    " spec: {nodeName: '%s', containers: [{name: c}]}, status: {phase: %s}}"
#define POOL_NODE                                                        \
    "{metadata: {name: %s, uid: u, labels: {karpenter.sh/nodepool: p}}," \
    " spec: {providerID: '%s'}, status: {capacity: {cpu: 4}}}"

struct fixture {
    struct decoding *t;
    struct state *state;
    struct feed *nodes;
    struct buf trace;
};

static const struct taint disrupted = {KNOWN(TAINT_DISRUPTED), KNOWN(VALUE_EMPTY),
                                       EFFECT_NO_SCHEDULE};

#define MAKE(f, kind, ...) decoded((f)->t, kind, __VA_ARGS__)
#define PUT(f, kind, ...) state_put((f)->state, MAKE(f, kind, __VA_ARGS__))

static void trace(void *context, enum kind kind, const void *before, const void *after)
{
    const struct object *old = before;
    const struct object *new = after;

    buf_printf(context, "%s>%s ", old ? old->uid : "-", new ? new->uid : "-");
}

static int set_up(void **out)
{
    struct fixture *f = *out = NEW(struct fixture);
    void *decoding = NULL;

    decoding_setup(&decoding);
    f->t = decoding;
    f->state = state_new(&f->t->interner);
    f->nodes = feed_new(f->state, KIND_NODE, "");
    state_observe(f->state, trace, &f->trace);
    return 0;
}

static int tear_down(void **in)
{
    struct fixture *f = *in;

    feed_free(f->nodes);
    state_free(f->state);
    decoding_teardown(&(void *){f->t});
    buf_done(&f->trace);
    free(f);
    return 0;
}

static const struct node *node_at(struct fixture *f, const char *uid, int version)
{
    return MAKE(f, KIND_NODE, NODE, "n1", uid, version, "");
}

static const struct node *shown(const struct fixture *f)
{
    return state_get(f->state, KIND_NODE, NULL, "n1");
}

static int64_t pool_usage(struct fixture *f, const struct atom *resource)
{
    return resources_get(state_pool_usage(f->state, "p", &f->t->arena), resource);
}

static void observers_see_a_successor_as_a_removal_and_an_addition(void **in)
{
    struct fixture *f = *in;

    feed_put(f->nodes, node_at(f, "a", 1));
    feed_put(f->nodes, node_at(f, "a", 1));
    feed_put(f->nodes, node_at(f, "a", 2));
    feed_put(f->nodes, node_at(f, "b", 3));
    assert_string_equal(buf_text(&f->trace), "->a a>a a>- ->b ");
}

static void a_snapshot_keeps_its_hosts_as_they_were(void **in)
{
    struct fixture *f = *in;

    PUT(f, KIND_POD, POD, "early", "n1", "Running");
    PUT(f, KIND_POD, POD, "done", "n1", "Succeeded");
    PUT(f, KIND_POD, POD, "waiting", "", "Pending");
    PUT(f, KIND_NODE, NODE, "n10", "b", 1, "");
    PUT(f, KIND_NODE, NODE, "n1", "a", 1, "");

    struct snapshot *snapshot = snapshot_take(f->state, 0);
    const struct host *host = snapshot->hosts.items[0];
    const struct atom *namespace = atom_find(&f->t->interner.atoms, "default");

    PUT(f, KIND_POD, POD, "waiting", "n1", "Running");
    state_condemn(f->state, host, true);
    assert_int_equal(host->pods.count, 1);
    assert_false(host->condemned);
    assert_int_equal(snapshot->objects[KIND_POD].count, 1);
    assert_non_null(snapshot_find(snapshot, KIND_POD, namespace, "waiting"));
    assert_int_equal(state_host_of_node(f->state, "n1")->pods.count, 2);
    assert_true(state_host_of_node(f->state, "n1")->condemned);
    assert_ptr_equal(state_host_of_node(f->state, "n10"), snapshot->hosts.items[1]);
    assert_non_null(state_get_key(f->state, KIND_POD, "default/done"));
    snapshot_free(snapshot);
}

static void marks_follow_the_claim_to_a_recreated_node(void **in)
{
    struct fixture *f = *in;

    PUT(f, KIND_NODE_CLAIM, CLAIM, "c1", "c", 1, "id");
    state_nominate(f->state, state_host_of_claim(f->state, "c1"), (struct seats){0}, 99);
    PUT(f, KIND_NODE, NODE, "n1", "a", 1, "id");
    state_condemn(f->state, state_host_of_node(f->state, "n1"), true);
    PUT(f, KIND_NODE, NODE, "n1", "b", 2, "id");

    const struct host *host = state_host_of_provider_id(f->state, "id");

    assert_string_equal(host->node->meta.uid, "b");
    assert_true(host->condemned);
    assert_int_equal(host->nominated_until_ms, 99);
}

static void a_node_that_precedes_its_claims_id_counts_once(void **in)
{
    struct fixture *f = *in;

    PUT(f, KIND_NODE_CLAIM, CLAIM, "c1", "c", 1, "");
    PUT(f, KIND_NODE, POOL_NODE, "n1", "id");
    assert_int_equal(pool_usage(f, KNOWN(RESOURCE_CPU)), 4000);

    struct snapshot *snapshot = snapshot_take(f->state, 0);

    assert_int_equal(snapshot->hosts.count, 1);
    snapshot_free(snapshot);

    PUT(f, KIND_NODE_CLAIM, CLAIM, "c1", "c", 2, "id");
    assert_int_equal(pool_usage(f, KNOWN(RESOURCE_NODES)), 1);
    PUT(f, KIND_NODE, POOL_NODE, "n1", "");
    assert_int_equal(pool_usage(f, KNOWN(RESOURCE_NODES)), 1);

    /* No claim can be this one's. */
    PUT(f, KIND_NODE, POOL_NODE, "stray", "other");
    assert_int_equal(pool_usage(f, KNOWN(RESOURCE_NODES)), 2);
}

static void a_creation_shows_until_the_watch_has_had_its_say(void **in)
{
    struct fixture *f = *in;
    struct intent *intent = intent_create(f->state, node_at(f, "''", 0));

    assert_non_null(state_host_of_node(f->state, "n1"));
    assert_null(state_get_confirmed(f->state, KIND_NODE, NULL, "n1"));

    feed_list_begin(f->nodes);
    feed_list_end(f->nodes, 4);
    assert_non_null(shown(f));

    feed_put(f->nodes, node_at(f, "a", 5));
    feed_remove(f->nodes, NULL, "n1", 6);
    assert_true(intent_is_confirmed(intent));
    assert_null(shown(f));

    state_learn(f->state, node_at(f, "a", 5));
    intent_withdraw(intent);
    assert_null(shown(f));
    assert_string_equal(buf_text(&f->trace), "-> >a a>- ");
}

static void a_reply_outlasts_an_older_list_but_not_a_restored_etcd(void **in)
{
    struct fixture *f = *in;

    state_learn(f->state, node_at(f, "a", 9));
    feed_list_begin(f->nodes);
    feed_list_end(f->nodes, 8);
    assert_non_null(shown(f));

    feed_list_begin(f->nodes);
    feed_list_end(f->nodes, 3);
    assert_null(shown(f));
}

static void a_taint_shows_over_unrelated_changes_until_it_is_withdrawn(void **in)
{
    struct fixture *f = *in;

    feed_put(f->nodes, node_at(f, "a", 1));

    struct intent *taint = intent_taint(f->state, shown(f), &disrupted);

    feed_put(f->nodes, node_at(f, "a", 2));
    assert_int_equal(shown(f)->taints.count, 1);

    struct intent *untaint = intent_untaint(f->state, shown(f), &disrupted);

    assert_int_equal(shown(f)->taints.count, 0);
    assert_false(intent_is_confirmed(untaint));
    intent_withdraw(untaint);
    assert_int_equal(shown(f)->taints.count, 1);
    intent_withdraw(taint);
    assert_int_equal(shown(f)->taints.count, 0);
}

static void a_deletion_does_not_pass_to_a_successor(void **in)
{
    struct fixture *f = *in;

    feed_put(f->nodes, node_at(f, "a", 1));
    intent_leave(intent_delete(f->state, shown(f), 77));
    assert_true(host_is_leaving(state_host_of_node(f->state, "n1")));
    feed_put(f->nodes, node_at(f, "b", 3));
    assert_false(host_is_leaving(state_host_of_node(f->state, "n1")));
}

static void a_binding_takes_room_until_the_pod_lands_elsewhere(void **in)
{
    struct fixture *f = *in;

    feed_put(f->nodes, node_at(f, "a", 1));
    PUT(f, KIND_POD, POD, "web", "", "Pending");
    intent_leave(intent_bind(f->state, state_get_key(f->state, KIND_POD, "default/web"), "n1"));
    assert_int_equal(state_host_of_node(f->state, "n1")->pods.count, 1);
    PUT(f, KIND_POD, POD, "web", "n2", "Pending");
    assert_int_equal(state_host_of_node(f->state, "n1")->pods.count, 0);
}

static void a_starting_host_is_what_its_claim_expects(void **in)
{
    struct fixture *f = *in;

    PUT(f, KIND_NODE_CLAIM,
        "{metadata: {name: c1}, spec: {nodeClassRef: {group: g, kind: K, name: c},"
        " requirements: [], startupTaints: [{key: cni, effect: NoSchedule}]},"
        " status: {providerID: id, allocatable: {cpu: 4, nvidia.com/gpu: 1}}}");
    PUT(f, KIND_NODE,
        "{metadata: {name: n1, labels: {karpenter.sh/registered: 'true'}},"
        " spec: {providerID: id, unschedulable: true, taints: [{key: cni, effect: NoSchedule},"
        " {key: node.kubernetes.io/not-ready, effect: NoSchedule}]},"
        " status: {allocatable: {cpu: 3, nvidia.com/gpu: 0}}}");

    const struct host *host = state_host_of_claim(f->state, "c1");
    struct resources allocatable = host_allocatable(host, &f->t->arena);
    struct taints taints = host_taints(host, &f->t->arena);

    assert_int_equal(resources_get(allocatable, KNOWN(RESOURCE_CPU)), 3000);
    assert_int_equal(resources_get(allocatable, atom_find(&f->t->interner.atoms, "nvidia.com/gpu")),
                     1);
    assert_int_equal(taints.count, 1);
    assert_ptr_equal(taints.items[0].key, KNOWN(TAINT_UNSCHEDULABLE));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(observers_see_a_successor_as_a_removal_and_an_addition),
        TEST(a_snapshot_keeps_its_hosts_as_they_were),
        TEST(marks_follow_the_claim_to_a_recreated_node),
        TEST(a_node_that_precedes_its_claims_id_counts_once),
        TEST(a_creation_shows_until_the_watch_has_had_its_say),
        TEST(a_reply_outlasts_an_older_list_but_not_a_restored_etcd),
        TEST(a_taint_shows_over_unrelated_changes_until_it_is_withdrawn),
        TEST(a_deletion_does_not_pass_to_a_successor),
        TEST(a_binding_takes_room_until_the_pod_lands_elsewhere),
        TEST(a_starting_host_is_what_its_claim_expects),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
