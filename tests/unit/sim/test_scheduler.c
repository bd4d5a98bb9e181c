/* The scheduler against the model API server. In every story, no node is ever overfilled.
 *
 * Each pod takes one of a node's `pods`. Nothing plays the kubelet but the stories. */
#include "base/alloc.h"
#include "base/text.h"
#include "codec/scheduler/config.h"
#include "control/scheduler/scheduler.h"
#include "sim/testbed.h"
#include "support/test.h"

#define DEFAULT_SEEDS 2
#define FULL "0/1 nodes are available: 1 Too many pods."

struct replica {
    struct interner interner;
    struct metrics *metrics;
    struct scheduler_config *config;
    struct kube_cluster *cluster;
    struct scheduler *scheduler;
    const char *ended; /* "released", "lost" or NULL */
};

struct story {
    struct testbed *bed;
    struct replica *replicas[2];
    uint32_t starts;
};

static void on_stopped(void *context, const struct error *why)
{
    ((struct replica *)context)->ended = why ? "lost" : "released";
}

static void kill_replica(struct replica *replica)
{
    if (!replica)
        return;
    scheduler_free(replica->scheduler);
    kube_cluster_free(replica->cluster);
    scheduler_config_free(replica->config);
    metrics_free(replica->metrics);
    interner_done(&replica->interner);
    free(replica);
}

static struct replica *start(struct story *story, int slot, bool delay_cache)
{
    AUTO_FREE char *identity = xprintf("tenon-%u", story->starts++);
    struct replica *replica = NEW(struct replica);
    struct error err;

    kill_replica(story->replicas[slot]);
    story->replicas[slot] = replica;
    interner_init(&replica->interner);
    replica->metrics = metrics_new();
    replica->config = scheduler_config_default(&replica->interner);
    replica->config->delay_cache = delay_cache;
    replica->cluster = testbed_connect(story->bed, true);

    struct kube_election_options election = {
        .namespace = "kube-system", .name = "lock", .identity = identity};
    struct scheduler_setup setup = {.cluster = replica->cluster,
                                    .interner = &replica->interner,
                                    .metrics = replica->metrics,
                                    .config = replica->config,
                                    .host = "host",
                                    .role = {&election, on_stopped, replica}};

    replica->scheduler = scheduler_new(&setup, &err);
    assert_ok(replica->scheduler, &err);
    return replica;
}

static void pass(struct story *story, int64_t duration_ms)
{
    fake_platform_run(story->bed->fake, duration_ms);
}

static void add_node(struct story *story, const char *name, int pods)
{
    testbed_apply(story->bed, "nodes", "{metadata: {name: %s}, status: {allocatable: {pods: %d}}}",
                  name, pods);
}

static void add_pod(struct story *story, const char *name, const char *spec)
{
    testbed_apply(story->bed, "pods",
                  "{metadata: {name: %s, namespace: default}, spec: {containers: [{name: c}],"
                  " schedulerName: default-scheduler, %s}}",
                  name, spec);
}

static const struct json *pod_of(const struct story *story, const char *name)
{
    return api_store_get(story->bed->store, (struct api_key){"pods", "default", name});
}

static const char *field(const struct story *story, const char *name, const char *path)
{
    return json_string_or(json_at(pod_of(story, name), path), "");
}

static const char *node_of(const struct story *story, const char *name)
{
    return field(story, name, "spec.nodeName");
}

static const char *condition_of(const struct json *pod, const char *type, const char *key)
{
    JSON_EACH(condition, json_at(pod, "status.conditions"))
        if (text_equal(json_string(json_get(condition, "type")), type))
            return json_string_or(json_get(condition, key), "");
    return "";
}

static const char *verdict(const struct story *story, const char *name, const char *key)
{
    return condition_of(pod_of(story, name), "PodScheduled", key);
}

static void remove_pod(struct story *story, const char *name)
{
    AUTO_JSON struct json *options = json_new_object();

    json_set_int(options, "gracePeriodSeconds", 0);
    assert_true(api_succeeded(
        api_store_delete(story->bed->store, (struct api_key){"pods", "default", name}, options)));
}

/* The pods on a node, or with "" those that have none. */
static uint32_t count_on(const struct story *story, const char *node)
{
    SCOPED_ARENA(arena);
    struct api_list pods = api_store_list(story->bed->store, "pods", &arena);
    uint32_t count = 0;

    VEC_EACH(pod, &pods)
        count += text_equal(json_string_or(json_at((*pod)->object, "spec.nodeName"), ""), node);
    return count;
}

static int attempts(const struct replica *replica, const char *result)
{
    return (int)metric_value(
        metrics_counter(replica->metrics, "scheduler_schedule_attempts_total", "", NULL),
        METRIC_LABELS("default-scheduler", result));
}

static void check_commit(void *context, const struct revision *revision)
{
    const struct story *story = context;
    const char *node = json_string(json_at(revision->object, "spec.nodeName"));

    if (!text_equal(revision->plural, "pods") || !node)
        return;
    assert_in_range(
        count_on(story, node), 0,
        json_int_or(json_at(testbed_get(story->bed, "nodes", node), "status.allocatable.pods"), 0));
    assert_string_not_equal(condition_of(revision->object, "PodScheduled", "status"), "False");
}

static void put_pods_at_risk(struct story *story, const char *method, enum fate fate)
{
    story->bed->faults->rates = (struct fault_rates){.method = method, .plural = "pods"};
    story->bed->faults->next_write = fate;
}

/* A leader that has nothing to do, and a node. */
static struct replica *begin(struct story *story, int pods)
{
    struct replica *leader = start(story, 0, false);

    add_node(story, "n1", pods);
    pass(story, SECOND_MS);
    assert_true(role_is_acting(scheduler_role(leader->scheduler)));
    return leader;
}

static void a_rejected_pod_rests_until_a_change_may_help(struct story *story)
{
    struct replica *leader = begin(story, 1);

    add_pod(story, "first", "");
    add_pod(story, "second", "");
    pass(story, SECOND_MS);
    assert_string_equal(verdict(story, "second", "reason"), "Unschedulable");
    assert_contains(verdict(story, "second", "message"), FULL " preemption: 0/1 nodes");

    const struct json *reported = pod_of(story, "second");

    testbed_apply(story->bed, "nodes", "{metadata: {name: n1, labels: {a: b}}}");
    pass(story, 4 * MINUTE_MS);
    assert_int_equal(attempts(leader, "unschedulable"), 1);
    pass(story, MINUTE_MS);
    assert_int_equal(attempts(leader, "unschedulable"), 2);
    assert_ptr_equal(pod_of(story, "second"), reported);

    remove_pod(story, "first");
    pass(story, 100);
    assert_string_equal(node_of(story, "second"), "n1");
}

static void a_refused_binding_gives_its_room_to_the_next_pod(struct story *story)
{
    struct replica *leader = begin(story, 1);

    put_pods_at_risk(story, "POST", FATE_DENIED);
    add_pod(story, "refused", "");
    add_pod(story, "next", "");
    pass(story, 500);
    assert_string_equal(node_of(story, "next"), "n1");
    assert_string_equal(verdict(story, "refused", "reason"), "SchedulerError");
    assert_contains(verdict(story, "refused", "message"), "a webhook denied the request");
    assert_int_equal(attempts(leader, "error"), 1);

    pass(story, SECOND_MS);
    assert_string_equal(verdict(story, "refused", "reason"), "Unschedulable");
}

static void a_refused_status_write_is_made_up_for(struct story *story)
{
    begin(story, 0);
    put_pods_at_risk(story, "PATCH", FATE_SERVED);
    story->bed->faults->rates.fates[FATE_DENIED] = 1;
    add_pod(story, "a", "");
    pass(story, 20 * SECOND_MS);
    assert_in_range(story->bed->faults->met[FATE_DENIED], 1, 30);
    story->bed->faults->rates.fates[FATE_DENIED] = 0;
    pass(story, 11 * SECOND_MS);
    assert_string_equal(verdict(story, "a", "reason"), "Unschedulable");
}

static void metrics_have_upstream_names(struct story *story)
{
    static const char *const samples[] = {
        "scheduler_pending_pods{queue=\"gated\"} 1\n",
        "scheduler_pending_pods{queue=\"unschedulable\"} 1\n",
        "scheduler_pending_pods{queue=\"active\"} 0\n",
        ("scheduler_unschedulable_pods{plugin=\"NodeResourcesFit\",profile=\"default-scheduler\"} "
         "1\n"),
        "scheduler_pod_scheduling_sli_duration_seconds_count{attempts=\"1\"} 1\n",
        "scheduler_pod_scheduling_attempts_sum 1\n",
        "scheduler_preemption_attempts_total 1\n",
        "scheduler_queue_incoming_pods_total{queue=\"active\",event=\"UnschedulablePodAdd\"} 2\n",
    };
    struct replica *leader = begin(story, 1);
    SCOPED_BUF(text);

    add_pod(story, "bound", "");
    add_pod(story, "parked", "");
    add_pod(story, "gated", "schedulingGates: [{name: g}]");
    pass(story, SECOND_MS);
    metrics_write(leader->metrics, &text);
    for (size_t i = 0; i < LENGTH(samples); i++)
        assert_contains(buf_text(&text), samples[i]);
}

static void a_late_status_write_does_not_undo_a_binding(struct story *story)
{
    begin(story, 0);
    put_pods_at_risk(story, "PATCH", FATE_APPLIED_LATE);
    add_pod(story, "a", "");
    pass(story, 20);
    add_node(story, "n2", 1);
    pass(story, 2 * MINUTE_MS);
    assert_int_equal(story->bed->faults->met[FATE_APPLIED_LATE], 1);
    assert_string_equal(verdict(story, "a", "status"), "True");
}

static void bindings_are_bounded_but_slow_ones_do_not_stop_the_rest(struct story *story)
{
    begin(story, 40);
    put_pods_at_risk(story, "POST", FATE_SERVED);
    story->bed->faults->rates.fates[FATE_REQUEST_LOST] = 1;
    for (int i = 0; i < 40; i++)
        add_pod(story, LOG_VALUE("p%d", i), "");

    const struct state *state = scheduler_state(story->replicas[0]->scheduler);

    pass(story, 4 * SECOND_MS);
    assert_int_equal(state_host_of_node(state, "n1")->pods.count, 32);
    pass(story, 2 * SECOND_MS);
    assert_int_equal(state_host_of_node(state, "n1")->pods.count, 40);
    story->bed->faults->rates.fates[FATE_REQUEST_LOST] = 0;
    pass(story, 30 * SECOND_MS);
    assert_int_equal(count_on(story, "n1"), 40);
    assert_int_equal(testbed_count(story->bed, "events"), 40);
}

static void a_nomination_keeps_room_until_a_greater_pod_takes_it(struct story *story)
{
    begin(story, 1);
    add_pod(story, "victim", "nodeName: n1");
    add_pod(story, "middle", "priority: 5");
    pass(story, SECOND_MS);
    assert_string_equal(field(story, "middle", "status.nominatedNodeName"), "n1");
    assert_string_equal(verdict(story, "middle", "message"), FULL);
    assert_string_equal(condition_of(pod_of(story, "victim"), "DisruptionTarget", "reason"),
                        "PreemptionByScheduler");
    assert_non_null(json_at(pod_of(story, "victim"), "metadata.deletionTimestamp"));

    pass(story, 6 * MINUTE_MS);
    assert_contains(verdict(story, "middle", "message"), "a terminating pod on the nominated node");
    assert_string_equal(field(story, "middle", "status.nominatedNodeName"), "n1");

    add_pod(story, "high", "priority: 9");
    pass(story, SECOND_MS);
    assert_string_equal(field(story, "high", "status.nominatedNodeName"), "n1");
    assert_string_equal(field(story, "middle", "status.nominatedNodeName"), "");

    remove_pod(story, "victim");
    pass(story, SECOND_MS);
    assert_string_equal(node_of(story, "high"), "n1");
}

static void nothing_is_preempted_while_budgets_cannot_be_read(struct story *story)
{
    struct api_server *server = story->bed->server;

    begin(story, 1);
    add_pod(story, "victim", "nodeName: n1");
    server->unserved = "poddisruptionbudgets";
    server->compacted = api_store_version(story->bed->store);
    while (server->watches.count)
        api_server_end_watch(server, 0, ERROR_UNKNOWN);
    pass(story, 5 * SECOND_MS);
    add_pod(story, "high", "priority: 9");
    pass(story, MINUTE_MS);
    assert_contains(verdict(story, "high", "message"), "is stale");
    assert_null(json_at(pod_of(story, "victim"), "metadata.deletionTimestamp"));
    server->unserved = NULL;
    pass(story, 30 * SECOND_MS);
    assert_non_null(json_at(pod_of(story, "victim"), "metadata.deletionTimestamp"));
}

static void nothing_is_preempted_for_a_pod_that_has_gone(struct story *story)
{
    begin(story, 1);
    add_pod(story, "victim", "nodeName: n1");
    pass(story, SECOND_MS);
    add_pod(story, "high", "priority: 9");
    faults_hold_watches(story->bed->faults, "pods", 10 * SECOND_MS);
    remove_pod(story, "high");
    pass(story, MINUTE_MS);
    assert_null(json_at(pod_of(story, "victim"), "metadata.deletionTimestamp"));
}

static void a_nomination_ends_with_the_last_node(struct story *story)
{
    begin(story, 1);
    add_pod(story, "victim", "nodeName: n1");
    add_pod(story, "high", "priority: 9");
    pass(story, SECOND_MS);
    assert_string_equal(field(story, "high", "status.nominatedNodeName"), "n1");
    assert_true(api_succeeded(
        api_store_delete(story->bed->store, (struct api_key){"nodes", NULL, "n1"}, NULL)));
    remove_pod(story, "victim");
    pass(story, 15 * SECOND_MS);
    assert_string_equal(field(story, "high", "status.nominatedNodeName"), "");
}

static void a_failed_preemption_is_tried_again(struct story *story)
{
    begin(story, 1);
    put_pods_at_risk(story, "DELETE", FATE_DENIED);
    add_pod(story, "victim", "nodeName: n1");
    add_pod(story, "high", "priority: 9");
    pass(story, 500);
    assert_contains(verdict(story, "high", "message"), "preempting default/victim: ");
    assert_string_equal(field(story, "high", "status.nominatedNodeName"), "");
    pass(story, 2 * SECOND_MS);
    assert_non_null(json_at(pod_of(story, "victim"), "metadata.deletionTimestamp"));

    add_pod(story, "low", "priority: -1");
    pass(story, SECOND_MS);
    remove_pod(story, "high");
    remove_pod(story, "victim");
    pass(story, SECOND_MS);
    assert_string_equal(node_of(story, "low"), "n1");
}

static void a_new_leader_knows_the_last_bindings(struct story *story)
{
    struct replica *leader = begin(story, 1);
    struct replica *standby = start(story, 1, false);

    add_pod(story, "waiting", "nodeSelector: {a: b}");
    pass(story, SECOND_MS);

    /* To a standby whose watch of pods lags, the node will seem to have room. */
    story->bed->faults->rates.plural = "pods";
    faults_lag_watches(story->bed->faults, MINUTE_MS, MINUTE_MS);
    add_pod(story, "last", "nodeName: n1");
    role_stop(scheduler_role(leader->scheduler));
    pass(story, 100);
    testbed_apply(story->bed, "nodes", "{metadata: {name: n1, labels: {a: b}}}");
    pass(story, 5 * SECOND_MS);
    assert_string_equal(leader->ended, "released");
    assert_int_equal(attempts(standby, "unschedulable"), 1);
    assert_contains(verdict(story, "waiting", "message"), FULL);
}

static void the_lease_is_kept_for_a_binding_under_way(struct story *story)
{
    struct replica *leader = begin(story, 1);

    put_pods_at_risk(story, "POST", FATE_REQUEST_LOST);
    add_pod(story, "a", "");
    pass(story, 50);
    role_stop(scheduler_role(leader->scheduler));
    while (!leader->ended)
        pass(story, 1);
    assert_string_equal(node_of(story, "a"), "n1");
}

static void a_delayed_cache_fills_only_for_a_leader(struct story *story)
{
    struct replica *leader = begin(story, 1);
    struct replica *standby = start(story, 1, true);
    struct error err;

    pass(story, MINUTE_MS);
    assert_int_equal(state_count(scheduler_state(standby->scheduler), KIND_NODE), 0);
    assert_ok(role_ready(scheduler_role(standby->scheduler), &err), &err);

    testbed_apply(
        story->bed, "leases",
        "{metadata: {name: lock, namespace: kube-system}, spec: {holderIdentity: another}}");
    pass(story, 5 * SECOND_MS);
    assert_string_equal(leader->ended, "lost");
    add_pod(story, "a", "");
    pass(story, 20 * SECOND_MS);
    assert_int_equal(attempts(standby, "scheduled"), 1);
}

static void any_network_fills_each_node_exactly(struct story *story)
{
    struct rng rng = {story->bed->seed};
    struct fault_rates *rates = &story->bed->faults->rates;

    begin(story, 5);
    *rates = (struct fault_rates){.spare_leases = true,
                                  .watch_lag_max_ms = 3 * SECOND_MS,
                                  .watch_drops = 0.05,
                                  .compactions = 0.02};
    for (enum fate fate = FATE_REPLY_LOST; fate < FATE_COUNT; fate++)
        rates->fates[fate] = 0.03;
    for (int i = 0; i < 60; i++) {
        const char *earlier = LOG_VALUE("p%d", (int)rng_below(&rng, (uint64_t)i + 1));

        add_pod(
            story, LOG_VALUE("p%d", i),
            LOG_VALUE("terminationGracePeriodSeconds: 0, priority: %d", (int)rng_below(&rng, 3)));
        if (i == 20 || i == 40)
            add_node(story, i == 20 ? "n2" : "n3", 5);
        if (i % 4 == 0 && pod_of(story, earlier))
            remove_pod(story, earlier);
        pass(story, (int64_t)rng_below(&rng, 2 * SECOND_MS));
    }
    *rates = (struct fault_rates){0};
    pass(story, 3 * MINUTE_MS); /* less than a parking, so a missed change shows */
    assert_int_equal(count_on(story, "n1") + count_on(story, "n2") + count_on(story, "n3"), 15);
}

static void play(void **state)
{
    void (*tell)(struct story *) = *state;
    struct seeds seeds = testbed_seeds(DEFAULT_SEEDS);

    for (uint64_t seed = seeds.first; seed <= seeds.last; seed++) {
        struct story story = {.bed = testbed_new(seed)};

        api_store_listen(story.bed->store, check_commit, &story);
        tell(&story);
        kill_replica(story.replicas[0]);
        kill_replica(story.replicas[1]);
        testbed_free(story.bed);
    }
}

#define STORY(tell)                                               \
    {                                                             \
        .name = #tell, .test_func = play, .initial_state = (tell) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(a_rejected_pod_rests_until_a_change_may_help),
        STORY(a_refused_binding_gives_its_room_to_the_next_pod),
        STORY(a_refused_status_write_is_made_up_for),
        STORY(metrics_have_upstream_names),
        STORY(a_late_status_write_does_not_undo_a_binding),
        STORY(bindings_are_bounded_but_slow_ones_do_not_stop_the_rest),
        STORY(a_nomination_keeps_room_until_a_greater_pod_takes_it),
        STORY(nothing_is_preempted_while_budgets_cannot_be_read),
        STORY(nothing_is_preempted_for_a_pod_that_has_gone),
        STORY(a_nomination_ends_with_the_last_node),
        STORY(a_failed_preemption_is_tried_again),
        STORY(a_new_leader_knows_the_last_bindings),
        STORY(the_lease_is_kept_for_a_binding_under_way),
        STORY(a_delayed_cache_fills_only_for_a_leader),
        STORY(any_network_fills_each_node_exactly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
