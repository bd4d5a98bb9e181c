/* How the scheduler treats the pods of one schedulerName: a profile with its defaults filled in. */
#pragma once

#include "model/pod_class.h"

/* kube-scheduler's plugins, in its default order. */
enum plugin {
    PLUGIN_SCHEDULING_GATES,
    PLUGIN_PRIORITY_SORT,
    PLUGIN_NODE_UNSCHEDULABLE,
    PLUGIN_NODE_NAME,
    PLUGIN_TAINT_TOLERATION,
    PLUGIN_NODE_AFFINITY,
    PLUGIN_NODE_PORTS,
    PLUGIN_NODE_RESOURCES_FIT,
    PLUGIN_VOLUME_RESTRICTIONS,
    PLUGIN_NODE_VOLUME_LIMITS,
    PLUGIN_VOLUME_BINDING,
    PLUGIN_VOLUME_ZONE,
    PLUGIN_POD_TOPOLOGY_SPREAD,
    PLUGIN_INTER_POD_AFFINITY,
    PLUGIN_DYNAMIC_RESOURCES,
    PLUGIN_DEFAULT_PREEMPTION,
    PLUGIN_BALANCED_ALLOCATION,
    PLUGIN_IMAGE_LOCALITY,
    PLUGIN_DEFAULT_BINDER,
    PLUGIN_COUNT,
};

#define PLUGIN_BIT(plugin) (UINT32_C(1) << (plugin))

/* As in a configuration file, such as "NodeResourcesFit". */
const char *plugin_name(enum plugin plugin);

enum scoring_strategy {
    STRATEGY_LEAST_ALLOCATED,
    STRATEGY_MOST_ALLOCATED,
    STRATEGY_CAPACITY_RATIO,
};

struct shape_point {
    int32_t utilization; /* 0 to 100, rising */
    int32_t score;       /* 0 to 10 */
};

struct score_shape {
    const struct shape_point *items;
    uint32_t count;
};

struct resource_weight {
    const struct atom *name;
    int32_t weight;
};

struct resource_weights {
    const struct resource_weight *items;
    uint32_t count;
};

struct profile {
    const struct atom *name;
    uint32_t enabled; /* the PLUGIN_BITs of those that gate, sort, filter, preempt or bind */
    struct {
        const enum plugin *items; /* in order: a node's reason comes from the first to fail */
        uint32_t count;
    } filters;
    int32_t weights[PLUGIN_COUNT]; /* 0 for one that does not score */
    int32_t percentage_to_score;   /* 0 goes by the cluster's size */

    /* NodeResourcesFit. The ignored resources include the extenders' `ignoredByScheduler`. */
    enum scoring_strategy strategy;
    struct resource_weights scored_resources;
    struct score_shape ratio_shape;
    struct atoms ignored_resources;
    struct atoms ignored_resource_groups;

    struct resource_weights balanced_resources;

    /* InterPodAffinity */
    int32_t hard_affinity_weight;
    bool ignore_existing_preferences;

    /* PodTopologySpread. These have no selectors: those come from a pod's Services and owner. */
    struct {
        const struct spread_constraint *items;
        uint32_t count;
    } default_spreads;
    bool system_spreads; /* they are the built-in ones, so a node need not have all their keys */

    /* NodeAffinity's addedAffinity */
    struct node_terms added_affinity;
    struct {
        const struct node_preference *items;
        uint32_t count;
    } added_preferences;

    int64_t bind_timeout_ms; /* VolumeBinding */

    /* DefaultPreemption */
    int32_t min_candidates_percentage;
    int32_t min_candidates;
};

struct profiles {
    const struct profile *items;
    uint32_t count;
};

/* The one for a schedulerName, or NULL. */
const struct profile *profiles_find(struct profiles profiles, const struct atom *name);
