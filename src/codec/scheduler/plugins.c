/* A profile's `plugins`: from the defaults, multiPoint and the extension points to what runs. */
#include "base/spelling.h"
#include "base/text.h"
#include "codec/scheduler/parts.h"

#define MOST_EDITS 3

enum point {
    PRE_ENQUEUE,
    QUEUE_SORT,
    PRE_FILTER,
    FILTER,
    POST_FILTER,
    PRE_SCORE,
    SCORE,
    RESERVE,
    PERMIT,
    PRE_BIND,
    BIND,
    POST_BIND,
    MULTI_POINT,
};

#define AT(point) (1U << (point))
#define FILTERS (AT(PRE_FILTER) | AT(FILTER))
#define SCORES (AT(PRE_SCORE) | AT(SCORE))
#define RESERVES (AT(RESERVE) | AT(PRE_BIND))

static const struct traits {
    unsigned points;
    int32_t weight;

    /* Where it must run too, if it filters or scores. kube-scheduler starts without these, and
     * then fails each pod that reaches the plugin, or binds it without its volumes. */
    unsigned filter_needs;
    unsigned score_needs;
} traits[PLUGIN_COUNT] = {
    [PLUGIN_SCHEDULING_GATES] = {AT(PRE_ENQUEUE)},
    [PLUGIN_PRIORITY_SORT] = {AT(QUEUE_SORT)},
    [PLUGIN_NODE_UNSCHEDULABLE] = {AT(FILTER)},
    [PLUGIN_NODE_NAME] = {AT(FILTER)},
    [PLUGIN_TAINT_TOLERATION] = {AT(FILTER) | SCORES, 3, 0, SCORES},
    [PLUGIN_NODE_AFFINITY] = {FILTERS | SCORES, 2},
    [PLUGIN_NODE_PORTS] = {FILTERS, 0, FILTERS},
    [PLUGIN_NODE_RESOURCES_FIT] = {FILTERS | SCORES, 1, FILTERS},
    [PLUGIN_VOLUME_RESTRICTIONS] = {FILTERS, 0, FILTERS},
    [PLUGIN_NODE_VOLUME_LIMITS] = {FILTERS},
    [PLUGIN_VOLUME_BINDING] = {FILTERS | SCORES | RESERVES, 0, FILTERS | RESERVES},
    [PLUGIN_VOLUME_ZONE] = {FILTERS},
    [PLUGIN_POD_TOPOLOGY_SPREAD] = {FILTERS | SCORES, 2, FILTERS, SCORES},
    [PLUGIN_INTER_POD_AFFINITY] = {FILTERS | SCORES, 2, FILTERS, SCORES},
    [PLUGIN_DYNAMIC_RESOURCES] = {AT(PRE_ENQUEUE) | FILTERS | AT(POST_FILTER) | RESERVES, 0,
                                  FILTERS},
    [PLUGIN_DEFAULT_PREEMPTION] = {AT(PRE_ENQUEUE) | AT(POST_FILTER)},
    [PLUGIN_BALANCED_ALLOCATION] = {SCORES, 1},
    [PLUGIN_IMAGE_LOCALITY] = {AT(SCORE), 1},
    [PLUGIN_DEFAULT_BINDER] = {AT(BIND)},
};

/* Plugins of earlier releases. Configurations still disable them, which changes nothing. */
static const struct {
    const char *name;
    const char *instead;
} removed[] = {
    {"AzureDiskLimits", "NodeVolumeLimits"},
    {"CinderLimits", "NodeVolumeLimits"},
    {"EBSLimits", "NodeVolumeLimits"},
    {"GCEPDLimits", "NodeVolumeLimits"},
    {"DefaultPodTopologySpread", "PodTopologySpread"},
    {"SelectorSpread", "PodTopologySpread"},
    {"NodeLabel", "NodeAffinity's addedAffinity"},
    {"NodePreferAvoidPods", "a PreferNoSchedule taint"},
    {"NodeResourcesLeastAllocated", "NodeResourcesFit's scoringStrategy"},
    {"NodeResourcesMostAllocated", "NodeResourcesFit's scoringStrategy"},
    {"RequestedToCapacityRatio", "NodeResourcesFit's scoringStrategy"},
    {"ServiceAffinity", "InterPodAffinity"},
};

static const struct schema_field entry_fields[] = {
    {"name", SCHEMA_STRING, .required = true},
    {"weight", SCHEMA_INT, "0", .max = MAX_SCORE_WEIGHT},
    {0},
};

static const struct schema_field set_fields[] = {
    {"enabled", SCHEMA_OBJECT, .fields = entry_fields, .list = true},
    {"disabled", SCHEMA_OBJECT, .fields = entry_fields, .list = true},
    {0},
};

const struct schema_field plugins_fields[] = {
    [PRE_ENQUEUE] = {"preEnqueue", SCHEMA_OBJECT, "{}", set_fields},
    [QUEUE_SORT] = {"queueSort", SCHEMA_OBJECT, "{}", set_fields},
    [PRE_FILTER] = {"preFilter", SCHEMA_OBJECT, "{}", set_fields},
    [FILTER] = {"filter", SCHEMA_OBJECT, "{}", set_fields},
    [POST_FILTER] = {"postFilter", SCHEMA_OBJECT, "{}", set_fields},
    [PRE_SCORE] = {"preScore", SCHEMA_OBJECT, "{}", set_fields},
    [SCORE] = {"score", SCHEMA_OBJECT, "{}", set_fields},
    [RESERVE] = {"reserve", SCHEMA_OBJECT, "{}", set_fields},
    [PERMIT] = {"permit", SCHEMA_OBJECT, "{}", set_fields},
    [PRE_BIND] = {"preBind", SCHEMA_OBJECT, "{}", set_fields},
    [BIND] = {"bind", SCHEMA_OBJECT, "{}", set_fields},
    [POST_BIND] = {"postBind", SCHEMA_OBJECT, "{}", set_fields},
    [MULTI_POINT] = {"multiPoint", SCHEMA_OBJECT, "{}", set_fields},
    {0},
};

/* Plugins in order, each at most once. */
struct sequence {
    enum plugin items[PLUGIN_COUNT];
    uint32_t count;
    uint32_t bits;
    int32_t weights[PLUGIN_COUNT]; /* by plugin */
};

/* One point, as written. */
struct plugin_set {
    struct sequence enabled;
    uint32_t disabled;
    bool all_disabled;
};

static bool has(const struct sequence *sequence, enum plugin plugin)
{
    return sequence->bits & PLUGIN_BIT(plugin);
}

static void add(struct sequence *sequence, enum plugin plugin, int32_t weight)
{
    if (has(sequence, plugin))
        return;
    sequence->items[sequence->count++] = plugin;
    sequence->bits |= PLUGIN_BIT(plugin);
    sequence->weights[plugin] = weight;
}

static const char *replacement(const char *name)
{
    for (size_t i = 0; i < LENGTH(removed); i++)
        if (text_equal(removed[i].name, name))
            return removed[i].instead;
    return NULL;
}

enum plugin field_plugin(struct decoder *d, const struct json *entry)
{
    const char *name = field_string(d, entry, "name", "");
    struct guess guess = {name, MOST_EDITS};

    for (enum plugin plugin = 0; plugin < PLUGIN_COUNT; plugin++) {
        if (text_equal(plugin_name(plugin), name))
            return plugin;
        guess_offer(&guess, plugin_name(plugin));
    }
    if (replacement(name))
        field_objection(d, entry, "name", "the plugin %s no longer exists; use %s", name,
                        replacement(name));
    else if (guess.best)
        field_objection(d, entry, "name", "unknown plugin \"%.80s\"; did you mean %s?", name,
                        guess.best);
    else
        field_objection(d, entry, "name",
                        "unknown plugin \"%.80s\"; tenon has kube-scheduler's own plugins only",
                        name);
    return PLUGIN_COUNT;
}

static struct plugin_set read_set(struct decoder *d, const struct json *plugins, enum point point)
{
    const struct json *json = json_get(plugins, plugins_fields[point].name);
    struct plugin_set set = {0};

    JSON_EACH(entry, json_get(json, "enabled")) {
        enum plugin plugin = field_plugin(d, entry);

        if (plugin == PLUGIN_COUNT)
            continue;
        if (has(&set.enabled, plugin))
            field_objection(d, entry, "name", "%s is enabled twice", plugin_name(plugin));
        else if (point != MULTI_POINT && !(traits[plugin].points & AT(point)))
            field_objection(d, entry, "name", "%s is not a %s plugin", plugin_name(plugin),
                            plugins_fields[point].name);
        add(&set.enabled, plugin, (int32_t)field_int(d, entry, "weight", 0));
    }
    JSON_EACH(entry, json_get(json, "disabled")) {
        const char *name = field_string(d, entry, "name", "");

        if (text_equal(name, "*"))
            set.all_disabled = true;
        else if (!replacement(name))
            set.disabled |= PLUGIN_BIT(field_plugin(d, entry));
    }
    return set;
}

static bool disables(const struct plugin_set *set, enum plugin plugin)
{
    return set->all_disabled || (set->disabled & PLUGIN_BIT(plugin));
}

/* A default that is named keeps its place, and loses its default weight. */
static struct sequence merge_defaults(const struct plugin_set *multi)
{
    struct sequence merged = {0};

    for (enum plugin plugin = 0; plugin < PLUGIN_COUNT; plugin++)
        if (!disables(multi, plugin))
            add(&merged, plugin,
                has(&multi->enabled, plugin) ? multi->enabled.weights[plugin]
                                             : traits[plugin].weight);
    for (uint32_t i = 0; i < multi->enabled.count; i++)
        add(&merged, multi->enabled.items[i], multi->enabled.weights[multi->enabled.items[i]]);
    return merged;
}

/* First come those that both the point and multiPoint enable, then multiPoint's, then the point's
 * own. The point's weight wins. */
static struct sequence expand(const struct sequence *multi, const struct plugin_set *set,
                              enum point point)
{
    const struct sequence *own = &set->enabled;
    struct sequence result = {0};

    for (uint32_t i = 0; i < own->count; i++)
        if (has(multi, own->items[i]) && !disables(set, own->items[i]))
            add(&result, own->items[i], own->weights[own->items[i]]);
    for (uint32_t i = 0; i < multi->count; i++)
        if ((traits[multi->items[i]].points & AT(point)) && !disables(set, multi->items[i]))
            add(&result, multi->items[i], multi->weights[multi->items[i]]);
    for (uint32_t i = 0; i < own->count; i++)
        add(&result, own->items[i], own->weights[own->items[i]]);
    return result;
}

static void check_needs(struct decoder *d, const struct json *plugins, const struct sequence *runs,
                        enum point point)
{
    for (uint32_t i = 0; i < runs[point].count; i++) {
        enum plugin plugin = runs[point].items[i];
        unsigned needs = point == FILTER ? traits[plugin].filter_needs : traits[plugin].score_needs;

        for (enum point other = 0; other < MULTI_POINT; other++)
            if ((needs & AT(other)) && !has(&runs[other], plugin))
                field_objection(d, plugins, plugins_fields[other].name,
                                "%s runs at %s, so it must be enabled here too",
                                plugin_name(plugin), plugins_fields[point].name);
    }
}

static struct json *append_entry(struct json *list, enum plugin plugin)
{
    struct json *entry = json_append(list, json_new_object());

    json_set_string(entry, "name", plugin_name(plugin));
    return entry;
}

struct json *plugins_list(struct json *profile, const char *point, const char *list,
                          enum plugin plugin)
{
    struct json *set = json_ensure_object(json_ensure_object(profile, "plugins"), point);

    return append_entry(json_ensure_array(set, list), plugin);
}

static void write_enabled(struct json *set, const struct sequence *enabled)
{
    struct json *list = json_set(set, "enabled", json_new_array());

    for (uint32_t i = 0; i < enabled->count; i++)
        json_set_int(append_entry(list, enabled->items[i]), "weight",
                     enabled->weights[enabled->items[i]]);
}

void plugins_decode(struct decoder *d, struct json *plugins, struct profile *profile)
{
    struct plugin_set written = read_set(d, plugins, MULTI_POINT);
    struct sequence multi = merge_defaults(&written);
    struct sequence runs[MULTI_POINT];

    for (enum point point = 0; point < MULTI_POINT; point++) {
        written = read_set(d, plugins, point);
        runs[point] = expand(&multi, &written, point);
    }
    if (!runs[QUEUE_SORT].count)
        field_objection(d, plugins, "queueSort", "PrioritySort must be enabled");
    if (!runs[BIND].count)
        field_objection(d, plugins, "bind", "DefaultBinder must be enabled");
    check_needs(d, plugins, runs, FILTER);
    check_needs(d, plugins, runs, SCORE);
    write_enabled(json_get(plugins, "multiPoint"), &multi);

    profile->enabled = runs[QUEUE_SORT].bits | runs[FILTER].bits | runs[BIND].bits |
                       (runs[PRE_ENQUEUE].bits & PLUGIN_BIT(PLUGIN_SCHEDULING_GATES)) |
                       (runs[POST_FILTER].bits & PLUGIN_BIT(PLUGIN_DEFAULT_PREEMPTION));
    profile->filters.items =
        arena_copy(d->arena, runs[FILTER].items, runs[FILTER].count, sizeof(enum plugin));
    profile->filters.count = runs[FILTER].count;

    /* VolumeBinding gives every node 0 while the gate StorageCapacityScoring is off. */
    for (enum plugin plugin = 0; plugin < PLUGIN_COUNT; plugin++)
        if (has(&runs[SCORE], plugin) && plugin != PLUGIN_VOLUME_BINDING)
            profile->weights[plugin] = MAX(runs[SCORE].weights[plugin], 1);
}
