/* A wrong view of the cluster, the cloud or the time must cost no working node.
 *
 * Ten nodes run two pods each. A liar between tenon and the model server bends what tenon reads. */
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/resource.h"
#include "sim/stage.h"
#include "support/test.h"

#define CLAIMS "nodeclaims"
#define NODES "nodes"
#define POOLS "nodepools"
#define PODS "pods"
#define INSTANCES "configmaps"
#define FLEET 10

struct liar {
    struct stage *stage;
    fake_serve_fn *honest;
    void *honest_context;
    struct api_list instances; /* as they were at the start */
    struct api_list claims;
    struct arena arena;

    struct texts shortened; /* resources whose informers' lists keep only `kept` items */
    uint32_t kept;
    const char *stalled; /* a resource whose watches start, and then say nothing */
    int64_t clock_jump_ms;
};

#define RESOURCES(...) \
    ((struct texts){(const char *[]){__VA_ARGS__}, LENGTH(((const char *[]){__VA_ARGS__}))})

static void reply_shortened(struct liar *liar, struct fake_exchange *exchange, const char *plural)
{
    SCOPED_ARENA(arena);
    const struct api_store *store = liar->stage->bed->store;
    struct api_list objects = api_store_list(store, plural, &arena);
    struct json *list = json_new_object();
    struct json *items = json_ensure_array(list, "items");

    json_set_string(json_ensure_object(list, "metadata"), "resourceVersion",
                    arena_printf(&arena, "%llu", (unsigned long long)api_store_version(store)));
    for (uint32_t i = 0; i < MIN(liar->kept, objects.count); i++)
        json_append(items, json_copy(objects.items[i]->object));
    api_reply(exchange, (struct api_result){200, list});
}

/* As the model server answers, but with the true time in a Date header. */
static void reply_dated(struct liar *liar, struct fake_exchange *exchange,
                        struct api_request *request)
{
    struct testbed *bed = liar->stage->bed;
    struct api_result result = api_server_handle(bed->server, request);
    time_t now = (platform_now_ms(&bed->fake->platform) - liar->clock_jump_ms) / SECOND_MS;
    char header[64];
    SCOPED_BUF(body);

    strftime(header, sizeof(header), "Date: %a, %d %b %Y %T GMT\n",
             gmtime_r(&now, &(struct tm){0}));
    json_write(&body, result.body);
    fake_begin(exchange, result.status, header);
    fake_send(exchange, body.data, body.length);
    fake_finish(exchange);
    api_succeeded(result);
}

static void serve(void *context, struct fake_exchange *exchange)
{
    struct liar *liar = context;
    struct api_request *request = api_request_new(exchange);
    const char *plural = request->key.plural;
    bool watch = api_request_is_watch(request);

    /* The simulated kubelets read through the same liar, but with selectors. */
    bool plain_list = !watch && text_equal(exchange->query, "limit=500");

    if (watch && text_equal(plural, liar->stalled))
        fake_begin(exchange, 200, NULL);
    else if (plain_list && texts_contain(liar->shortened, plural))
        reply_shortened(liar, exchange, plural);
    else if (text_equal(plural, "leases"))
        reply_dated(liar, exchange, request);
    else
        liar->honest(liar->honest_context, exchange);
    api_request_free(request);
}

static void liar_done(struct liar *liar)
{
    liar->stage->bed->fake->serve = liar->honest;
    liar->stage->bed->fake->serve_context = liar->honest_context;
    arena_done(&liar->arena);
}

static void liar_init(struct liar *liar, struct stage *stage)
{
    struct fake_platform *fake = stage->bed->fake;

    *liar = (struct liar){stage, fake->serve, fake->serve_context};
    fake->serve = serve;
    fake->serve_context = liar;
    stage_scale(stage, "web", 2 * FLEET);
    stage_pass(stage, MINUTE_MS);
    liar->instances = api_store_list(stage->bed->store, INSTANCES, &liar->arena);
    liar->claims = api_store_list(stage->bed->store, CLAIMS, &liar->arena);
    assert_int_equal(liar->instances.count, FLEET);
}

#define FLEET_BEHIND(liar, stage)        \
    CLEANUP(liar_done) struct liar liar; \
    liar_init(&(liar), stage)

/* How many of these objects are still there, and not being deleted. */
static uint32_t survivors(const struct liar *liar, struct api_list objects)
{
    uint32_t count = 0;

    VEC_EACH(revision, &objects) {
        const struct json *now = api_store_get(
            liar->stage->bed->store, api_key_of((*revision)->plural, (*revision)->object));

        count += now && !json_at(now, "metadata.deletionTimestamp");
    }
    return count;
}

static void expect_whole_fleet_after(const struct liar *liar, int64_t duration_ms)
{
    stage_pass(liar->stage, duration_ms);
    assert_int_equal(survivors(liar, liar->claims), FLEET);
    assert_int_equal(survivors(liar, liar->instances), FLEET);
}

static bool has_event(const struct stage *stage, const char *reason)
{
    SCOPED_ARENA(arena);
    struct api_list events = api_store_list(stage->bed->store, "events", &arena);

    VEC_EACH(event, &events)
        if (text_equal(json_string(json_get((*event)->object, "reason")), reason))
            return true;
    return false;
}

static const char *claim_name(const struct liar *liar, uint32_t index)
{
    return kube_metadata(liar->claims.items[index]->object, "name");
}

static const char *node_name(const struct liar *liar, uint32_t index)
{
    return json_string(json_at(liar->claims.items[index]->object, "status.nodeName"));
}

static void force_remove(struct testbed *bed, const char *plural, const char *name)
{
    testbed_apply(bed, plural, "{metadata: {name: %s, finalizers: []}}", name);
    testbed_delete(bed, plural, name);
}

static void set_ready(const struct liar *liar, uint32_t index, const char *status, int64_t since_ms)
{
    struct testbed *bed = liar->stage->bed;

    testbed_apply(bed, NODES,
                  "{metadata: {name: %s}, status: {conditions: [{type: Ready, status: '%s',"
                  " reason: Test, lastTransitionTime: '%s'}]}}",
                  node_name(liar, index), status,
                  time_format(platform_now_ms(&bed->fake->platform) - since_ms).text);
}

/* A new process has no earlier list to compare with. */
static void restart_with_short_lists(struct liar *liar, struct texts resources, uint32_t kept)
{
    liar->shortened = resources;
    liar->kept = kept;
    stage_restart(liar->stage);
}

static void stall(struct liar *liar, const char *plural)
{
    struct api_server *server = liar->stage->bed->server;

    liar->stalled = plural;
    for (uint32_t i = server->watches.count; i-- > 0;)
        if (text_equal(server->watches.items[i].request->key.plural, plural))
            api_server_end_watch(server, i, ERROR_NONE);
    stage_pass(liar->stage, 2 * SECOND_MS);
}

static void a_list_without_pods_empties_no_node(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);
    struct texts pods = RESOURCES(PODS);

    restart_with_short_lists(&liar, pods, 0);
    expect_whole_fleet_after(&liar, 5 * MINUTE_MS);
    liar.shortened.count = 0;
    expect_whole_fleet_after(&liar, 5 * MINUTE_MS);
    assert_int_equal(state_count(autoscaler_state(stage->process->autoscaler), KIND_POD),
                     2 * FLEET);
    assert_int_equal(testbed_count_created(stage->bed, CLAIMS), FLEET);
}

static void a_list_without_pods_ends_no_drain(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);
    struct texts pods = RESOURCES(PODS);

    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '0'}]}}");
    restart_with_short_lists(&liar, pods, 0);
    testbed_delete(stage->bed, CLAIMS, claim_name(&liar, 0));
    stage_pass(stage, 2 * MINUTE_MS);
    assert_int_equal(survivors(&liar, liar.instances), FLEET);
    liar.shortened.count = 0;
    STAGE_AWAIT(stage, 2 * MINUTE_MS, survivors(&liar, liar.instances) == FLEET - 1);
}

static void a_list_that_lacks_nodes_costs_no_claim(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);
    struct texts nodes = RESOURCES(NODES);

    restart_with_short_lists(&liar, nodes, FLEET - 2);
    expect_whole_fleet_after(&liar, 3 * MINUTE_MS);
    restart_with_short_lists(&liar, nodes, 0);
    expect_whole_fleet_after(&liar, 17 * MINUTE_MS);
}

static void a_list_without_nodes_skips_no_drain(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);
    struct texts nodes = RESOURCES(NODES);

    restart_with_short_lists(&liar, nodes, 0);
    testbed_delete(stage->bed, CLAIMS, claim_name(&liar, 0));
    stage_pass(stage, 2 * MINUTE_MS);
    assert_int_equal(survivors(&liar, liar.instances), FLEET);
    liar.shortened.count = 0;
    STAGE_AWAIT(stage, 2 * MINUTE_MS, survivors(&liar, liar.instances) == FLEET - 1);
}

static void a_list_that_lacks_claims_costs_no_instance(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);
    struct texts claims = RESOURCES(CLAIMS);
    struct texts both = RESOURCES(CLAIMS, NODES);

    restart_with_short_lists(&liar, claims, FLEET - 2);
    expect_whole_fleet_after(&liar, 3 * MINUTE_MS);
    restart_with_short_lists(&liar, claims, 0);
    expect_whole_fleet_after(&liar, MINUTE_MS);
    assert_true(has_event(stage, "RemovalsHeld"));
    restart_with_short_lists(&liar, both, 0);
    expect_whole_fleet_after(&liar, 17 * MINUTE_MS);
}

static void missing_pools_and_classes_drift_nothing(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);
    struct texts pools = RESOURCES(POOLS);
    struct texts classes = RESOURCES("ec2nodeclasses");

    restart_with_short_lists(&liar, pools, 0);
    expect_whole_fleet_after(&liar, 6 * MINUTE_MS);
    restart_with_short_lists(&liar, classes, 0);
    expect_whole_fleet_after(&liar, 6 * MINUTE_MS);
    assert_int_equal(stage_count_with(stage, CLAIMS, "Drifted"), 0);
}

static void expire_watches(struct testbed *bed)
{
    testbed_apply(bed, "namespaces", "{metadata: {name: n%u}}", testbed_count(bed, "namespaces"));
    bed->server->compacted = api_store_version(bed->store);
    while (bed->server->watches.count)
        api_server_end_watch(bed->server, 0, ERROR_UNKNOWN);
}

static void a_lost_crd_or_permission_halts_deletion_until_it_is_back(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);

    stage->bed->server->unserved = CLAIMS;
    expire_watches(stage->bed);
    expect_whole_fleet_after(&liar, 2 * MINUTE_MS);
    stage->bed->server->unserved = NULL;
    stage->bed->faults->rates = (struct fault_rates){{[FATE_DENIED] = 1}, "GET", PODS};
    expire_watches(stage->bed);
    expect_whole_fleet_after(&liar, 2 * MINUTE_MS);
    stage->bed->faults->rates = (struct fault_rates){0};
    stage_scale(stage, "web", 0);
    STAGE_AWAIT(stage, 5 * MINUTE_MS, survivors(&liar, liar.claims) == 0);
}

static void set_pause(struct stage *stage, const char *value)
{
    testbed_apply(stage->bed, POOLS,
                  "{metadata: {name: main, annotations: {tenon.sh/pause: '%s'}}}", value);
}

static void a_pause_behind_a_stalled_watch_holds(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);

    stall(&liar, POOLS);
    set_pause(stage, "true");
    stage_scale(stage, "web", 0);
    expect_whole_fleet_after(&liar, 2 * MINUTE_MS);
}

static void a_pause_behind_a_stalled_watch_stops_expiry(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{template: {spec: {expireAfter: 10m}}}");

    FLEET_BEHIND(liar, stage);
    const char *created = kube_metadata(liar.claims.items[0]->object, "creationTimestamp");
    int64_t created_ms;
    struct error err;

    assert_ok(time_parse(created, &created_ms, &err), &err);
    stage_pass(stage, created_ms + 10 * MINUTE_MS - 20 * SECOND_MS -
                          platform_now_ms(&stage->bed->fake->platform));
    stall(&liar, POOLS);
    set_pause(stage, "true");
    expect_whole_fleet_after(&liar, MINUTE_MS);
    liar.stalled = NULL;
    set_pause(stage, "false");
    STAGE_AWAIT(stage, 3 * MINUTE_MS, survivors(&liar, liar.claims) == 0);
}

static void a_recovery_behind_a_stalled_watch_stops_a_repair(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);

    set_ready(&liar, 0, "False", 30 * MINUTE_MS - 20 * SECOND_MS);
    stage_pass(stage, SECOND_MS);
    stall(&liar, NODES);
    set_ready(&liar, 0, "True", 0);
    expect_whole_fleet_after(&liar, 2 * MINUTE_MS);
}

static void a_pause_behind_a_slow_watch_keeps_a_static_surplus(struct stage *stage)
{
    stage->bed->gates.static_capacity = true;
    stage_restart(stage);
    stage_edit_pool(stage, "main", "{replicas: 10}");

    FLEET_BEHIND(liar, stage);

    /* The new size reaches tenon late, when the pause has long been set. */
    faults_lag_watches(stage->bed->faults, 20 * SECOND_MS, 20 * SECOND_MS);
    stage_edit_pool(stage, "main", "{replicas: 1}");
    stage_pass(stage, 15 * SECOND_MS);
    set_pause(stage, "true");
    expect_whole_fleet_after(&liar, MINUTE_MS);
    set_pause(stage, "false");
    STAGE_AWAIT(stage, 3 * MINUTE_MS, survivors(&liar, liar.claims) == 1);
}

/* As after etcd is restored from a backup that is older than most of the fleet. */
static void instances_that_the_cluster_forgot_go_late_and_by_degrees(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);

    for (uint32_t i = 1; i < FLEET; i++) {
        force_remove(stage->bed, NODES, node_name(&liar, i));
        force_remove(stage->bed, CLAIMS, claim_name(&liar, i));
    }
    stage_edit_app(stage, "web", "{replicas: 0}");
    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '0'}]}}");
    stage_pass(stage, 15 * MINUTE_MS);
    assert_int_equal(survivors(&liar, liar.instances), FLEET);
    assert_true(has_event(stage, "RemovalsHeld"));
    stage_pass(stage, 5 * MINUTE_MS);
    assert_int_equal(survivors(&liar, liar.instances), FLEET - 3);
    stage_pass(stage, 30 * MINUTE_MS);
    assert_int_equal(survivors(&liar, liar.instances), 1);
}

/* As when the credentials are for another account, while the kubelets are cut off. */
static void a_cloud_that_denies_an_unready_fleet_is_believed_late(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);

    for (uint32_t i = 0; i < FLEET; i++) {
        testbed_apply(stage->bed, NODES,
                      "{metadata: {name: %s, annotations: {tenon.sh/sim-hidden: 'true'}}}",
                      node_name(&liar, i));
        set_ready(&liar, i, "False", 0);
    }
    expect_whole_fleet_after(&liar, 15 * MINUTE_MS);
    assert_true(has_event(stage, "RemovalsHeld"));
    stage_pass(stage, 3 * MINUTE_MS);
    assert_int_equal(survivors(&liar, liar.claims), FLEET - 3);
    STAGE_AWAIT(stage, 45 * MINUTE_MS, survivors(&liar, liar.claims) == 0);
}

static void jump_clock(struct liar *liar, int64_t by_ms)
{
    liar->clock_jump_ms += by_ms;
    liar->stage->bed->fake->wall_offset_ms += by_ms;
}

static void a_clock_that_jumps_expires_nothing(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{template: {spec: {expireAfter: 720h}}}");

    FLEET_BEHIND(liar, stage);

    jump_clock(&liar, 1000 * HOUR_MS);
    stage_restart(stage);
    expect_whole_fleet_after(&liar, 5 * MINUTE_MS);

    /* The server's clock follows, so the time has really passed. */
    liar.clock_jump_ms = 0;
    STAGE_AWAIT(stage, MINUTE_MS, survivors(&liar, liar.claims) == 0);
}

static void a_clock_that_jumps_forces_no_pod_out(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{template: {spec: {terminationGracePeriod: 1h}}}");
    stage_edit_app(stage, "web",
                   "{template: {metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}}}");

    FLEET_BEHIND(liar, stage);
    struct api_list pods = api_store_list(stage->bed->store, PODS, &liar.arena);

    testbed_delete(stage->bed, CLAIMS, claim_name(&liar, 0));
    stage_pass(stage, MINUTE_MS);
    jump_clock(&liar, 2 * HOUR_MS);
    stage_pass(stage, 5 * MINUTE_MS);
    assert_int_equal(survivors(&liar, pods), 2 * FLEET);
    liar.clock_jump_ms = 0;
    STAGE_AWAIT(stage, MINUTE_MS, survivors(&liar, pods) == 2 * FLEET - 2);
}

static void a_clock_that_jumps_repairs_nothing(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);

    set_ready(&liar, 0, "False", 0);
    jump_clock(&liar, HOUR_MS);
    stage_restart(stage);
    expect_whole_fleet_after(&liar, 5 * MINUTE_MS);
    liar.clock_jump_ms = 0;
    STAGE_AWAIT(stage, MINUTE_MS, survivors(&liar, liar.claims) == FLEET - 1);
}

static void a_clock_that_jumps_gives_up_on_no_launch(struct stage *stage)
{
    FLEET_BEHIND(liar, stage);

    stage_edit_class(stage, "main", "{tenon.sh/sim-boot-time: 10m}");
    stage_edit_app(stage, "web", "{replicas: 21}");
    STAGE_AWAIT(stage, MINUTE_MS, testbed_count(stage->bed, INSTANCES) == FLEET + 1);
    stage_pass(stage, 5 * SECOND_MS);

    struct api_list claims = api_store_list(stage->bed->store, CLAIMS, &liar.arena);

    jump_clock(&liar, HOUR_MS);
    stage_pass(stage, 5 * MINUTE_MS);
    assert_int_equal(survivors(&liar, claims), FLEET + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(a_list_without_pods_empties_no_node),
        STORY(a_list_without_pods_ends_no_drain),
        STORY(a_list_that_lacks_nodes_costs_no_claim),
        STORY(a_list_without_nodes_skips_no_drain),
        STORY(a_list_that_lacks_claims_costs_no_instance),
        STORY(missing_pools_and_classes_drift_nothing),
        STORY(a_lost_crd_or_permission_halts_deletion_until_it_is_back),
        STORY(a_pause_behind_a_stalled_watch_holds),
        STORY(a_pause_behind_a_stalled_watch_stops_expiry),
        STORY(a_pause_behind_a_slow_watch_keeps_a_static_surplus),
        STORY(a_recovery_behind_a_stalled_watch_stops_a_repair),
        STORY(instances_that_the_cluster_forgot_go_late_and_by_degrees),
        STORY(a_cloud_that_denies_an_unready_fleet_is_believed_late),
        STORY(a_clock_that_jumps_expires_nothing),
        STORY(a_clock_that_jumps_forces_no_pod_out),
        STORY(a_clock_that_jumps_repairs_nothing),
        STORY(a_clock_that_jumps_gives_up_on_no_launch),
    };

    /* These stories last hours of simulated time, and turn on no race. */
    setenv("TENON_SIM_SEEDS", "1", false);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
