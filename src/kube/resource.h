/* Names for API resources and their objects. */
#pragma once

#include "codec/json.h"

/* Whatever takes a resource borrows it for as long as it lives. */
struct kube_resource {
    const char *group;   /* "" for the core group */
    const char *version; /* "" for a path outside the API groups, such as /version */
    const char *plural;
    const char *kind;
};

extern const struct kube_resource KUBE_PODS;
extern const struct kube_resource KUBE_NODES;
extern const struct kube_resource KUBE_NAMESPACES;
extern const struct kube_resource KUBE_CONFIG_MAPS;
extern const struct kube_resource KUBE_SECRETS;
extern const struct kube_resource KUBE_EVENTS;
extern const struct kube_resource KUBE_LEASES;
extern const struct kube_resource KUBE_DAEMON_SETS;
extern const struct kube_resource KUBE_POD_DISRUPTION_BUDGETS;
extern const struct kube_resource KUBE_VOLUME_ATTACHMENTS;
extern const struct kube_resource KUBE_NODE_POOLS;
extern const struct kube_resource KUBE_NODE_CLAIMS;
extern const struct kube_resource KUBE_EC2_NODE_CLASSES;
extern const struct kube_resource KUBE_KWOK_NODE_CLASSES;
extern const struct kube_resource KUBE_CLUSTER_API_NODE_CLASSES;

/* Appends "v1" or "apps/v1". */
void kube_api_version(struct buf *out, const struct kube_resource *resource);

/* Appends "pods" or "nodepools.karpenter.sh". */
void kube_resource_name(struct buf *out, const struct kube_resource *resource);

/* An object with apiVersion, kind, and a name and namespace (which may be NULL). */
struct json *kube_object_new(const struct kube_resource *resource, const char *namespace,
                             const char *name);

/* A string member of an object's metadata, such as "uid"; "" if it is absent. */
const char *kube_metadata(const struct json *object, const char *key);

/* Appends "namespace/name", or "name" alone for an object without a namespace. */
void kube_object_key(struct buf *out, const struct json *object);
