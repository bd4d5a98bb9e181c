/* Names, variables and defaults are those of Karpenter's AWS provider. */
#include "cli/aws_flags.h"

#include "cloud/aws/aws.h"

#define MEMBER(name) offsetof(struct aws_options, name)
#define CATALOG_FLAGS 3

static const struct flag flags[] = {
    {"cluster-name", FLAG_STRING, MEMBER(cluster_name),
     "The cluster's name: the tag on its instances, or its Cluster object's name. Required.", NULL,
     "CLUSTER_NAME", "NAME"},
    {"cluster-endpoint", FLAG_STRING, MEMBER(cluster_endpoint),
     "Where new nodes reach the API server. Without it: what EKS reports.", NULL,
     "CLUSTER_ENDPOINT", "URL"},
    {"cluster-ca-bundle", FLAG_STRING, MEMBER(cluster_ca_bundle),
     "The certificate authority that new nodes trust. Without it: the one that tenon trusts.", NULL,
     "CLUSTER_CA_BUNDLE", "BASE64"},
    {"interruption-queue", FLAG_STRING, MEMBER(interruption_queue),
     "The SQS queue of spot warnings and other notices. Without it, none is read.", NULL,
     "INTERRUPTION_QUEUE", "NAME"},
    {"eks-control-plane", FLAG_BOOL, MEMBER(eks_control_plane),
     "Ask EKS, not the API server, for the Kubernetes version.", NULL, "EKS_CONTROL_PLANE"},
    {"disable-dry-run", FLAG_BOOL, MEMBER(disable_dry_run),
     "Validate an EC2NodeClass without trying a launch out on EC2.", NULL, "DISABLE_DRY_RUN"},
    {"ami-refresh-interval", FLAG_DURATION, MEMBER(ami_refresh_ms),
     "How often each class's images are looked up. At least 1m.", "5m", "AMI_REFRESH_INTERVAL"},
    {"subnet-refresh-interval", FLAG_DURATION, MEMBER(subnet_refresh_ms),
     "How often each class's subnets are looked up. At least 1m.", "1m", "SUBNET_REFRESH_INTERVAL"},

    /* The last CATALOG_FLAGS decide what a catalog holds. */
    {"isolated-vpc", FLAG_BOOL, MEMBER(isolated_vpc),
     "Use built-in on-demand prices, as the Pricing API is out of reach.", NULL, "ISOLATED_VPC"},
    {"vm-memory-overhead-percent", FLAG_NUMBER, MEMBER(vm_memory_overhead_percent),
     "The share of an instance's memory that its node is expected to lack.", "0.075",
     "VM_MEMORY_OVERHEAD_PERCENT", "SHARE", .max = 1},
    {"reserved-enis", FLAG_INT, MEMBER(reserved_enis),
     "Network interfaces on each node that hold no pods' addresses.", "0", "RESERVED_ENIS",
     .max = 1000},
};

const struct flag_group aws_flags = {"AWS", flags, LENGTH(flags)};
const struct flag_group aws_catalog_flags = {"With --provider aws",
                                             flags + LENGTH(flags) - CATALOG_FLAGS, CATALOG_FLAGS};
