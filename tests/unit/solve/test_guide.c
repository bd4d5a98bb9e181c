/* How the scheduler follows the autoscaler's plan. */
#include <string.h>

#include "base/time.h"
#include "codec/scheduler/config.h"
#include "solve/manifests.h"
#include "solve/schedule/placer.h"
#include "support/scenario.h"
#include "support/test.h"

#define NOW SCENARIO_NOW_MS
#define ZONE "topology.kubernetes.io/zone"
#define IN_ZONE(letter) "labels: {" ZONE ": us-east-1" letter "},"
#define SPREAD                                                         \
    "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " ZONE ", " \
    "whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}],"

#define MANAGED_NODE(name, cpu, labels, spec)                                                     \
    "---\n{apiVersion: v1, kind: Node, metadata: {name: " name ", labels: {" labels               \
    " karpenter.sh/registered: 'true'}}, spec: {" spec " providerID: 'sim://" name "'}, status: " \
    "{allocatable: {cpu: " cpu ", memory: 64Gi, pods: 110}}}\n"
#define STARTED(name, cpu) MANAGED_NODE(name, cpu, "karpenter.sh/initialized: 'true',", "")
#define STARTING(name, cpu)     \
    MANAGED_NODE(name, cpu, "", \
                 "taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}],")

struct rig {
    struct scenario *scenario;
    struct state *state;
    struct scheduler_config *config;
    struct placer *placer;
    int64_t now_ms;
};

static void rig_done(struct rig *rig)
{
    arena_done(&rig->scenario->arena);
    placer_free(rig->placer);
    scheduler_config_free(rig->config);
    scenario_free(rig->scenario);
}

static struct rig rig_new(const char *yaml)
{
    struct scenario *scenario = scenario_new(yaml);

    return (struct rig){
        scenario, scenario->state, scheduler_config_default(&scenario->interner),
        placer_new(scenario->state, &(struct placer_options){.with_autoscaler = true}), NOW};
}

#define RIG(name, yaml) CLEANUP(rig_done) struct rig name = ((void)state, rig_new(yaml))

static const struct pod *pod_named(struct rig *rig, const char *name)
{
    const struct pod *pod = state_get_key(rig->state, KIND_POD,
                                          arena_printf(&rig->scenario->arena, "default/%s", name));

    assert_non_null(pod);
    return pod;
}

static void delete_pod(struct rig *rig, const char *name)
{
    state_remove(rig->state, KIND_POD, pod_named(rig, name)->meta.namespace, name);
}

static void put_pod(struct rig *rig, const struct pod *draft)
{
    struct pod *pod = pod_pack(draft);

    state_put(rig->state, pod);
    object_release(pod);
}

/* A claim made at NOW for the machine `name`, with `count` seats for pods like `pod`. It has the
 * `conditions` that are named, True unless the name follows a "!". */
static void put_claim(struct rig *rig, const char *name, const char *pod, uint32_t count,
                      const char *conditions)
{
    struct node_claim *claim = object_new(KIND_NODE_CLAIM);
    struct seat seat = {pod_seat_key(pod_named(rig, pod)), count};
    VEC(struct condition) list = {0};

    claim->meta.name = claim->meta.uid = name;
    claim->meta.labels = claim->annotations = labels_none();
    claim->meta.created_ms = NOW;
    claim->spec.expire_after_ms = 10 * HOUR_MS;
    claim->provider_id = arena_printf(claim->meta.arena, "sim://%s", name);
    claim->node_name = claim->image_id = "";
    claim->seats = (struct seats){arena_copy(claim->meta.arena, &seat, 1, sizeof(seat)), 1};
    for (const char *const *type =
             (const char *[]){CONDITION_INITIALIZED, CONDITION_DRIFTED, CONDITION_REGISTERED, NULL};
         *type; type++) {
        const char *found = strstr(conditions, *type);
        bool denied = found && found > conditions && found[-1] == '!';

        if (found)
            vec_push_in(
                claim->meta.arena, &list,
                (struct condition){*type, denied ? CONDITION_FALSE : CONDITION_TRUE, "", "", NOW});
    }
    claim->conditions = (struct conditions){list.items, list.count};
    state_put(rig->state, claim);
    object_release(claim);
}

static void book(struct rig *rig, const char *node, const char *pod, uint32_t count)
{
    struct seat seat = {pod_seat_key(pod_named(rig, pod)), count};

    state_nominate(rig->state, state_host_of_node(rig->state, node), (struct seats){&seat, 1},
                   rig->now_ms + 20 * SECOND_MS);
}

/* The pod is taken to have been made at NOW. */
static struct placement_request request_for(struct rig *rig, const char *name)
{
    struct pod draft = *pod_named(rig, name);

    draft.meta.created_ms = NOW;
    put_pod(rig, &draft);
    return (struct placement_request){pod_named(rig, name), rig->config->profiles.items,
                                      rig->now_ms};
}

static struct placement place(struct rig *rig, const char *name)
{
    struct placement_request request = request_for(rig, name);

    return placer_place(rig->placer, &request, &rig->scenario->arena);
}

static void expect_bound(struct rig *rig, const char *name, const char *node)
{
    struct placement placement = place(rig, name);
    struct pod draft = *pod_named(rig, name);

    assert_string_equal(placement.node_name ? placement.node_name : placement.message, node);
    draft.node_name = atom_intern_in(&rig->scenario->interner.atoms, &rig->scenario->arena, node);
    put_pod(rig, &draft);
}

static struct placement expect_pending(struct rig *rig, const char *name, const char *why)
{
    struct placement placement = place(rig, name);

    assert_contains(placement.node_name ? placement.node_name : placement.message, why);
    return placement;
}

static void pods_take_their_seats_and_no_more(void **state)
{
    RIG(rig, STARTED("small", "4") NODE("large", "64", "") DEPLOYMENT("web", 3, "1", ""));

    put_claim(&rig, "small", "web-0", 2, "Initialized");
    expect_bound(&rig, "web-0", "small");
    expect_bound(&rig, "web-1", "small");
    expect_bound(&rig, "web-2", "large");
}

static void old_seats_and_lapsed_bookings_count_for_nothing(void **state)
{
    RIG(rig, STARTED("small", "4") NODE("large", "64", "") DEPLOYMENT("web", 3, "1", ""));

    put_claim(&rig, "small", "web-0", 3, "Initialized");
    rig.now_ms += 2 * MINUTE_MS;
    expect_bound(&rig, "web-0", "large");
    book(&rig, "small", "web-1", 2);
    expect_bound(&rig, "web-1", "small");
    rig.now_ms += 20 * SECOND_MS;
    expect_bound(&rig, "web-2", "large");
}

static void a_seat_does_not_excuse_a_hard_constraint(void **state)
{
    RIG(rig, NODE("a", "4", IN_ZONE("a")) NODE("b", "4", IN_ZONE("b"))
                 DEPLOYMENT("web", 1, "1", "nodeSelector: {" ZONE ": us-east-1b},"));

    book(&rig, "a", "web-0", 1);
    expect_bound(&rig, "web-0", "b");
}

static void room_is_held_only_while_its_pods_exist(void **state)
{
    RIG(rig,
        NODE("only", "4", "") DEPLOYMENT("planned", 2, "2", "") DEPLOYMENT("other", 2, "2", ""));

    book(&rig, "only", "planned-0", 2);

    struct placement refusal = expect_pending(&rig, "other-0", "room held for other pods");

    assert_false(refusal.awaits_node);
    assert_true(refusal.retry_after_ms > 0);
    delete_pod(&rig, "planned-1");
    expect_bound(&rig, "other-0", "only");
    delete_pod(&rig, "planned-0");
    expect_bound(&rig, "other-1", "only");
}

static void a_higher_priority_takes_held_room_last(void **state)
{
    RIG(rig, NODE("held", "16", "") NODE("free", "2", "") DEPLOYMENT("planned", 1, "15", "")
                 DEPLOYMENT("urgent", 2, "2", "priority: 5,"));

    book(&rig, "held", "planned-0", 1);
    expect_bound(&rig, "urgent-0", "free");
    expect_bound(&rig, "urgent-1", "held");
}

#define AWAITING            \
    STARTING("coming", "4") \
    NODE("held", "2", "")   \
    DEPLOYMENT("planned", 1, "2", "") DEPLOYMENT("web", 1, "2", "priority: 5,")

static void seat_on_a_starting_node(struct rig *rig)
{
    put_claim(rig, "coming", "web-0", 1, "");
    book(rig, "held", "planned-0", 1);
    assert_true(expect_pending(rig, "web-0", "still starting").awaits_node);
}

static void a_pod_does_not_await_its_node_for_ever(void **state)
{
    RIG(rig, AWAITING);

    seat_on_a_starting_node(&rig);
    rig.now_ms += 5 * MINUTE_MS;
    book(&rig, "held", "planned-0", 1);
    expect_bound(&rig, "web-0", "held");
}

static void a_pod_does_not_await_a_failed_node(void **state)
{
    RIG(rig, AWAITING);

    seat_on_a_starting_node(&rig);
    put_claim(&rig, "coming", "web-0", 1, "!Registered");
    expect_bound(&rig, "web-0", "held");
}

static void an_awaiting_pod_takes_room_that_nobody_planned(void **state)
{
    RIG(rig, STARTING("coming", "4") STARTED("sibling", "4") NODE("old", "2", "")
                 DEPLOYMENT("web", 2, "2", ""));

    put_claim(&rig, "coming", "web-0", 2, "");
    put_claim(&rig, "sibling", "web-0", 0, "Initialized");
    expect_bound(&rig, "web-0", "old");
    expect_pending(&rig, "web-1", "still starting");
    rig.now_ms += 20 * SECOND_MS;
    expect_bound(&rig, "web-1", "sibling");
}

static void room_is_held_for_the_successors_of_displaced_pods(void **state)
{
    RIG(rig, NODE("leaving", "2", "") NODE("staying", "2", "")
                 BOUND_POD("mover", "leaving", "2", "") DEPLOYMENT("other", 1, "1", ""));

    state_condemn(rig.state, state_host_of_node(rig.state, "leaving"), true);
    book(&rig, "staying", "mover", 1);
    expect_pending(&rig, "other-0", "room held for other pods");
    state_condemn(rig.state, state_host_of_node(rig.state, "leaving"), false);
    expect_bound(&rig, "other-0", "staying");
}

static void pods_avoid_nodes_that_are_to_go(void **state)
{
    RIG(rig, NODE("condemned", "64", "") STARTED("drifted", "1500m") NODE("sound", "1", "")
                 DEPLOYMENT("web", 3, "1", ""));

    put_claim(&rig, "drifted", "web-0", 0, "Initialized Drifted");
    state_condemn(rig.state, state_host_of_node(rig.state, "condemned"), true);
    expect_bound(&rig, "web-0", "sound");
    expect_bound(&rig, "web-1", "drifted");
    expect_pending(&rig, "web-2", "about to be removed");
}

static void pods_avoid_a_node_that_is_about_to_expire(void **state)
{
    RIG(rig, STARTED("aging", "64") NODE("sound", "2", "") DEPLOYMENT("web", 2, "1", ""));

    put_claim(&rig, "aging", "web-0", 0, "Initialized");
    rig.now_ms += 10 * HOUR_MS - 11 * MINUTE_MS;
    expect_bound(&rig, "web-0", "aging");
    rig.now_ms += MINUTE_MS;
    expect_bound(&rig, "web-1", "sound");
}

static void room_is_held_for_the_daemons_that_will_come(void **state)
{
    RIG(rig, NODE("only", "3", "") DAEMON_SET("agent", "1", "") DAEMON_SET("huge", "8", "")
                 DAEMON_SET("elsewhere", "1", "nodeSelector: {gpu: 'true'},")
                     DEPLOYMENT("web", 3, "1", ""));

    expect_bound(&rig, "web-0", "only");
    expect_bound(&rig, "web-1", "only");
    expect_pending(&rig, "web-2", "room held for DaemonSet pods");
    state_remove(rig.state, KIND_DAEMON_SET, pod_named(&rig, "web-2")->meta.namespace, "agent");
    expect_bound(&rig, "web-2", "only");
}

static void a_daemon_takes_the_room_that_was_held_for_it(void **state)
{
    RIG(rig, NODE("only", "2", "") DAEMON_SET("agent", "1", "") DEPLOYMENT("web", 1, "1", ""));
    const struct daemon_set *set = state_get_key(rig.state, KIND_DAEMON_SET, "default/agent");
    struct pod draft = *set->pod;

    draft.meta.name = draft.meta.uid = "agent-1";
    put_pod(&rig, &draft);
    expect_bound(&rig, "agent-1", "only");
    expect_bound(&rig, "web-0", "only");
}

#define ONE_ZONE                        \
    POOL("default", "m5.large", "", "") \
    NODE("a", "64", IN_ZONE("a")) DEPLOYMENT("web", 2, "1", SPREAD)

static void skew_a_zone(struct rig *rig)
{
    expect_bound(rig, "web-0", "a");
    assert_true(expect_pending(rig, "web-1", "topology spread").retry_after_ms > 0);
}

static void an_unopened_zone_counts_for_a_while(void **state)
{
    RIG(rig, ONE_ZONE);

    skew_a_zone(&rig);
    rig.now_ms += 5 * MINUTE_MS;
    expect_bound(&rig, "web-1", "a");
}

static void an_unopened_zone_yields_to_the_plan(void **state)
{
    RIG(rig, ONE_ZONE);

    skew_a_zone(&rig);
    book(&rig, "a", "web-1", 2);
    expect_bound(&rig, "web-1", "a");
}

static void an_unopened_zone_goes_with_its_pool(void **state)
{
    RIG(rig, ONE_ZONE);

    skew_a_zone(&rig);
    state_remove(rig.state, KIND_NODE_POOL, NULL, "default");
    expect_bound(&rig, "web-1", "a");
}

static void a_pool_that_the_pod_cannot_use_opens_no_zone(void **state)
{
    RIG(rig, POOL("default", "m5.large", "", "taints: [{key: theirs, effect: NoSchedule}],")
                 NODE("a", "64", IN_ZONE("a")) DEPLOYMENT("web", 2, "1", SPREAD));

    expect_bound(&rig, "web-0", "a");
    expect_bound(&rig, "web-1", "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pods_take_their_seats_and_no_more),
        cmocka_unit_test(old_seats_and_lapsed_bookings_count_for_nothing),
        cmocka_unit_test(a_seat_does_not_excuse_a_hard_constraint),
        cmocka_unit_test(room_is_held_only_while_its_pods_exist),
        cmocka_unit_test(a_higher_priority_takes_held_room_last),
        cmocka_unit_test(a_pod_does_not_await_its_node_for_ever),
        cmocka_unit_test(a_pod_does_not_await_a_failed_node),
        cmocka_unit_test(an_awaiting_pod_takes_room_that_nobody_planned),
        cmocka_unit_test(room_is_held_for_the_successors_of_displaced_pods),
        cmocka_unit_test(pods_avoid_nodes_that_are_to_go),
        cmocka_unit_test(pods_avoid_a_node_that_is_about_to_expire),
        cmocka_unit_test(room_is_held_for_the_daemons_that_will_come),
        cmocka_unit_test(a_daemon_takes_the_room_that_was_held_for_it),
        cmocka_unit_test(an_unopened_zone_counts_for_a_while),
        cmocka_unit_test(an_unopened_zone_yields_to_the_plan),
        cmocka_unit_test(an_unopened_zone_goes_with_its_pool),
        cmocka_unit_test(a_pool_that_the_pod_cannot_use_opens_no_zone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
