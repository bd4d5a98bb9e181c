/* A profile's `pluginConfig`: each plugin's arguments. */
#include <string.h>

#include "base/text.h"
#include "base/time.h"
#include "codec/parts.h"
#include "codec/scheduler/parts.h"
#include "model/names.h"

#define MAX_SHAPE_SCORE 10
#define CPU_AND_MEMORY "[{\"name\": \"cpu\"}, {\"name\": \"memory\"}]"
#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

/* clang-format off */
#define TYPE_FIELDS {"apiVersion", SCHEMA_STRING}, {"kind", SCHEMA_STRING}
/* clang-format on */

const struct schema_field plugin_config_fields[] = {
    {"name", SCHEMA_STRING, .required = true},
    {"args", SCHEMA_OBJECT, "{}"},
    {0},
};

/* NodeResourcesFit and NodeResourcesBalancedAllocation */

const struct schema_field shape_point_fields[] = {
    {"utilization", SCHEMA_INT, "0", .max = MAX_PERCENT},
    {"score", SCHEMA_INT, "0", .max = MAX_SHAPE_SCORE},
    {0},
};

static const struct schema_field ratio_fields[] = {
    {"shape", SCHEMA_OBJECT, .fields = shape_point_fields, .list = true},
    {0},
};

const struct schema_field resource_fields[] = {
    {"name", SCHEMA_KEY, .required = true},
    {"weight", SCHEMA_INT, "1", .min = 1, .max = MAX_PERCENT, .zero_is_unset = true},
    {0},
};

static const struct schema_field strategy_fields[] = {
    {"type", SCHEMA_STRING, .required = true, .zero_is_unset = true},
    {"resources", SCHEMA_OBJECT, CPU_AND_MEMORY, resource_fields, .list = true,
     .zero_is_unset = true},
    {"requestedToCapacityRatio", SCHEMA_OBJECT, .fields = ratio_fields},
    {0},
};

static const struct schema_field fit_fields[] = {
    TYPE_FIELDS,
    {"ignoredResources", SCHEMA_KEY, .list = true},
    {"ignoredResourceGroups", SCHEMA_KEY, .list = true},
    {"scoringStrategy", SCHEMA_OBJECT, "{\"type\": \"LeastAllocated\"}", strategy_fields},
    {0},
};

static const struct schema_field balanced_fields[] = {
    TYPE_FIELDS,
    {"resources", SCHEMA_OBJECT, CPU_AND_MEMORY, resource_fields, .list = true,
     .zero_is_unset = true},
    {0},
};

static struct resource_weights resources_decode(struct decoder *d, const struct json *parent)
{
    const struct json *list = json_get(parent, "resources");
    struct resource_weight *items = FIELD_ARRAY(d, struct resource_weight, list);
    uint32_t count = 0;

    JSON_EACH(json, list) {
        const struct atom *name = field_atom(d, json, "name");

        for (uint32_t i = 0; i < count; i++)
            if (items[i].name == name)
                field_objection(d, json, "name", "%s is listed twice", name->text);
        items[count++] = (struct resource_weight){name, (int32_t)field_int(d, json, "weight", 1)};
    }
    return (struct resource_weights){items, count};
}

static struct score_shape shape_decode(struct decoder *d, const struct json *strategy)
{
    const struct json *list = json_at(strategy, "requestedToCapacityRatio.shape");
    struct shape_point *items = FIELD_ARRAY(d, struct shape_point, list);
    uint32_t count = 0;

    if (!items)
        field_objection(d, strategy, "requestedToCapacityRatio", "needs a shape with a point");
    JSON_EACH(json, list) {
        items[count] = (struct shape_point){(int32_t)field_int(d, json, "utilization", 0),
                                            (int32_t)field_int(d, json, "score", 0)};
        if (count && items[count].utilization <= items[count - 1].utilization)
            field_objection(d, json, "utilization", "must be above that of the point before");
        count++;
    }
    return (struct score_shape){items, count};
}

static void fit_decode(struct decoder *d, const struct json *args, struct profile *profile)
{
    static const char *const types[] = {"LeastAllocated", "MostAllocated",
                                        "RequestedToCapacityRatio", NULL};
    const struct json *strategy = json_get(args, "scoringStrategy");

    profile->strategy = (enum scoring_strategy)field_choice(d, strategy, "type", types, 0);
    profile->scored_resources = resources_decode(d, strategy);
    if (profile->strategy == STRATEGY_CAPACITY_RATIO ||
        json_get(strategy, "requestedToCapacityRatio"))
        profile->ratio_shape = shape_decode(d, strategy);
    profile->ignored_resources = field_atoms(d, args, "ignoredResources");
    profile->ignored_resource_groups = field_atoms(d, args, "ignoredResourceGroups");
    JSON_EACH(group, json_get(args, "ignoredResourceGroups"))
        if (strchr(json_string(group), '/'))
            field_objection(d, group, NULL, "a group is the part of a name before its '/'");
}

static void balanced_decode(struct decoder *d, const struct json *args, struct profile *profile)
{
    profile->balanced_resources = resources_decode(d, args);
    JSON_EACH(resource, json_get(args, "resources"))
        if (field_int(d, resource, "weight", 1) != 1)
            field_objection(d, resource, "weight", "must be 1");
}

/* NodeAffinity */

static const struct schema_field expression_fields[] = {
    {"key", SCHEMA_KEY, .required = true},
    {"operator", SCHEMA_STRING, .required = true},
    {"values", SCHEMA_STRING, .list = true},
    {0},
};

static const struct schema_field term_fields[] = {
    {"matchExpressions", SCHEMA_OBJECT, .fields = expression_fields, .list = true},
    {"matchFields", SCHEMA_OBJECT, .fields = expression_fields, .list = true},
    {0},
};

static const struct schema_field selector_fields[] = {
    {"nodeSelectorTerms", SCHEMA_OBJECT, .fields = term_fields, .list = true},
    {0},
};

static const struct schema_field preference_fields[] = {
    {"weight", SCHEMA_INT},
    {"preference", SCHEMA_OBJECT, "{}", term_fields},
    {0},
};

static const struct schema_field affinity_fields[] = {
    {REQUIRED, SCHEMA_OBJECT, .fields = selector_fields},
    {PREFERRED, SCHEMA_OBJECT, .fields = preference_fields, .list = true},
    {0},
};

static const struct schema_field node_affinity_fields[] = {
    TYPE_FIELDS,
    {"addedAffinity", SCHEMA_OBJECT, .fields = affinity_fields},
    {0},
};

/* In a pod, such values just match no node. Here they would do so for every pod. */
static void check_values(struct decoder *d, const struct json *term)
{
    JSON_EACH(expression, json_get(term, "matchExpressions")) {
        const char *operation = field_string(d, expression, "operator", "");
        bool bound = text_equal(operation, "Gt") || text_equal(operation, "Lt");
        int64_t number = 0;

        JSON_EACH(value, json_get(expression, "values"))
            if (!label_value_is_valid(json_string(value)) ||
                (bound && !text_to_int(json_string(value), &number)))
                field_objection(d, value, NULL, "\"%.80s\" is not %s", json_string(value),
                                bound ? "a whole number" : "a label's value");
    }
}

static void added_affinity_decode(struct decoder *d, const struct json *args,
                                  struct profile *profile)
{
    const struct json *affinity = json_get(args, "addedAffinity");
    struct pod_class class = {0};

    node_affinity_decode(d, affinity, &class);
    profile->added_affinity = class.node_affinity;
    profile->added_preferences.items = class.node_preferences.items;
    profile->added_preferences.count = class.node_preferences.count;
    JSON_EACH(term, json_at(affinity, REQUIRED ".nodeSelectorTerms"))
        check_values(d, term);
    JSON_EACH(preference, json_get(affinity, PREFERRED))
        check_values(d, json_get(preference, "preference"));
}

/* PodTopologySpread */

static const struct schema_field constraint_fields[] = {
    {"maxSkew", SCHEMA_INT},
    {"topologyKey", SCHEMA_KEY},
    {"whenUnsatisfiable", SCHEMA_STRING, .required = true, .zero_is_unset = true},
    {"labelSelector", SCHEMA_OBJECT},
    {"minDomains", SCHEMA_INT},
    {"nodeAffinityPolicy", SCHEMA_STRING},
    {"nodeTaintsPolicy", SCHEMA_STRING},
    {"matchLabelKeys", SCHEMA_STRING, .list = true},
    {0},
};

static const struct schema_field spread_fields[] = {
    TYPE_FIELDS,
    {"defaultConstraints", SCHEMA_OBJECT, .fields = constraint_fields, .list = true},
    {"defaultingType", SCHEMA_STRING, "\"System\"", .zero_is_unset = true},
    {0},
};

static void check_constraints(struct decoder *d, const struct json *list)
{
    JSON_EACH(json, list) {
        if (json_get(json, "labelSelector"))
            field_objection(d, json, "labelSelector",
                            "must be left out: a pod's Services and owner give the selector");
        for (const struct json *other = json_first(list); other != json; other = json_next(other))
            if (json_equal(json_get(other, "topologyKey"), json_get(json, "topologyKey")) &&
                json_equal(json_get(other, "whenUnsatisfiable"),
                           json_get(json, "whenUnsatisfiable")))
                field_objection(d, json, NULL,
                                "another constraint has this topologyKey and whenUnsatisfiable");
    }
}

static void spread_decode(struct decoder *d, const struct json *args, struct profile *profile)
{
    static const char *const types[] = {"System", "List", NULL};
    static const struct spread_constraint built_in[] = {
        {KNOWN(LABEL_HOSTNAME), .max_skew = 3, .min_domains = 1, .soft = true,
         .honor_affinity = true},
        {KNOWN(LABEL_ZONE), .max_skew = 5, .min_domains = 1, .soft = true, .honor_affinity = true},
    };
    const struct json *list = json_get(args, "defaultConstraints");
    struct pod_class class = {0};

    profile->system_spreads = field_choice(d, args, "defaultingType", types, 0) == 0;
    if (profile->system_spreads) {
        if (json_first(list))
            field_objection(d, args, "defaultingType", "must be List, given defaultConstraints");
        profile->default_spreads.items = built_in;
        profile->default_spreads.count = LENGTH(built_in);
        return;
    }
    spreads_decode(d, list, &class);
    check_constraints(d, list);

    struct spread_constraint *items = FIELD_ARRAY(d, struct spread_constraint, list);

    /* As in kube-scheduler, the selector of the Services and owner is used as it is. */
    for (uint32_t i = 0; i < class.spreads.count; i++) {
        items[i] = class.spreads.items[i];
        items[i].match_label_keys = (struct atoms){0};
    }
    profile->default_spreads.items = items;
    profile->default_spreads.count = class.spreads.count;
}

/* The others */

static const struct schema_field pod_affinity_fields[] = {
    TYPE_FIELDS,
    {"hardPodAffinityWeight", SCHEMA_INT, "1", .max = MAX_PERCENT},
    {"ignorePreferredTermsOfExistingPods", SCHEMA_BOOL, "false"},
    {0},
};

static void pod_affinity_decode(struct decoder *d, const struct json *args, struct profile *profile)
{
    profile->hard_affinity_weight = (int32_t)field_int(d, args, "hardPodAffinityWeight", 0);
    profile->ignore_existing_preferences =
        field_bool(d, args, "ignorePreferredTermsOfExistingPods");
}

static const struct schema_field volume_fields[] = {
    TYPE_FIELDS,
    {"bindTimeoutSeconds", SCHEMA_INT, "600", .max = INT32_MAX},
    {"shape", SCHEMA_OBJECT, .list = true},
    {0},
};

static void binding_decode(struct decoder *d, const struct json *args, struct profile *profile)
{
    profile->bind_timeout_ms = field_int(d, args, "bindTimeoutSeconds", 0) * SECOND_MS;
    if (json_get(args, "shape"))
        field_objection(d, args, "shape", "scoring by storage capacity is not available");
}

static const struct schema_field preemption_fields[] = {
    TYPE_FIELDS,
    {"minCandidateNodesPercentage", SCHEMA_INT, "10", .max = MAX_PERCENT},
    {"minCandidateNodesAbsolute", SCHEMA_INT, "100", .max = INT32_MAX},
    {0},
};

static void preemption_decode(struct decoder *d, const struct json *args, struct profile *profile)
{
    profile->min_candidates_percentage =
        (int32_t)field_int(d, args, "minCandidateNodesPercentage", 0);
    profile->min_candidates = (int32_t)field_int(d, args, "minCandidateNodesAbsolute", 0);
    if (!profile->min_candidates_percentage && !profile->min_candidates)
        field_objection(d, args, "minCandidateNodesAbsolute",
                        "must not be 0 while minCandidateNodesPercentage is");
}

static const struct schema_field dynamic_fields[] = {
    TYPE_FIELDS,
    {"filterTimeout", SCHEMA_DURATION, "\"10s\""},
    {0},
};

static const struct {
    const struct schema_field *fields; /* NULL if it takes no arguments */
    void (*decode)(struct decoder *d, const struct json *args, struct profile *profile);
} readers[PLUGIN_COUNT] = {
    [PLUGIN_NODE_AFFINITY] = {node_affinity_fields, added_affinity_decode},
    [PLUGIN_NODE_RESOURCES_FIT] = {fit_fields, fit_decode},
    [PLUGIN_VOLUME_BINDING] = {volume_fields, binding_decode},
    [PLUGIN_POD_TOPOLOGY_SPREAD] = {spread_fields, spread_decode},
    [PLUGIN_INTER_POD_AFFINITY] = {pod_affinity_fields, pod_affinity_decode},
    [PLUGIN_DYNAMIC_RESOURCES] = {dynamic_fields},
    [PLUGIN_DEFAULT_PREEMPTION] = {preemption_fields, preemption_decode},
    [PLUGIN_BALANCED_ALLOCATION] = {balanced_fields, balanced_decode},
};

struct json *plugin_args_ensure(struct json *profile, enum plugin plugin)
{
    struct json *list = json_ensure_array(profile, "pluginConfig");

    JSON_EACH(entry, list)
        if (text_equal(json_string(json_get(entry, "name")), plugin_name(plugin)))
            return json_ensure_object(entry, "args");

    struct json *entry = json_append(list, json_new_object());

    json_set_string(entry, "name", plugin_name(plugin));
    return json_ensure_object(entry, "args");
}

static void settle(struct decoder *d, struct json *args, const char *key, const char *only)
{
    const char *written = field_string(d, args, key, "");

    if (*written && !text_equal(written, only))
        field_objection(d, args, key, "must be %s", only);
    json_set_string(args, key, only);
}

static void check_entries(struct decoder *d, const struct json *list)
{
    uint32_t seen = 0;

    JSON_EACH(entry, list) {
        enum plugin plugin = field_plugin(d, entry);

        if (plugin == PLUGIN_COUNT)
            return;
        if (seen & PLUGIN_BIT(plugin))
            field_objection(d, entry, "name", "%s is configured twice", plugin_name(plugin));
        if (!readers[plugin].fields && json_first(json_get(entry, "args")))
            field_objection(d, entry, "args", "%s takes no arguments", plugin_name(plugin));
        seen |= PLUGIN_BIT(plugin);
    }
}

void plugin_args_decode(struct decoder *d, struct json *json, const struct json *ignored,
                        struct profile *profile)
{
    check_entries(d, json_get(json, "pluginConfig"));
    for (enum plugin plugin = 0; plugin < PLUGIN_COUNT; plugin++) {
        struct json *args = readers[plugin].fields ? plugin_args_ensure(json, plugin) : NULL;

        if (!args || !schema_apply(d, args, readers[plugin].fields, SCHEMA_EXACT_CASE))
            continue;
        settle(d, args, "apiVersion", SCHEDULER_CONFIG_VERSION);
        settle(d, args, "kind", arena_printf(d->scratch, "%sArgs", plugin_name(plugin)));

        /* As in kube-scheduler, the extenders' list replaces the profile's. */
        if (plugin == PLUGIN_NODE_RESOURCES_FIT && json_first(ignored))
            json_set(args, "ignoredResources", json_copy(ignored));
        if (readers[plugin].decode)
            readers[plugin].decode(d, args, profile);
    }
}
