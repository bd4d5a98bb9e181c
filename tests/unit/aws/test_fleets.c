/* What a claim's fleets ask for, and what follows when EC2 lacks it. */
#include "aws/launch_rig.h"
#include "base/text.h"
#include "cloud/aws/market/market.h"
#include "model/names.h"
#include "model/node_overlay.h"

#define NO_CAPACITY "InsufficientInstanceCapacity"
#define ZONE_A ONLY(LABEL_ZONE, "us-west-2a")
#define BOUGHT "TargetCapacitySpecification.DefaultTargetCapacityType"

static const char *sent(struct rig *rig, const char *action, int index, const char *key)
{
    const char *value = fake_aws_parameter(fake_aws_request(rig->api, action, index), key);

    return value ? value : "(absent)";
}

#define assert_fleet(rig, index, key, value) \
    assert_string_equal(sent(rig, "CreateFleet", index, key), value)

/* The values of a fleet's parameters whose keys end so. */
static const char *all_sent(struct rig *rig, int index, const char *suffix)
{
    SCOPED_BUF(text);

    JSON_EACH(parameter, fake_aws_request(rig->api, "CreateFleet", index)->parameters) {
        if (text_ends_with(json_key(parameter), suffix)) {
            buf_separate(&text, " ");
            buf_add_text(&text, json_string(parameter));
        }
    }
    return arena_strdup(rig->arena, buf_text(&text));
}

static const char *label(struct answer *answer, const char *key)
{
    assert_answer(answer, ERROR_NONE);
    return json_string_or(json_get(answer->labels, key), "(absent)");
}

static uint32_t offerings_left(struct rig *rig, const struct node_claim *claim)
{
    return choices_for_claim(rig->arena, rig->class.catalog, claim).count;
}

static void a_launch_offers_all_that_suits_and_reports_what_it_got(void **state)
{
    struct rig *rig = *state;

    rig_set_class(rig, "{amiFamily: Custom, context: ours, tags: {team: blue}}");

    struct answer *answer = rig_launch(rig, rig_claim(rig, 1, ON_DEMAND));

    assert_string_equal(label(answer, LABEL_INSTANCE_TYPE), "c5.large");
    assert_string_equal(label(answer, LABEL_CAPACITY_TYPE), "on-demand");
    assert_string_equal(label(answer, LABEL_REGION), "us-west-2");
    assert_string_equal(label(answer, LABEL_EC2_TENANCY), "default");
    assert_string_equal(label(answer, "karpenter.k8s.aws/ec2nodeclass-hash"), "111");
    assert_string_equal(label(answer, "karpenter.k8s.aws/ec2nodeclass-hash-version"), "v5");
    assert_string_equal(label(answer, "karpenter.k8s.aws/instance-profile-name"), "profile");
    assert_string_equal(answer->text, "aws:///us-west-2a/i-1");
    assert_string_equal(
        answer->capacity,
        "cpu=2 ephemeral-storage=20Gi memory=4Gi pods=29 vpc.amazonaws.com/pod-eni=9");

    assert_fleet(rig, 0, "Type", "instant");
    assert_fleet(rig, 0, "Context", "ours");
    assert_fleet(rig, 0, "TargetCapacitySpecification.TotalTargetCapacity", "1");
    assert_fleet(rig, 0, "OnDemandOptions.AllocationStrategy", "lowest-price");
    assert_string_equal(all_sent(rig, 0, ".InstanceType"),
                        "c5.large c5.large m5.large m5.large c5.4xlarge c5.4xlarge");
    assert_string_equal(all_sent(rig, 0, ".Priority"), "0 1 2 3 4 5");
    assert_string_equal(all_sent(rig, 0, ".ResourceType"), "instance volume fleet");

    const struct fake_instance *instance = rig->ec2->instances.items[0];

    assert_string_equal(fake_instance_text(instance, "imageId"), "ami-1");
    assert_string_equal(fake_instance_tag(instance, "team"), "blue");
    assert_string_equal(fake_instance_tag(instance, "karpenter.sh/nodeclaim"), "claim-1");
}

static void a_claim_that_requests_efa_gets_and_reports_it(void **state)
{
    struct rig *rig = *state;
    struct node_claim *claim = object_derive(rig_claim(rig, 1, ""));
    struct resource efa = {decoding_atom(rig->decoding, "vpc.amazonaws.com/efa"), 1};

    object_give(rig->arena, claim);
    claim->requests = resources_make(rig->arena, &efa, 1);
    assert_contains(awaited(rig_launch(rig, claim))->capacity, "vpc.amazonaws.com/efa=1");
    assert_string_equal(
        sent(rig, "CreateLaunchTemplate", 0, "LaunchTemplateData.NetworkInterface.1.InterfaceType"),
        "efa");
}

static void capacity_falls_back_from_reserved_to_spot_to_on_demand(void **state)
{
    struct rig *rig = *state;

    vec_push_in(rig->arena, &rig->resolved.reservations,
                (struct aws_reservation){"cr-1", "m5.large", "us-west-2b", "default", 2});
    rig_resolved(rig);

    struct answer *answer = rig_launch(rig, rig_claim(rig, 1, ""));

    assert_string_equal(label(answer, LABEL_CAPACITY_TYPE), "reserved");
    assert_string_equal(label(answer, LABEL_EC2_RESERVATION_ID), "cr-1");
    assert_string_equal(label(answer, LABEL_EC2_RESERVATION_TYPE), "default");

    json_set_string(rig->ec2->lacking, "m5.large/us-west-2b/on-demand",
                    "ReservationCapacityExceeded");
    json_set_string(rig->ec2->lacking, "/spot/", NO_CAPACITY);
    answer = rig_launch(rig, rig_claim(rig, 2, ONLY(LABEL_ARCH, "amd64")));
    assert_string_equal(label(answer, LABEL_CAPACITY_TYPE), "on-demand");
    assert_string_equal(label(answer, LABEL_EC2_RESERVATION_ID), "(absent)");
    assert_string_equal(all_sent(rig, 1, ".InstanceType"), "m5.large");
    assert_fleet(rig, 2, "SpotOptions.AllocationStrategy", "price-capacity-optimized");

    /* Spot c5.4xlarge costs more than c5.large on demand, so it is never tried. */
    assert_fleet(rig, 3, BOUGHT, "on-demand");
    assert_fleet(rig, 3, "ClientToken", "uid-2-2");

    /* The next claim profits from what this one found out. */
    assert_answer(rig_launch(rig, rig_claim(rig, 3, "")), ERROR_NONE);
    assert_int_equal(fake_aws_count(rig->api, "CreateFleet"), 5);
}

static void capacity_blocks_and_interruptible_reservations_are_bought_as_such(void **state)
{
    struct rig *rig = *state;

    vec_push_in(rig->arena, &rig->resolved.reservations,
                (struct aws_reservation){"cr-1", "c5.large", "us-west-2a", "capacity-block", 1});
    vec_push_in(rig->arena, &rig->resolved.reservations,
                (struct aws_reservation){"cr-2", "m5.large", "us-west-2a", "default", 1,
                                         .interruptible = true});
    rig_resolved(rig);
    for (int i = 0; i < 3; i++)
        assert_answer(rig_launch(rig, rig_claim(rig, i, "")), ERROR_NONE);
    assert_fleet(rig, 0, BOUGHT, "capacity-block");
    assert_fleet(rig, 1, BOUGHT, "reserved-capacity");
    assert_fleet(rig, 2, BOUGHT, "spot");
}

static void dear_spot_is_offered_only_after_the_cheap_or_for_min_values(void **state)
{
    struct rig *rig = *state;
    const char *spot = ONLY(LABEL_CAPACITY_TYPE, "spot") ZONE_A;
    const char *flexible = ONLY(LABEL_CAPACITY_TYPE, "spot") ZONE_A
        "{key: " LABEL_INSTANCE_TYPE ", operator: Exists, minValues: 3}";

    assert_answer(rig_launch(rig, rig_claim(rig, 1, flexible)), ERROR_NONE);
    assert_string_equal(all_sent(rig, 0, ".InstanceType"), "c5.large m5.large c5.4xlarge");

    json_set_string(rig->ec2->lacking, ".large/", NO_CAPACITY);
    assert_string_equal(label(rig_launch(rig, rig_claim(rig, 2, spot)), LABEL_INSTANCE_TYPE),
                        "c5.4xlarge");
    assert_string_equal(all_sent(rig, 1, ".InstanceType"), "c5.large m5.large");

    struct answer *answer = rig_launch(rig, rig_claim(rig, 3, flexible));

    assert_answer(answer, ERROR_NO_CAPACITY);
    assert_contains(answer->error.text, "minValues asks for 3");
}

static void a_fleet_has_sixty_types_among_them_those_that_min_values_need(void **state)
{
    struct rig *rig = *state;
    struct ec2_specs specs = ec2_specs_builtin(rig->arena);
    VEC(const char *) types = {0};

    VEC_EACH(spec, &specs)
        if (text_ends_with(spec->name, ".large") && text_equal(spec->arch, "amd64") &&
            spec->price > 0 && spec->price < 1)
            vec_push_in(rig->arena, &types, spec->name);
    assert_true(types.count > 60);
    vec_push_in(rig->arena, &types, "m5.24xlarge");
    rig_sell(rig, types.items, types.count);
    rig_restart(rig);
    assert_answer(
        rig_launch(rig, rig_claim(rig, 1,
                                  ON_DEMAND ZONE_A "{key: karpenter.k8s.aws/instance-size,"
                                                   " operator: Exists, minValues: 2}")),
        ERROR_NONE);
    assert_true(text_ends_with(all_sent(rig, 0, ".Priority"), " 59"));
    assert_true(text_ends_with(all_sent(rig, 0, ".InstanceType"), " m5.24xlarge"));
}

static void the_catalog_shows_a_shortage_before_the_claim_is_refused(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim = rig_claim(rig, 1, ON_DEMAND ZONE_A);

    json_set_string(rig->ec2->lacking, "us-west-2a", NO_CAPACITY);

    struct answer *answer = rig_launch(rig, claim);

    assert_answer(answer, ERROR_NO_CAPACITY);
    assert_contains(answer->error.text, NO_CAPACITY);
    assert_int_equal(offerings_left(rig, claim), 0);
    assert_int_not_equal(offerings_left(rig, rig_claim(rig, 2, ZONE_A)), 0);
    assert_answer(rig_terminate(rig, "uid-1", ""), ERROR_NOT_FOUND);
}

static void shortages_count_however_ec2_reports_them(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *large =
        rig_claim(rig, 3, ON_DEMAND ONLY(LABEL_INSTANCE_TYPE, "c5.large"));

    fake_aws_once(rig->api, "CreateFleet", "{fleetId: fleet-1}");
    assert_answer(rig_launch(rig, rig_claim(rig, 1, ON_DEMAND ZONE_A)), ERROR_NO_CAPACITY);

    fake_aws_once_refuse(rig->api, "CreateFleet", 400,
                         "AuthFailure.ServiceLinkedRoleCreationNotPermitted");
    json_set_string(rig->ec2->lacking, "c5.large", NO_CAPACITY);
    assert_string_equal(label(rig_launch(rig, rig_claim(rig, 2, "")), LABEL_INSTANCE_TYPE),
                        "m5.large");
    assert_int_equal(offerings_left(rig, large), 0);
    assert_int_equal(offerings_left(rig, rig_claim(rig, 4, ONLY(LABEL_CAPACITY_TYPE, "spot"))), 0);
}

static void another_error_in_a_fleet_is_no_shortage(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim = rig_claim(rig, 1, "");
    uint32_t before = offerings_left(rig, claim);

    json_set_string(rig->ec2->lacking, "/", "InvalidParameterValue");

    struct answer *answer = rig_launch(rig, claim);

    assert_answer(answer, ERROR_FAILED);
    assert_contains(answer->error.text, "InvalidParameterValue");
    assert_int_equal(offerings_left(rig, claim), before);
    json_remove(rig->ec2->lacking, "/");
    assert_answer(rig_launch(rig, claim), ERROR_NONE);
}

static void a_throttled_fleet_sets_nothing_aside(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim = rig_claim(rig, 1, "");
    uint32_t before = offerings_left(rig, claim);

    json_set_string(rig->ec2->lacking, "m5.large/us-west-2a", "RequestLimitExceeded");
    json_set_string(rig->ec2->lacking, "/", "UnfulfillableCapacity");
    assert_answer(rig_launch(rig, claim), ERROR_THROTTLED);
    assert_int_equal(offerings_left(rig, claim), before);
}

static void a_full_subnet_gives_way_to_its_zones_next(void **state)
{
    struct rig *rig = *state;

    rig_add_subnet(rig, "subnet-small", "us-west-2a", 10);
    json_set_string(rig->ec2->lacking, "subnet-a", "InsufficientFreeAddressesInSubnet");
    assert_string_equal(label(rig_launch(rig, rig_claim(rig, 1, ZONE_A)), LABEL_CAPACITY_TYPE),
                        "spot");
    assert_string_equal(all_sent(rig, 1, ".SubnetId"), "subnet-small subnet-small");
}

static void launches_spread_over_subnets_and_partitions(void **state)
{
    struct rig *rig = *state;
    struct answer *answers[4];
    SCOPED_BUF(places);

    rig_add_subnet(rig, "subnet-c", "us-west-2a", 990);
    rig->resolved.placement_group = (struct aws_placement_group){"pg-1", "pg", "partition", 3};
    rig_resolved(rig);
    for (int i = 0; i < 3; i++)
        answers[i] = rig_launch(rig, rig_claim(rig, i, ZONE_A));
    awaited(answers[2]);
    answers[3] = rig_launch(rig, rig_claim(rig, 3, ZONE_A ONLY(LABEL_EC2_PARTITION, "'2'")));
    for (int i = 0; i < 4; i++) {
        buf_printf(&places, "%s/", label(answers[i], LABEL_EC2_PARTITION));
        buf_printf(&places, "%s ", fake_instance_text(rig->ec2->instances.items[i], "subnetId"));
    }
    assert_string_equal(buf_text(&places), "1/subnet-a 2/subnet-c 3/subnet-a 2/subnet-c ");
}

static void dedicated_tenancy_is_used_when_required(void **state)
{
    struct rig *rig = *state;
    struct answer *answer =
        rig_launch(rig, rig_claim(rig, 1, ONLY(LABEL_EC2_TENANCY, "dedicated")));

    assert_string_equal(label(answer, LABEL_EC2_TENANCY), "dedicated");
    assert_string_equal(
        sent(rig, "CreateLaunchTemplate", 0, "LaunchTemplateData.Placement.Tenancy"), "dedicated");
}

static void a_burst_shares_look_ups_and_templates_and_is_paced(void **state)
{
    struct rig *rig = *state;

    rig->ec2->fleet_ms = SECOND_MS;
    for (int i = 0; i < 250; i++)
        rig_launch(rig, rig_claim(rig, i, ZONE_A));
    fake_platform_run(rig->fake, 900);
    assert_int_equal(fake_aws_count(rig->api, "CreateFleet"), 32);
    fake_platform_run(rig->fake, 9100);
    assert_in_range(fake_aws_count(rig->api, "CreateFleet"), 95, 100);
    VEC_EACH(answer, &rig->answers)
        assert_answer(*answer, ERROR_NONE);
    assert_int_equal(rig->ec2->instances.count, 250);
    assert_int_equal(fake_aws_count(rig->api, "DescribeInstances"), 2);
    assert_int_equal(fake_aws_count(rig->api, "CreateLaunchTemplate"), 1);
}

static void a_missing_template_is_made_again_once(void **state)
{
    struct rig *rig = *state;

    assert_answer(rig_launch(rig, rig_claim(rig, 1, "")), ERROR_NONE);
    json_free(json_detach(rig->ec2->templates, json_first(rig->ec2->templates)));
    assert_answer(rig_launch(rig, rig_claim(rig, 2, "")), ERROR_NONE);
    assert_int_equal(fake_aws_count(rig->api, "CreateLaunchTemplate"), 2);
    assert_fleet(rig, 2, "ClientToken", "uid-2-0");

    json_set_string(rig->ec2->lacking, "/", "InvalidLaunchTemplateName.NotFoundException");
    assert_answer(rig_launch(rig, rig_claim(rig, 3, "")), ERROR_FAILED);
    assert_int_equal(fake_aws_count(rig->api, "CreateFleet"), 5);
}

static struct answer *dry_run(struct rig *rig)
{
    struct answer *answer = rig_answer(rig);

    answer->operation = aws_launch_dry_run(&rig->aws, &rig->class, answer_template, answer);
    return awaited(answer);
}

static void the_users_own_template_replaces_generated_ones(void **state)
{
    struct rig *rig = *state;

    rig->resolved.launch_template_id = "lt-own";
    rig->resolved.launch_template_version = "7";
    assert_answer(dry_run(rig), ERROR_NONE);
    assert_answer(rig_launch(rig, rig_claim(rig, 1, "")), ERROR_NONE);
    assert_string_equal(all_sent(rig, 1, ".LaunchTemplateId"), "lt-own");
    assert_string_equal(all_sent(rig, 1, ".Version"), "7");
    assert_int_equal(fake_aws_count(rig->api, "CreateLaunchTemplate"), 0);
}

static void a_dry_run_launches_nothing_and_names_the_call_that_fails(void **state)
{
    static const char *const actions[] = {"CreateLaunchTemplate", "CreateFleet", "RunInstances"};
    struct rig *rig = *state;

    for (size_t i = 0; i < LENGTH(actions); i++) {
        fake_aws_once_refuse(rig->api, actions[i], 403, "UnauthorizedOperation");

        struct answer *answer = dry_run(rig);

        assert_answer(answer, ERROR_DENIED);
        assert_string_equal(answer->action, actions[i]);
    }
    assert_answer(dry_run(rig), ERROR_NONE);
    assert_string_equal(sent(rig, "RunInstances", -1, "DryRun"), "true");
    assert_int_equal(rig->ec2->instances.count, 0);

    rig_set_class(rig, "{amiFamily: Custom, tags: {karpenter.sh/nodepool: mine}}");
    assert_answer(dry_run(rig), ERROR_INVALID);
}

static void only_a_missing_or_failed_class_gives_a_claim_up(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim = rig_claim(rig, 1, "");
    struct node_class *failed = object_derive(rig->class.object);

    object_give(rig->arena, failed);
    rig->class.ready = false;
    assert_answer(rig_launch(rig, claim), ERROR_FAILED);

    failed->conditions =
        (struct conditions){&(struct condition){"Ready", CONDITION_FALSE, "", ""}, 1};
    rig->class.object = failed;
    assert_answer(rig_launch(rig, claim), ERROR_NOT_READY);

    map_remove(&rig->aws.classes, failed->meta.name);
    assert_answer(rig_launch(rig, claim), ERROR_NOT_READY);
}

static const struct catalog *discount_m5(void *context, const struct catalog *catalog,
                                         const struct node_claim *claim)
{
    struct rig *rig = context;
    const struct node_overlay *overlay =
        decoded(rig->decoding, KIND_NODE_OVERLAY,
                "{metadata: {name: deal}, spec: {price: '0.01', requirements: [%s]}}",
                ONLY(LABEL_INSTANCE_TYPE, "m5.large"));
    struct node_pool pool = {.meta.name = "pool"};

    return node_overlays_apply((struct node_overlays){&overlay, 1}, &pool, catalog);
}

static void overlaid_prices_become_a_fleets_priorities(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim =
        decoded(rig->decoding, KIND_NODE_CLAIM,
                "{metadata: {name: claim-1, uid: uid-1,"
                " annotations: {" ANNOTATION_PRICE_OVERLAY ": 'true'}},"
                " spec: {requirements: [" ON_DEMAND ZONE_A "], nodeClassRef:"
                " {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}}");

    rig->aws.provider.handler.overlay = discount_m5;
    rig->aws.provider.context = rig;
    assert_answer(rig_launch(rig, claim), ERROR_NONE);
    assert_fleet(rig, 0, "OnDemandOptions.AllocationStrategy", "prioritized");
    assert_string_equal(all_sent(rig, 0, ".InstanceType"), "m5.large c5.large c5.4xlarge");
    assert_string_equal(all_sent(rig, 0, ".Priority"), "0 1 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_launch_offers_all_that_suits_and_reports_what_it_got),
        RIG_TEST(a_claim_that_requests_efa_gets_and_reports_it),
        RIG_TEST(capacity_falls_back_from_reserved_to_spot_to_on_demand),
        RIG_TEST(capacity_blocks_and_interruptible_reservations_are_bought_as_such),
        RIG_TEST(dear_spot_is_offered_only_after_the_cheap_or_for_min_values),
        RIG_TEST(a_fleet_has_sixty_types_among_them_those_that_min_values_need),
        RIG_TEST(the_catalog_shows_a_shortage_before_the_claim_is_refused),
        RIG_TEST(shortages_count_however_ec2_reports_them),
        RIG_TEST(another_error_in_a_fleet_is_no_shortage),
        RIG_TEST(a_throttled_fleet_sets_nothing_aside),
        RIG_TEST(a_full_subnet_gives_way_to_its_zones_next),
        RIG_TEST(launches_spread_over_subnets_and_partitions),
        RIG_TEST(dedicated_tenancy_is_used_when_required),
        RIG_TEST(a_burst_shares_look_ups_and_templates_and_is_paced),
        RIG_TEST(overlaid_prices_become_a_fleets_priorities),
        RIG_TEST(a_missing_template_is_made_again_once),
        RIG_TEST(the_users_own_template_replaces_generated_ones),
        RIG_TEST(a_dry_run_launches_nothing_and_names_the_call_that_fails),
        RIG_TEST(only_a_missing_or_failed_class_gives_a_claim_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
