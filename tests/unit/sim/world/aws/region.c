/* What the region sells, and what a class selects in it. Only the image ever changes. */
#include "base/text.h"
#include "sim/world/aws/account.h"

const struct machine_type MACHINE_TYPES[ACCOUNT_TYPES] = {
    {"c5.large", 2, 4096, 1930, 3, 10, 0.085},
    {"m5.large", 2, 8192, 1930, 3, 10, 0.096},
    {"c5.xlarge", 4, 8192, 3920, 4, 15, 0.17},
};

const char *const MACHINE_ZONES[ACCOUNT_ZONES] = {"us-west-2a", "us-west-2b", "us-west-2c"};
const char *const SECURITY_GROUPS[ACCOUNT_GROUPS] = {"sg-1", "sg-2"};

const char *region_image(struct account *account)
{
    return arena_printf(account->arena, "ami-%u", account->release);
}

double region_price(const struct machine_type *type, uint32_t zone, bool spot)
{
    return spot ? type->price * (0.4 + 0.01 * zone) : type->price;
}

/* A list may lack an item, but only once: twice could not be told from a change. */
static struct account_reply
reply_with_list(struct account *account, const struct fake_aws_request *request, struct json *reply)
{
    struct json *list = json_first(reply);
    struct json *lost = json_first(list);
    bool shorten = !json_is_true(json_get(account->shortened, request->action)) &&
                   world_chance(account->world, account->weather.short_lists);

    if (account_is_blind(account)) {
        json_free(json_detach(reply, list));
        return reply_with(reply);
    }
    if (shorten) {
        json_set_bool(account->shortened, request->action, true);
        world_count(account->world, "AWS fault: short lists", 1);
        for (uint64_t i = rng_below(&account->world->rng, json_count(list)); i > 0; i--)
            lost = json_next(lost);
        json_free(json_detach(list, lost));
    }
    return reply_with(reply);
}

struct account_reply ec2_describe_types(struct account *account,
                                        const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();

    for (const struct machine_type *type = MACHINE_TYPES; type < MACHINE_TYPES + ACCOUNT_TYPES;
         type++) {
        struct json *item = account_add_item(reply, "instanceTypeSet");

        json_set_string(item, "instanceType", type->name);
        json_append(json_ensure_array(item, "processorInfo.supportedArchitectures"),
                    json_new_string("x86_64"));
        json_append(json_ensure_array(item, "supportedUsageClasses"), json_new_string("on-demand"));
        json_append(json_get(item, "supportedUsageClasses"), json_new_string("spot"));
        json_set_int(json_ensure_object(item, "vCpuInfo"), "defaultVCpus", type->cpus);
        json_set_int(json_ensure_object(item, "memoryInfo"), "sizeInMiB", type->memory_mib);
        json_set_int(account_add_item(item, "networkInfo.networkCards"), "maximumNetworkInterfaces",
                     type->interfaces);
        json_set_int(json_get(item, "networkInfo"), "ipv4AddressesPerInterface", type->addresses);
    }
    return reply_with(reply);
}

struct account_reply ec2_describe_offerings(struct account *account,
                                            const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();

    for (uint32_t i = 0; i < ACCOUNT_TYPES * ACCOUNT_ZONES; i++) {
        struct json *item = account_add_item(reply, "instanceTypeOfferingSet");

        json_set_string(item, "instanceType", MACHINE_TYPES[i / ACCOUNT_ZONES].name);
        json_set_string(item, "location", MACHINE_ZONES[i % ACCOUNT_ZONES]);
    }
    return reply_with(reply);
}

struct account_reply ec2_describe_spot_prices(struct account *account,
                                              const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();

    for (uint32_t i = 0; i < ACCOUNT_TYPES * ACCOUNT_ZONES; i++) {
        const struct machine_type *type = &MACHINE_TYPES[i / ACCOUNT_ZONES];
        struct json *item = account_add_item(reply, "spotPriceHistorySet");

        json_set_string(item, "instanceType", type->name);
        json_set_string(item, "availabilityZone", MACHINE_ZONES[i % ACCOUNT_ZONES]);
        json_set_string(item, "timestamp", account_time(account, 0).text);
        json_set_number(item, "spotPrice", region_price(type, i % ACCOUNT_ZONES, true));
    }
    return reply_with(reply);
}

struct account_reply ec2_describe_subnets(struct account *account,
                                          const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();

    for (uint32_t zone = 0; zone < ACCOUNT_ZONES; zone++) {
        struct json *item = account_add_item(reply, "subnetSet");

        json_set_string(item, "subnetId", LOG_VALUE("subnet-%u", zone));
        json_set_string(item, "availabilityZone", MACHINE_ZONES[zone]);
        json_set_int(item, "availableIpAddressCount", 8000);
    }
    return reply_with_list(account, request, reply);
}

struct account_reply ec2_describe_groups(struct account *account,
                                         const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();

    for (uint32_t i = 0; i < ACCOUNT_GROUPS; i++)
        json_set_string(account_add_item(reply, "securityGroupInfo"), "groupId",
                        SECURITY_GROUPS[i]);
    return reply_with_list(account, request, reply);
}

struct account_reply ec2_describe_images(struct account *account,
                                         const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();
    struct json *item = account_add_item(reply, "imagesSet");

    json_set_string(item, "imageId", fake_aws_parameter(request, "Filter.1.Value.1"));
    json_set_string(item, "architecture", "x86_64");
    return reply_with_list(account, request, reply);
}

struct account_reply ssm_get_parameter(struct account *account,
                                       const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();

    json_set_string(json_ensure_object(reply, "Parameter"), "Value", region_image(account));
    return reply_with(reply);
}

struct account_reply eks_describe_cluster(struct account *account,
                                          const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();
    struct json *cluster = json_ensure_object(reply, "cluster");

    json_set_string(cluster, "endpoint", TESTBED_SERVER);
    json_set_string(cluster, "version", "1.34");
    json_set_string(json_ensure_object(cluster, "kubernetesNetworkConfig"), "serviceIpv4Cidr",
                    "10.100.0.0/16");
    return reply_with(reply);
}
