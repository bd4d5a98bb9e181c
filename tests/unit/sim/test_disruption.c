/* Stories about disruption's commands, on simulated time. */
#include "base/text.h"
#include "cloud/sim/status.h"
#include "control/autoscaler/backlog.h"
#include "kube/resource.h"
#include "model/names.h"
#include "sim/api_verbs.h"
#include "sim/stage.h"
#include "support/test.h"

#define NEVER_JOIN "{tenon.sh/sim-never-join: '*'}"

static uint32_t nodes(const struct stage *stage)
{
    return testbed_count(stage->bed, "nodes");
}

static uint32_t claims(const struct stage *stage)
{
    return testbed_count(stage->bed, "nodeclaims");
}

static uint32_t pods_ever(const struct stage *stage)
{
    return testbed_count_created(stage->bed, "pods");
}

static bool is_unmarked(const struct stage *stage)
{
    return !stage_count_tainted(stage) &&
           !stage_count_with(stage, "nodeclaims", CONDITION_DISRUPTION_REASON);
}

static void pause_pool(struct stage *stage, const char *value)
{
    testbed_apply(stage->bed, "nodepools",
                  "{metadata: {name: main, annotations: {tenon.sh/pause: %s}}}", value);
}

/* One node drifts, and its replacement takes two minutes to boot. */
static const char *begin_slow_command(struct stage *stage)
{
    stage_scale(stage, "web", 2);
    stage_edit_class(stage, "main", "{tenon.sh/sim-boot-time: 2m}");
    stage_pass(stage, SECOND_MS);
    stage_sell(stage, "main", "m5.large");
    STAGE_AWAIT(stage, MINUTE_MS, stage_tainted_node(stage));
    stage_pass(stage, 5 * SECOND_MS);
    assert_int_equal(stage_count_with(stage, "nodeclaims", CONDITION_DISRUPTION_REASON), 1);
    return stage_tainted_node(stage);
}

static void land_protected_pod(struct stage *stage, const char *node)
{
    testbed_apply(stage->bed, "pods",
                  "{apiVersion: v1, kind: Pod, metadata: {name: precious, namespace: default,"
                  " annotations: {karpenter.sh/do-not-disrupt: 'true'}},"
                  " spec: {nodeName: %s, containers: [{name: main}]}}",
                  node);
}

static bool is_staying(const struct stage *stage, const char *node)
{
    const struct json *json = testbed_get(stage->bed, "nodes", node);

    return json && !json_at(json, "metadata.deletionTimestamp");
}

static void emptied_nodes_survive_until_consolidate_after(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{disruption: {consolidateAfter: 10m}}");
    stage_scale(stage, "web", 8);
    stage_pass(stage, 15 * MINUTE_MS);
    stage_edit_app(stage, "web", "{replicas: 0}");

    stage_pass(stage, 10 * MINUTE_MS);
    assert_int_equal(stage->most_disrupted, 0);
    assert_int_equal(nodes(stage), 4);
    STAGE_AWAIT(stage, 3 * MINUTE_MS, claims(stage) == 0);
    assert_int_equal(stage->most_disrupted, 2);
}

static void pods_that_return_within_the_validation_delay_keep_their_node(struct stage *stage)
{
    stage_scale(stage, "web", 2);
    stage_pass(stage, MINUTE_MS);
    stage_edit_app(stage, "web", "{replicas: 0}");
    stage_pass(stage, 14 * SECOND_MS);
    stage_scale(stage, "web", 2);
    stage_pass(stage, 5 * MINUTE_MS);
    assert_int_equal(stage->most_disrupted, 0);
}

static void a_protected_pod_that_the_cache_has_not_seen_saves_its_node(struct stage *stage)
{
    stage_scale(stage, "web", 2);
    stage_edit_app(stage, "web", "{replicas: 0}");
    STAGE_AWAIT(stage, 2 * MINUTE_MS, stage_tainted_node(stage));

    const char *node = stage_tainted_node(stage);

    stage->bed->faults->rates = (struct fault_rates){
        .plural = "pods", .watch_lag_min_ms = 20 * SECOND_MS, .watch_lag_max_ms = 20 * SECOND_MS};
    faults_lag_watches(stage->bed->faults, 20 * SECOND_MS, 20 * SECOND_MS);
    land_protected_pod(stage, node);
    stage_pass(stage, 10 * MINUTE_MS);
    assert_true(is_staying(stage, node));
    assert_true(is_unmarked(stage));
}

static void a_budget_that_starts_to_block_turns_the_command_back(struct stage *stage)
{
    const char *node = begin_slow_command(stage);

    testbed_apply(stage->bed, "poddisruptionbudgets",
                  "{metadata: {name: web, namespace: default}, status: {disruptionsAllowed: 0},"
                  " spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}}");
    stage_pass(stage, 5 * MINUTE_MS);
    assert_true(is_staying(stage, node));
    assert_true(is_unmarked(stage));
    assert_int_equal(claims(stage), 1);
}

static void nothing_is_drained_if_replacements_never_join(struct stage *stage)
{
    stage_scale(stage, "web", 4);
    stage_edit_class(stage, "main", NEVER_JOIN);
    stage_pass(stage, SECOND_MS);
    stage_sell(stage, "main", "m5.large");
    STAGE_AWAIT(stage, MINUTE_MS, stage_tainted_node(stage));
    stage_pass(stage, 9 * MINUTE_MS);
    assert_int_equal(claims(stage), 3);

    STAGE_AWAIT(stage, 2 * MINUTE_MS, is_unmarked(stage) && claims(stage) == 2);
    stage_pass(stage, 30 * MINUTE_MS);
    assert_int_equal(pods_ever(stage), 4);
    assert_int_equal(stage->most_disrupted, 1);
    assert_in_range(testbed_count_created(stage->bed, "nodeclaims"), 4, 6);
}

static void a_restart_in_mid_command_leaves_no_marks(struct stage *stage)
{
    const char *node = begin_slow_command(stage);

    stage_restart(stage);
    stage_sell(stage, "main", "c5.large, m5.large");

    /* Else consolidation might move the pods to the replacement, which is there for the taking. */
    stage_edit_pool(stage, "main", "{disruption: {consolidationPolicy: WhenEmpty}}");
    STAGE_AWAIT(stage, MINUTE_MS, is_unmarked(stage));
    stage_pass(stage, 10 * MINUTE_MS);
    assert_true(is_staying(stage, node));
    assert_int_equal(claims(stage), 1);
}

struct stalled_deletion {
    struct arena arena;
    const char *claim;
    struct json *options;
};

static enum fate stall_deletion(void *context, const struct api_request *write, enum fate drawn)
{
    struct stalled_deletion *stalled = context;

    if (stalled->claim || !text_equal(write->method, "DELETE") ||
        !text_equal(write->key.plural, "nodeclaims"))
        return drawn;
    stalled->claim = arena_strdup(&stalled->arena, write->key.name);
    stalled->options = json_copy(write->body);
    json_give(&stalled->arena, stalled->options);
    return FATE_REQUEST_LOST;
}

static void a_deletion_that_stalls_until_another_leads_is_void(struct stage *stage)
{
    struct stalled_deletion stalled = {0};

    stage->bed->faults->on_write = stall_deletion;
    stage->bed->faults->on_write_context = &stalled;
    begin_slow_command(stage);
    STAGE_AWAIT(stage, 4 * MINUTE_MS, stalled.claim);
    stage_restart(stage);
    pause_pool(stage, "'true'");
    STAGE_AWAIT(stage, MINUTE_MS, is_unmarked(stage));

    assert_false(api_succeeded(api_store_delete(
        stage->bed->store, (struct api_key){"nodeclaims", NULL, stalled.claim}, stalled.options)));
    stage->bed->faults->on_write = NULL;
    arena_done(&stalled.arena);
}

static enum fate keep_marks(void *claim, const struct api_request *write, enum fate drawn)
{
    return text_equal(write->key.name, claim) ? FATE_DENIED : drawn;
}

static void nothing_is_deleted_while_an_earlier_leaders_mark_stands(struct stage *stage)
{
    SCOPED_ARENA(arena);

    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: 100%}]}}");
    stage_scale(stage, "web", 4);

    const struct json *claim =
        api_store_list(stage->bed->store, "nodeclaims", &arena).items[0]->object;
    const char *name = kube_metadata(claim, "name");
    AUTO_JSON struct json *mark = json_new_object();

    stage->bed->faults->on_write = keep_marks;
    stage->bed->faults->on_write_context = (void *)name;
    sim_condition_add(mark, CONDITION_DISRUPTION_REASON, true, "Empty", FAKE_EPOCH_MS);
    api_succeeded(
        api_patch(stage->bed->store, api_key_of("nodeclaims", claim), mark, true, API_STATUS));
    testbed_apply(stage->bed, "nodes", "{metadata: {name: %s, annotations: {%s: 'true'}}}",
                  json_string(json_at(claim, "status.nodeName")), ANNOTATION_DO_NOT_DISRUPT);
    stage_scale(stage, "web", 0);
    stage_pass(stage, 2 * MINUTE_MS);
    assert_int_equal(claims(stage), 2);

    stage->bed->faults->on_write = NULL;
    STAGE_AWAIT(stage, 10 * MINUTE_MS, claims(stage) == 1);
}

static void a_pause_rolls_back_at_once_and_holds(struct stage *stage)
{
    begin_slow_command(stage);
    pause_pool(stage, "'true'");
    STAGE_AWAIT(stage, SECOND_MS, is_unmarked(stage));
    stage_pass(stage, 10 * MINUTE_MS);
    assert_int_equal(claims(stage), 1);
    assert_int_equal(pods_ever(stage), 2);

    pause_pool(stage, "null");
    STAGE_AWAIT(stage, 4 * MINUTE_MS, stage_count_of_type(stage, "c5.large") == 0);
}

static void a_candidate_deleted_by_hand_keeps_its_replacement(struct stage *stage)
{
    testbed_delete(stage->bed, "nodes", begin_slow_command(stage));
    stage_pass(stage, 5 * MINUTE_MS);
    assert_int_equal(stage_count_with(stage, "pods", "Ready"), 2);
    assert_int_equal(testbed_count_created(stage->bed, "nodeclaims"), 2);
    assert_true(is_unmarked(stage));
}

static void an_edit_that_was_undone_while_tenon_was_away_starts_nothing(struct stage *stage)
{
    stage_scale(stage, "web", 2);
    pause_pool(stage, "'true'");
    stage_sell(stage, "main", "m5.large");
    STAGE_AWAIT(stage, MINUTE_MS, stage_count_with(stage, "nodeclaims", CONDITION_DRIFTED));
    stage_restart(stage);
    stage_sell(stage, "main", "c5.large");
    pause_pool(stage, "null");
    stage_pass(stage, 2 * MINUTE_MS);
    assert_int_equal(testbed_count_created(stage->bed, "nodeclaims"), 1);
    assert_int_equal(stage->most_disrupted, 0);
}

static void more_claims_than_the_backlog_holds_are_all_marked(struct stage *stage)
{
    const uint32_t count = BACKLOG_LIMIT + 5;

    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '0'}]}}");
    stage_scale(stage, "web", 2 * count);
    stage_sell(stage, "main", "m5.large");
    STAGE_AWAIT(stage, MINUTE_MS,
                stage_count_with(stage, "nodeclaims", CONDITION_DRIFTED) == count);
}

static void drift_starts_with_one_node_and_widens_to_the_budget(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '3'}]}}");
    stage_scale(stage, "web", 16);
    stage_edit_app(stage, "web",
                   "{template: {metadata: {annotations: {tenon.sh/sim-ready-after: 2m}}}}");
    stage_sell(stage, "main", "m5.large");
    stage_pass(stage, 2 * MINUTE_MS);
    assert_int_equal(stage_count_of_type(stage, "c5.large"), 7);
    assert_int_equal(stage->most_disrupted, 1);

    STAGE_AWAIT(stage, 10 * MINUTE_MS, stage_count_of_type(stage, "c5.large") == 0);
    assert_int_equal(stage->most_disrupted, 3);
    assert_int_equal(testbed_count_created(stage->bed, "nodeclaims"), 16);
}

static void halt_drift(struct stage *stage)
{
    stage_scale(stage, "web", 6);
    stage_edit_app(stage, "web",
                   "{template: {metadata: {annotations: {tenon.sh/sim-ready-after: 40m}}}}");
    stage_sell(stage, "main", "m5.large");
    STAGE_AWAIT(stage, 12 * MINUTE_MS, stage_count_with(stage, "nodepools", "DriftHalted"));
    stage_edit_app(stage, "web", "{template: {metadata: {annotations: null}}}");
}

static void a_halt_survives_a_restart_and_ends_when_the_pods_recover(struct stage *stage)
{
    halt_drift(stage);
    stage_restart(stage);
    stage_pass(stage, 25 * MINUTE_MS);
    assert_int_equal(stage_count_with(stage, "nodepools", "DriftHalted"), 1);
    assert_int_equal(stage_count_of_type(stage, "c5.large"), 2);

    STAGE_AWAIT(stage, 10 * MINUTE_MS, stage_count_of_type(stage, "c5.large") == 0);
    assert_int_equal(stage_count_with(stage, "nodepools", "DriftHalted"), 0);
}

static void a_halt_ends_when_the_pool_changes(struct stage *stage)
{
    halt_drift(stage);
    stage_sell(stage, "main", "m5a.large");
    STAGE_AWAIT(stage, 10 * SECOND_MS, !stage_count_with(stage, "nodepools", "DriftHalted"));
    STAGE_AWAIT(stage, MINUTE_MS, stage_count_of_type(stage, "m5a.large") > 0);
}

static void a_failing_pool_holds_up_no_other(struct stage *stage)
{
    stage_add_pool(stage, "broken", "api");
    stage_scale(stage, "api", 2);
    stage_scale(stage, "web", 6);
    stage_edit_class(stage, "broken", NEVER_JOIN);
    stage_pass(stage, SECOND_MS);
    stage_sell(stage, "broken", "m5.large");
    stage_sell(stage, "main", "m5a.large");
    STAGE_AWAIT(stage, 3 * MINUTE_MS, stage_count_of_type(stage, "c5.large") == 1);
    stage_edit_app(stage, "web", "{replicas: 0}");
    STAGE_AWAIT(stage, 3 * MINUTE_MS, nodes(stage) == 1);
}

static void consolidation_converges_through_faults_and_stays_still(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '2'}]}}");
    stage_sell(stage, "main", "m5.large");
    stage_scale(stage, "web", 12);
    stage->bed->faults->rates = (struct fault_rates){
        .fates = {[FATE_REPLY_LOST] = 0.1, [FATE_REQUEST_LOST] = 0.1, [FATE_DENIED] = 0.05},
        .spare_leases = true,
        .watch_lag_max_ms = 3 * SECOND_MS,
    };
    stage_sell(stage, "main", "m5.large, c5a.large");
    stage_pass(stage, 10 * MINUTE_MS);
    stage->bed->faults->rates = (struct fault_rates){0};
    STAGE_AWAIT(stage, 20 * MINUTE_MS,
                !stage_count_of_type(stage, "m5.large") && nodes(stage) == 6);
    stage_pass(stage, 2 * MINUTE_MS);

    uint32_t pods = pods_ever(stage);

    stage_pass(stage, 20 * MINUTE_MS);
    assert_int_equal(pods_ever(stage), pods);
    assert_int_equal(stage_count_with(stage, "pods", "Ready"), 12);
    assert_int_equal(stage->most_disrupted, 2);
    assert_true(is_unmarked(stage));
}

/* Its successors ask for more than it did, so the cheaper node is no use to them. */
static void a_move_that_does_not_deliver_makes_the_pool_rest(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '1'}]}}");
    stage_sell(stage, "main", "m5.large");
    stage_scale(stage, "web", 8);
    stage_edit_app(stage, "web",
                   "{template: {spec: {containers:"
                   " [{name: main, resources: {requests: {cpu: 800m, memory: 2500Mi}}}]}}}");
    stage_sell(stage, "main", "m5.large, c5a.large");

    /* Without rests all four nodes would have been tried by now. */
    stage_pass(stage, 5 * MINUTE_MS);
    assert_in_range(pods_ever(stage), 10, 14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(emptied_nodes_survive_until_consolidate_after),
        STORY(pods_that_return_within_the_validation_delay_keep_their_node),
        STORY(a_protected_pod_that_the_cache_has_not_seen_saves_its_node),
        STORY(a_budget_that_starts_to_block_turns_the_command_back),
        STORY(nothing_is_drained_if_replacements_never_join),
        STORY(a_restart_in_mid_command_leaves_no_marks),
        STORY(a_deletion_that_stalls_until_another_leads_is_void),
        STORY(nothing_is_deleted_while_an_earlier_leaders_mark_stands),
        STORY(a_pause_rolls_back_at_once_and_holds),
        STORY(a_candidate_deleted_by_hand_keeps_its_replacement),
        STORY(an_edit_that_was_undone_while_tenon_was_away_starts_nothing),
        STORY(more_claims_than_the_backlog_holds_are_all_marked),
        STORY(drift_starts_with_one_node_and_widens_to_the_budget),
        STORY(a_halt_survives_a_restart_and_ends_when_the_pods_recover),
        STORY(a_halt_ends_when_the_pool_changes),
        STORY(a_failing_pool_holds_up_no_other),
        STORY(consolidation_converges_through_faults_and_stays_still),
        STORY(a_move_that_does_not_deliver_makes_the_pool_rest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
