/* A change is first reduced to the plugins that it concerns, and then held against each pod. */
#include "control/scheduler/hints.h"

#include <string.h>

#include "base/text.h"

#define FIT PLUGIN_BIT(PLUGIN_NODE_RESOURCES_FIT)
#define PORTS PLUGIN_BIT(PLUGIN_NODE_PORTS)
#define SPREAD PLUGIN_BIT(PLUGIN_POD_TOPOLOGY_SPREAD)
#define AFFINITY PLUGIN_BIT(PLUGIN_INTER_POD_AFFINITY)
#define TAINTS (PLUGIN_BIT(PLUGIN_TAINT_TOLERATION) | PLUGIN_BIT(PLUGIN_NODE_UNSCHEDULABLE))
#define VOLUME_USE (PLUGIN_BIT(PLUGIN_VOLUME_RESTRICTIONS) | PLUGIN_BIT(PLUGIN_NODE_VOLUME_LIMITS))
#define VOLUME_PLACE (PLUGIN_BIT(PLUGIN_VOLUME_BINDING) | PLUGIN_BIT(PLUGIN_VOLUME_ZONE))

struct hint hint_of_release(const struct pod *pod)
{
    return (struct hint){
        .plugins =
            FIT | SPREAD | AFFINITY | VOLUME_USE | (pod->class->host_ports.count ? PORTS : 0),
        .event = "AssignedPodDelete",
        .left = pod,
    };
}

static bool is_placed(const struct pod *pod)
{
    return pod && pod->node_name && !pod_is_terminal(pod);
}

static struct hint of_pod(const struct state *state, const struct pod *before,
                          const struct pod *after)
{
    struct hint hint = {.event = "AssignedPodUpdate"};

    if (is_placed(before) && (!is_placed(after) || before->class != after->class ||
                              before->node_name != after->node_name)) {
        hint = hint_of_release(before);
        hint.node = state_get(state, KIND_NODE, NULL, before->node_name->text);
    } else if (is_placed(before)) {
        hint.left = before;
        hint.plugins = before->meta.labels != after->meta.labels            ? SPREAD | AFFINITY
                       : !before->meta.deleted_ms && after->meta.deleted_ms ? SPREAD
                                                                            : 0;
    } else if (before && !before->node_name && before->extras->nominated_node &&
               (!after ||
                before->extras->nominated_node !=
                    (after->node_name ? after->node_name : after->extras->nominated_node))) {
        hint = hint_of_release(before);
    } else if (is_placed(after)) {
        hint = (struct hint){.plugins = SPREAD | AFFINITY, .event = "AssignedPodAdd"};
    }
    hint.arrived = is_placed(after) ? after : NULL;
    return hint;
}

static bool has_lost_taint(const struct node *before, const struct node *after)
{
    VEC_EACH(taint, &before->taints) {
        const struct taint *kept = taints_find(after->taints, taint->key, taint->effect);

        if (!kept || kept->value != taint->value)
            return true;
    }
    return before->cordoned && !after->cordoned;
}

static struct hint of_node(const struct node *before, const struct node *after)
{
    struct hint hint = {.node = after};

    if (!before)
        return (struct hint){.plugins = ANY_PLUGIN, .event = "NodeAdd", .node = after};
    if (!after)
        return (struct hint){.plugins = SPREAD | AFFINITY, .event = "NodeDelete"};

    /* A new taint can take a domain out of a spread. */
    if (has_lost_taint(before, after) || before->taints.count != after->taints.count) {
        hint.plugins |= SPREAD | (has_lost_taint(before, after) ? TAINTS : 0);
        hint.event = "NodeUpdateNodeTaint";
    }
    if (before->meta.labels != after->meta.labels) {
        hint.plugins |= PLUGIN_BIT(PLUGIN_NODE_AFFINITY) | SPREAD | AFFINITY | VOLUME_PLACE;
        hint.event = "NodeUpdateNodeLabel";
    }
    if (!resources_equal(before->allocatable, after->allocatable)) {
        hint.plugins |= FIT;
        hint.event = "NodeUpdateNodeAllocatable";
    }
    return hint;
}

/* With the autoscaler, a claim holds room for the pods that were planned onto it. */
static bool changes_plan(const struct node_claim *before, const struct node_claim *after)
{
    return !before || !after || before->meta.deleted_ms != after->meta.deleted_ms ||
           before->seats.count != after->seats.count ||
           conditions_true(before->conditions, CONDITION_INITIALIZED) !=
               conditions_true(after->conditions, CONDITION_INITIALIZED);
}

static bool changes_daemon(const struct daemon_set *before, const struct daemon_set *after)
{
    return before && (!after || before->pod->class != after->pod->class);
}

static struct hint hint_if(bool concerns, uint32_t plugins, const char *event)
{
    return (struct hint){.plugins = concerns ? plugins : 0, .event = event};
}

struct hint hint_of_change(const struct state *state, enum kind kind, const void *before,
                           const void *after)
{
    const struct object *old = before;
    const struct object *new = after;

    if (kind_is_pod_set(kind))
        return hint_if(!before || !after, SPREAD, "SelectorChange");
    switch (kind) {
    case KIND_POD:
        return of_pod(state, before, after);
    case KIND_NODE:
        return of_node(before, after);
    case KIND_NAMESPACE:
        return hint_if(old && new && old->labels != new->labels, AFFINITY, "NamespaceUpdate");
    case KIND_NODE_CLAIM:
        return hint_if(changes_plan(before, after), FIT | SPREAD, "NodeClaimChange");
    case KIND_DAEMON_SET:
        return hint_if(changes_daemon(before, after), FIT | PORTS, "DaemonSetChange");
    case KIND_NODE_POOL:
    case KIND_CATALOG:
    case KIND_NODE_OVERLAY:
        return hint_if(true, SPREAD, "NodePoolChange");
    case KIND_NODE_CLASS:
    case KIND_DISRUPTION_BUDGET:
        return (struct hint){0};
    case KIND_VOLUME_CLAIM:
        return (struct hint){.plugins = VOLUME_USE | VOLUME_PLACE,
                             .event = "PersistentVolumeClaimChange",
                             .claim = new};
    default:
        return hint_if(!(BUFFER_KINDS & KIND_BIT(kind)), VOLUME_USE | VOLUME_PLACE,
                       "StorageChange");
    }
}

/* Extended resources are passed over, since a profile may ignore them. */
static bool is_large_enough(const struct node *node, const struct pod *pod)
{
    VEC_EACH(request, &pod->class->requests)
        if (request->amount > resources_get(node->allocatable, request->name) &&
            !strchr(request->name->text, '/'))
            return false;
    return true;
}

static bool counts_in_spread(const struct pod *other, const struct pod *pod,
                             const struct profile *profile)
{
    if (!other || other->meta.namespace != pod->meta.namespace)
        return false;
    VEC_EACH(spread, &pod->class->spreads)
        if (!spread->soft && selector_matches(&spread->selector, other->meta.labels))
            return true;
    VEC_EACH(spread, &profile->default_spreads)
        if (!spread->soft && !pod->class->spreads.count)
            return true;
    return false;
}

static bool has_term_for(const struct pod *pod, const struct pod *other, bool anti)
{
    VEC_EACH(term, &pod->class->pod_terms)
        if (!term->weight && term->anti == anti &&
            selector_matches(&term->selector, other->meta.labels))
            return true;
    return false;
}

/* When the last pod that an affinity selects has left, one that selects itself may go anywhere. */
static bool eases_affinity(const struct hint *hint, const struct pod *pod)
{
    const struct pod *left = hint->left;

    return (hint->arrived && has_term_for(pod, hint->arrived, false)) ||
           (left && (has_term_for(pod, left, true) || has_term_for(left, pod, true) ||
                     has_term_for(pod, left, false)));
}

uint32_t hint_helps(const struct hint *hint, const struct pod *pod, const struct profile *profile,
                    uint32_t rejected)
{
    uint32_t plugins = hint->plugins & rejected;
    const struct object *claim = hint->claim;

    if (hint->left && text_equal(hint->left->meta.uid, pod->meta.uid))
        return 0;
    if (claim && (claim->namespace != pod->meta.namespace ||
                  !texts_contain(pod->extras->volume_claims, claim->name)))
        return 0;
    if (plugins & FIT && hint->node && !is_large_enough(hint->node, pod))
        plugins &= ~FIT;
    if (!hint->left && !hint->arrived)
        return plugins;
    if (plugins & SPREAD && !counts_in_spread(hint->left, pod, profile) &&
        !counts_in_spread(hint->arrived, pod, profile))
        plugins &= ~SPREAD;
    if (plugins & AFFINITY && !eases_affinity(hint, pod))
        plugins &= ~AFFINITY;
    return plugins;
}
