#include "cloud/aws/market/types.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "catalog/ec2_maker.h"
#include "cloud/aws/api/client.h"

#define MAX_FIGURE INT32_MAX /* keeps sums and products of a reply's figures from overflowing */

static int64_t figure(const struct json *parent, const char *path)
{
    int64_t number = aws_int(json_at(parent, path), 0);

    return number >= 0 && number <= MAX_FIGURE ? number : 0;
}

static int64_t thousandths(const struct json *parent, const char *path)
{
    double number = aws_number(json_at(parent, path), 0);

    return number >= 0 && number <= MAX_FIGURE ? llround(number * 1000) : 0;
}

static bool says(const struct json *parent, const char *path, const char *text)
{
    return text_equal(json_string(json_at(parent, path)), text);
}

static bool lists(const struct json *parent, const char *path, const char *text)
{
    JSON_EACH(item, json_at(parent, path))
        if (text_equal(json_string(item), text))
            return true;
    return false;
}

static const char *number_label(struct arena *arena, int64_t number)
{
    return arena_printf(arena, "%" PRId64, number);
}

/* "RTX PRO Server 6000" becomes rtx-pro-server-6000. NULL if no label can hold it. */
static const char *name_label(struct arena *arena, const struct json *name)
{
    char *label = arena_strdup_or_null(arena, json_string(name));

    for (char *c = label; c && *c; c++)
        *c = (char)(*c == ' ' ? '-' : tolower((unsigned char)*c));
    return label && label_value_is_valid(label) ? label : NULL;
}

/* In m7i-flex.large the category is m and the generation 7; in u-6tb1.metal they are u and 1. */
static void read_name(struct ec2_spec *spec, struct arena *arena)
{
    static const char digits[] = "0123456789";
    const char *dot = strchr(spec->name, '.');
    const char *family = arena_strndup(arena, spec->name, (size_t)(dot - spec->name));
    size_t letters = strspn(family, "abcdefghijklmnopqrstuvwxyz");
    const char *rest = family + letters;

    if (*rest == '-' && text_starts_with(rest + 1 + strspn(rest + 1, digits), "tb"))
        rest = strstr(rest, "tb") + 2;
    if (letters && isdigit((unsigned char)*rest)) {
        spec->labels[EC2_CATEGORY] = arena_strndup(arena, family, letters);
        spec->labels[EC2_GENERATION] = arena_strndup(arena, rest, strspn(rest, digits));
    }
    spec->labels[EC2_FAMILY] = family;
    spec->labels[EC2_SIZE] = dot + 1;
    spec->labels[EC2_CAPABILITY_FLEX] = strstr(family, "-flex") ? "true" : "false";
}

static void read_processor(const struct json *item, struct aws_type *type, struct arena *arena)
{
    struct ec2_spec *spec = &type->spec;
    const struct json *processor = json_get(item, "processorInfo");
    const char *hypervisor = name_label(arena, json_get(item, "hypervisor"));

    if (lists(processor, "supportedArchitectures", "x86_64"))
        spec->arch = "amd64";
    else if (lists(processor, "supportedArchitectures", "arm64"))
        spec->arch = "arm64";
    spec->vcpus = figure(item, "vCpuInfo.defaultVCpus");
    spec->memory_mib = figure(item, "memoryInfo.sizeInMiB");
    spec->labels[EC2_CPU] = number_label(arena, spec->vcpus);
    spec->labels[EC2_MEMORY] = number_label(arena, spec->memory_mib);
    spec->labels[EC2_CPU_MANUFACTURER] = name_label(arena, json_get(processor, "manufacturer"));
    spec->labels[EC2_CPU_CLOCK_SPEED] =
        number_label(arena, thousandths(processor, "sustainedClockSpeedInGhz"));
    spec->labels[EC2_HYPERVISOR] = hypervisor ? hypervisor : "";
    type->nested_virtualization = lists(processor, "supportedFeatures", "nested-virtualization");
}

static void read_network(const struct json *network, struct aws_type *type, struct arena *arena)
{
    struct ec2_spec *spec = &type->spec;
    int64_t megabits = 0;

    JSON_EACH(card, json_get(network, "networkCards")) {
        int64_t enis = figure(card, "maximumNetworkInterfaces");

        if (figure(card, "networkCardIndex") == figure(network, "defaultNetworkCardIndex"))
            spec->enis = enis;
        megabits += thousandths(card, "baselineBandwidthInGbps");
        vec_push_in(arena, &type->card_enis, enis);
    }
    spec->ipv4_per_eni = figure(network, "ipv4AddressesPerInterface");
    spec->resources[EC2_EFA] = (int32_t)figure(network, "efaInfo.maximumEfaInterfaces");
    spec->labels[EC2_NETWORK_BANDWIDTH] = megabits ? number_label(arena, megabits) : NULL;
    spec->labels[EC2_ENCRYPTION_IN_TRANSIT] =
        aws_is_true(json_get(network, "encryptionInTransitSupported")) ? "true" : "false";
    type->ena = !says(network, "enaSupport", "unsupported");
}

static void add_resource(struct ec2_spec *spec, enum ec2_resource resource, int64_t amount)
{
    spec->resources[resource] = (int32_t)MIN(spec->resources[resource] + amount, MAX_FIGURE);
}

static void read_gpus(const struct json *gpus, struct ec2_spec *spec, struct arena *arena)
{
    JSON_EACH(gpu, gpus) {
        const char *maker = name_label(arena, json_get(gpu, "manufacturer"));
        int64_t count = figure(gpu, "count");

        if (text_equal(maker, "nvidia"))
            add_resource(spec, EC2_NVIDIA_GPU, count);
        else if (text_equal(maker, "amd"))
            add_resource(spec, EC2_AMD_GPU, count);
        else if (text_equal(maker, "habana"))
            add_resource(spec, EC2_GAUDI, count);
        if (json_count(gpus) > 1)
            continue;
        spec->labels[EC2_GPU_MANUFACTURER] = maker;
        spec->labels[EC2_GPU_NAME] = name_label(arena, json_get(gpu, "name"));
        spec->labels[EC2_GPU_COUNT] = number_label(arena, count);
        spec->labels[EC2_GPU_MEMORY] = number_label(arena, figure(gpu, "memoryInfo.sizeInMiB"));
    }
}

static void read_accelerators(const struct json *item, struct ec2_spec *spec, struct arena *arena)
{
    const struct json *neurons = json_at(item, "neuronInfo.neuronDevices");
    const struct json *devices =
        neurons ? neurons : json_at(item, "inferenceAcceleratorInfo.accelerators");
    const struct json *device = json_first(devices);

    JSON_EACH(neuron, neurons) {
        add_resource(spec, EC2_NEURON, figure(neuron, "count"));
        add_resource(spec, EC2_NEURON_CORE,
                     figure(neuron, "count") * figure(neuron, "coreInfo.count"));
    }
    if (json_count(devices) != 1)
        return;
    spec->labels[EC2_ACCELERATOR_MANUFACTURER] =
        neurons ? "aws" : name_label(arena, json_get(device, "manufacturer"));
    spec->labels[EC2_ACCELERATOR_NAME] = name_label(arena, json_get(device, "name"));
    spec->labels[EC2_ACCELERATOR_COUNT] = number_label(arena, figure(device, "count"));
}

static void read_storage(const struct json *item, struct ec2_spec *spec, struct arena *arena)
{
    const struct json *ebs = json_get(item, "ebsInfo");
    int64_t megabits = figure(ebs, "ebsOptimizedInfo.maximumBandwidthInMbps");
    int64_t attachments = figure(ebs, "maximumEbsAttachments");

    /* The images put only NVMe disks into an array. */
    if (!says(item, "instanceStorageInfo.nvmeSupport", "unsupported"))
        spec->instance_store_gb = figure(item, "instanceStorageInfo.totalSizeInGB");
    if (spec->instance_store_gb)
        spec->labels[EC2_LOCAL_NVME] = number_label(arena, spec->instance_store_gb);
    if (megabits && says(ebs, "ebsOptimizedSupport", "default"))
        spec->labels[EC2_EBS_BANDWIDTH] = number_label(arena, megabits);

    /* A shared limit allows for one network interface, and the VPC CNI starts with two. */
    spec->ebs_slots = attachments > 1 ? attachments - says(ebs, "attachmentLimitType", "shared")
                                      : ec2_estimate_ebs_slots(spec);
}

struct aws_type *aws_type_read(const struct json *item, const struct ec2_spec *builtin,
                               struct arena *arena)
{
    const char *name = json_string_or(json_get(item, "instanceType"), "");

    if (!label_value_is_valid(name) || !strchr(name, '.'))
        return NULL;

    SCOPED_BUF(strategies);
    struct aws_type *type = ARENA_NEW(arena, struct aws_type);
    struct ec2_spec *spec = &type->spec;

    spec->name = arena_strdup(arena, name);
    read_name(spec, arena);
    read_processor(item, type, arena);
    read_network(json_get(item, "networkInfo"), type, arena);
    read_gpus(json_at(item, "gpuInfo.gpus"), spec, arena);
    read_accelerators(item, spec, arena);
    read_storage(item, spec, arena);
    type->on_demand = lists(item, "supportedUsageClasses", "on-demand");
    type->spot = lists(item, "supportedUsageClasses", "spot");
    JSON_EACH(strategy, json_at(item, "placementGroupInfo.supportedStrategies"))
        buf_printf(&strategies, "%s ", json_string_or(strategy, ""));
    type->placement_strategies = arena_strdup(arena, buf_text(&strategies));
    if (builtin) {
        spec->price = builtin->price;
        spec->resources[EC2_POD_ENI] = builtin->resources[EC2_POD_ENI];
        spec->labels[EC2_NETWORK_BANDWIDTH] = builtin->labels[EC2_NETWORK_BANDWIDTH];
    }
    return spec->arch && spec->vcpus && spec->memory_mib && spec->enis && spec->ipv4_per_eni ? type
                                                                                             : NULL;
}

struct aws_type *aws_type_assume(const struct ec2_spec *spec, struct arena *arena)
{
    struct aws_type *type = ARENA_NEW(arena, struct aws_type);

    *type = (struct aws_type){*spec, .on_demand = true, .spot = true, .ena = true};
    vec_push_in(arena, &type->card_enis, spec->enis);
    return type;
}

static bool has_interfaces(const struct aws_type *type, const struct json *interfaces)
{
    JSON_EACH(interface, interfaces) {
        int64_t card = figure(interface, "networkCardIndex");

        if (!type->ena || card >= type->card_enis.count ||
            figure(interface, "deviceIndex") >= type->card_enis.items[card])
            return false;
    }
    return true;
}

bool aws_type_suits(const struct aws_type *type, const struct ec2_class *class,
                    const struct json *spec, const char *strategy)
{
    const char *const *labels = type->spec.labels;

    /* AL2023 needs ARMv8.2, which the first Graviton lacks. */
    if (text_equal(class->family->name, "AL2023") && text_equal(labels[EC2_FAMILY], "a1"))
        return false;
    if (says(spec, "cpuOptions.nestedVirtualization", "enabled") && !type->nested_virtualization)
        return false;
    if (json_first(json_get(spec, "connectionTracking")) &&
        !text_equal(labels[EC2_HYPERVISOR], "nitro"))
        return false;
    if (strategy && type->placement_strategies && !strstr(type->placement_strategies, strategy))
        return false;

    /* The primary address takes one of an interface's slots. */
    return figure(spec, "ipPrefixCount") < type->spec.ipv4_per_eni &&
           has_interfaces(type, json_get(spec, "networkInterfaces")) &&
           ec2_suits_class(class, &type->spec);
}
