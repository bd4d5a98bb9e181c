/* The fields that count. Selector terms and ipPrefixCount do not. */
#include "catalog/ec2_hash.h"

#include "catalog/ec2_class.h"

static const struct shape_field placement_fields[] = {
    {"name", "Name", SHAPE_STRING},
    {"id", "ID", SHAPE_STRING},
    {0},
};
static const struct shape placement = {"PlacementGroupSelector", placement_fields};

static const struct shape_field kubelet_fields[] = {
    {"clusterDNS", "ClusterDNS", SHAPE_STRING, HELD_IN_LIST},
    {"maxPods", "MaxPods", SHAPE_INT32},
    {"podsPerCore", "PodsPerCore", SHAPE_INT32},
    {"systemReserved", "SystemReserved", SHAPE_STRING, HELD_IN_MAP},
    {"kubeReserved", "KubeReserved", SHAPE_STRING, HELD_IN_MAP},
    {"evictionHard", "EvictionHard", SHAPE_STRING, HELD_IN_MAP},
    {"evictionSoft", "EvictionSoft", SHAPE_STRING, HELD_IN_MAP},
    {"evictionSoftGracePeriod", "EvictionSoftGracePeriod", SHAPE_DURATION, HELD_IN_MAP},
    {"evictionMaxPodGracePeriod", "EvictionMaxPodGracePeriod", SHAPE_INT32},
    {"imageGCHighThresholdPercent", "ImageGCHighThresholdPercent", SHAPE_INT32},
    {"imageGCLowThresholdPercent", "ImageGCLowThresholdPercent", SHAPE_INT32},
    {"cpuCFSQuota", "CPUCFSQuota", SHAPE_BOOL},
    {0},
};
static const struct shape kubelet = {"KubeletConfiguration", kubelet_fields};

static const struct shape_field disk_fields[] = {
    {"deleteOnTermination", "DeleteOnTermination", SHAPE_BOOL},
    {"encrypted", "Encrypted", SHAPE_BOOL},
    {"iops", "IOPS", SHAPE_INT64},
    {"kmsKeyID", "KMSKeyID", SHAPE_STRING},
    {"snapshotID", "SnapshotID", SHAPE_STRING},
    {"throughput", "Throughput", SHAPE_INT64},
    {"volumeInitializationRate", "VolumeInitializationRate", SHAPE_INT32},
    {"volumeSize", "VolumeSize", SHAPE_VOLUME_SIZE},
    {"volumeType", "VolumeType", SHAPE_STRING},
    {0},
};
static const struct shape disk = {"BlockDevice", disk_fields};

static const struct shape_field mapping_fields[] = {
    {"deviceName", "DeviceName", SHAPE_STRING},
    {"ebs", "EBS", SHAPE_STRUCT, HELD_BY_POINTER, &disk},
    {"rootVolume", "RootVolume", SHAPE_BOOL, HELD_BY_VALUE},
    {0},
};
static const struct shape mapping = {"BlockDeviceMapping", mapping_fields};

static const struct shape_field interface_fields[] = {
    {"networkCardIndex", "NetworkCardIndex", SHAPE_INT32, HELD_BY_VALUE},
    {"deviceIndex", "DeviceIndex", SHAPE_INT32, HELD_BY_VALUE},
    {"interfaceType", "InterfaceType", SHAPE_STRING, HELD_BY_VALUE},
    {0},
};
static const struct shape interface = {"NetworkInterface", interface_fields};

static const struct shape_field metadata_fields[] = {
    {"httpEndpoint", "HTTPEndpoint", SHAPE_STRING},
    {"httpProtocolIPv6", "HTTPProtocolIPv6", SHAPE_STRING},
    {"httpPutResponseHopLimit", "HTTPPutResponseHopLimit", SHAPE_INT64},
    {"httpTokens", "HTTPTokens", SHAPE_STRING},
    {0},
};
static const struct shape metadata = {"MetadataOptions", metadata_fields};

static const struct shape_field tracking_fields[] = {
    {"tcpEstablishedTimeout", "TCPEstablishedTimeout", SHAPE_INT32},
    {"udpStreamTimeout", "UDPStreamTimeout", SHAPE_INT32},
    {"udpTimeout", "UDPTimeout", SHAPE_INT32},
    {0},
};
static const struct shape tracking = {"ConnectionTracking", tracking_fields};

static const struct shape_field cpu_fields[] = {
    {"nestedVirtualization", "NestedVirtualization", SHAPE_STRING},
    {0},
};
static const struct shape cpu = {"CPUOptions", cpu_fields};

static const struct shape_field class_spec_fields[] = {
    {"placementGroupSelector", "PlacementGroupSelector", SHAPE_STRUCT, HELD_BY_POINTER, &placement},
    {"associatePublicIPAddress", "AssociatePublicIPAddress", SHAPE_BOOL},
    {"userData", "UserData", SHAPE_STRING},
    {"role", "Role", SHAPE_STRING, HELD_BY_VALUE},
    {"instanceProfile", "InstanceProfile", SHAPE_STRING},
    {"tags", "Tags", SHAPE_STRING, HELD_IN_MAP},
    {"kubelet", "Kubelet", SHAPE_STRUCT, HELD_BY_POINTER, &kubelet},
    {"blockDeviceMappings", "BlockDeviceMappings", SHAPE_STRUCT, HELD_IN_LIST, &mapping},
    {"instanceStorePolicy", "InstanceStorePolicy", SHAPE_STRING},
    {"networkInterfaces", "NetworkInterfaces", SHAPE_STRUCT, HELD_IN_LIST, &interface},
    {"detailedMonitoring", "DetailedMonitoring", SHAPE_BOOL},
    {"metadataOptions", "MetadataOptions", SHAPE_STRUCT, HELD_BY_POINTER, &metadata},
    {"connectionTracking", "ConnectionTracking", SHAPE_STRUCT, HELD_BY_POINTER, &tracking},
    {"context", "Context", SHAPE_STRING},
    {"cpuOptions", "CPUOptions", SHAPE_STRUCT, HELD_BY_POINTER, &cpu},
    {0},
};
static const struct shape class_spec = {"EC2NodeClassSpec", class_spec_fields};

struct spec_hash ec2_class_hash(const struct json *class, const char *ca_bundle,
                                struct arena *arena)
{
    const struct json *spec = json_get(class, "spec");
    uint64_t hash = shape_hash(&class_spec, spec) ^ shape_hash_text(ec2_family_name(spec)) ^
                    shape_hash_text(ca_bundle);

    return spec_hash_make(arena, json_get(class, "metadata"), ANNOTATION_EC2_CLASS_HASH, "v5",
                          hash);
}
