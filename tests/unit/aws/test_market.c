/* Catalogs from a scripted EC2 and Pricing, on simulated time. */
#include <string.h>

#include "base/text.h"
#include "cloud/aws/market/market.h"
#include "model/names.h"
#include "support/decoding.h"
#include "support/fake_aws.h"

#define KEY "karpenter.k8s.aws/EC2NodeClass/default"
#define MIB (INT64_C(1) << 20)

#define TYPE(name, arch, more)                                                                   \
    "{instanceType: " name ", hypervisor: nitro, supportedUsageClasses: [on-demand, spot], "     \
    "processorInfo: {supportedArchitectures: [" arch "]}, vCpuInfo: {defaultVCpus: 2}, "         \
    "memoryInfo: {sizeInMiB: 8192}, networkInfo: {ipv4AddressesPerInterface: 10, networkCards: " \
    "[{maximumNetworkInterfaces: 3, baselineBandwidthInGbps: 1.5}]}" more "}"
#define M5 TYPE("m5.large", "x86_64", ", placementGroupInfo: {supportedStrategies: [partition]}")
#define M6G TYPE("m6g.large", "arm64", "")
#define NOVEL                                                                              \
    TYPE("z12x-flex.large", "x86_64",                                                      \
         ", gpuInfo: {gpus: [{name: Big One, manufacturer: NVIDIA, count: 2}]}, ebsInfo: " \
         "{maximumEbsAttachments: 27, attachmentLimitType: shared}")
#define OFFERED(type, zone) "{instanceType: " type ", location: us-west-2" zone "}"
#define SPOT(zone, price, day)                                                               \
    "{instanceType: m5.large, availabilityZone: us-west-2" zone ", spotPrice: '" price "', " \
    "timestamp: '2026-05-" day "T00:00:00Z'}"
#define PRODUCT(type, price)                                                            \
    "'{\"product\": {\"attributes\": {\"instanceType\": \"" type                        \
    "\"}}, \"terms\": {\"OnDemand\": "                                                  \
    "{\"a.b\": {\"priceDimensions\": {\"a.b.c\": {\"pricePerUnit\": {\"USD\": \"" price \
    "\"}}}}}}}'"

struct rig {
    struct decoding *t;
    struct fake_platform *fake;
    struct fake_aws *cloud;
    struct aws aws;
    struct aws_class class;
    struct aws_resolved resolved;
    int published;
};

static void on_catalog(void *context, const struct catalog *catalog)
{
    struct rig *rig = context;

    assert_ptr_equal(catalog, rig->class.catalog);
    rig->published++;
}

static void set_class(struct rig *rig, const char *spec)
{
    struct node_class *class = ARENA_NEW(&rig->t->arena, struct node_class);

    *class = (struct node_class){{.name = KEY, .uid = "u"}, "default", ++rig->resolved.generation};
    class->json = decoding_json(rig->t, arena_printf(&rig->t->arena, "{spec: %s}", spec));
    rig->class.object = class;
}

static int setup(void **state)
{
    struct rig *rig = test_calloc(1, sizeof(*rig));
    struct aws_resolved *resolved = &rig->resolved;

    decoding_setup((void **)&rig->t);
    rig->fake = fake_platform_new(1);
    rig->cloud = fake_aws_new(rig->fake);
    rig->aws = (struct aws){
        .provider = {.handler = {on_catalog}, .context = rig},
        .options = {.reserved_capacity = true, .vm_memory_overhead_percent = 0.075},
        .platform = &rig->fake->platform,
        .interner = &rig->t->interner,
    };
    rig->class.resolved = resolved;
    set_class(rig, "{}");
    map_put(&rig->aws.classes, KEY, &rig->class);
    vec_push_in(&resolved->arena, &resolved->subnets,
                (struct aws_subnet){"subnet-b", "us-west-2b", "usw2-az1"});
    vec_push_in(&resolved->arena, &resolved->subnets,
                (struct aws_subnet){"subnet-a1", "us-west-2a", "usw2-az2"});
    vec_push_in(&resolved->arena, &resolved->subnets,
                (struct aws_subnet){"subnet-a2", "us-west-2a", "usw2-az2"});
    vec_push_in(&resolved->arena, &resolved->images, (struct aws_image){"ami-1"});
    fake_aws_always(rig->cloud, "DescribeInstanceTypes",
                    "{instanceTypeSet: [" M5 ", " M6G ", " NOVEL ", {instanceType: vague.large}]}");
    fake_aws_always(
        rig->cloud, "DescribeInstanceTypeOfferings",
        "{instanceTypeOfferingSet: [" OFFERED("m5.large", "a") ", " OFFERED(
            "m5.large", "b") ", " OFFERED("m5.large",
                                          "c") ", " OFFERED("m6g.large",
                                                            "a") ", " OFFERED("z12x-flex.large",
                                                                              "a") "]}");
    fake_aws_always(rig->cloud, "DescribeSpotPriceHistory",
                    "{spotPriceHistorySet: [" SPOT("a", "0.03", "20") ", " SPOT(
                        "a", "0.09", "10") ", " SPOT("b", "0.04", "20") "]}");
    fake_aws_always(rig->cloud, "GetProducts",
                    "{PriceList: [" PRODUCT("m5.large", "0.11") ", " PRODUCT("z12x-flex.large",
                                                                             "0.0") ", junk]}");
    *state = rig;
    return 0;
}

static int teardown(void **state)
{
    struct rig *rig = *state;

    aws_market_free(rig->aws.market);
    aws_client_free(rig->aws.client);
    object_release(rig->class.catalog);
    map_done(&rig->aws.classes);
    arena_done(&rig->resolved.arena);
    fake_aws_free(rig->cloud);
    fake_platform_free(rig->fake);
    decoding_teardown((void **)&rig->t);
    test_free(rig);
    return 0;
}

/* Announces the class, as its resolver does each minute. */
static void resolve(struct rig *rig)
{
    if (!rig->aws.market) {
        rig->aws.client = fake_aws_client(rig->cloud);
        rig->aws.market = aws_market_new(&rig->aws);
    }
    aws_market_class_resolved(rig->aws.market, &rig->class);
    fake_platform_run(rig->fake, SECOND_MS);
}

static const struct instance_type *type_of(struct rig *rig, const char *name)
{
    return catalog_find(rig->class.catalog, decoding_atom(rig->t, name));
}

/* The available offerings of default tenancy: "a/spot=0.03 b/reserved*2". */
static const char *on_sale(struct rig *rig, const char *name)
{
    SCOPED_BUF(text);
    const struct instance_type *type = type_of(rig, name);

    if (!type)
        return "unlisted";
    VEC_EACH(offering, &type->offerings) {
        const struct labels *labels = offering->labels;

        if (!offering->available ||
            !text_equal(labels_get_text(labels, LABEL_EC2_TENANCY), "default"))
            continue;
        buf_separate(&text, " ");
        buf_printf(&text, "%s/%s", strchr(labels_get_text(labels, LABEL_ZONE), '2') + 1,
                   labels_get_text(labels, LABEL_CAPACITY_TYPE));
        if (offering->available == UNLIMITED)
            buf_printf(&text, "=%g", offering->price);
        else
            buf_printf(&text, "*%u", offering->available);
    }
    return arena_strdup(&rig->t->arena, buf_text(&text));
}

#define ALL_OF_M5 "a/on-demand=0.11 a/spot=0.03 b/on-demand=0.11 b/spot=0.04"

static const struct node_claim *spot_claim(struct rig *rig, const char *zones)
{
    return decoded(rig->t, KIND_NODE_CLAIM,
                   "{metadata: {name: c, labels: {" LABEL_INSTANCE_TYPE ": m5.large, " LABEL_ZONE
                   ": us-west-2a, " LABEL_CAPACITY_TYPE ": spot}}, status: {imageID: ami-1},"
                   " spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: "
                   "default}, requirements: ["
                   "{key: " LABEL_CAPACITY_TYPE ", operator: In, values: [spot]}, {key: " LABEL_ZONE
                   ", operator: In, values: [%s]}]}}",
                   zones);
}

static void types_zones_and_prices_come_from_aws(void **state)
{
    struct rig *rig = *state;

    fake_aws_once(rig->cloud, "DescribeInstanceTypes", "{instanceTypeSet: [" M5 "], nextToken: a}");
    fake_aws_once(rig->cloud, "DescribeInstanceTypes", "{instanceTypeSet: [], nextToken: b}");
    fake_aws_once(rig->cloud, "DescribeInstanceTypes", "{instanceTypeSet: [" M6G ", " NOVEL "]}");
    resolve(rig);
    assert_int_equal(rig->published, 1);
    assert_string_equal(on_sale(rig, "m5.large"), ALL_OF_M5);
    assert_string_equal(on_sale(rig, "m6g.large"), "a/on-demand=0.077"); /* the built-in price */
    assert_string_equal(on_sale(rig, "z12x-flex.large"), "");
    assert_string_equal(on_sale(rig, "c5.large"), "unlisted");
    assert_false(rig->class.catalog->spot_prices_assumed || rig->class.catalog->provisional);

    const struct instance_type *novel = type_of(rig, "z12x-flex.large");
    static const char *const labels[][2] = {
        {"category", "z"},       {"generation", "12"},          {"capability-flex", "true"},
        {"gpu-name", "big-one"}, {"network-bandwidth", "1500"},
    };

    for (size_t i = 0; i < LENGTH(labels); i++)
        assert_string_equal(
            labels_get_text(novel->labels, LOG_VALUE(EC2_INSTANCE_LABEL_PREFIX "%s", labels[i][0])),
            labels[i][1]);
    assert_contains(resources_text(rig->t, novel->allocatable), "nvidia.com/gpu=2 pods=29");
    assert_int_equal(novel->volume_limit, 25);
    assert_string_equal(labels_get_text(novel->offerings.items->labels, LABEL_EC2_ZONE_ID),
                        "usw2-az2");

    struct aws_subnet first = rig->resolved.subnets.items[0];

    rig->resolved.subnets.items[0] = rig->resolved.subnets.items[2];
    rig->resolved.subnets.items[2] = first;
    resolve(rig);
    assert_int_equal(rig->published, 1);
}

static void the_table_stands_in_until_aws_answers(void **state)
{
    static const char *const actions[] = {"DescribeInstanceTypes", "DescribeInstanceTypeOfferings",
                                          "DescribeSpotPriceHistory", "GetProducts"};
    struct rig *rig = *state;

    for (size_t i = 0; i < LENGTH(actions); i++)
        fake_aws_once_refuse(rig->cloud, actions[i], 403, "AccessDenied");
    resolve(rig);
    assert_string_equal(on_sale(rig, "c5.large"),
                        "a/on-demand=0.085 a/spot=0.034 b/on-demand=0.085 b/spot=0.034");
    assert_string_equal(on_sale(rig, "a1.large"), "unlisted");
    assert_true(rig->class.catalog->spot_prices_assumed && rig->class.catalog->provisional);

    fake_platform_run(rig->fake, MINUTE_MS);
    assert_string_equal(on_sale(rig, "m5.large"), ALL_OF_M5);
    assert_string_equal(on_sale(rig, "vague.large"), "unlisted");
    assert_false(rig->class.catalog->provisional);
}

static void a_bad_refresh_keeps_the_last_list(void **state)
{
    struct rig *rig = *state;

    resolve(rig);
    fake_aws_once(rig->cloud, "DescribeInstanceTypes",
                  "{instanceTypeSet: [" M6G "], nextToken: a}");
    fake_aws_always_refuse(rig->cloud, "DescribeInstanceTypes", 400, "InvalidPaginationToken");
    fake_aws_always(rig->cloud, "DescribeInstanceTypeOfferings",
                    "{instanceTypeOfferingSet: [" OFFERED("m6g.large", "a") "]}");
    fake_aws_always(rig->cloud, "DescribeSpotPriceHistory", "{}");
    fake_aws_always(rig->cloud, "GetProducts", "{PriceList: []}");
    fake_platform_run(rig->fake, 13 * HOUR_MS);
    assert_in_range(fake_aws_count(rig->cloud, "DescribeInstanceTypes"), 4, 20);
    assert_int_equal(rig->published, 1);

    fake_aws_always(rig->cloud, "DescribeSpotPriceHistory",
                    "{spotPriceHistorySet: [" SPOT("b", "0.05", "21") "]}");
    fake_platform_run(rig->fake, 15 * MINUTE_MS);
    assert_string_equal(on_sale(rig, "m5.large"), "a/on-demand=0.11 b/on-demand=0.11 b/spot=0.05");
}

static void never_answer(void *context, const struct fake_aws_request *request,
                         struct fake_exchange *exchange)
{
}

static void silent_pricing_holds_up_launches_only_briefly(void **state)
{
    struct rig *rig = *state;

    fake_aws_handle(rig->cloud, "GetProducts", never_answer, NULL);
    resolve(rig);
    assert_null(rig->class.catalog);
    fake_platform_run(rig->fake, 20 * SECOND_MS);
    assert_contains(on_sale(rig, "m5.large"), "a/on-demand=0.096 a/spot=0.03");
}

static void assert_pricing_is_skipped(struct rig *rig)
{
    resolve(rig);
    assert_contains(on_sale(rig, "m5.large"), "a/on-demand=0.096 a/spot=0.03");
    assert_int_equal(fake_aws_count(rig->cloud, "GetProducts"), 0);
}

static void an_isolated_vpc_has_no_pricing(void **state)
{
    struct rig *rig = *state;

    rig->aws.options.isolated_vpc = true;
    assert_pricing_is_skipped(rig);
}

static void govcloud_has_no_pricing(void **state)
{
    struct rig *rig = *state;

    json_set_string(rig->cloud->environment, "AWS_REGION", "us-gov-west-1");
    assert_pricing_is_skipped(rig);
}

static void the_class_narrows_the_types(void **state)
{
    struct rig *rig = *state;
    const struct atom *amd64 = decoding_atom(rig->t, "amd64");
    struct requirement arch = requirement_in(&rig->t->arena, KNOWN(LABEL_ARCH), &amd64, 1);
    static const char *const beyond_m5[] = {
        "{cpuOptions: {nestedVirtualization: enabled}}",
        "{ipPrefixCount: 10}",
        "{networkInterfaces: [{networkCardIndex: 1, deviceIndex: 0}]}",
        "{networkInterfaces: [{networkCardIndex: 0, deviceIndex: 3}]}",
        "{networkInterfaces: [{networkCardIndex: 0, deviceIndex: 1, interfaceType: efa-only}]}",
    };

    rig->resolved.images.items[0].requirements = (struct requirements){&arch, 1};
    resolve(rig);
    assert_string_equal(on_sale(rig, "m6g.large"), "");
    for (size_t i = 0; i < LENGTH(beyond_m5); i++) {
        set_class(rig, beyond_m5[i]);
        resolve(rig);
        assert_string_equal(on_sale(rig, "m5.large"), "unlisted");
    }
    set_class(rig, "{amiFamily: Windows2022, ipPrefixCount: 9}");
    resolve(rig);
    assert_string_equal(
        labels_get_text(type_of(rig, "m5.large")->labels, "node.kubernetes.io/windows-build"),
        "10.0.20348");

    set_class(rig, "{}");
    rig->resolved.placement_group = (struct aws_placement_group){"pg-1", "g", "partition", 3};
    resolve(rig);

    const struct instance_type *m5 = type_of(rig, "m5.large");

    assert_string_equal(on_sale(rig, "m6g.large"), "unlisted");
    assert_string_equal(labels_get_text(m5->labels, LABEL_EC2_PLACEMENT_GROUP), "pg-1");
    assert_string_equal(labels_get_text(m5->offerings.items[2].labels, LABEL_EC2_PARTITION), "3");
    assert_int_equal(m5->offerings.count, 24);

    rig->resolved.launch_template_id = "lt-1";
    resolve(rig);
    assert_int_equal(type_of(rig, "m5.large")->offerings.count, 4);
}

static void shortages_last_three_minutes(void **state)
{
    struct rig *rig = *state;

    resolve(rig);

    struct aws_market *market = rig->aws.market;

    aws_market_lacks_offering(market, "m5.large", "us-west-2b", "on-demand");
    aws_market_lacks_addresses(market, "subnet-a1");
    aws_market_publish(market);
    assert_string_equal(on_sale(rig, "m5.large"), "a/on-demand=0.11 a/spot=0.03 b/spot=0.04");
    assert_false(aws_market_subnet_usable(market, "subnet-a1"));

    fake_platform_run(rig->fake, MINUTE_MS);
    aws_market_lacks_addresses(market, "subnet-a2");
    aws_market_lacks_spot(market);
    aws_market_publish(market);
    assert_string_equal(on_sale(rig, "m5.large"), "");
    fake_platform_run(rig->fake, 2 * MINUTE_MS);
    assert_string_equal(on_sale(rig, "m5.large"), "a/on-demand=0.11 b/on-demand=0.11");
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_string_equal(on_sale(rig, "m5.large"), ALL_OF_M5);
}

static void a_reclaimed_offering_rests_longer_if_there_is_another(void **state)
{
    struct rig *rig = *state;
    static const struct {
        const char *zones;
        int64_t rest_ms;
    } cases[] = {{"us-west-2a, us-west-2b", INTERRUPTED_MS}, {"us-west-2a", SHORTAGE_MS}};

    resolve(rig);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        aws_market_interrupted(rig->aws.market, spot_claim(rig, cases[i].zones));
        fake_platform_run(rig->fake, cases[i].rest_ms - 1);
        assert_string_equal(on_sale(rig, "m5.large"),
                            "a/on-demand=0.11 b/on-demand=0.11 b/spot=0.04");
        fake_platform_run(rig->fake, 1);
        assert_string_equal(on_sale(rig, "m5.large"), ALL_OF_M5);
    }
}

static void reservations_count_down(void **state)
{
    struct rig *rig = *state;
    struct aws_resolved *resolved = &rig->resolved;

    vec_push_in(&resolved->arena, &resolved->reservations,
                (struct aws_reservation){"cr-1", "m5.large", "us-west-2b", "capacity-block", 3,
                                         FAKE_EPOCH_MS + HOUR_MS});
    resolve(rig);
    assert_string_equal(on_sale(rig, "m5.large"), ALL_OF_M5 " b/reserved*3");

    aws_market_took_reservation(rig->aws.market, "cr-1");
    aws_market_took_reservation(rig->aws.market, "cr-1");
    resolved->reservations.items[0].available = 2; /* EC2 has counted one of them */
    resolve(rig);
    assert_string_equal(on_sale(rig, "m5.large"), ALL_OF_M5 " b/reserved*1");
    fake_platform_run(rig->fake, SHORTAGE_MS);
    assert_string_equal(on_sale(rig, "m5.large"), ALL_OF_M5 " b/reserved*2");

    aws_market_lacks_reservation(rig->aws.market, "cr-1");
    aws_market_publish(rig->aws.market);
    assert_string_equal(on_sale(rig, "m5.large"), ALL_OF_M5);
    fake_platform_run(rig->fake, SHORTAGE_MS);
    assert_contains(on_sale(rig, "m5.large"), "reserved");

    fake_platform_run(rig->fake, 15 * MINUTE_MS);
    resolve(rig);
    assert_string_equal(on_sale(rig, "m5.large"), ALL_OF_M5);
}

static int64_t memory_mib_after_seeing(struct rig *rig, const char *memory)
{
    aws_market_node_seen(rig->aws.market, spot_claim(rig, "us-west-2a"),
                         decoded(rig->t, KIND_NODE,
                                 "{metadata: {name: node}, status: {capacity: {memory: %s}}}",
                                 memory));
    fake_platform_run(rig->fake, SECOND_MS);
    return resources_get(type_of(rig, "m5.large")->capacity, KNOWN(RESOURCE_MEMORY)) / MIB;
}

static void real_nodes_correct_the_memory_of_their_image(void **state)
{
    struct rig *rig = *state;

    resolve(rig);
    assert_int_equal(memory_mib_after_seeing(rig, "1Gi"), 7577);
    assert_int_equal(memory_mib_after_seeing(rig, "9Gi"), 7577);
    assert_int_equal(memory_mib_after_seeing(rig, "7800Mi"), 7800);
    assert_int_equal(memory_mib_after_seeing(rig, "7700Mi"), 7700);
    assert_int_equal(memory_mib_after_seeing(rig, "7800Mi"), 7700);
    assert_int_equal(resources_get(type_of(rig, "m5.large")->allocatable, KNOWN(RESOURCE_MEMORY)),
                     (7700 - 574 - 100) * MIB);

    rig->resolved.images.items[0].id = "ami-2";
    resolve(rig);
    assert_int_equal(memory_mib_after_seeing(rig, "7600Mi"), 7577);
}

#define MARKET_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MARKET_TEST(types_zones_and_prices_come_from_aws),
        MARKET_TEST(the_table_stands_in_until_aws_answers),
        MARKET_TEST(a_bad_refresh_keeps_the_last_list),
        MARKET_TEST(silent_pricing_holds_up_launches_only_briefly),
        MARKET_TEST(an_isolated_vpc_has_no_pricing),
        MARKET_TEST(govcloud_has_no_pricing),
        MARKET_TEST(the_class_narrows_the_types),
        MARKET_TEST(shortages_last_three_minutes),
        MARKET_TEST(a_reclaimed_offering_rests_longer_if_there_is_another),
        MARKET_TEST(reservations_count_down),
        MARKET_TEST(real_nodes_correct_the_memory_of_their_image),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
