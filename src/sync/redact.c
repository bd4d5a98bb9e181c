/* The allow-lists. A field that a decoder reads must be here, or a snapshot plans differently. */
#include "sync/redact.h"

#include "base/text.h"
#include "model/labels.h"

/* A rule for a list applies to each of its items. */
struct rule {
    const char *key;
    const struct rule *members; /* ends with a zeroed rule; NULL keeps the whole value */
    bool is_domain;             /* `key` stands for all annotations under that domain */
    bool drops_bare_items;      /* items that are left with just their name go too */
};

/* clang-format off */
#define ONLY(...) (const struct rule[]){__VA_ARGS__, {0}}
#define DOMAIN(name) {name, .is_domain = true}

static const struct rule nothing[] = {{0}};

static const struct rule annotations[] = {
    DOMAIN("karpenter.sh"), DOMAIN("karpenter.k8s.aws"), DOMAIN("karpenter.kwok.sh"),
    DOMAIN("tenon.sh"), DOMAIN("cluster.x-k8s.io"), DOMAIN("cluster.k8s.io"),
    {"controller.kubernetes.io/pod-deletion-cost"},
    {"volume.beta.kubernetes.io/storage-class"}, {"volume.kubernetes.io/selected-node"},
    {"storageclass.kubernetes.io/is-default-class"},
    {"storageclass.beta.kubernetes.io/is-default-class"},
    {0},
};

static const struct rule metadata[] = {
    {"name"}, {"namespace"}, {"uid"}, {"resourceVersion"}, {"generation"}, {"creationTimestamp"},
    {"deletionTimestamp"}, {"labels"}, {"annotations", annotations}, {"finalizers"},
    {"ownerReferences", ONLY({"apiVersion"}, {"kind"}, {"name"}, {"uid"}, {"controller"})},
    {0},
};

/* Messages may quote anything. */
static const struct rule conditions[] = {
    {"type"}, {"status"}, {"reason"}, {"lastTransitionTime"}, {"observedGeneration"}, {0},
};

static const struct rule container[] = {
    {"name"}, {"resources"}, {"restartPolicy"},
    {"ports", ONLY({"containerPort"}, {"hostPort"}, {"hostIP"}, {"protocol"})},
    {0},
};

static const struct rule container_status[] = {{"name"}, {"resources"}, {"allocatedResources"}, {0}};

static const struct rule claim_spec[] = {
    {"accessModes"}, {"resources"}, {"selector"}, {"storageClassName"}, {"volumeMode"},
    {"volumeName"}, {"volumeAttributesClassName"}, {0},
};

static const struct rule volume[] = {
    {"name"}, {"persistentVolumeClaim"}, {"csi", ONLY({"driver"})},
    {"ephemeral", ONLY({"volumeClaimTemplate", ONLY({"metadata", metadata}, {"spec", claim_spec})})},
    {"awsElasticBlockStore", nothing}, {"gcePersistentDisk", nothing}, {"iscsi", nothing},
    {"rbd", nothing},
    {0},
};

static const struct rule pod_spec[] = {
    {"affinity"}, {"containers", container}, {"initContainers", container}, {"hostNetwork"},
    {"nodeName"}, {"nodeSelector"}, {"os"}, {"overhead"}, {"preemptionPolicy"}, {"priority"},
    {"priorityClassName"}, {"resourceClaims"}, {"resources"}, {"runtimeClassName"},
    {"schedulerName"}, {"schedulingGates"}, {"terminationGracePeriodSeconds"}, {"tolerations"},
    {"topologySpreadConstraints"}, {"volumes", volume, .drops_bare_items = true},
    {0},
};

static const struct rule pod_template[] = {{"metadata", metadata}, {"spec", pod_spec}, {0}};
static const struct rule scalable[] = {{"spec", ONLY({"replicas"}, {"template", pod_template})}, {0}};

static const struct rule pod_status[] = {
    {"phase"}, {"startTime"}, {"nominatedNodeName"}, {"conditions", conditions},
    {"containerStatuses", container_status, .drops_bare_items = true},
    {"initContainerStatuses", container_status, .drops_bare_items = true},
    {"resources"}, {"allocatedResources"},
    {0},
};

static const struct rule persistent_volume_spec[] = {
    {"accessModes"}, {"capacity"}, {"claimRef", ONLY({"namespace"}, {"name"}, {"uid"})},
    {"nodeAffinity"}, {"storageClassName"}, {"volumeMode"}, {"csi", ONLY({"driver"})},
    {"volumeAttributesClassName"},
    {"local", nothing}, {"hostPath", nothing}, {"awsElasticBlockStore", nothing},
    {"azureDisk", nothing}, {"azureFile", nothing}, {"cinder", nothing},
    {"gcePersistentDisk", nothing}, {"portworxVolume", nothing}, {"vsphereVolume", nothing},
    {0},
};

static const struct rule ec2_class_spec[] = {
    {"amiFamily"}, {"amiSelectorTerms", ONLY({"alias"}, {"id"})},
    {"blockDeviceMappings", ONLY({"deviceName"}, {"rootVolume"}, {"ebs", ONLY({"volumeSize"})})},
    {"capacityReservationSelectorTerms", ONLY({"id"})}, {"cpuOptions"}, {"instanceStorePolicy"},
    {"kubelet"}, {"networkInterfaces"}, {"placementGroupSelector"},
    {0},
};

static const struct rule common[] = {{"apiVersion"}, {"kind"}, {"metadata", metadata}, {0}};

/* What each kind keeps besides. */
static const struct rule kinds[] = {
    {"Pod", ONLY({"spec", pod_spec}, {"status", pod_status})},
    {"Node", ONLY({"spec", ONLY({"providerID"}, {"taints"}, {"unschedulable"})},
                  {"status", ONLY({"capacity"}, {"allocatable"}, {"conditions", conditions})})},
    {"NodeClaim", ONLY({"spec"},
                       {"status", ONLY({"providerID"}, {"nodeName"}, {"imageID"}, {"capacity"},
                                       {"allocatable"}, {"lastPodEventTime"},
                                       {"conditions", conditions})})},
    {"NodePool", ONLY({"spec"},
                      {"status", ONLY({"resources"}, {"nodes"}, {"nodeClassObservedGeneration"},
                                      {"conditions", conditions})})},
    {"NodeOverlay", ONLY({"spec"})},
    {"CapacityBuffer", ONLY({"spec"})},
    {"PodTemplate", ONLY({"template", pod_template})},
    {"Deployment", scalable}, {"ReplicaSet", scalable}, {"StatefulSet", scalable},
    {"EC2NodeClass", ONLY({"spec", ec2_class_spec},
                          {"status", ONLY({"subnets", ONLY({"zone"}, {"zoneID"})},
                                          {"conditions", conditions})})},
    {"KWOKNodeClass", ONLY({"spec"}, {"status", ONLY({"conditions", conditions})})},
    {"ClusterAPINodeClass", ONLY({"spec"}, {"status", ONLY({"conditions", conditions})})},
    {"DaemonSet", ONLY({"spec", ONLY({"selector"}, {"template", pod_template})})},
    {"PodDisruptionBudget", ONLY({"spec"},
                                 {"status", ONLY({"observedGeneration"}, {"disruptionsAllowed"},
                                                 {"currentHealthy"}, {"desiredHealthy"},
                                                 {"expectedPods"})})},
    {"PersistentVolumeClaim", ONLY({"spec", claim_spec}, {"status", ONLY({"phase"})})},
    {"PersistentVolume", ONLY({"spec", persistent_volume_spec}, {"status", ONLY({"phase"})})},
    {"StorageClass", ONLY({"provisioner"}, {"volumeBindingMode"}, {"allowedTopologies"})},
    {"CSINode", ONLY({"spec", ONLY({"drivers", ONLY({"name"}, {"allocatable"})})})},
    {"VolumeAttachment", ONLY({"spec", ONLY({"attacher"}, {"nodeName"},
                                            {"source", ONLY({"persistentVolumeName"})})})},
    {"LimitRange", ONLY({"spec"})},
    {"PriorityClass", ONLY({"value"}, {"globalDefault"}, {"preemptionPolicy"})},
    {"RuntimeClass", ONLY({"handler"}, {"overhead"}, {"scheduling"})},
    {0},
};
/* clang-format on */

static const struct rule *find_rule(const struct rule *rules, const char *key)
{
    for (const struct rule *rule = rules; rule && rule->key; rule++)
        if (rule->is_domain ? label_key_in_domain(key, rule->key) : text_equal(key, rule->key))
            return rule;
    return NULL;
}

static void apply(struct json *value, const struct rule *rule);

static void keep_members(struct json *object, const struct rule *rules, const struct rule *more)
{
    struct json *next = NULL;

    for (struct json *member = json_first(object); member; member = next) {
        const struct rule *rule = find_rule(rules, json_key(member));

        next = json_next(member);
        if (!rule)
            rule = find_rule(more, json_key(member));
        if (rule)
            apply(member, rule);
        else
            json_free(json_detach(object, member));
    }
}

static void apply(struct json *value, const struct rule *rule)
{
    struct json *next = NULL;

    if (!rule->members)
        return;
    if (json_type(value) == JSON_OBJECT) {
        keep_members(value, rule->members, NULL);
        return;
    }
    for (struct json *item = json_first(value); item; item = next) {
        next = json_next(item);
        apply(item, rule);
        if (rule->drops_bare_items && json_count(item) <= 1)
            json_free(json_detach(value, item));
    }
}

void redact(struct json *object)
{
    const struct rule *kind = find_rule(kinds, json_string_or(json_get(object, "kind"), ""));

    keep_members(object, common, kind ? kind->members : NULL);
}
