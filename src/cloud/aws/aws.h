/* The provider that launches EC2 instances. */
#pragma once

#include "cloud/provider.h"
#include "kube/cluster.h"

/* Karpenter's settings. Strings must outlive the provider. */
struct aws_options {
    const char *cluster_name;
    const char *cluster_endpoint;   /* NULL asks EKS */
    const char *cluster_ca_bundle;  /* base64 */
    const char *interruption_queue; /* NULL for none */
    bool eks_control_plane;
    bool isolated_vpc;
    bool reserved_capacity;
    double vm_memory_overhead_percent;
    int64_t reserved_enis;
    bool disable_dry_run;
    int64_t ami_refresh_ms; /* these two may be 0, for the usual */
    int64_t subnet_refresh_ms;
};

/* What the flags' types cannot check. Errors are ERROR_USAGE. */
MUST_CHECK bool aws_options_check(const struct aws_options *options, struct error *err);

/* Returns NULL if the options or the AWS settings are malformed. */
MUST_CHECK struct provider *aws_provider_new(struct kube_cluster *cluster,
                                             struct interner *interner,
                                             const struct aws_options *options, struct error *err);
