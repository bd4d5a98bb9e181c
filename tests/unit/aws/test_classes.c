/* Resolving classes and judging drift, as a standby on simulated time. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/class/aliases.h"
#include "cloud/aws/launch/instances.h"
#include "support/decoding.h"
#include "support/fake_aws.h"

#define KEY "karpenter.k8s.aws/EC2NodeClass/default"
#define SUBNET(id) "{subnetId: " id ", availabilityZone: us-west-2a, availableIpAddressCount: 9}"
#define GROUPS "{securityGroupInfo: [{groupId: sg-2}, {groupId: sg-1}]}"
#define IMAGE(id, year) \
    "{imageId: " id ", architecture: x86_64, creationDate: '" year "-01-01T00:00:00.000Z'}"
#define BY_NAME "amiFamily: Bottlerocket, amiSelectorTerms: [{name: a}]"
#define RESERVED BY_NAME ", capacityReservationSelectorTerms: [{id: cr-1}]"

struct rig {
    struct decoding *objects;
    struct fake_platform *fake;
    struct fake_aws *cloud;
    struct kube_cluster *cluster;
    struct aws *aws;
    int64_t generation;
};

static void serve(void *context, struct fake_exchange *exchange)
{
    struct rig *rig = context;

    if (fake_aws_serve(rig->cloud, exchange))
        return;
    if (text_equal(exchange->path, "/version"))
        fake_reply(exchange, 200, "{\"major\": \"1\", \"minor\": \"32+\"}");
    else
        fake_reply(exchange, 200, "{\"spec\": {\"clusterIP\": \"fd00::a\"}}");
}

static void ignore_catalog(void *context, const struct catalog *catalog)
{
}

static void script_account(struct fake_aws *cloud)
{
    static const char *const market[] = {"DescribeInstanceTypes", "DescribeInstanceTypeOfferings",
                                         "DescribeSpotPriceHistory", "GetProducts"};

    for (size_t i = 0; i < LENGTH(market); i++)
        fake_aws_always_refuse(cloud, market[i], 403, "UnauthorizedOperation");
    fake_aws_always(cloud, "DescribeCluster",
                    "{cluster: {endpoint: 'https://eks.test', version: '1.31',"
                    " kubernetesNetworkConfig: {serviceIpv6Cidr: 'fd00::/108'}}}");
    fake_aws_always(cloud, "DescribeSubnets", "{subnetSet: [" SUBNET("subnet-1") "]}");
    fake_aws_always(cloud, "DescribeSecurityGroups", GROUPS);
    fake_aws_always(cloud, "DescribeImages", "{imagesSet: [" IMAGE("ami-1", "2025") "]}");
    fake_aws_always(cloud, "DescribeCapacityReservations",
                    "{capacityReservationSet: [{capacityReservationId: cr-1, instanceType: "
                    "c5.large, availabilityZone: us-west-2a, instanceMatchCriteria: open}]}");
    fake_aws_always(
        cloud, "DescribeInstances",
        "{reservationSet: [{instancesSet: [{instanceId: i-1, instanceState: {name: running},"
        " placement: {availabilityZone: us-west-2a}, subnetId: subnet-1,"
        " groupSet: [{groupId: sg-1}, {groupId: sg-2}], capacityReservationId: cr-1,"
        " capacityReservationSpecification: {capacityReservationPreference: "
        "capacity-reservations-only, capacityReservationTarget: {capacityReservationId: cr-1}},"
        " tagSet: [{key: kubernetes.io/cluster/test, value: owned},"
        " {key: 'eks:eks-cluster-name', value: test}, {key: karpenter.sh/nodepool, value: a},"
        " {key: karpenter.k8s.aws/ec2nodeclass, value: default}]}]}]}");
}

static int setup(void **state)
{
    struct rig *rig = *state = NEW(struct rig);
    struct aws_options options = {.cluster_name = "test", .reserved_capacity = true};
    struct error err;

    decoding_setup((void **)&rig->objects);
    rig->fake = fake_platform_new(1);
    rig->cloud = fake_aws_new(rig->fake);
    rig->fake->serve = serve;
    rig->fake->serve_context = rig;
    script_account(rig->cloud);
    clearenv();
    JSON_EACH(variable, rig->cloud->environment)
        setenv(json_key(variable), json_string(variable), 1);
    rig->cluster = kube_cluster_new_take(&rig->fake->platform, kube_config_new("https://api.test"),
                                         &(struct kube_cluster_options){0});

    struct provider *provider =
        aws_provider_new(rig->cluster, &rig->objects->interner, &options, &err);

    assert_ok(provider, &err);
    provider->handler.catalog_changed = ignore_catalog;
    rig->aws = CONTAINER_OF(provider, struct aws, provider);
    return 0;
}

static int teardown(void **state)
{
    struct rig *rig = *state;

    provider_free(&rig->aws->provider);
    kube_cluster_free(rig->cluster);
    fake_aws_free(rig->cloud);
    fake_platform_free(rig->fake);
    decoding_teardown((void **)&rig->objects);
    free(rig);
    return 0;
}

static const struct aws_resolved *resolved(struct rig *rig)
{
    return ((struct aws_class *)map_get(&rig->aws->classes, KEY))->resolved;
}

static void put_class(struct rig *rig, const char *annotations, const char *spec)
{
    provider_class_changed(
        &rig->aws->provider,
        decoded(rig->objects, KIND_NODE_CLASS,
                "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default,"
                " uid: u, generation: %d, annotations: {%s}}, spec: {role: node, %s,"
                " subnetSelectorTerms: [{tags: {a: b}}],"
                " securityGroupSelectorTerms: [{tags: {a: b}}]}}",
                (int)++rig->generation, annotations, spec));
    fake_platform_run(rig->fake, SECOND_MS);
}

static void ignore_reply(void *context, const struct provider_reply *reply)
{
}

static void list_instances(struct rig *rig)
{
    struct operation *listing = aws_instances_list(rig->aws->instances, ignore_reply, NULL);

    fake_platform_run(rig->fake, SECOND_MS);
    operation_free(listing);
}

/* The reason, "none" or "unsure". */
static const char *drift_of(struct rig *rig, const char *capacity_type)
{
    const char *reason = NULL;
    const struct node_claim *claim =
        decoded(rig->objects, KIND_NODE_CLAIM,
                "{metadata: {name: one, labels: {node.kubernetes.io/instance-type: c5.large,"
                " karpenter.sh/capacity-type: %s}}, spec: {requirements: [], nodeClassRef:"
                " {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}},"
                " status: {providerID: 'aws:///us-west-2a/i-1', imageID: ami-1}}",
                capacity_type);

    if (!provider_drift(&rig->aws->provider, claim, &reason))
        return "unsure";
    return reason ? reason : "none";
}

static const char *drift(struct rig *rig)
{
    return drift_of(rig, "on-demand");
}

static void facts_come_from_the_cluster_and_eks(void **state)
{
    struct rig *rig = *state;
    const struct aws_cluster_facts *facts = &rig->aws->facts;

    fake_platform_run(rig->fake, SECOND_MS);
    fake_aws_always_refuse(rig->cloud, "DescribeCluster", 500, "ServerException");
    fake_platform_run(rig->fake, 10 * MINUTE_MS);
    assert_string_equal(facts->version, "1.32");
    assert_string_equal(facts->endpoint, "https://eks.test");
    assert_string_equal(facts->service_cidr, "fd00::/108");
    assert_string_equal(facts->dns_ip, "fd00::a");
    assert_true(facts->ipv6);
}

static void refresh_intervals_can_be_set(void **state)
{
    struct rig *rig = *state;

    rig->aws->options.ami_refresh_ms = MINUTE_MS;
    rig->aws->options.subnet_refresh_ms = HOUR_MS;
    put_class(rig, "", BY_NAME);
    fake_platform_run(rig->fake, 10 * MINUTE_MS);
    assert_in_range(fake_aws_count(rig->cloud, "DescribeImages"), 9, 13);
    assert_int_equal(fake_aws_count(rig->cloud, "DescribeSubnets"), 1);
}

static void an_outage_keeps_the_selection(void **state)
{
    struct rig *rig = *state;

    put_class(rig, "", BY_NAME);
    assert_string_equal(drift(rig), "unsure");
    list_instances(rig);
    assert_string_equal(drift(rig), "none");

    fake_aws_always_refuse(rig->cloud, "DescribeSubnets", 503, "Unavailable");
    fake_aws_always(rig->cloud, "DescribeSecurityGroups", "{securityGroupInfo: []}");
    fake_platform_run(rig->fake, 10 * MINUTE_MS);
    assert_string_equal(drift(rig), "unsure");
    assert_int_equal(resolved(rig)->subnets.count, 1);
    assert_int_equal(resolved(rig)->security_groups.count, 2);

    script_account(rig->cloud);
    fake_platform_run(rig->fake, 3 * MINUTE_MS);
    assert_string_equal(drift(rig), "none");
}

static void a_change_in_the_account_is_drift_once_it_is_seen_twice(void **state)
{
    struct rig *rig = *state;

    put_class(rig, "", BY_NAME);
    list_instances(rig);
    fake_aws_once(rig->cloud, "DescribeSecurityGroups", "{securityGroupInfo: [{groupId: sg-1}]}");
    for (int i = 0; i < 18; i++) {
        fake_platform_run(rig->fake, 10 * SECOND_MS);
        assert_string_not_equal(drift(rig), "SecurityGroupDrift");
    }
    fake_aws_always(rig->cloud, "DescribeSubnets", "{subnetSet: [" SUBNET("subnet-2") "]}");
    fake_platform_run(rig->fake, 2 * MINUTE_MS);
    assert_string_equal(drift(rig), "SubnetDrift");
    fake_aws_always(rig->cloud, "DescribeImages",
                    "{imagesSet: [" IMAGE("ami-1", "2025") ", " IMAGE("ami-2", "2026") "]}");
    fake_platform_run(rig->fake, 10 * MINUTE_MS);
    assert_string_equal(drift(rig), "AMIDrift");
}

/* With a selection that an earlier leader recorded. The groups' first list lacks one. */
static void restart_on_a_short_list(struct rig *rig)
{
    fake_aws_once(rig->cloud, "DescribeSecurityGroups", "{securityGroupInfo: [{groupId: sg-1}]}");
    provider_class_changed(
        &rig->aws->provider,
        decoded(rig->objects, KIND_NODE_CLASS,
                "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default,"
                " uid: u}, spec: {role: node, " BY_NAME ", subnetSelectorTerms: [{id: a}],"
                " securityGroupSelectorTerms: [{id: a}]}, status: {securityGroups: [{id: sg-1},"
                " {id: sg-2}], conditions: [{type: SecurityGroupsReady, status: 'True'}]}}"));
    fake_platform_run(rig->fake, SECOND_MS);
    list_instances(rig);
}

static void a_new_leaders_first_answer_is_checked_against_the_status(void **state)
{
    struct rig *rig = *state;

    fake_aws_always(rig->cloud, "ListInstanceProfiles", "{}");
    rig->aws->options.reserved_capacity = false;
    rig->aws->started = true;
    restart_on_a_short_list(rig);
    assert_string_equal(drift(rig), "unsure");
    fake_platform_run(rig->fake, 3 * MINUTE_MS);
    assert_string_equal(drift(rig), "none");
}

static void a_preview_goes_by_its_first_answer(void **state)
{
    restart_on_a_short_list(*state);
    assert_string_equal(drift(*state), "SecurityGroupDrift");
}

static bool catalog_is_provisional(struct rig *rig)
{
    return ((struct aws_class *)map_get(&rig->aws->classes, KEY))->catalog->provisional;
}

/* Or the nodes in a zone that it lacks would drift, as of a type that is no longer sold. */
static void a_catalog_is_provisional_until_its_subnets_are_seen_twice(void **state)
{
    struct rig *rig = *state;

    fake_aws_always(rig->cloud, "DescribeInstanceTypes",
                    "{instanceTypeSet: [{instanceType: c5.large, vCpuInfo: {defaultVCpus: 2},"
                    " processorInfo: {supportedArchitectures: [x86_64]},"
                    " memoryInfo: {sizeInMiB: 4096}, supportedUsageClasses: [on-demand],"
                    " networkInfo: {networkCards: [{maximumNetworkInterfaces: 3}],"
                    " ipv4AddressesPerInterface: 10}}]}");
    put_class(rig, "", BY_NAME);
    assert_false(catalog_is_provisional(rig));
    fake_aws_always(rig->cloud, "DescribeSubnets",
                    "{subnetSet: [{subnetId: subnet-2, availabilityZone: us-west-2b}]}");
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_true(catalog_is_provisional(rig));
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_false(catalog_is_provisional(rig));
}

static void only_a_missing_parameter_drops_a_variant(void **state)
{
    struct rig *rig = *state;

    fake_aws_once(rig->cloud, "GetParameter", "{Parameter: {Value: ami-1}}");
    fake_aws_always_refuse(rig->cloud, "GetParameter", 400, "ParameterNotFound");
    put_class(rig, "", "amiSelectorTerms: [{alias: bottlerocket@v1.2.3}]");
    assert_string_equal(fake_aws_parameter(fake_aws_request(rig->cloud, "GetParameter", 0), "Name"),
                        "/aws/service/bottlerocket/aws-k8s-1.32/x86_64/1.2.3/image_id");
    assert_int_equal(resolved(rig)->images.count, 2);
    assert_contains(requirements_text(rig->objects, resolved(rig)->images.items[1].requirements),
                    "instance-accelerator-count exists");

    fake_aws_once(rig->cloud, "GetParameter", "{Parameter: {Value: ami-2}}");
    fake_aws_always(rig->cloud, "DescribeImages", "{imagesSet: [" IMAGE("ami-2", "2026") "]}");
    fake_aws_always_refuse(rig->cloud, "GetParameter", 400, "ThrottlingException");
    fake_platform_run(rig->fake, 10 * MINUTE_MS);
    assert_string_equal(resolved(rig)->images.items[0].id, "ami-1");
}

static void a_custom_parameter_names_an_image(void **state)
{
    struct rig *rig = *state;

    fake_aws_always(rig->cloud, "GetParameter", "{Parameter: {Value: ami-1}}");
    put_class(rig, "", "amiFamily: AL2023, amiSelectorTerms: [{ssmParameter: /mine}]");
    assert_string_equal(
        fake_aws_parameter(fake_aws_request(rig->cloud, "DescribeImages", 0), "Filter.1.Value.1"),
        "ami-1");
    assert_string_equal(
        requirements_text(rig->objects, resolved(rig)->images.items[0].requirements),
        "kubernetes.io/arch in [amd64]");
}

static void a_reservation_drifts_when_deselected_but_not_as_it_ends(void **state)
{
    struct rig *rig = *state;

    put_class(rig, "", RESERVED);
    list_instances(rig);
    assert_string_equal(drift_of(rig, "reserved"), "none");
    put_class(rig, "", BY_NAME);
    assert_string_equal(drift_of(rig, "reserved"), "CapacityReservationDrift");
    assert_string_equal(drift_of(rig, "on-demand"), "none");

    put_class(rig, "", RESERVED);
    fake_aws_always(rig->cloud, "DescribeCapacityReservations", "{capacityReservationSet: []}");
    fake_platform_run(rig->fake, 3 * MINUTE_MS);
    assert_string_equal(drift_of(rig, "reserved"), "unsure");
}

static bool has_left(struct rig *rig)
{
    struct texts keys = {0};
    bool left = provider_left_reservation(
        &rig->aws->provider, &(struct node_claim){.provider_id = "aws:///us-west-2a/i-1"}, &keys);

    assert_true(!left || texts_contain(keys, "karpenter.k8s.aws/capacity-reservation-id"));
    return left;
}

static void describe_without_reservation(struct rig *rig, const char *instance_state)
{
    AUTO_FREE char *reply =
        xprintf("{reservationSet: [{instancesSet: [{instanceId: i-1, instanceState: {name: %s},"
                " placement: {availabilityZone: us-west-2a}, tagSet: [{key: 'eks:eks-cluster-name',"
                " value: test}, {key: karpenter.sh/nodepool, value: a},"
                " {key: karpenter.k8s.aws/ec2nodeclass, value: default}]}]}]}",
                instance_state);

    fake_aws_once(rig->cloud, "DescribeInstances", reply);
    list_instances(rig);
}

static void only_a_running_instance_is_seen_to_leave_its_reservation(void **state)
{
    struct rig *rig = *state;

    assert_false(has_left(rig));
    list_instances(rig);
    assert_false(has_left(rig));
    describe_without_reservation(rig, "pending");
    assert_false(has_left(rig));
    describe_without_reservation(rig, "running");
    assert_true(has_left(rig));
}

static void with_the_gate_off_a_reserved_instance_is_on_demand_and_does_not_drift(void **state)
{
    struct rig *rig = *state;

    rig->aws->options.reserved_capacity = false;
    put_class(rig, "", RESERVED);
    list_instances(rig);
    assert_int_equal(fake_aws_count(rig->cloud, "DescribeCapacityReservations"), 0);
    assert_string_equal(drift_of(rig, "reserved"), "none");
    assert_true(has_left(rig));
}

static void count_notice(void *context, const struct interruption *notice)
{
    assert_string_equal(notice->id, "capacity-block/i-1");
    ++*(int *)context;
}

static void a_block_that_no_class_selects_is_still_drained_before_it_ends(void **state)
{
    struct rig *rig = *state;
    int notices = 0;
    AUTO_FREE char *block =
        xprintf("{capacityReservationSet: [{capacityReservationId: cr-1, endDate: '%s',"
                " reservationType: capacity-block, instanceMatchCriteria: targeted}]}",
                time_format(platform_now_ms(&rig->fake->platform) + 45 * MINUTE_MS).text);

    fake_aws_always(rig->cloud, "DescribeCapacityReservations", block);
    fake_aws_always(rig->cloud, "ListInstanceProfiles", "{InstanceProfiles: []}");
    fake_aws_always(rig->cloud, "DescribeLaunchTemplates", "{launchTemplates: []}");
    fake_aws_always(rig->cloud, "DescribeInstanceStatus", "{instanceStatusSet: []}");
    rig->aws->provider.interruptions =
        (struct interruption_sink){.receive = count_notice, .context = &notices};
    provider_start(&rig->aws->provider);
    list_instances(rig);
    fake_platform_run(rig->fake, 4 * MINUTE_MS);
    assert_int_equal(notices, 0);
    fake_platform_run(rig->fake, 150 * SECOND_MS);
    assert_true(notices > 0);
}

static void a_placement_group_drifts_nodes_outside_it(void **state)
{
    struct rig *rig = *state;

    fake_aws_always(rig->cloud, "DescribePlacementGroups",
                    "{placementGroupSet: [{groupId: pg-1, groupName: a, strategy: partition,"
                    " partitionCount: 3}]}");
    put_class(rig, "", BY_NAME ", placementGroupSelector: {name: a}");
    list_instances(rig);
    assert_int_equal(resolved(rig)->placement_group.partitions, 3);
    assert_string_equal(drift(rig), "PlacementGroupDrift");
}

static void a_launch_template_is_pinned_to_a_version(void **state)
{
    static const char *const cases[][3] = {
        {"mine", "LaunchTemplateName.1", "2"},
        {"lt-team:$Latest", "LaunchTemplateName.1", "5"},
        {"lt-0123456789abcdef0:3", "LaunchTemplateId.1", "3"},
    };
    struct rig *rig = *state;

    fake_aws_always(rig->cloud, "DescribeSecurityGroups", "{securityGroupInfo: [{groupId: sg-9}]}");
    fake_aws_always(rig->cloud, "DescribeLaunchTemplates",
                    "{launchTemplates: [{launchTemplateId: lt-1, defaultVersionNumber: 2,"
                    " latestVersionNumber: 5}]}");
    list_instances(rig);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        put_class(rig,
                  arena_printf(&rig->objects->arena, "tenon.sh/launch-template: '%s'", cases[i][0]),
                  BY_NAME);
        assert_non_null(fake_aws_parameter(
            fake_aws_request(rig->cloud, "DescribeLaunchTemplates", -1), cases[i][1]));
        assert_string_equal(resolved(rig)->launch_template_id, "lt-1");
        assert_string_equal(resolved(rig)->launch_template_version, cases[i][2]);
        assert_string_equal(drift(rig), "none");
    }
    put_class(rig, "tenon.sh/launch-template: 'mine:6'", BY_NAME);
    assert_true(resolved(rig)->generation < rig->generation);
}

static void aliases_name_their_parameters(void **state)
{
    static const struct {
        const char *alias;
        uint32_t count;
        const char *last;
    } cases[] = {
        {"al2023@latest", 5, "eks/optimized-ami/1.32/amazon-linux-2023/arm64/nvidia/recommended"},
        {"al2023@v20250101", 5,
         "eks/optimized-ami/1.32/amazon-linux-2023/arm64/nvidia/"
         "amazon-eks-node-al2023-arm64-nvidia-1.32-v20250101"},
        {"al2@v1", 3, "eks/optimized-ami/1.32/amazon-linux-2-gpu/amazon-eks-gpu-node-1.32-v1"},
        {"bottlerocket@latest", 4, "bottlerocket/aws-k8s-1.32-nvidia/arm64/latest"},
        {"windows2022@latest", 1,
         "ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.32"},
    };
    SCOPED_ARENA(arena);
    struct error err;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct image_parameters found = {0};

        assert_ok(alias_parameters(cases[i].alias, "1.32", &arena, &found, &err), &err);
        assert_int_equal(found.count, cases[i].count);
        assert_string_equal(vec_last(&found).path,
                            arena_printf(&arena, "/aws/service/%s/image_id", cases[i].last));
    }
    assert_false(alias_parameters("al2@latest", "1.33", &arena, NULL, &err));
    assert_false(alias_parameters("windows2025@latest", "1.34", &arena, NULL, &err));
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(facts_come_from_the_cluster_and_eks),
        RIGGED(refresh_intervals_can_be_set),
        RIGGED(an_outage_keeps_the_selection),
        RIGGED(a_change_in_the_account_is_drift_once_it_is_seen_twice),
        RIGGED(a_new_leaders_first_answer_is_checked_against_the_status),
        RIGGED(a_preview_goes_by_its_first_answer),
        RIGGED(a_catalog_is_provisional_until_its_subnets_are_seen_twice),
        RIGGED(only_a_missing_parameter_drops_a_variant),
        RIGGED(a_custom_parameter_names_an_image),
        RIGGED(a_reservation_drifts_when_deselected_but_not_as_it_ends),
        RIGGED(only_a_running_instance_is_seen_to_leave_its_reservation),
        RIGGED(with_the_gate_off_a_reserved_instance_is_on_demand_and_does_not_drift),
        RIGGED(a_block_that_no_class_selects_is_still_drained_before_it_ends),
        RIGGED(a_placement_group_drifts_nodes_outside_it),
        RIGGED(a_launch_template_is_pinned_to_a_version),
        cmocka_unit_test(aliases_name_their_parameters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
