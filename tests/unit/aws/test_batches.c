/* Like claims share one fleet. test_once.c has the random mishaps. */
#include "aws/launch_rig.h"
#include "base/text.h"
#include "cloud/aws/launch/tags.h"

#define IN_A "aws:///us-west-2a/"

static void launch_all(struct rig *rig, struct answer **answers, int size)
{
    for (int i = 0; i < size; i++)
        answers[i] = rig_launch(rig, rig_member(rig, 0, i, size));
}

static void die_in_mid_batch(struct rig *rig, int size)
{
    rig->ec2->fleet_ms = SECOND_MS;
    rig_launch(rig, rig_member(rig, 0, 0, size));
    while (!fake_aws_count(rig->api, "CreateFleet"))
        assert_true(fake_platform_step(rig->fake, NEVER_MS - 1));
    rig_restart(rig);
}

static struct answer *terminate(struct rig *rig, const struct node_claim *claim)
{
    struct answer *answer = rig_answer(rig);
    struct instance_ref ref = instance_ref_of(claim);

    answer->operation = aws_instances_terminate(rig->aws.instances, &ref, answer_provider, answer);
    return answer;
}

static void members_share_one_fleet_even_if_late_or_cancelled(void **state)
{
    struct rig *rig = *state;
    struct answer *answers[11];

    rig->ec2->lag_ms = HOUR_MS;
    rig->ec2->fleet_ms = SECOND_MS;
    launch_all(rig, answers, 11);
    fake_platform_run(rig->fake, SECOND_MS / 2);
    operation_clear(&answers[0]->operation);
    assert_string_equal(awaited(answers[1])->text, IN_A "i-10");
    assert_string_equal(awaited(answers[10])->text, IN_A "i-9");
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_string_equal(awaited(rig_launch(rig, rig_member(rig, 0, 0, 11)))->text, IN_A "i-1");
    assert_int_equal(fake_aws_count(rig->api, "CreateFleet"), 1);
    assert_int_equal(rig->ec2->instances.count, 11);
    assert_string_equal(fake_instance_tag(rig->ec2->instances.items[0], TAG_BATCH), "1000-b0");
    assert_null(fake_instance_tag(rig->ec2->instances.items[0], TAG_NODE_CLAIM));
}

static void an_empty_fleet_is_followed_by_another_for_all(void **state)
{
    struct rig *rig = *state;
    struct answer *answers[5];

    json_set_string(rig->ec2->lacking, "/spot/", "InsufficientInstanceCapacity");
    launch_all(rig, answers, 5);
    for (int i = 0; i < 5; i++)
        assert_answer(answers[i], ERROR_NONE);
    assert_int_equal(fake_aws_count(rig->api, "CreateFleet"), 2);
    assert_int_equal(rig->ec2->instances.count, 5);
}

static void without_capacity_all_members_are_told_so(void **state)
{
    struct rig *rig = *state;
    struct answer *answers[3];

    json_set_string(rig->ec2->lacking, "us-west", "InsufficientInstanceCapacity");
    launch_all(rig, answers, 3);
    for (int i = 0; i < 3; i++)
        assert_answer(answers[i], ERROR_NO_CAPACITY);
}

static void members_that_are_left_out_go_on_alone_and_elsewhere(void **state)
{
    struct rig *rig = *state;
    struct answer *answers[3];

    rig->ec2->fleet_most = 2;
    launch_all(rig, answers, 3);
    assert_string_equal(awaited(answers[1])->text, IN_A "i-2");
    assert_string_equal(awaited(answers[2])->text, "aws:///us-west-2b/i-3");
    assert_non_null(map_get(&rig->ec2->fleets, "uid-2-0"));
}

static void a_batch_counts_against_its_subnet_in_full(void **state)
{
    struct rig *rig = *state;

    rig_add_subnet(rig, "subnet-c", "us-west-2a", 900);
    assert_answer(rig_launch(rig, rig_member(rig, 0, 0, 10)), ERROR_NONE);
    assert_answer(rig_launch(rig, rig_claim(rig, 10, "")), ERROR_NONE);
    assert_string_equal(fake_instance_text(rig->ec2->instances.items[9], "subnetId"), "subnet-a");
    assert_string_equal(fake_instance_text(rig->ec2->instances.items[10], "subnetId"), "subnet-c");
}

static void any_member_repeats_the_request_after_a_restart(void **state)
{
    struct rig *rig = *state;

    rig->ec2->lag_ms = HOUR_MS;
    die_in_mid_batch(rig, 3);
    assert_string_equal(awaited(rig_launch(rig, rig_member(rig, 0, 2, 3)))->text, IN_A "i-3");
    assert_int_equal(rig->ec2->instances.count, 3);
}

static void a_refused_token_waits_for_the_whole_batch_to_show(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *first = rig_member(rig, 0, 0, 3);

    rig->ec2->stagger_ms = 20 * SECOND_MS;
    die_in_mid_batch(rig, 3);
    rig->class_hash = "222";
    assert_answer(rig_launch(rig, first), ERROR_UNKNOWN);
    fake_platform_run(rig->fake, 25 * SECOND_MS);
    assert_answer(rig_launch(rig, first), ERROR_UNKNOWN);
    assert_answer(terminate(rig, first), ERROR_UNKNOWN);
    fake_platform_run(rig->fake, 20 * SECOND_MS);
    assert_string_equal(awaited(rig_launch(rig, first))->text, IN_A "i-1");
}

static void a_refused_token_gives_up_a_batch_that_fell_short(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *last = rig_member(rig, 0, 2, 3);

    rig->ec2->fleet_most = 2;
    die_in_mid_batch(rig, 3);
    rig->class_hash = "222";
    assert_answer(rig_launch(rig, last), ERROR_UNKNOWN);
    fake_platform_run(rig->fake, 2 * MINUTE_MS);
    assert_answer(rig_launch(rig, last), ERROR_NO_CAPACITY);
    assert_answer(terminate(rig, last), ERROR_NOT_FOUND);
    assert_int_equal(rig->ec2->instances.count, 2);
}

static void an_old_batch_is_not_asked_for_again(void **state)
{
    struct rig *rig = *state;

    rig->ec2->fleet_most = 2;
    die_in_mid_batch(rig, 3);
    fake_platform_run(rig->fake, 2 * HOUR_MS);
    assert_answer(rig_launch(rig, rig_member(rig, 0, 0, 3)), ERROR_NO_CAPACITY);
    assert_int_equal(fake_aws_count(rig->api, "CreateFleet"), 1);
}

static void an_unrecorded_member_ends_only_its_own_instance(void **state)
{
    struct rig *rig = *state;

    die_in_mid_batch(rig, 3);
    assert_answer(terminate(rig, rig_member(rig, 0, 1, 3)), ERROR_NONE);
    for (int i = 0; i < 3; i++)
        assert_string_equal(fake_instance_text(rig->ec2->instances.items[i], "instanceState.name"),
                            i == 1 ? "shutting-down" : "running");
}

static void a_copied_or_malformed_annotation_makes_no_member(void **state)
{
    static const char *const values[] = {
        "1000-b/0/2/claim-2",
        "600-b/0/2/claim-1",
        "1400-b/0/2/claim-1",
        "1000-b/2/2/claim-1",
        "1000-b/-1/2/claim-1",
        "1000-b/0/51/claim-1",
        "1000-b/0/99999999999999999999/claim-1",
        "1000-*/0/2/claim-1",
        "1000-bbbbbbbbbbbbbbbbbbbbbbbbbbb/0/2/claim-1",
        "1000-b/0/2",
        "",
    };
    struct rig *rig = *state;

    assert_int_equal(launch_batch_of(rig_annotated(rig, 1, "1000-b/0/2/claim-1")).size, 2);
    for (size_t i = 0; i < LENGTH(values); i++)
        assert_int_equal(launch_batch_of(rig_annotated(rig, 1, values[i])).size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(members_share_one_fleet_even_if_late_or_cancelled),
        RIG_TEST(an_empty_fleet_is_followed_by_another_for_all),
        RIG_TEST(without_capacity_all_members_are_told_so),
        RIG_TEST(members_that_are_left_out_go_on_alone_and_elsewhere),
        RIG_TEST(a_batch_counts_against_its_subnet_in_full),
        RIG_TEST(any_member_repeats_the_request_after_a_restart),
        RIG_TEST(a_refused_token_waits_for_the_whole_batch_to_show),
        RIG_TEST(a_refused_token_gives_up_a_batch_that_fell_short),
        RIG_TEST(an_old_batch_is_not_asked_for_again),
        RIG_TEST(an_unrecorded_member_ends_only_its_own_instance),
        RIG_TEST(a_copied_or_malformed_annotation_makes_no_member),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
