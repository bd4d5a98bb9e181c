/* The resources that several parts of the program use. */
#include "kube/resource.h"

#include "base/text.h"

const struct kube_resource KUBE_PODS = {"", "v1", "pods", "Pod"};
const struct kube_resource KUBE_NODES = {"", "v1", "nodes", "Node"};
const struct kube_resource KUBE_NAMESPACES = {"", "v1", "namespaces", "Namespace"};
const struct kube_resource KUBE_CONFIG_MAPS = {"", "v1", "configmaps", "ConfigMap"};
const struct kube_resource KUBE_SECRETS = {"", "v1", "secrets", "Secret"};
const struct kube_resource KUBE_EVENTS = {"", "v1", "events", "Event"};
const struct kube_resource KUBE_LEASES = {"coordination.k8s.io", "v1", "leases", "Lease"};
const struct kube_resource KUBE_DAEMON_SETS = {"apps", "v1", "daemonsets", "DaemonSet"};
const struct kube_resource KUBE_POD_DISRUPTION_BUDGETS = {"policy", "v1", "poddisruptionbudgets",
                                                          "PodDisruptionBudget"};
const struct kube_resource KUBE_VOLUME_ATTACHMENTS = {"storage.k8s.io", "v1", "volumeattachments",
                                                      "VolumeAttachment"};
const struct kube_resource KUBE_NODE_POOLS = {"karpenter.sh", "v1", "nodepools", "NodePool"};
const struct kube_resource KUBE_NODE_CLAIMS = {"karpenter.sh", "v1", "nodeclaims", "NodeClaim"};
const struct kube_resource KUBE_EC2_NODE_CLASSES = {"karpenter.k8s.aws", "v1", "ec2nodeclasses",
                                                    "EC2NodeClass"};
const struct kube_resource KUBE_KWOK_NODE_CLASSES = {"karpenter.kwok.sh", "v1alpha1",
                                                     "kwoknodeclasses", "KWOKNodeClass"};
const struct kube_resource KUBE_CLUSTER_API_NODE_CLASSES = {
    "karpenter.cluster.x-k8s.io", "v1alpha1", "clusterapinodeclasses", "ClusterAPINodeClass"};

void kube_api_version(struct buf *out, const struct kube_resource *resource)
{
    buf_printf(out, "%s%s%s", resource->group, *resource->group ? "/" : "", resource->version);
}

void kube_resource_name(struct buf *out, const struct kube_resource *resource)
{
    buf_printf(out, "%s%s%s", resource->plural, *resource->group ? "." : "", resource->group);
}

struct json *kube_object_new(const struct kube_resource *resource, const char *namespace,
                             const char *name)
{
    struct json *object = json_new_object();
    SCOPED_BUF(api_version);

    kube_api_version(&api_version, resource);
    json_set_string(object, "apiVersion", buf_text(&api_version));
    json_set_string(object, "kind", resource->kind);

    struct json *metadata = json_ensure_object(object, "metadata");

    if (!text_empty(name))
        json_set_string(metadata, "name", name);
    if (!text_empty(namespace))
        json_set_string(metadata, "namespace", namespace);
    return object;
}

const char *kube_metadata(const struct json *object, const char *key)
{
    return json_string_or(json_get(json_get(object, "metadata"), key), "");
}

void kube_object_key(struct buf *out, const struct json *object)
{
    const char *namespace = kube_metadata(object, "namespace");

    buf_printf(out, "%s%s%s", namespace, *namespace ? "/" : "", kube_metadata(object, "name"));
}
