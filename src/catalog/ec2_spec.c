#include "catalog/ec2_spec.h"

#include <string.h>

#include "base/text.h"

extern const char ec2_instance_types_csv[];

const char *ec2_label_suffix(enum ec2_label label)
{
    static const char *const suffixes[EC2_LABEL_COUNT] = {
        [EC2_CATEGORY] = "category",
        [EC2_FAMILY] = "family",
        [EC2_GENERATION] = "generation",
        [EC2_SIZE] = "size",
        [EC2_CPU] = "cpu",
        [EC2_MEMORY] = "memory",
        [EC2_CPU_MANUFACTURER] = "cpu-manufacturer",
        [EC2_CPU_CLOCK_SPEED] = "cpu-sustained-clock-speed-mhz",
        [EC2_HYPERVISOR] = "hypervisor",
        [EC2_ENCRYPTION_IN_TRANSIT] = "encryption-in-transit-supported",
        [EC2_CAPABILITY_FLEX] = "capability-flex",
        [EC2_EBS_BANDWIDTH] = "ebs-bandwidth",
        [EC2_NETWORK_BANDWIDTH] = "network-bandwidth",
        [EC2_LOCAL_NVME] = "local-nvme",
        [EC2_GPU_MANUFACTURER] = "gpu-manufacturer",
        [EC2_GPU_NAME] = "gpu-name",
        [EC2_GPU_COUNT] = "gpu-count",
        [EC2_GPU_MEMORY] = "gpu-memory",
        [EC2_ACCELERATOR_MANUFACTURER] = "accelerator-manufacturer",
        [EC2_ACCELERATOR_NAME] = "accelerator-name",
        [EC2_ACCELERATOR_COUNT] = "accelerator-count",
    };

    return suffixes[label];
}

const char *ec2_resource_name(enum ec2_resource resource)
{
    static const char *const names[EC2_RESOURCE_COUNT] = {
        [EC2_POD_ENI] = "vpc.amazonaws.com/pod-eni",
        [EC2_EFA] = "vpc.amazonaws.com/efa",
        [EC2_NVIDIA_GPU] = "nvidia.com/gpu",
        [EC2_AMD_GPU] = "amd.com/gpu",
        [EC2_NEURON] = "aws.amazon.com/neuron",
        [EC2_NEURON_CORE] = "aws.amazon.com/neuroncore",
        [EC2_GAUDI] = "habana.ai/gaudi",
    };

    return names[resource];
}

/* NULL for an empty field, and past the end of the row. */
static const char *next_field(char **row)
{
    const char *field = strsep(row, ",");

    return text_empty(field) ? NULL : field;
}

static int64_t whole(const char *field)
{
    return field ? strtoll(field, NULL, 10) : 0;
}

static int64_t dedicated_ebs_slots(const char *size)
{
    int64_t multiple = whole(size); /* 16 for 16xlarge */

    if (text_starts_with(size, "metal-"))
        return whole(size + strlen("metal-")) >= 32 ? 79 : 39;
    if (multiple >= 48)
        return 128;
    if (multiple >= 32)
        return 88;
    if (multiple >= 24)
        return 64;
    return multiple >= 16 ? 48 : 32;
}

/* An estimate, from "Amazon EBS volume limits for Amazon EC2 instances" in the EC2 user guide.
 * Xen takes 40 volumes. Nitro types from M7i and M7a on have a limit by size. Earlier ones share 28
 * slots (31 on bare metal) with network interfaces, accelerators and instance store disks. The VPC
 * CNI starts with two interfaces, and the table does not count disks, so two are assumed. */
int64_t ec2_estimate_ebs_slots(const struct ec2_spec *spec)
{
    int64_t generation = whole(spec->labels[EC2_GENERATION]);
    const char *size = spec->labels[EC2_SIZE];

    if (text_equal(spec->labels[EC2_HYPERVISOR], "xen"))
        return 40;
    if (size && (generation > 7 || (generation == 7 && text_equal(spec->arch, "amd64"))))
        return dedicated_ebs_slots(size);
    return (text_equal(size, "metal") ? 31 : 28) - 2 - (spec->instance_store_gb ? 2 : 0) -
           whole(spec->labels[EC2_GPU_COUNT]) - whole(spec->labels[EC2_ACCELERATOR_COUNT]);
}

static void read_row(char *row, struct ec2_spec *spec)
{
    spec->name = next_field(&row);
    spec->price = strtod(strsep(&row, ","), NULL);
    spec->arch = next_field(&row);
    spec->enis = whole(next_field(&row));
    spec->ipv4_per_eni = whole(next_field(&row));
    for (int i = 0; i < EC2_LABEL_COUNT; i++)
        spec->labels[i] = next_field(&row);
    for (int i = 0; i < EC2_RESOURCE_COUNT; i++)
        spec->resources[i] = (int32_t)whole(next_field(&row));

    /* Bare metal has the label with an empty value, and pools exclude it by `NotIn [""]`. */
    if (!spec->labels[EC2_HYPERVISOR])
        spec->labels[EC2_HYPERVISOR] = "";
    spec->vcpus = whole(spec->labels[EC2_CPU]);
    spec->memory_mib = whole(spec->labels[EC2_MEMORY]);
    spec->instance_store_gb = whole(spec->labels[EC2_LOCAL_NVME]);
    spec->ebs_slots = ec2_estimate_ebs_slots(spec);
}

struct ec2_specs ec2_specs_builtin(struct arena *arena)
{
    char *rows = arena_strdup(arena, strchr(ec2_instance_types_csv, '\n') + 1);
    uint32_t count = 0;

    for (const char *end = strchr(rows, '\n'); end; end = strchr(end + 1, '\n'))
        count++;

    struct ec2_spec *specs = ARENA_ARRAY(arena, struct ec2_spec, count);

    for (uint32_t i = 0; i < count; i++)
        read_row(strsep(&rows, "\n"), &specs[i]);
    return (struct ec2_specs){specs, count};
}
