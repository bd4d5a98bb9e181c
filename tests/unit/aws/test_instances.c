/* Finding, listing, naming and terminating instances, and keeping launch templates. */
#include "aws/launch_rig.h"
#include "cloud/aws/boot/boot.h"

#define FIRST "aws:///us-west-2a/i-1"
#define SECOND "aws:///us-west-2a/i-2"

static const char *const FOREIGN_TAGS[] = {
    "{}",
    "{eks:eks-cluster-name: other, karpenter.sh/nodepool: a, karpenter.k8s.aws/ec2nodeclass: "
    "default,"
    " kubernetes.io/cluster/test: owned, tenon.sh/nodeclaim-uid: uid-1}",
    "{eks:eks-cluster-name: test, karpenter.sh/nodepool: auto-mode}",
    "{kubernetes.io/cluster/test: owned, eks:nodegroup-name: system}",
};

static const char *provider_id(struct rig *rig, size_t number)
{
    return arena_printf(rig->arena, "aws:///us-west-2a/i-%zu", number);
}

static const char *state_of(const struct rig *rig, size_t index)
{
    return fake_instance_text(rig->ec2->instances.items[index], "instanceState.name");
}

static struct answer *list(struct rig *rig)
{
    struct answer *answer = rig_answer(rig);

    answer->operation = aws_instances_list(rig->aws.instances, answer_provider, answer);
    return awaited(answer);
}

static void see_node(struct rig *rig, const char *id, const char *name)
{
    aws_instances_node_seen(rig->aws.instances,
                            &(struct node_claim){.meta.name = "claim", .provider_id = id},
                            &(struct node){.meta.name = name});
}

static void an_instance_of_karpenters_is_gone_only_once_terminated(void **state)
{
    struct rig *rig = *state;
    struct fake_instance *instance = fake_ec2_add_instance(rig->ec2, "{" OUR_TAGS "}");

    assert_answer(rig_terminate(rig, "uid-1", FIRST), ERROR_NONE);
    assert_answer(rig_terminate(rig, "uid-1", FIRST), ERROR_NONE);
    assert_int_equal(fake_aws_count(rig->api, "TerminateInstances"), 1);
    assert_answer(rig_get(rig, "uid-1", FIRST), ERROR_NONE);
    fake_instance_set_state(instance, "terminated");
    assert_answer(rig_terminate(rig, "uid-1", FIRST), ERROR_NOT_FOUND);
    assert_answer(rig_get(rig, "uid-1", FIRST), ERROR_NOT_FOUND);
    assert_int_equal(list(rig)->count, 0);
}

static void foreign_instances_are_never_touched(void **state)
{
    struct rig *rig = *state;

    aws_instances_start(rig->aws.instances);
    for (size_t i = 0; i < LENGTH(FOREIGN_TAGS); i++) {
        fake_ec2_add_instance(rig->ec2, FOREIGN_TAGS[i]);
        see_node(rig, provider_id(rig, i + 1), "node");
        awaited(rig_terminate(rig, "uid-1", provider_id(rig, i + 1)));
    }

    /* The untagged one might have been the claim's, with its tags yet to show. */
    fake_platform_run(rig->fake, 5 * MINUTE_MS);
    for (size_t i = 0; i < LENGTH(FOREIGN_TAGS); i++)
        assert_answer(rig_terminate(rig, "uid-1", provider_id(rig, i + 1)), ERROR_NOT_FOUND);
    assert_answer(rig_terminate(rig, "uid-1", ""), ERROR_NOT_FOUND);
    assert_answer(rig_terminate(rig, "", ""), ERROR_INVALID);
    assert_answer(rig_terminate(rig, "uid-1", "gce://project/zone/i-1"), ERROR_INVALID);
    assert_answer(rig_terminate(rig, "uid-1", "aws:///us-west-2a/i-*"), ERROR_INVALID);
    assert_int_equal(list(rig)->count, 0);
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_int_equal(fake_aws_count(rig->api, "TerminateInstances"), 0);
    assert_int_equal(fake_aws_count(rig->api, "CreateTags"), 0);
}

static void a_new_instance_that_ec2_does_not_show_is_not_gone(void **state)
{
    struct rig *rig = *state;

    rig->ec2->lag_ms = HOUR_MS;
    assert_answer(rig_launch(rig, rig_claim(rig, 1, "")), ERROR_NONE);
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_int_equal(list(rig)->count, 0);
    assert_null(aws_instances_cached(rig->aws.instances, FIRST));
    assert_answer(rig_get(rig, "uid-1", FIRST), ERROR_NONE);
    assert_string_equal(awaited(rig_get(rig, "uid-1", ""))->text, FIRST);
    assert_answer(rig_terminate(rig, "uid-1", FIRST), ERROR_FAILED);
    fake_platform_run(rig->fake, 5 * MINUTE_MS);
    assert_answer(rig_get(rig, "uid-1", FIRST), ERROR_NOT_FOUND);
}

static void an_old_instance_is_gone_only_if_ec2_denies_it_for_five_minutes(void **state)
{
    struct rig *rig = *state;
    struct fake_instance *instance = fake_ec2_add_instance(rig->ec2, "{" OUR_TAGS "}");

    fake_platform_run(rig->fake, HOUR_MS);
    for (int spell = 0; spell < 2; spell++) {
        instance->shows_ms = 0;
        assert_int_equal(list(rig)->count, 1);
        instance->shows_ms = NEVER_MS;
        assert_answer(rig_get(rig, "uid-1", FIRST), ERROR_UNKNOWN);
        fake_platform_run(rig->fake, 4 * MINUTE_MS);
        assert_int_equal(list(rig)->count, 0);
        assert_answer(rig_terminate(rig, "uid-1", FIRST), ERROR_UNKNOWN);
    }
    rig_restart(rig);
    assert_answer(rig_get(rig, "uid-1", FIRST), ERROR_UNKNOWN);
    fake_platform_run(rig->fake, 5 * MINUTE_MS);
    assert_answer(rig_terminate(rig, "uid-1", FIRST), ERROR_NOT_FOUND);
}

static void one_that_was_seen_to_shut_down_is_gone_once_ec2_denies_it(void **state)
{
    struct rig *rig = *state;
    struct fake_instance *instance = fake_ec2_add_instance(rig->ec2, "{" OUR_TAGS "}");

    fake_instance_set_state(instance, "shutting-down");
    assert_answer(rig_get(rig, "uid-1", FIRST), ERROR_NONE);
    instance->shows_ms = NEVER_MS;
    assert_answer(rig_get(rig, "uid-1", FIRST), ERROR_NOT_FOUND);
}

static void an_error_is_not_taken_for_absence(void **state)
{
    struct rig *rig = *state;

    fake_aws_once_refuse(rig->api, "DescribeInstances", 404, "PageNotFound");
    assert_answer(rig_get(rig, "uid-1", FIRST), ERROR_FAILED);
    fake_aws_always_refuse(rig->api, "DescribeInstances", 503, "RequestLimitExceeded");
    rig_get(rig, "uid-2", SECOND);
    assert_answer(rig_terminate(rig, "uid-1", FIRST), ERROR_THROTTLED);
    assert_null(
        fake_aws_parameter(fake_aws_request(rig->api, "DescribeInstances", -1), "InstanceId.1"));
    assert_answer(list(rig), ERROR_THROTTLED);
}

static void a_provider_id_ends_one_duplicate_and_a_claim_ends_all(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 3; i++)
        fake_ec2_add_instance(rig->ec2, "{" OUR_TAGS ", tenon.sh/nodeclaim-uid: uid-1}");
    assert_string_equal(awaited(rig_launch(rig, rig_claim(rig, 1, "")))->text, FIRST);
    for (int i = 0; i < 2; i++)
        assert_answer(rig_terminate(rig, "uid-1", SECOND), ERROR_NONE);
    assert_string_equal(state_of(rig, 0), "running");
    assert_string_equal(state_of(rig, 2), "running");
    for (int i = 0; i < 2; i++)
        assert_answer(rig_terminate(rig, "uid-1", ""), ERROR_NONE);
    for (size_t i = 0; i < 3; i++)
        assert_string_equal(state_of(rig, i), "shutting-down");
}

static void questions_share_calls_and_one_instance_does_not_fail_the_rest(void **state)
{
    struct rig *rig = *state;

    for (size_t i = 1; i <= 10; i++) {
        fake_ec2_add_instance(rig->ec2, "{" OUR_TAGS "}")->protected = i == 1;
        rig_terminate(rig, "uid", provider_id(rig, i));
    }
    assert_answer(rig_get(rig, "uid", provider_id(rig, 99)), ERROR_UNKNOWN);
    assert_answer(rig->answers.items[0], ERROR_INVALID);
    for (size_t i = 1; i < 10; i++) {
        assert_answer(rig->answers.items[i], ERROR_NONE);
        assert_string_equal(state_of(rig, i), "shutting-down");
    }
    assert_int_equal(fake_aws_count(rig->api, "DescribeInstances"), 2);
    assert_non_null(
        fake_aws_parameter(fake_aws_request(rig->api, "TerminateInstances", 0), "InstanceId.10"));
}

static void a_listing_follows_pages_and_refreshes_the_cache(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 100; i++)
        fake_ec2_add_instance(rig->ec2, "{" OUR_TAGS "}");
    json_merge(rig->ec2->instances.items[0]->item,
               decoding_json(rig->decoding, "{groupSet: [{groupId: sg-2}, {groupId: sg-1}],"
                                            " capacityReservationId: cr-open}"));
    json_merge(rig->ec2->instances.items[1]->item,
               decoding_json(rig->decoding,
                             "{capacityReservationId: cr-1, capacityReservationSpecification:"
                             " {capacityReservationPreference: capacity-reservations-only}}"));
    fake_aws_once(rig->api, "DescribeInstances", "{reservationSet: [], nextToken: '0'}");
    assert_int_equal(list(rig)->count, 100);

    const struct aws_instance *first = aws_instances_cached(rig->aws.instances, FIRST);

    assert_string_equal(first->security_groups.items[0], "sg-1");
    assert_string_equal(first->reservation_id, "");
    assert_string_equal(aws_instances_cached(rig->aws.instances, SECOND)->reservation_id, "cr-1");

    fake_platform_run(rig->fake, 10 * MINUTE_MS);
    fake_aws_once(rig->api, "DescribeInstances", "{}");
    assert_int_equal(list(rig)->count, 0);
    assert_null(aws_instances_cached(rig->aws.instances, FIRST));
}

static void an_instance_without_a_name_gets_its_nodes(void **state)
{
    struct rig *rig = *state;
    const struct fake_instance *nameless = fake_ec2_add_instance(rig->ec2, "{" OUR_TAGS "}");

    fake_ec2_add_instance(rig->ec2, "{" OUR_TAGS ", Name: mine, karpenter.sh/nodeclaim: c}");
    aws_instances_start(rig->aws.instances);
    fake_aws_once_refuse(rig->api, "CreateTags", 400, "InvalidInstanceID.NotFound");
    for (int i = 0; i < 2; i++) {
        see_node(rig, FIRST, "node-1");
        see_node(rig, SECOND, "node-2");
        fake_platform_run(rig->fake, MINUTE_MS);
    }
    assert_string_equal(fake_instance_tag(nameless, "Name"), "node-1");
    assert_string_equal(fake_instance_tag(nameless, TAG_NODE_CLAIM), "claim");
    assert_int_equal(fake_aws_count(rig->api, "CreateTags"), 2);
}

static struct answer *ensure(struct rig *rig, const char *data)
{
    struct answer *answer = rig_answer(rig);
    struct error err;
    AUTO_JSON struct json *tags = boot_tags("test", rig->class.object, "pool", &err);

    answer->operation = aws_templates_ensure(rig->aws.templates, decoding_json(rig->decoding, data),
                                             tags, answer_template, answer);
    return answer;
}

static struct answer *delete_class(struct rig *rig)
{
    struct answer *answer = rig_answer(rig);

    answer->operation =
        aws_templates_delete_class(rig->aws.templates, "default", answer_template, answer);
    return answer;
}

static void templates_are_named_by_content_and_outlast_the_process(void **state)
{
    struct rig *rig = *state;
    const char *name = awaited(ensure(rig, "{ImageId: a}"))->text;

    assert_string_not_equal(awaited(ensure(rig, "{ImageId: b}"))->text, name);
    rig_restart(rig);
    assert_string_equal(awaited(ensure(rig, "{ImageId: a}"))->text, name);
    assert_int_equal(json_count(rig->ec2->templates), 2);

    rig_restart(rig);
    fake_ec2_add_template(rig->ec2, name, "{}");
    assert_answer(ensure(rig, "{ImageId: a}"), ERROR_CONFLICT);
}

static void only_the_clusters_unused_templates_are_deleted(void **state)
{
    struct rig *rig = *state;

    for (size_t i = 0; i < LENGTH(FOREIGN_TAGS); i++)
        fake_ec2_add_template(rig->ec2, arena_printf(rig->arena, TEMPLATE_NAME_PREFIX "%zu", i),
                              FOREIGN_TAGS[i]);
    fake_ec2_add_template(rig->ec2, "users-own", "{" OUR_TAGS "}");
    fake_ec2_add_template(rig->ec2, TEMPLATE_NAME_PREFIX "left", "{" OUR_TAGS "}");
    aws_templates_start(rig->aws.templates);
    for (int minute = 0; minute < 10; minute++) {
        assert_answer(ensure(rig, "{ImageId: a}"), ERROR_NONE);
        fake_platform_run(rig->fake, MINUTE_MS);
    }
    assert_int_equal(fake_aws_count(rig->api, "DeleteLaunchTemplate"), 1);
    assert_null(json_get(rig->ec2->templates, TEMPLATE_NAME_PREFIX "left"));
    fake_platform_run(rig->fake, 6 * MINUTE_MS);
    assert_int_equal(json_count(rig->ec2->templates), LENGTH(FOREIGN_TAGS) + 1);
}

static void a_class_takes_its_templates_with_it_even_unlisted_ones(void **state)
{
    struct rig *rig = *state;

    fake_ec2_add_template(rig->ec2, TEMPLATE_NAME_PREFIX "1", "{" OUR_TAGS "}");
    fake_ec2_add_template(rig->ec2, TEMPLATE_NAME_PREFIX "2", "{" OUR_TAGS_OF("other") "}");
    fake_aws_once_refuse(rig->api, "DeleteLaunchTemplate", 403, "UnauthorizedOperation");
    assert_answer(delete_class(rig), ERROR_DENIED);
    assert_answer(delete_class(rig), ERROR_NONE);
    assert_answer(ensure(rig, "{ImageId: a}"), ERROR_NONE);
    fake_aws_once(rig->api, "DescribeLaunchTemplates", "{}");
    assert_answer(delete_class(rig), ERROR_NONE);
    assert_int_equal(json_count(rig->ec2->templates), 1);
    assert_non_null(json_get(rig->ec2->templates, TEMPLATE_NAME_PREFIX "2"));
}

static void a_template_wanted_while_it_is_swept_is_made_again(void **state)
{
    struct rig *rig = *state;
    const char *name = awaited(ensure(rig, "{ImageId: a}"))->text;

    aws_templates_start(rig->aws.templates);
    while (!fake_aws_count(rig->api, "DeleteLaunchTemplate"))
        assert_true(fake_platform_step(rig->fake, rig->fake->monotonic_ms + HOUR_MS));
    assert_answer(ensure(rig, "{ImageId: a}"), ERROR_NONE);
    assert_non_null(json_get(rig->ec2->templates, name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(an_instance_of_karpenters_is_gone_only_once_terminated),
        RIG_TEST(foreign_instances_are_never_touched),
        RIG_TEST(a_new_instance_that_ec2_does_not_show_is_not_gone),
        RIG_TEST(an_old_instance_is_gone_only_if_ec2_denies_it_for_five_minutes),
        RIG_TEST(one_that_was_seen_to_shut_down_is_gone_once_ec2_denies_it),
        RIG_TEST(an_error_is_not_taken_for_absence),
        RIG_TEST(a_provider_id_ends_one_duplicate_and_a_claim_ends_all),
        RIG_TEST(questions_share_calls_and_one_instance_does_not_fail_the_rest),
        RIG_TEST(a_listing_follows_pages_and_refreshes_the_cache),
        RIG_TEST(an_instance_without_a_name_gets_its_nodes),
        RIG_TEST(templates_are_named_by_content_and_outlast_the_process),
        RIG_TEST(only_the_clusters_unused_templates_are_deleted),
        RIG_TEST(a_class_takes_its_templates_with_it_even_unlisted_ones),
        RIG_TEST(a_template_wanted_while_it_is_swept_is_made_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
