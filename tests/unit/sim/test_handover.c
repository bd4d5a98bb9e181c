/* Taking over from Karpenter and handing back, with Karpenter's part played by the test. */
#include "base/text.h"
#include "catalog/ec2_hash.h"
#include "kube/resource.h"
#include "model/names.h"
#include "sim/stage.h"
#include "support/test.h"

#define CLAIMS "nodeclaims"

static const struct {
    const char *plural;
    const char *key;
} PARENTS[] = {{"nodepools", ANNOTATION_POOL_HASH}, {"ec2nodeclasses", ANNOTATION_EC2_CLASS_HASH}};

static const char *annotation(const struct json *object, const char *key, const char *suffix)
{
    SCOPED_ARENA(arena);

    return json_string(json_get(json_at(object, "metadata.annotations"),
                                arena_printf(&arena, "%s%s", key, suffix)));
}

/* As if Karpenter had replaced every node since the last edit. */
static void stamp_everything(struct stage *stage, const char *hash, const char *version)
{
    SCOPED_ARENA(arena);
    struct api_list claims = api_store_list(stage->bed->store, CLAIMS, &arena);

    for (size_t i = 0; i < LENGTH(PARENTS); i++) {
        const char *key = PARENTS[i].key;
        const char *stamp = arena_printf(&arena, "{%s: '%s', %s-version: %s}", key, hash, key,
                                         version ? version : (i ? "v5" : "v3"));

        testbed_apply(stage->bed, PARENTS[i].plural, "{metadata: {name: main, annotations: %s}}",
                      stamp);
        VEC_EACH(claim, &claims)
            testbed_apply(stage->bed, CLAIMS, "{metadata: {name: %s, annotations: %s}}",
                          kube_metadata((*claim)->object, "name"), stamp);
    }
}

/* How many claims have exactly their parent's stamp, which must have `hash` or `version`. */
static uint32_t count_in_step(const struct stage *stage, size_t parent, const char *hash,
                              const char *version)
{
    SCOPED_ARENA(arena);
    struct api_list claims = api_store_list(stage->bed->store, CLAIMS, &arena);
    const struct json *object = testbed_get(stage->bed, PARENTS[parent].plural, "main");
    const char *key = PARENTS[parent].key;
    uint32_t count = 0;

    if (hash)
        assert_string_equal(annotation(object, key, ""), hash);
    if (version)
        assert_string_equal(annotation(object, key, "-version"), version);
    VEC_EACH(claim, &claims) {
        assert_string_equal(annotation((*claim)->object, key, "-version"),
                            annotation(object, key, "-version"));
        count += text_equal(annotation((*claim)->object, key, ""), annotation(object, key, ""));
    }
    return count;
}

static void edit_both(struct stage *stage, const char *value)
{
    testbed_apply(stage->bed, "nodepools",
                  "{metadata: {name: main}, spec: {template: {metadata: {labels: {team: %s}}}}}",
                  value);
    testbed_apply(stage->bed, "ec2nodeclasses", "{metadata: {name: main}, spec: {userData: %s}}",
                  value);
}

static void kill_tenon(struct stage *stage)
{
    process_kill(stage->process);
    stage->process = NULL;
    fake_platform_run(stage->bed->fake, SECOND_MS);
}

static void take_over(struct stage *stage)
{
    stage_restart(stage);
    stage_pass(stage, MINUTE_MS);
}

static void an_unknown_version_is_kept_until_an_edit(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '0'}]}}");
    stage_scale(stage, "web", 4);
    kill_tenon(stage);
    stamp_everything(stage, "7", "v9");
    take_over(stage);
    stage_scale(stage, "web", 6);
    assert_int_equal(stage_count_with(stage, CLAIMS, "Drifted"), 0);
    for (size_t i = 0; i < LENGTH(PARENTS); i++)
        assert_int_equal(count_in_step(stage, i, "7", "v9"), 3);

    edit_both(stage, "a");
    stage_pass(stage, MINUTE_MS);
    stage_scale(stage, "web", 8);
    assert_int_equal(stage_count_with(stage, CLAIMS, "Drifted"), 3);
    for (size_t i = 0; i < LENGTH(PARENTS); i++)
        assert_int_equal(count_in_step(stage, i, NULL, PRIVATE_HASH_VERSION), 1);
}

/* Karpenter repairs claims' versions only under a parent whose version it does not know. */
static void assert_parents_lead(void *context, const struct revision *revision)
{
    const struct stage *stage = context;

    for (size_t i = 0; i < LENGTH(PARENTS) && text_equal(revision->plural, CLAIMS); i++) {
        const struct json *parent = testbed_get(stage->bed, PARENTS[i].plural, "main");
        const char *key = PARENTS[i].key;

        if (text_equal(annotation(revision->object, key, "-version"), PRIVATE_HASH_VERSION))
            assert_string_equal(annotation(parent, key, "-version"), PRIVATE_HASH_VERSION);
    }
}

static bool class_is_private(const struct stage *stage)
{
    return text_equal(
        annotation(testbed_get(stage->bed, PARENTS[1].plural, "main"), PARENTS[1].key, "-version"),
        PRIVATE_HASH_VERSION);
}

static void a_crash_in_the_move_to_the_private_version_hides_no_drift(struct stage *stage)
{
    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '0'}]}}");
    stage_scale(stage, "web", 4);
    kill_tenon(stage);
    stamp_everything(stage, "7", NULL);
    take_over(stage);
    api_store_listen(stage->bed->store, assert_parents_lead, stage);

    edit_both(stage, "a");
    while (!class_is_private(stage))
        assert_true(fake_platform_step(stage->bed->fake, NEVER_MS));
    kill_tenon(stage);
    take_over(stage);
    stage_scale(stage, "web", 6);
    assert_int_equal(stage_count_with(stage, CLAIMS, "Drifted"), 2);
    for (size_t i = 0; i < LENGTH(PARENTS); i++)
        assert_int_equal(count_in_step(stage, i, NULL, PRIVATE_HASH_VERSION), 1);
}

static void what_karpenter_edits_between_two_takeovers_is_no_drift(struct stage *stage)
{
    static const char *const rounds[][2] = {{"1", NULL}, {"2", NULL}, {"3", "v9"}};

    stage_scale(stage, "web", 4);
    for (size_t round = 0; round < LENGTH(rounds); round++) {
        kill_tenon(stage);
        edit_both(stage, (const char *[]){"a", "b", "c"}[round]);
        stamp_everything(stage, rounds[round][0], rounds[round][1]);
        take_over(stage);
        assert_int_equal(stage_count_with(stage, CLAIMS, "Drifted"), 0);
        assert_int_equal(testbed_count_created(stage->bed, CLAIMS), 2);
        for (size_t i = 0; i < LENGTH(PARENTS); i++)
            assert_int_equal(count_in_step(stage, i, rounds[round][0], rounds[round][1]), 2);
    }
}

static uint32_t count_gated(const struct stage *stage)
{
    SCOPED_ARENA(arena);
    struct api_list nodes = api_store_list(stage->bed->store, "nodes", &arena);
    uint32_t count = 0;

    VEC_EACH(node, &nodes)
        JSON_EACH(taint, json_at((*node)->object, "spec.taints"))
            count += text_equal(json_string(json_get(taint, "key")), TAINT_STEERING);
    return count;
}

static void stop_cleanly(struct stage *stage)
{
    role_stop(autoscaler_role(stage->process->autoscaler));
    fake_platform_run(stage->bed->fake, 10 * SECOND_MS);
    assert_true(stage->process->exited);
}

static void a_clean_stop_opens_gates(struct stage *stage)
{
    stage_edit_app(stage, "web", "{replicas: 12}");
    STAGE_AWAIT(stage, MINUTE_MS, count_gated(stage) > 1);
    stop_cleanly(stage);
    assert_int_equal(count_gated(stage), 0);
}

static void a_clean_stop_takes_back_a_command(struct stage *stage)
{
    stage_scale(stage, "web", 4);
    stage_sell(stage, "main", "m5.large");
    STAGE_AWAIT(stage, MINUTE_MS, stage_count_tainted(stage));
    stop_cleanly(stage);
    assert_int_equal(stage_count_tainted(stage), 0);
    assert_int_equal(stage_count_of_type(stage, "c5.large"), 2);
}

static void a_clean_stop_leaves_a_drain_closed(struct stage *stage)
{
    stage_scale(stage, "web", 2);
    stage_sell(stage, "main", "m5.large");
    STAGE_AWAIT(stage, MINUTE_MS,
                stage_tainted_node(stage) &&
                    json_at(testbed_get(stage->bed, "nodes", stage_tainted_node(stage)),
                            "metadata.deletionTimestamp"));
    stop_cleanly(stage);
    assert_int_equal(stage_count_tainted(stage), 1);
}

#define STORY(story)                                 \
    {                                                \
#story, stage_play, .initial_state = (story) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(an_unknown_version_is_kept_until_an_edit),
        STORY(a_crash_in_the_move_to_the_private_version_hides_no_drift),
        STORY(what_karpenter_edits_between_two_takeovers_is_no_drift),
        STORY(a_clean_stop_opens_gates),
        STORY(a_clean_stop_takes_back_a_command),
        STORY(a_clean_stop_leaves_a_drain_closed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
