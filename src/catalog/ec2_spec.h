/* What AWS says of an instance type, whether from the built-in table or from its API. */
#pragma once

#include "base/vec.h"

#define EC2_GROUP "karpenter.k8s.aws"
#define EC2_CLASS_KIND "EC2NodeClass"
#define EC2_INSTANCE_LABEL_PREFIX EC2_GROUP "/instance-"

/* The labels under EC2_INSTANCE_LABEL_PREFIX, in the order of the table's columns. */
enum ec2_label {
    EC2_CATEGORY,
    EC2_FAMILY,
    EC2_GENERATION,
    EC2_SIZE,
    EC2_CPU,
    EC2_MEMORY,
    EC2_CPU_MANUFACTURER,
    EC2_CPU_CLOCK_SPEED,
    EC2_HYPERVISOR,
    EC2_ENCRYPTION_IN_TRANSIT,
    EC2_CAPABILITY_FLEX,
    EC2_EBS_BANDWIDTH,
    EC2_NETWORK_BANDWIDTH,
    EC2_LOCAL_NVME,
    EC2_GPU_MANUFACTURER,
    EC2_GPU_NAME,
    EC2_GPU_COUNT,
    EC2_GPU_MEMORY,
    EC2_ACCELERATOR_MANUFACTURER,
    EC2_ACCELERATOR_NAME,
    EC2_ACCELERATOR_COUNT,
    EC2_LABEL_COUNT,
};

/* Extended resources, likewise. The table has no type with the last. */
enum ec2_resource {
    EC2_POD_ENI,
    EC2_EFA,
    EC2_NVIDIA_GPU,
    EC2_AMD_GPU,
    EC2_NEURON,
    EC2_NEURON_CORE,
    EC2_GAUDI,
    EC2_RESOURCE_COUNT,
};

struct ec2_spec {
    const char *name;
    const char *arch; /* "amd64" or "arm64" */
    double price;     /* on demand, in dollars per hour; 0 if unknown */
    int64_t vcpus;
    int64_t memory_mib;  /* as advertised */
    int64_t seen_memory; /* a real node's capacity, in bytes; 0 if none has been seen */
    int64_t enis;        /* of the default network card */
    int64_t ipv4_per_eni;
    int64_t instance_store_gb;
    int64_t ebs_slots;                   /* volumes that it can attach, its own disks included */
    const char *labels[EC2_LABEL_COUNT]; /* NULL where the type has none */
    int32_t resources[EC2_RESOURCE_COUNT];
};

struct ec2_specs {
    const struct ec2_spec *items;
    uint32_t count;
};

/* The table of data/ec2-instance-types.csv. */
struct ec2_specs ec2_specs_builtin(struct arena *arena);

/* `ebs_slots` for a type of which the rest is known. */
int64_t ec2_estimate_ebs_slots(const struct ec2_spec *spec);

/* What follows EC2_INSTANCE_LABEL_PREFIX in the key. */
const char *ec2_label_suffix(enum ec2_label label);
const char *ec2_resource_name(enum ec2_resource resource);
