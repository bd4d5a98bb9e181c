#include "sync/files/known_names.h"

#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "base/vec.h"
#include "catalog/cluster_api.h"
#include "codec/shape_hash.h"
#include "model/labels.h"
#include "model/names.h"
#include "model/object.h"
#include "sync/files.h"

#define AWS "karpenter.k8s.aws/"
#define MOST_EDITS 2

/* clang-format off */
static const char *const node_labels[] = {
    LABEL_ARCH, LABEL_OS, LABEL_HOSTNAME, LABEL_INSTANCE_TYPE, LABEL_ZONE, LABEL_REGION,
    LABEL_NODE_POOL, LABEL_CAPACITY_TYPE, LABEL_REGISTERED, LABEL_INITIALIZED,
    LABEL_MACHINE_DEPLOYMENT,
    "node.kubernetes.io/windows-build", "topology.k8s.aws/zone-id",
    AWS "capacity-reservation-id", AWS "capacity-reservation-interruptible",
    AWS "capacity-reservation-type", AWS "ec2nodeclass", AWS "instance-accelerator-count",
    AWS "instance-accelerator-manufacturer", AWS "instance-accelerator-name",
    AWS "instance-capability-flex", AWS "instance-category", AWS "instance-cpu",
    AWS "instance-cpu-manufacturer", AWS "instance-cpu-sustained-clock-speed-mhz",
    AWS "instance-ebs-bandwidth", AWS "instance-encryption-in-transit-supported",
    AWS "instance-family", AWS "instance-generation", AWS "instance-gpu-count",
    AWS "instance-gpu-manufacturer", AWS "instance-gpu-memory", AWS "instance-gpu-name",
    AWS "instance-hypervisor", AWS "instance-local-nvme", AWS "instance-memory",
    AWS "instance-network-bandwidth", AWS "instance-size", AWS "instance-tenancy",
    AWS "placement-group-id", AWS "placement-group-partition",
};

static const char *const annotations[] = {
    ANNOTATION_DO_NOT_DISRUPT, ANNOTATION_DEFAULT_REQUIREMENTS, ANNOTATION_HEADROOM,
    ANNOTATION_SEATS, ANNOTATION_PRICE, ANNOTATION_NOMINATED_NODE, ANNOTATION_DRIFT_HALT, ANNOTATION_SURGE,
    ANNOTATION_PAUSE, ANNOTATION_CONSOLIDATE_ADOPTED,
    ANNOTATION_BUDGET_TIME_ZONE, ANNOTATION_ROTATE_BEFORE,
    ANNOTATION_OVERRIDDEN, ANNOTATION_SEEN_HASH, ANNOTATION_SEEN_STAMP, ANNOTATION_LAUNCH_TEMPLATE,
    ANNOTATION_LAUNCH_BATCH, ANNOTATION_LAUNCH_TIMEOUT, ANNOTATION_REGISTRATION_TIMEOUT,
    ANNOTATION_CLAIMS, ANNOTATION_MACHINE, ANNOTATION_SUCCEEDS, ANNOTATION_PROPAGATED,
    ANNOTATION_TEMPLATE_ONLY, ANNOTATION_ROLLOUT_AFTER,
};

static const char *const deployment_annotations[] = {
    PREFIX_CAPACITY "cpu", PREFIX_CAPACITY "memory", PREFIX_CAPACITY "ephemeral-disk",
    PREFIX_CAPACITY "maxPods", PREFIX_CAPACITY "gpu-count", PREFIX_CAPACITY "gpu-type",
    PREFIX_CAPACITY "labels", PREFIX_CAPACITY "taints", PREFIX_CAPACITY "dra-driver",
    PREFIX_CAPACITY "csi-driver", PREFIX_GROUP_SIZE "min-size", PREFIX_GROUP_SIZE "max-size",
};

static const char *const resources[] = {
    RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_STORAGE, RESOURCE_PODS, RESOURCE_NODES, "storage",
    "nvidia.com/gpu", "nvidia.com/vgpu", "nvidia.com/pgpu", "amd.com/gpu", "amd.com/npu",
    "aws.amazon.com/neuron", "aws.amazon.com/neuroncore", "habana.ai/gaudi",
    "vpc.amazonaws.com/efa", "vpc.amazonaws.com/pod-eni", "vpc.amazonaws.com/PrivateIPv4Address",
};
/* clang-format on */

static const char *suggest(struct arena *arena, const char *name)
{
    return name ? arena_printf(arena, "did you mean %s?", name) : NULL;
}

static const char *nearest(const char *name, struct texts known)
{
    struct guess guess = {name, MOST_EDITS};

    VEC_EACH(word, &known)
        guess_offer(&guess, *word);
    return guess.best;
}

static const char *without_domain(const char *key)
{
    const char *slash = strchr(key, '/');

    return slash ? slash + 1 : key;
}

/* The known key with the same name, if `key` borrows the domain of another known one. */
static const char *under_other_domain(const char *key, struct texts known)
{
    const char *name = without_domain(key);
    const char *namesake = NULL;
    bool known_domain = false;

    VEC_EACH(word, &known) {
        known_domain |= name != key && strncmp(*word, key, (size_t)(name - key)) == 0;
        if (text_equal(without_domain(*word), name))
            namesake = *word;
    }
    return known_domain ? namesake : NULL;
}

static const char *advise_on_key(struct arena *arena, const char *key, struct texts known)
{
    const char *meant = nearest(key, known);

    return suggest(arena, meant ? meant : under_other_domain(key, known));
}

const char *advise_on_node_label(struct arena *arena, const char *name)
{
    struct texts known = {node_labels, LENGTH(node_labels)};

    if (texts_contain(known, name))
        return NULL;
    if (text_equal(name, "karpenter.sh/provisioner-name"))
        return "it is retired; use " LABEL_NODE_POOL;

    const char *advice = advise_on_key(arena, name, known);

    if (!advice && label_key_in_domain(name, "karpenter.k8s.aws"))
        return "that domain has no such label";
    return advice;
}

const char *advise_on_annotation(struct arena *arena, const char *name)
{
    struct texts known = {annotations, LENGTH(annotations)};

    if (texts_contain(known, name) || text_starts_with(name, "tenon.sh/sim-"))
        return NULL;
    if (text_equal(name, "karpenter.sh/do-not-evict") ||
        text_equal(name, "karpenter.sh/do-not-consolidate"))
        return "it is retired; use " ANNOTATION_DO_NOT_DISRUPT;

    const char *advice = advise_on_key(arena, name, known);

    if (!advice && label_key_in_domain(name, "tenon.sh"))
        return "tenon has no such annotation";
    return advice;
}

const char *advise_on_deployment_annotation(struct arena *arena, const char *name)
{
    struct texts known = {deployment_annotations, LENGTH(deployment_annotations)};

    if (texts_contain(known, name))
        return NULL;

    const char *advice = suggest(arena, nearest(name, known));

    if (!advice && text_starts_with(name, PREFIX_CAPACITY))
        return "tenon reads no such capacity";
    return advice ? advice : advise_on_annotation(arena, name);
}

const char *advise_on_resource(struct arena *arena, const char *name)
{
    struct texts known = {resources, LENGTH(resources)};

    if (texts_contain(known, name) || text_starts_with(name, "hugepages-"))
        return NULL;
    if (text_equal(name, "gpu"))
        return suggest(arena, "nvidia.com/gpu");
    if (text_equal(name, "mem"))
        return suggest(arena, RESOURCE_MEMORY);

    const char *advice = suggest(arena, nearest(name, known));

    return advice || strchr(name, '/') ? advice : "any but a standard one needs a domain prefix";
}
