#include "solve/schedule/filters.h"

#include <string.h>

#include "solve/schedule/filter_labels.h"
#include "solve/schedule/filter_resources.h"
#include "solve/schedule/filter_topology.h"

/* Each costs an array over the nodes and a look at every pod. */
#define MOST_TOPOLOGY_RULES 128

struct filters {
    const struct attempt *attempt;
    struct rejection outright;
    uint32_t outright_plugins;
    bool named; /* only `named_slots` are worth a look */
    VEC(uint32_t) named_slots;

    /* The profile's filters that have something to ask of this pod. */
    enum plugin steps[PLUGIN_COUNT];
    uint32_t step_count;
    bool resources_first; /* of the steps that depend on a node's pods */

    const uint8_t *label_failures;
    struct resource_filter resources;
    struct spread_filter spreads;
    struct affinity_filter affinity;
    struct volume_filters *volumes;
    uint32_t volume_plugins;
};

static bool runs(const struct profile *profile, enum plugin plugin)
{
    VEC_EACH(filter, &profile->filters)
        if (*filter == plugin)
            return true;
    return false;
}

static bool refuse(struct filters *filters, const char *reason, uint32_t plugins)
{
    filters->outright = (struct rejection){reason, .unresolvable = true};
    filters->outright_plugins = plugins;
    return false;
}

static bool is_within_reach(struct filters *filters)
{
    const struct attempt *attempt = filters->attempt;
    const struct pod_class *class = attempt->pod->class;

    if (class->refusal)
        return refuse(
            filters,
            arena_printf(attempt->arena, "tenon cannot place this pod: %s", class->refusal), 0);
    if (class->spreads.count + class->pod_terms.count > MOST_TOPOLOGY_RULES)
        return refuse(filters,
                      arena_printf(attempt->arena,
                                   "tenon cannot place a pod with more than %d terms in "
                                   "spec.affinity and spec.topologySpreadConstraints",
                                   MOST_TOPOLOGY_RULES),
                      0);
    if (attempt->pod->extras->resource_claims.count &&
        runs(attempt->profile, PLUGIN_DYNAMIC_RESOURCES))
        return refuse(filters,
                      "tenon does not allocate devices (DRA), which spec.resourceClaims asks for",
                      PLUGIN_BIT(PLUGIN_DYNAMIC_RESOURCES));
    return true;
}

static bool find_named_nodes(struct filters *filters)
{
    const struct attempt *attempt = filters->attempt;
    struct atoms names = {0};

    filters->named = runs(attempt->profile, PLUGIN_NODE_AFFINITY) &&
                     pod_names_nodes(attempt->pod, attempt->arena, &names);
    if (filters->named && !names.count)
        return refuse(filters, "pod affinity terms conflict", PLUGIN_BIT(PLUGIN_NODE_AFFINITY));
    VEC_EACH(name, &names) {
        const struct node_info *info = picture_find(attempt->picture, (*name)->text);

        if (info)
            vec_push_in(attempt->arena, &filters->named_slots, info->site.index);
    }
    return true;
}

static bool begin_volumes(struct filters *filters)
{
    filters->outright =
        volume_filters_begin(filters->volumes, filters->attempt, &filters->volume_plugins);
    filters->outright_plugins = filters->volume_plugins;
    return !filters->outright.reason;
}

static bool goes_by_node_alone(enum plugin plugin)
{
    return plugin == PLUGIN_NODE_UNSCHEDULABLE || plugin == PLUGIN_TAINT_TOLERATION ||
           plugin == PLUGIN_NODE_AFFINITY;
}

/* Returns whether it has anything to ask. */
static bool prepare_step(struct filters *filters, enum plugin plugin,
                         const struct services *services)
{
    const struct attempt *attempt = filters->attempt;
    const struct affinity_filter *affinity = &filters->affinity;

    if (plugin == PLUGIN_NODE_PORTS)
        return attempt->pod->class->host_ports.count > 0;
    if (plugin == PLUGIN_NODE_RESOURCES_FIT) {
        filters->resources = resource_filter_make(attempt);
        return true;
    }
    if (plugin == PLUGIN_POD_TOPOLOGY_SPREAD) {
        filters->spreads = spread_filter_make(attempt, services);
        return filters->spreads.count > 0;
    }
    if (plugin == PLUGIN_INTER_POD_AFFINITY) {
        filters->affinity = affinity_filter_make(attempt);
        return affinity->wanted.count || affinity->avoided.count || affinity->repellers.count;
    }
    return goes_by_node_alone(plugin) || filters->volume_plugins & PLUGIN_BIT(plugin);
}

struct filters *filters_new(const struct attempt *attempt, const struct services *services,
                            struct volume_filters *volumes)
{
    struct filters *filters = ARENA_NEW(attempt->arena, struct filters);
    bool pods_matter = false;

    filters->attempt = attempt;
    filters->volumes = volumes;
    if (!is_within_reach(filters) || !find_named_nodes(filters) || !begin_volumes(filters))
        return filters;
    filters->label_failures = label_failures(attempt);
    VEC_EACH(plugin, &attempt->profile->filters) {
        if (!prepare_step(filters, *plugin, services))
            continue;
        filters->steps[filters->step_count++] = *plugin;
        filters->resources_first |= *plugin == PLUGIN_NODE_RESOURCES_FIT && !pods_matter;
        pods_matter |= !goes_by_node_alone(*plugin);
    }
    return filters;
}

struct rejection filters_outright(const struct filters *filters, uint32_t *plugins)
{
    if (filters->outright.reason)
        *plugins = filters->outright_plugins;
    return filters->outright;
}

const uint32_t *filters_slots(const struct filters *filters, uint32_t *count,
                              struct diagnosis *diagnosis)
{
    struct picture *picture = filters->attempt->picture;

    *count = filters->named ? filters->named_slots.count : picture->node_count;
    if (!filters->named)
        return picture_order(picture);
    diagnosis_add(diagnosis, "node(s) didn't satisfy plugin(s) [NodeAffinity]",
                  picture->node_count - *count);
    if (diagnosis)
        diagnosis->plugins |= PLUGIN_BIT(PLUGIN_NODE_AFFINITY);
    return filters->named_slots.items;
}

static enum outcome note(struct rejection rejection, struct diagnosis *diagnosis)
{
    if (!rejection.reason)
        return OUTCOME_FITS;
    diagnosis_add(diagnosis, rejection.reason, 1);
    if (rejection.also)
        diagnosis_add(diagnosis, rejection.also, 1);
    return rejection.unresolvable ? OUTCOME_UNRESOLVABLE : OUTCOME_RESOLVABLE;
}

/* A DaemonSet's pod keeps the name of its node apart from its class. */
static bool misses_target(const struct attempt *attempt, uint32_t slot)
{
    const struct atom *target = attempt->pod->target_node;

    return target && strcmp(target->text, attempt->picture->slots[slot]->name) != 0;
}

static const char *label_reason(enum plugin plugin, uint8_t failures)
{
    if (plugin == PLUGIN_NODE_UNSCHEDULABLE)
        return failures & FAILS_CORDON ? "node(s) were unschedulable" : NULL;
    if (plugin == PLUGIN_TAINT_TOLERATION)
        return failures & FAILS_TAINT ? "node(s) had untolerated taint(s)" : NULL;
    if (failures & FAILS_ADDED_AFFINITY)
        return "node(s) didn't match scheduler-enforced node affinity";
    return failures & FAILS_AFFINITY ? "node(s) didn't match Pod's node affinity/selector" : NULL;
}

static struct rejection check_neighbours(struct filters *filters, enum plugin plugin, uint32_t slot)
{
    const struct attempt *attempt = filters->attempt;
    const struct node_info *info = attempt->picture->slots[slot];

    if (plugin == PLUGIN_POD_TOPOLOGY_SPREAD)
        return spread_filter_check(&filters->spreads, slot);
    if (plugin == PLUGIN_INTER_POD_AFFINITY)
        return affinity_filter_check(&filters->affinity, slot);
    if (plugin != PLUGIN_NODE_PORTS)
        return volume_filters_check(filters->volumes, plugin, info);
    if (site_port_taken(&info->site, attempt->pod->class))
        return (struct rejection){"node(s) didn't have free ports for the requested pod ports"};
    return (struct rejection){0};
}

static enum outcome run_steps(struct filters *filters, uint32_t slot, struct diagnosis *diagnosis)
{
    uint8_t failures = filters->label_failures[slot];

    if (misses_target(filters->attempt, slot))
        failures |= FAILS_AFFINITY;
    for (uint32_t i = 0; i < filters->step_count; i++) {
        enum plugin plugin = filters->steps[i];
        enum outcome outcome = OUTCOME_FITS;

        if (plugin == PLUGIN_NODE_RESOURCES_FIT)
            outcome = resource_filter_check(&filters->resources, slot, false, diagnosis);
        else if (!goes_by_node_alone(plugin))
            outcome = note(check_neighbours(filters, plugin, slot), diagnosis);
        else if (failures)
            outcome = note((struct rejection){label_reason(plugin, failures), .unresolvable = true},
                           diagnosis);
        if (outcome == OUTCOME_FITS)
            continue;
        if (diagnosis)
            diagnosis->plugins |= PLUGIN_BIT(plugin);
        return outcome;
    }
    return OUTCOME_FITS;
}

/* Returns how many there are. */
static uint32_t try_nominees(const struct attempt *attempt, uint32_t slot, int32_t change)
{
    struct node_info *info = attempt->picture->slots[slot];
    uint32_t count = 0;

    VEC_EACH(nominee, &info->nominees) {
        if ((*nominee)->class->priority >= attempt->pod->class->priority &&
            !pod_is_same(*nominee, attempt->pod)) {
            picture_try(attempt->picture, info, (struct resident){*nominee}, change);
            count++;
        }
    }
    return count;
}

enum outcome filters_check(struct filters *filters, uint32_t slot, struct diagnosis *diagnosis)
{
    const struct attempt *attempt = filters->attempt;
    const struct guidance *guidance = &attempt->guidance;
    enum outcome outcome = OUTCOME_FITS;

    /* Nominees may never come, so an affinity must hold without them too. */
    if (attempt->picture->nominee_count && try_nominees(attempt, slot, 1)) {
        outcome = run_steps(filters, slot, diagnosis);
        try_nominees(attempt, slot, -1);
    }
    if (outcome == OUTCOME_FITS)
        outcome = run_steps(filters, slot, diagnosis);
    if (outcome != OUTCOME_FITS || !guidance->bars)
        return outcome;
    outcome = note(guidance->bars(guidance->context, attempt->picture->slots[slot]), diagnosis);
    /* What the plan holds is room. */
    if (outcome != OUTCOME_FITS && diagnosis)
        diagnosis->plugins |= PLUGIN_BIT(PLUGIN_NODE_RESOURCES_FIT);
    return outcome;
}

bool filters_lack_room_anyway(struct filters *filters, uint32_t slot, struct diagnosis *diagnosis)
{
    return filters->resources_first && !filters->label_failures[slot] &&
           !filters->attempt->picture->slots[slot]->nominees.count &&
           resource_filter_check(&filters->resources, slot, true, diagnosis) != OUTCOME_FITS;
}
