/* A pod's scheduling fields. They are decoded into a draft, which is dropped if an equal class
 * exists. Lists whose order has no meaning are sorted, so that it cannot split a class. */
#include <string.h>

#include "base/text.h"
#include "codec/parts.h"
#include "model/names.h"
#include "model/orders.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

enum {
    MOST_WEIGHT = 100,
    CLUSTER_CRITICAL_PRIORITY = 2000000000,
    NODE_CRITICAL_PRIORITY = 2000001000,
};

struct toleration_list {
    VEC(struct toleration) all;
};

struct port_list {
    VEC(struct host_port) all;
};

struct term_list {
    VEC(struct pod_term) all;
};

/* Sorts a vector's items, and copies one of each to the arena. */
static void *keep_unique(struct decoder *d, void *items, uint32_t *count, size_t size,
                         int (*compare)(const void *, const void *))
{
    char *bytes = items;
    uint32_t kept = 0;

    sort_array(items, *count, size, compare);
    for (uint32_t i = 0; i < *count; i++)
        if (!kept || compare(bytes + (kept - 1) * size, bytes + i * size))
            memmove(bytes + kept++ * size, bytes + i * size, size);
    *count = kept;
    return kept ? arena_copy(d->arena, items, kept, size) : NULL;
}

static void add_toleration(struct decoder *d, const struct json *json, struct toleration_list *list)
{
    static const char *const operators[] = {"Equal", "Exists", NULL};
    bool exists = field_choice(d, json, "operator", operators, 0) == 1;
    const char *value = field_string(d, json, "value", "");
    struct toleration toleration = {
        .key = field_atom(d, json, "key"),
        .value = exists ? NULL : decoder_atom(d, value),
        .effect = field_effect(d, json, EFFECT_ANY),
    };

    if (exists && *value)
        field_objection(d, json, "value", "must be empty when the operator is Exists");
    if (!exists && !toleration.key)
        field_objection(d, json, "operator", "must be Exists when the key is empty");
    vec_push_in(d->scratch, &list->all, toleration);
}

static void add_daemon_tolerations(struct decoder *d, bool host_network,
                                   struct toleration_list *list)
{
    static const struct {
        const char *key;
        enum taint_effect effect;
        bool needs_host_network;
    } added[] = {
        {"node.kubernetes.io/not-ready", EFFECT_NO_EXECUTE},
        {"node.kubernetes.io/unreachable", EFFECT_NO_EXECUTE},
        {"node.kubernetes.io/disk-pressure", EFFECT_NO_SCHEDULE},
        {"node.kubernetes.io/memory-pressure", EFFECT_NO_SCHEDULE},
        {"node.kubernetes.io/pid-pressure", EFFECT_NO_SCHEDULE},
        {TAINT_UNSCHEDULABLE, EFFECT_NO_SCHEDULE},
        {"node.kubernetes.io/network-unavailable", EFFECT_NO_SCHEDULE, true},
    };

    for (size_t i = 0; i < LENGTH(added); i++)
        if (host_network || !added[i].needs_host_network)
            vec_push_in(d->scratch, &list->all,
                        (struct toleration){decoder_atom(d, added[i].key), NULL, added[i].effect});
}

static void tolerations_decode(struct decoder *d, const struct pod_source *source,
                               struct pod_class *class)
{
    struct toleration_list list = {0};

    JSON_EACH(toleration, field_objects(d, source->spec, "tolerations"))
        add_toleration(d, toleration, &list);
    if (source->daemon_template)
        add_daemon_tolerations(d, field_bool(d, source->spec, "hostNetwork"), &list);
    class->tolerations.items = keep_unique(d, list.all.items, &list.all.count,
                                           sizeof(struct toleration), toleration_compare);
    class->tolerations.count = list.all.count;
}

static void add_ports(struct decoder *d, const struct json *container, bool host_network,
                      struct port_list *list)
{
    static const char *const protocols[] = {
        [PROTOCOL_TCP] = "TCP", [PROTOCOL_UDP] = "UDP", [PROTOCOL_SCTP] = "SCTP", NULL};

    JSON_EACH(json, field_objects(d, container, "ports")) {
        int32_t number = field_int_within(d, json, "hostPort", 0, 0, UINT16_MAX);

        if (!number && host_network)
            number = field_int_within(d, json, "containerPort", 0, 1, UINT16_MAX);
        if (!number)
            continue;

        struct host_port port = {
            .ip = field_atom(d, json, "hostIP"),
            .port = (uint16_t)number,
            .protocol = (enum port_protocol)field_choice(d, json, "protocol", protocols, 0),
        };

        if (text_equal(atom_text(port.ip), "0.0.0.0"))
            port.ip = NULL;
        vec_push_in(d->scratch, &list->all, port);
    }
}

static void host_ports_decode(struct decoder *d, const struct json *spec, struct pod_class *class)
{
    bool host_network = field_bool(d, spec, "hostNetwork");
    struct port_list list = {0};

    JSON_EACH(container, field_objects(d, spec, "initContainers"))
        if (container_is_sidecar(d, container))
            add_ports(d, container, host_network, &list);
    JSON_EACH(container, field_objects(d, spec, "containers"))
        add_ports(d, container, host_network, &list);
    class->host_ports.items = keep_unique(d, list.all.items, &list.all.count,
                                          sizeof(struct host_port), host_port_compare);
    class->host_ports.count = list.all.count;
}

static int32_t weight_decode(struct decoder *d, const struct json *preference)
{
    field_require(d, preference, "weight");
    return field_int_within(d, preference, "weight", 1, 1, MOST_WEIGHT);
}

void node_affinity_decode(struct decoder *d, const struct json *affinity, struct pod_class *class)
{
    const struct json *list = field_objects(d, affinity, PREFERRED);
    struct node_preference *items = FIELD_ARRAY(d, struct node_preference, list);
    uint32_t count = 0;

    class->node_affinity = field_node_terms(d, affinity, REQUIRED);
    JSON_EACH(preference, list) {
        items[count].weight = weight_decode(d, preference);
        count += node_term_decode(d, field_object(d, preference, "preference"), &items[count].term);
    }
    class->node_preferences.items = items;
    class->node_preferences.count = count;
}

/* The node that every term names, or NULL. */
static const struct atom *pinned_node(struct node_terms terms)
{
    const struct atom *node = NULL;

    VEC_EACH(term, &terms) {
        const struct requirement *name = requirements_find(*term, KNOWN(FIELD_NODE_NAME));

        if (!name || name->complement || name->count != 1 || (node && node != name->items[0]))
            return NULL;
        node = name->items[0];
    }
    return node;
}

static struct node_terms without_node_name(struct decoder *d, struct node_terms terms)
{
    struct requirements *rest = ARENA_ARRAY(d->arena, struct requirements, terms.count);

    for (uint32_t i = 0; i < terms.count; i++) {
        if (terms.items[i].count == 1)
            return (struct node_terms){0}; /* this term asks for nothing else */

        struct requirement *items = ARENA_ARRAY(d->arena, struct requirement, terms.items[i].count);

        VEC_EACH(requirement, &terms.items[i])
            if (requirement->key != KNOWN(FIELD_NODE_NAME))
                items[rest[i].count++] = *requirement;
        rest[i].items = items;
    }
    return (struct node_terms){rest, terms.count, true};
}

static struct pod_term pod_term_decode(struct decoder *d, const struct json *json, bool anti,
                                       int32_t weight)
{
    struct pod_term term = {.anti = anti, .weight = weight};

    term.topology_key = decoder_atom(d, field_required_string(d, json, "topologyKey"));
    term.selector = field_selector(d, json, "labelSelector");
    term.match_label_keys = field_atoms(d, json, "matchLabelKeys");
    term.mismatch_label_keys = field_atoms(d, json, "mismatchLabelKeys");
    term.namespaces = field_atoms(d, json, "namespaces");
    term.namespace_selector = field_selector(d, json, "namespaceSelector");
    return term;
}

static void add_pod_terms(struct decoder *d, const struct json *affinity, bool anti,
                          struct term_list *list)
{
    JSON_EACH(term, field_objects(d, affinity, REQUIRED))
        vec_push_in(d->scratch, &list->all, pod_term_decode(d, term, anti, 0));
    JSON_EACH(preference, field_objects(d, affinity, PREFERRED)) {
        int32_t weight = weight_decode(d, preference);

        field_require(d, preference, "podAffinityTerm");
        vec_push_in(
            d->scratch, &list->all,
            pod_term_decode(d, field_object(d, preference, "podAffinityTerm"), anti, weight));
    }
}

static void affinity_decode(struct decoder *d, const struct json *spec, struct pod_class *class)
{
    const struct json *affinity = field_object(d, spec, "affinity");
    struct term_list list = {0};

    if (!affinity)
        return;
    node_affinity_decode(d, field_object(d, affinity, "nodeAffinity"), class);
    add_pod_terms(d, field_object(d, affinity, "podAffinity"), false, &list);
    add_pod_terms(d, field_object(d, affinity, "podAntiAffinity"), true, &list);
    class->pod_terms.items =
        arena_copy(d->arena, list.all.items, list.all.count, sizeof(struct pod_term));
    class->pod_terms.count = list.all.count;
}

void spreads_decode(struct decoder *d, const struct json *list, struct pod_class *class)
{
    static const char *const actions[] = {"DoNotSchedule", "ScheduleAnyway", NULL};
    static const char *const policies[] = {"Ignore", "Honor", NULL};
    struct spread_constraint *items = FIELD_ARRAY(d, struct spread_constraint, list);

    class->spreads.items = items;
    JSON_EACH(json, list) {
        struct spread_constraint *spread = &items[class->spreads.count++];

        spread->topology_key = decoder_atom(d, field_required_string(d, json, "topologyKey"));
        spread->selector = field_selector(d, json, "labelSelector");
        spread->match_label_keys = field_atoms(d, json, "matchLabelKeys");
        field_require(d, json, "maxSkew");
        spread->max_skew = field_int_within(d, json, "maxSkew", 1, 1, INT32_MAX);
        spread->min_domains = field_int_within(d, json, "minDomains", 1, 1, INT32_MAX);
        spread->soft = field_choice(d, json, "whenUnsatisfiable", actions, 0) == 1;
        spread->honor_affinity = field_choice(d, json, "nodeAffinityPolicy", policies, 1) == 1;
        spread->honor_taints = field_choice(d, json, "nodeTaintsPolicy", policies, 0) == 1;
    }
}

static void priority_decode(struct decoder *d, const struct json *spec, struct pod_class *class)
{
    const char *name = field_string(d, spec, "priorityClassName", "");
    int32_t built_in = 0;

    if (text_equal(name, "system-cluster-critical"))
        built_in = CLUSTER_CRITICAL_PRIORITY;
    else if (text_equal(name, "system-node-critical"))
        built_in = NODE_CRITICAL_PRIORITY;
    class->critical = built_in != 0;
    class->priority = field_int_within(d, spec, "priority", built_in, INT32_MIN, INT32_MAX);
}

/* In a manifest, an objection is the writer's mistake and stays an error. What the API server has
 * accepted is beyond tenon instead, and the pod must still be counted on its node. */
static const char *refusal_decode(struct decoder *d, bool accepted)
{
    return accepted ? decoder_take_objection(d) : NULL;
}

void pod_class_decode(struct decoder *d, const struct pod_source *source, struct pod *pod)
{
    const struct json *spec = source->spec;
    struct arena *pod_arena = d->arena;
    struct pod_class draft = {0};
    struct makeup makeup = {0};

    d->arena = &draft.arena;
    draft.requests = pod_requests_decode(d, spec, source->status, &makeup);
    draft.node_selector = field_label_matches(d, spec, "nodeSelector");
    affinity_decode(d, spec, &draft);
    tolerations_decode(d, source, &draft);
    host_ports_decode(d, spec, &draft);
    spreads_decode(d, field_objects(d, spec, "topologySpreadConstraints"), &draft);
    priority_decode(d, spec, &draft);
    draft.scheduler_name = field_atom(d, spec, "schedulerName");
    if (!draft.scheduler_name)
        draft.scheduler_name = decoder_atom(d, "default-scheduler");
    draft.refusal = refusal_decode(d, pod->meta.version != 0);
    if (!d->objection.text)
        inline_disks_decode(d, spec, &draft);

    if (pod_is_daemon(pod) && !source->daemon_template)
        pod->target_node = pinned_node(draft.node_affinity);
    if (pod->target_node) {
        draft.node_affinity = without_node_name(d, draft.node_affinity);
        shared_retain(pod->target_node);
        shared_give(pod_arena, pod->target_node);
    }
    pod_class_limit(d, &draft, pod->node_name && !source->daemon_template);
    d->arena = pod_arena;
    pod->class = pod_class_intern_take(d->interner, &draft);
    shared_give(pod_arena, pod->class);
    pod->makeup = pod_makeup_decode(d, spec, &makeup);
}
