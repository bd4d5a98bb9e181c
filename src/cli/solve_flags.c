#include "cli/solve_flags.h"

static const struct flag flags[] = {
    {"preference-policy", FLAG_CHOICE, offsetof(struct solve_settings, preference_policy),
     "Whether pods' soft scheduling rules influence which nodes are launched.", "Respect",
     "PREFERENCE_POLICY", "Respect|Ignore"},
    {"min-values-policy", FLAG_CHOICE, offsetof(struct solve_settings, min_values_policy),
     "Whether a node may be launched when a pool's minValues cannot be met.", "Strict",
     "MIN_VALUES_POLICY", "Strict|BestEffort"},
    {"spread-replicas", FLAG_BOOL, offsetof(struct solve_settings, spread_replicas),
     "Put each controller's replicas on at least two nodes and zones where that costs little.",
     "true", "TENON_SPREAD_REPLICAS"},
    {"node-cost", FLAG_NUMBER, offsetof(struct solve_settings, node_cost),
     "What each node costs per hour beyond its price, such as disks and per-host licences.", "0",
     "TENON_NODE_COST", "DOLLARS", .max = 1000},
};

const struct flag_group solve_flags = {"Placement", flags, LENGTH(flags)};

struct solve_options solve_settings_options(const struct solve_settings *settings)
{
    return (struct solve_options){
        .ignore_preferences = settings->preference_policy == PREFERENCES_IGNORE,
        .min_values_best_effort = settings->min_values_policy == MIN_VALUES_BEST_EFFORT,
        .huddle_replicas = !settings->spread_replicas,
        .node_cost = settings->node_cost,
    };
}
