/* What the parts of the AWS provider share. provider.c makes them and routes requests to them. */
#pragma once

#include "base/map.h"
#include "cloud/aws/api/client.h"
#include "cloud/aws/aws.h"
#include "cloud/aws/resolved.h"

#define TAG_CLUSTER_PREFIX "kubernetes.io/cluster/"
#define TAG_CLUSTER_NAME "eks:eks-cluster-name"
#define TAG_NODE_POOL "karpenter.sh/nodepool"
#define TAG_NODE_CLAIM "karpenter.sh/nodeclaim"
#define TAG_NODE_CLASS "karpenter.k8s.aws/ec2nodeclass"

/* On a claim: the profile that its instance was launched with. */
#define ANNOTATION_INSTANCE_PROFILE "karpenter.k8s.aws/instance-profile-name"

/* One EC2NodeClass. */
struct aws_class {
    const struct node_class *object;     /* the latest version; retained */
    const struct aws_resolved *resolved; /* NULL until its selectors have been resolved */
    const struct catalog *catalog;       /* NULL until the market has made one; retained */
    bool ready;                          /* it may launch */
};

struct aws {
    struct provider provider;
    struct aws_options options;
    struct platform *platform;
    struct kube_cluster *cluster;
    struct interner *interner;
    struct log log;
    struct metrics *metrics; /* may be NULL */
    struct aws_client *client;
    bool started;

    struct aws_cluster_facts facts;
    struct map classes; /* of struct aws_class, by class_ref key */

    struct aws_resolver *resolver;
    struct aws_market *market;
    struct aws_templates *templates;
    struct aws_launcher *launcher;
    struct aws_instances *instances;
    struct aws_notices *notices;
};
