#include "model/profile.h"

const char *plugin_name(enum plugin plugin)
{
    static const char *const names[PLUGIN_COUNT] = {
        [PLUGIN_SCHEDULING_GATES] = "SchedulingGates",
        [PLUGIN_PRIORITY_SORT] = "PrioritySort",
        [PLUGIN_NODE_UNSCHEDULABLE] = "NodeUnschedulable",
        [PLUGIN_NODE_NAME] = "NodeName",
        [PLUGIN_TAINT_TOLERATION] = "TaintToleration",
        [PLUGIN_NODE_AFFINITY] = "NodeAffinity",
        [PLUGIN_NODE_PORTS] = "NodePorts",
        [PLUGIN_NODE_RESOURCES_FIT] = "NodeResourcesFit",
        [PLUGIN_VOLUME_RESTRICTIONS] = "VolumeRestrictions",
        [PLUGIN_NODE_VOLUME_LIMITS] = "NodeVolumeLimits",
        [PLUGIN_VOLUME_BINDING] = "VolumeBinding",
        [PLUGIN_VOLUME_ZONE] = "VolumeZone",
        [PLUGIN_POD_TOPOLOGY_SPREAD] = "PodTopologySpread",
        [PLUGIN_INTER_POD_AFFINITY] = "InterPodAffinity",
        [PLUGIN_DYNAMIC_RESOURCES] = "DynamicResources",
        [PLUGIN_DEFAULT_PREEMPTION] = "DefaultPreemption",
        [PLUGIN_BALANCED_ALLOCATION] = "NodeResourcesBalancedAllocation",
        [PLUGIN_IMAGE_LOCALITY] = "ImageLocality",
        [PLUGIN_DEFAULT_BINDER] = "DefaultBinder",
    };

    return names[plugin];
}

const struct profile *profiles_find(struct profiles profiles, const struct atom *name)
{
    for (uint32_t i = 0; i < profiles.count; i++)
        if (profiles.items[i].name == name)
            return &profiles.items[i];
    return NULL;
}
