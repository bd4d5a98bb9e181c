/* Algorithm providers and Policies: predicates and priorities become a profile's plugins. */
#include <strings.h>

#include "base/map.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/time.h"
#include "codec/scheduler/legacy.h"
#include "codec/scheduler/parts.h"

#define MOST_EDITS 3
#define BIT(name) PLUGIN_BIT(PLUGIN_##name)

#define ADDED_AFFINITY "NodeAffinity's addedAffinity"
#define POD_AFFINITY "podAffinity in the pods"
#define POD_SPREAD "PodTopologySpread's defaultConstraints"

/* What a Policy cannot turn off. A node's conditions reach the scheduler as taints. */
#define MANDATORY (BIT(NODE_UNSCHEDULABLE) | BIT(TAINT_TOLERATION) | BIT(DYNAMIC_RESOURCES))

/* A table of these ends with a NULL name. */
struct rule {
    const char *name;
    uint32_t plugins;
    const char *nearest;  /* not NULL: it has no equivalent */
    const char *strategy; /* for NodeResourcesFit */
    bool spreads_all;     /* it spreads pods that have no constraints of their own */
};

static const struct rule predicates[] = {
    {"GeneralPredicates",
     BIT(NODE_RESOURCES_FIT) | BIT(NODE_PORTS) | BIT(NODE_NAME) | BIT(NODE_AFFINITY)},
    {"PodFitsResources", BIT(NODE_RESOURCES_FIT)},
    {"PodFitsHostPorts", BIT(NODE_PORTS)},
    {"PodFitsPorts", BIT(NODE_PORTS)},
    {"HostName", BIT(NODE_NAME)},
    {"MatchNodeSelector", BIT(NODE_AFFINITY)},
    {"PodToleratesNodeTaints", MANDATORY},
    {"PodToleratesNodeNoExecuteTaints", MANDATORY},
    {"CheckNodeUnschedulable", MANDATORY},
    {"CheckNodeCondition", MANDATORY},
    {"CheckNodeMemoryPressure", MANDATORY},
    {"CheckNodeDiskPressure", MANDATORY},
    {"CheckNodePIDPressure", MANDATORY},
    {"NoDiskConflict", BIT(VOLUME_RESTRICTIONS)},
    {"NoVolumeZoneConflict", BIT(VOLUME_ZONE)},
    {"CheckVolumeBinding", BIT(VOLUME_BINDING)},
    {"MaxEBSVolumeCount", BIT(NODE_VOLUME_LIMITS)},
    {"MaxGCEPDVolumeCount", BIT(NODE_VOLUME_LIMITS)},
    {"MaxAzureDiskVolumeCount", BIT(NODE_VOLUME_LIMITS)},
    {"MaxCinderVolumeCount", BIT(NODE_VOLUME_LIMITS)},
    {"MaxCSIVolumeCountPred", BIT(NODE_VOLUME_LIMITS)},
    {"MatchInterPodAffinity", BIT(INTER_POD_AFFINITY)},
    {"EvenPodsSpread", BIT(POD_TOPOLOGY_SPREAD)},
    {"CheckNodeLabelPresence", .nearest = ADDED_AFFINITY},
    {"CheckServiceAffinity", .nearest = POD_AFFINITY},
    {0},
};

static const struct rule priorities[] = {
    {"RequestedToCapacityRatioPriority", BIT(NODE_RESOURCES_FIT),
     .strategy = "RequestedToCapacityRatio"},
    {"LeastRequestedPriority", BIT(NODE_RESOURCES_FIT), .strategy = "LeastAllocated"},
    {"MostRequestedPriority", BIT(NODE_RESOURCES_FIT), .strategy = "MostAllocated"},
    {"BalancedResourceAllocation", BIT(BALANCED_ALLOCATION)},
    {"SelectorSpreadPriority", BIT(POD_TOPOLOGY_SPREAD), .spreads_all = true},
    {"ServiceSpreadingPriority", BIT(POD_TOPOLOGY_SPREAD), .spreads_all = true},
    {"EvenPodsSpreadPriority", BIT(POD_TOPOLOGY_SPREAD)},
    {"InterPodAffinityPriority", BIT(INTER_POD_AFFINITY)},
    {"NodeAffinityPriority", BIT(NODE_AFFINITY)},
    {"TaintTolerationPriority", BIT(TAINT_TOLERATION)},
    {"ImageLocalityPriority", BIT(IMAGE_LOCALITY)},
    {"EqualPriority"}, /* the same score for every node is no score */
    {"NodePreferAvoidPodsPriority", .nearest = "a PreferNoSchedule taint on the nodes to avoid"},
    {"ResourceLimitsPriority", .nearest = "LeastRequestedPriority"},
    {0},
};

/* A rule with an argument has a name of the user's choosing. */
static const struct rule arguments[] = {
    {"labelsPresence", .nearest = ADDED_AFFINITY},
    {"labelPreference", .nearest = ADDED_AFFINITY},
    {"serviceAffinity", .nearest = POD_AFFINITY},
    {"serviceAntiAffinity", .nearest = POD_SPREAD},
    {0},
};

static const struct schema_field predicate_argument_fields[] = {
    {"labelsPresence", SCHEMA_OBJECT},
    {"serviceAffinity", SCHEMA_OBJECT},
    {0},
};

static const struct schema_field predicate_fields[] = {
    {"name", SCHEMA_STRING, .required = true},
    {"argument", SCHEMA_OBJECT, .fields = predicate_argument_fields},
    {"order", SCHEMA_INT}, /* in published examples, but never read */
    {0},
};

static const struct schema_field ratio_fields[] = {
    {"shape", SCHEMA_OBJECT, .fields = shape_point_fields, .list = true, .required = true},
    {"resources", SCHEMA_OBJECT, .fields = resource_fields, .list = true},
    {0},
};

static const struct schema_field priority_argument_fields[] = {
    {"labelPreference", SCHEMA_OBJECT},
    {"serviceAntiAffinity", SCHEMA_OBJECT},
    {"requestedToCapacityRatioArguments", SCHEMA_OBJECT, .fields = ratio_fields},
    {0},
};

static const struct schema_field priority_fields[] = {
    {"name", SCHEMA_STRING, .required = true},
    {"weight", SCHEMA_INT, .min = 1, .max = MAX_SCORE_WEIGHT, .required = true},
    {"argument", SCHEMA_OBJECT, .fields = priority_argument_fields},
    {0},
};

static const struct schema_field policy_fields[] = {
    {"apiVersion", SCHEMA_STRING},
    {"kind", SCHEMA_STRING},
    {"predicates", SCHEMA_OBJECT, .fields = predicate_fields, .list = true},
    {"priorities", SCHEMA_OBJECT, .fields = priority_fields, .list = true},
    {"extenders", SCHEMA_OBJECT, .list = true},
    {"hardPodAffinitySymmetricWeight", SCHEMA_INT, .max = MAX_PERCENT, .zero_is_unset = true},
    {"alwaysCheckAllPredicates", SCHEMA_BOOL},
    {0},
};

struct json *legacy_profile(struct json *document)
{
    struct json *list = json_ensure_array(document, "profiles");

    return json_first(list) ? json_first(list) : json_append(list, json_new_object());
}

void legacy_set_affinity_weight(struct json *document, int64_t weight)
{
    json_set_int(plugin_args_ensure(legacy_profile(document), PLUGIN_INTER_POD_AFFINITY),
                 "hardPodAffinityWeight", weight);
}

static struct json *set_strategy(struct json *profile, const char *type)
{
    struct json *args = plugin_args_ensure(profile, PLUGIN_NODE_RESOURCES_FIT);
    struct json *strategy = json_ensure_object(args, "scoringStrategy");

    json_set_string(strategy, "type", type);
    return strategy;
}

bool legacy_apply_provider(struct json *document, const char *name, struct error *err)
{
    if (text_equal(name, "ClusterAutoscalerProvider"))
        set_strategy(legacy_profile(document), "MostAllocated");
    else if (!text_equal(name, "DefaultProvider"))
        return error_set(err, ERROR_INVALID,
                         "\"%.80s\" is not one of DefaultProvider, ClusterAutoscalerProvider",
                         name);
    return true;
}

/* NULL after an objection. `seen` holds the names so far. */
static const struct rule *find_rule(struct decoder *d, const struct json *entry,
                                    const struct rule *rules, struct map *seen)
{
    const struct json *argument = json_get(entry, "argument");
    const char *name = field_string(d, entry, "name", "");
    struct guess guess = {name, MOST_EDITS};

    if (map_put(seen, name, (void *)entry))
        field_objection(d, entry, "name", "%.80s is listed twice", name);
    for (const struct rule *rule = arguments; rule->name; rule++)
        if (json_get(argument, rule->name))
            field_objection(d, argument, rule->name, "has no equivalent; the nearest is %s",
                            rule->nearest);
    if (json_get(argument, "requestedToCapacityRatioArguments"))
        return &priorities[0];
    for (const struct rule *rule = rules; rule->name; rule++) {
        guess_offer(&guess, rule->name);
        if (!guess.known)
            continue;
        if (rule->nearest)
            field_objection(d, entry, "name", "%s has no equivalent; the nearest is %s", name,
                            rule->nearest);
        return rule;
    }
    field_objection(d, entry, "name", "unknown %s \"%.80s\"%s",
                    rules == predicates ? "predicate" : "priority", name,
                    guess.best ? arena_printf(d->scratch, "; did you mean %s?", guess.best) : "");
    return NULL;
}

static uint32_t plugins_of(const struct rule *rules)
{
    uint32_t plugins = 0;

    for (; rules->name; rules++)
        plugins |= rules->plugins;
    return plugins;
}

static void apply_predicates(struct decoder *d, const struct json *list, struct json *profile,
                             struct buf *left_out)
{
    CLEANUP(map_done) struct map seen = {0};
    uint32_t off = plugins_of(predicates) & ~MANDATORY;

    JSON_EACH(entry, list) {
        const struct rule *rule = find_rule(d, entry, predicates, &seen);

        off &= rule ? ~rule->plugins : off;
    }
    for (enum plugin plugin = 0; plugin < PLUGIN_COUNT; plugin++) {
        if (!(off & PLUGIN_BIT(plugin)))
            continue;
        if (plugins_of(priorities) & PLUGIN_BIT(plugin)) {
            plugins_list(profile, "preFilter", "disabled", plugin);
            plugins_list(profile, "filter", "disabled", plugin);
        } else {
            plugins_list(profile, "multiPoint", "disabled", plugin);
        }
        buf_separate(left_out, ",");
        buf_add_text(left_out, plugin_name(plugin));
    }
}

static void apply_ratio(struct json *strategy, const struct json *given)
{
    static const struct shape_point least_first[] = {{0, 10}, {MAX_PERCENT, 0}};
    struct json *shape = json_ensure_array(strategy, "requestedToCapacityRatio.shape");

    JSON_EACH(point, json_get(given, "shape"))
        json_append(shape, json_copy(point));
    for (size_t i = 0; !given && i < LENGTH(least_first); i++) {
        struct json *point = json_append(shape, json_new_object());

        json_set_int(point, "utilization", least_first[i].utilization);
        json_set_int(point, "score", least_first[i].score);
    }
    if (json_get(given, "resources"))
        json_set(strategy, "resources", json_copy(json_get(given, "resources")));
}

/* Priorities that became one plugin add up their weights. */
static void apply_priorities(struct decoder *d, const struct json *list, struct json *profile)
{
    CLEANUP(map_done) struct map seen = {0};
    int64_t weights[PLUGIN_COUNT] = {0};
    bool spreads_all = false;

    JSON_EACH(entry, list) {
        const struct rule *rule = find_rule(d, entry, priorities, &seen);

        if (!rule || !rule->plugins)
            continue;
        if (rule->strategy && weights[PLUGIN_NODE_RESOURCES_FIT])
            field_objection(d, entry, "name",
                            "%.80s is a second priority by requested resources; keep one, or give "
                            "RequestedToCapacityRatioPriority a shape that blends them",
                            field_string(d, entry, "name", ""));
        else if (rule == &priorities[0])
            apply_ratio(set_strategy(profile, rule->strategy),
                        json_at(entry, "argument.requestedToCapacityRatioArguments"));
        else if (rule->strategy)
            set_strategy(profile, rule->strategy);
        weights[__builtin_ctz(rule->plugins)] += field_int(d, entry, "weight", 1);
        spreads_all |= rule->spreads_all;
    }
    for (enum plugin plugin = 0; plugin < PLUGIN_COUNT; plugin++) {
        if (weights[plugin])
            json_set_int(plugins_list(profile, "score", "enabled", plugin), "weight",
                         weights[plugin]);
        else if (plugins_of(priorities) & PLUGIN_BIT(plugin))
            plugins_list(profile, "score", "disabled", plugin);
    }
    if (!spreads_all)
        json_set_string(plugin_args_ensure(profile, PLUGIN_POD_TOPOLOGY_SPREAD), "defaultingType",
                        "List");
}

/* They are today's, but for the case of their keys and a timeout in nanoseconds. */
static void apply_extenders(struct decoder *d, const struct json *list, struct json *document)
{
    JSON_EACH(extender, list) {
        JSON_EACH(member, extender) {
            int64_t ns = json_int_or(member, -1);

            if (strcasecmp(json_key(member), "httpTimeout") != 0 || ns < 0)
                continue;
            if (ns && ns < NS_PER_MS)
                field_objection(d, member, NULL, "is in nanoseconds, and must be at least 1ms");
            json_set_string(extender, json_key(member), duration_format(ns / NS_PER_MS).text);
            break;
        }
        json_remove(extender, "apiVersion"); /* in published examples, but never read */
        schema_apply(d, extender, extender_fields, SCHEMA_ANY_CASE);
        json_append(json_ensure_array(document, "extenders"), json_copy(extender));
    }
}

bool legacy_apply_policy(struct json *document, struct json *policy, const struct log *log,
                         struct error *err)
{
    static const char *const versions[] = {"v1", SCHEDULER_CONFIG_VERSION, NULL};
    SCOPED_ARENA(scratch);
    SCOPED_BUF(left_out);
    struct decoder d = {.root = policy, .scratch = &scratch};
    const char *kind = json_string_or(json_get(policy, "kind"), "Policy");

    if (json_type(policy) != JSON_OBJECT || !text_equal(kind, "Policy"))
        return error_set(err, ERROR_INVALID, "expected a document with kind: Policy");
    if (!schema_apply(&d, policy, policy_fields, SCHEMA_ANY_CASE))
        return decoder_check(&d, err);
    field_choice(&d, policy, "apiVersion", versions, 0);
    if (json_get(policy, "predicates"))
        apply_predicates(&d, json_get(policy, "predicates"), legacy_profile(document), &left_out);
    if (json_get(policy, "priorities"))
        apply_priorities(&d, json_get(policy, "priorities"), legacy_profile(document));
    if (json_get(policy, "hardPodAffinitySymmetricWeight"))
        legacy_set_affinity_weight(document,
                                   field_int(&d, policy, "hardPodAffinitySymmetricWeight", 1));
    apply_extenders(&d, json_get(policy, "extenders"), document);
    if (!decoder_check(&d, err))
        return false;
    if (left_out.length)
        log_warn(log, "the Policy's predicates leave out some filters", "plugins", left_out.data);
    return true;
}
