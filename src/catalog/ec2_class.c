#include "catalog/ec2_class.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "codec/parts.h"
#include "model/names.h"

#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)
#define GB INT64_C(1000000000)
#define DEFAULT_MEMORY_OVERHEAD 0.075
#define GRAVITON_RESERVED_MIB 64
#define WINDOWS_MAX_PODS 110

#define WINDOWS(year, build)                                                \
    {                                                                       \
        "Windows" year, "/dev/sda1", build, 50, 1, .reserves_by_pods = true \
    }

/* The first is the default. */
static const struct ami_family families[] = {
    {"AL2023", "/dev/xvda", NULL, 20, 1},
    {"AL2", "/dev/xvda", NULL, 20, 1},
    {"Bottlerocket", "/dev/xvdb", NULL, 20, 2, .reserves_by_pods = true,
     .ignores_pods_per_core = true},
    WINDOWS("2019", "10.0.17763"),
    WINDOWS("2022", "10.0.20348"),
    WINDOWS("2025", "10.0.26100"),
    {"Custom", NULL, NULL, 20, 1},
};

const struct ami_family *ec2_family_find(const char *name)
{
    size_t length = strcspn(name, "@");

    for (size_t i = 0; i < LENGTH(families); i++)
        if (strncasecmp(families[i].name, name, length) == 0 && !families[i].name[length])
            return &families[i];
    return NULL;
}

const char *ec2_family_name(const struct json *spec)
{
    const char *name = json_string(json_get(spec, "amiFamily"));

    JSON_EACH(term, json_get(spec, "amiSelectorTerms"))
        if (!name)
            name = json_string(json_get(term, "alias"));

    const struct ami_family *family = name ? ec2_family_find(name) : NULL;

    return family ? family->name : "Custom";
}

static const struct ami_family *read_family(struct decoder *d, const struct json *spec)
{
    const struct json *parent = spec;
    const char *key = "amiFamily";

    JSON_EACH(term, field_objects(d, spec, "amiSelectorTerms")) {
        if (!field_string(d, parent, key, NULL)) {
            parent = term;
            key = "alias";
        }
    }

    const char *name = field_string(d, parent, key, families[0].name);
    const struct ami_family *family = ec2_family_find(name);

    if (family)
        return family;
    field_objection(d, parent, key, "unknown AMI family \"%.64s\"", name);
    return &families[0];
}

static int64_t read_amount(struct decoder *d, const struct json *value, const struct atom *name)
{
    return quantity_round(value_quantity(d, value), name);
}

static struct resources read_reserved(struct decoder *d, const struct json *reserved)
{
    const struct atom *names[] = {KNOWN(RESOURCE_CPU), KNOWN(RESOURCE_MEMORY),
                                  KNOWN(RESOURCE_STORAGE)};
    struct resource items[LENGTH(names)];
    size_t count = 0;

    for (size_t i = 0; i < LENGTH(names); i++) {
        const struct json *value = json_get(reserved, names[i]->text);

        if (json_type(value) != JSON_NULL)
            items[count++] = (struct resource){names[i], read_amount(d, value, names[i])};
    }
    return resources_make(d->arena, items, count);
}

static struct eviction_threshold read_threshold(struct decoder *d, const struct json *value,
                                                struct eviction_threshold fallback)
{
    const char *text = json_string_or(value, "");
    char *end = NULL;

    if (json_type(value) == JSON_NULL)
        return fallback;
    if (!text_ends_with(text, "%"))
        return (struct eviction_threshold){.bytes = read_amount(d, value, KNOWN(RESOURCE_MEMORY))};

    double percent = strtod(text, &end);

    if (end == text || !text_equal(end, "%") || !(percent >= 0 && percent <= 100))
        field_objection(d, value, NULL, "must be from 0%% to 100%%");

    /* To the kubelet, 100% turns the signal off. */
    return (struct eviction_threshold){.percent = percent < 100 ? percent : 0};
}

static void read_kubelet(struct decoder *d, const struct json *kubelet, struct ec2_class *class)
{
    const struct json *eviction = field_object(d, kubelet, "evictionHard");

    class->max_pods = field_int_within(d, kubelet, "maxPods", -1, 0, INT32_MAX);
    class->pods_per_core = field_int_within(d, kubelet, "podsPerCore", 0, 0, INT32_MAX);
    class->kube_reserved = read_reserved(d, field_object(d, kubelet, "kubeReserved"));
    class->system_reserved = read_reserved(d, field_object(d, kubelet, "systemReserved"));
    class->memory_eviction = read_threshold(d, json_get(eviction, "memory.available"),
                                            (struct eviction_threshold){.bytes = 100 * MIB});
    class->storage_eviction = read_threshold(d, json_get(eviction, "nodefs.available"),
                                             (struct eviction_threshold){.percent = 10});
}

/* A disk marked as the root volume holds pods' data; failing that, the family's usual one. */
static void read_disks(struct decoder *d, const struct json *mappings, struct ec2_class *class)
{
    const char *device = class->family->data_device;
    const struct json *size = NULL;

    JSON_EACH(mapping, mappings) {
        const struct json *own_size = json_get(field_object(d, mapping, "ebs"), "volumeSize");
        bool root = own_size && field_bool(d, mapping, "rootVolume");

        if (root || !device || text_equal(field_string(d, mapping, "deviceName", NULL), device))
            size = own_size;
        if (root)
            break;
    }
    class->disks = MAX(class->family->disks, (int64_t)json_count(mappings));
    class->data_bytes = json_type(size) == JSON_NULL
                            ? class->family->data_gib * GIB
                            : read_amount(d, size, KNOWN(RESOURCE_STORAGE));
}

static void read_interfaces(struct decoder *d, const struct json *interfaces,
                            struct ec2_class *class)
{
    class->efa_interfaces = json_first(interfaces) ? 0 : -1;
    JSON_EACH(interface, interfaces) {
        if (text_equal(field_string(d, interface, "interfaceType", NULL), "efa-only")) {
            class->efa_interfaces++;
            class->efa_on_default_card += !field_int(d, interface, "networkCardIndex", 0);
        }
    }
}

bool ec2_class_read(const struct json *object, struct arena *arena, struct ec2_class *out,
                    struct error *err)
{
    static const char *const store_policies[] = {"RAID0", NULL};
    SCOPED_ARENA(scratch);
    struct decoder d = {.root = object, .arena = arena, .scratch = &scratch};
    const struct json *spec = field_object(&d, object, "spec");

    *out = (struct ec2_class){.memory_overhead = DEFAULT_MEMORY_OVERHEAD};
    out->family = read_family(&d, spec);
    out->raid0 = field_choice(&d, spec, "instanceStorePolicy", store_policies, -1) == 0;
    read_kubelet(&d, field_object(&d, spec, "kubelet"), out);
    read_disks(&d, field_objects(&d, spec, "blockDeviceMappings"), out);
    read_interfaces(&d, field_objects(&d, spec, "networkInterfaces"), out);
    return decoder_check(&d, err);
}

/* Each interface keeps one address for itself; two pods use the host's network. */
static int64_t pods_by_addresses(const struct ec2_class *class, const struct ec2_spec *spec,
                                 int64_t reserved_enis)
{
    int64_t enis = spec->enis - reserved_enis - class->efa_on_default_card;

    return enis > 0 ? MIN(enis * (spec->ipv4_per_eni - 1) + 2, INT32_MAX) : 0;
}

static int64_t pod_limit(const struct ec2_class *class, const struct ec2_spec *spec)
{
    int64_t pods = class->max_pods;

    if (pods < 0)
        pods = class->family->windows_build ? WINDOWS_MAX_PODS
                                            : pods_by_addresses(class, spec, class->reserved_enis);
    if (class->pods_per_core && !class->family->ignores_pods_per_core)
        pods = MIN(pods, class->pods_per_core * spec->vcpus);
    return pods;
}

struct ec2_room ec2_capacity(const struct ec2_class *class, const struct ec2_spec *spec)
{
    int64_t kept_mib = text_equal(spec->arch, "arm64") ? GRAVITON_RESERVED_MIB : 0;
    int64_t mib = MAX(spec->memory_mib - kept_mib, 0);
    int64_t estimate = (mib - (int64_t)ceil((double)mib * class->memory_overhead)) * MIB;
    bool on_store = class->raid0 && spec->instance_store_gb;

    return (struct ec2_room){
        .cpu_milli = spec->vcpus * 1000,
        .memory = spec->seen_memory ? spec->seen_memory : estimate,
        .storage = on_store ? spec->instance_store_gb * GB : class->data_bytes,
        .pods = pod_limit(class, spec),
    };
}

/* EKS keeps 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest. */
static int64_t default_reserved_cpu_milli(int64_t vcpus)
{
    int64_t next_two = MIN(MAX(vcpus - 2, 0), 2);
    int64_t rest = MAX(vcpus - 4, 0);

    return 60 + (vcpus > 1 ? 10 : 0) + next_two * 5 + rest * 5 / 2;
}

static int64_t less_reserved(const struct ec2_class *class, const struct atom *name,
                             int64_t capacity, int64_t default_reserved,
                             struct eviction_threshold eviction)
{
    const struct resource *kube = resources_find(class->kube_reserved, name);
    int64_t taken = add_saturating(kube ? kube->amount : default_reserved,
                                   resources_get(class->system_reserved, name));

    taken = add_saturating(taken, eviction.bytes);
    taken = add_saturating(taken, (int64_t)ceil((double)capacity * eviction.percent / 100));
    return MAX(capacity - taken, 0);
}

struct ec2_room ec2_allocatable(const struct ec2_class *class, const struct ec2_spec *spec)
{
    struct ec2_room room = ec2_capacity(class, spec);
    int64_t pods = class->family->reserves_by_pods ? room.pods : pods_by_addresses(class, spec, 0);

    room.cpu_milli =
        less_reserved(class, KNOWN(RESOURCE_CPU), room.cpu_milli,
                      default_reserved_cpu_milli(spec->vcpus), (struct eviction_threshold){0});
    room.memory = less_reserved(class, KNOWN(RESOURCE_MEMORY), room.memory, (255 + 11 * pods) * MIB,
                                class->memory_eviction);
    room.storage =
        less_reserved(class, KNOWN(RESOURCE_STORAGE), room.storage, GIB, class->storage_eviction);
    return room;
}
