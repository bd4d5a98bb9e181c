/* The label, annotation, taint and resource names that tenon gives a meaning to.
 *
 * Each is a string literal. Those in KNOWN_NAMES are constant atoms too, written KNOWN(NAME),
 * so that pure code can use them without an interner. */
#pragma once

#include "base/atom.h"

#define LABEL_ARCH "kubernetes.io/arch"
#define LABEL_OS "kubernetes.io/os"
#define LABEL_HOSTNAME "kubernetes.io/hostname"
#define LABEL_NAMESPACE_NAME "kubernetes.io/metadata.name"
#define LABEL_INSTANCE_TYPE "node.kubernetes.io/instance-type"
#define LABEL_ZONE "topology.kubernetes.io/zone"
#define LABEL_REGION "topology.kubernetes.io/region"
#define LABEL_NODE_POOL "karpenter.sh/nodepool"
#define LABEL_CAPACITY_TYPE "karpenter.sh/capacity-type"
#define LABEL_REGISTERED "karpenter.sh/registered"
#define LABEL_INITIALIZED "karpenter.sh/initialized"
#define LABEL_DO_NOT_SYNC_TAINTS "karpenter.sh/do-not-sync-taints"

/* The key under which a term's matchFields are held. No label can have it. */
#define FIELD_NODE_NAME "(node name)"

#define ANNOTATION_DO_NOT_DISRUPT "karpenter.sh/do-not-disrupt"
#define ANNOTATION_MIN_VALUES_RELAXED "karpenter.sh/nodeclaim-min-values-relaxed"
#define ANNOTATION_TERMINATION_TIMESTAMP "karpenter.sh/nodeclaim-termination-timestamp"
#define ANNOTATION_DEFAULT_REQUIREMENTS "tenon.sh/default-requirements"
#define ANNOTATION_HEADROOM "tenon.sh/headroom"
#define ANNOTATION_LAUNCH_TEMPLATE "tenon.sh/launch-template"
#define ANNOTATION_SURGE "tenon.sh/surge"
#define ANNOTATION_PAUSE "tenon.sh/pause"
#define ANNOTATION_CONSOLIDATE_ADOPTED "tenon.sh/consolidate-adopted"
#define ANNOTATION_BUDGET_TIME_ZONE "tenon.sh/budget-time-zone"
#define ANNOTATION_ROTATE_BEFORE "tenon.sh/rotate-before"
#define ANNOTATION_SEATS "tenon.sh/seats"
#define ANNOTATION_SUCCEEDS "tenon.sh/succeeds" /* of a claim: that whose Machine was replaced */
#define ANNOTATION_LAUNCH_BATCH "tenon.sh/launch-batch"
#define ANNOTATION_OVERRIDDEN "tenon.sh/overridden-defaults"
#define ANNOTATION_DRIFT_HALT "tenon.sh/drift-halt"
#define ANNOTATION_PRICE "tenon.sh/price"
#define ANNOTATION_NOMINATED_NODE "tenon.sh/nominated-node"

#define FINALIZER_TERMINATION "karpenter.sh/termination"

#define TAINT_DISRUPTED "karpenter.sh/disrupted"
#define TAINT_STEERING "tenon.sh/steering"
#define TAINT_UNREGISTERED "karpenter.sh/unregistered"
#define TAINT_UNSCHEDULABLE "node.kubernetes.io/unschedulable"

#define RESOURCE_CPU "cpu"
#define RESOURCE_MEMORY "memory"
#define RESOURCE_STORAGE "ephemeral-storage"
#define RESOURCE_PODS "pods"
#define RESOURCE_NODES "nodes"

#define CAPACITY_RESERVED "reserved"
#define CAPACITY_SPOT "spot"
#define CAPACITY_ON_DEMAND "on-demand"

#define VALUE_TRUE "true"
#define VALUE_EMPTY ""

/* clang-format off */
#define KNOWN_NAMES(X)         \
    X(LABEL_ARCH)              \
    X(LABEL_OS)                \
    X(LABEL_HOSTNAME)          \
    X(LABEL_NAMESPACE_NAME)    \
    X(LABEL_INSTANCE_TYPE)     \
    X(LABEL_ZONE)              \
    X(LABEL_REGION)            \
    X(LABEL_NODE_POOL)         \
    X(LABEL_CAPACITY_TYPE)     \
    X(LABEL_REGISTERED)        \
    X(LABEL_INITIALIZED)       \
    X(FIELD_NODE_NAME)         \
    X(TAINT_DISRUPTED)         \
    X(TAINT_STEERING)          \
    X(TAINT_UNREGISTERED)      \
    X(TAINT_UNSCHEDULABLE)     \
    X(RESOURCE_CPU)            \
    X(RESOURCE_MEMORY)         \
    X(RESOURCE_STORAGE)        \
    X(RESOURCE_PODS)           \
    X(RESOURCE_NODES)          \
    X(CAPACITY_RESERVED)       \
    X(CAPACITY_SPOT)           \
    X(CAPACITY_ON_DEMAND)      \
    X(VALUE_TRUE)              \
    X(VALUE_EMPTY)

#define KNOWN_INDEX(name) KNOWN_##name,
enum { KNOWN_NAMES(KNOWN_INDEX) KNOWN_COUNT };
/* clang-format on */

extern const struct atom known_atoms[KNOWN_COUNT];

#define KNOWN(name) (&known_atoms[KNOWN_##name])
