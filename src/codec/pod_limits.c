/* The limits on a pod's rules. The API server has none but the size of an object, and each rule is
 * tried against every node or pod. So rules past a limit are dropped here, before anything can
 * spend time on them, and the class is refused. */
#include "codec/parts.h"
#include "model/names.h"

enum {
    MOST_DISKS = 256,
    MOST_ADDRESSED_PORTS = 256,
};

struct size {
    size_t terms;
    size_t expressions;
    size_t values;
};

/* There are more pods than nodes to try a rule on. */
static const struct size NODE_RULES = {.terms = 4096, .expressions = 4096, .values = 16384};
static const struct size POD_RULES = {.terms = 256, .expressions = 1024, .values = 16384};

static void add_requirements(struct size *size, struct requirements requirements)
{
    size->expressions += requirements.count;
    VEC_EACH(requirement, &requirements)
        size->values += requirement->count;
}

static void add_pod_term(struct size *size, const struct pod_term *term)
{
    size->terms++;
    size->expressions += term->match_label_keys.count + term->mismatch_label_keys.count;
    size->values += term->namespaces.count;
    add_requirements(size, term->selector.requirements);
    add_requirements(size, term->namespace_selector.requirements);
}

static bool is_within(struct size size, struct size most)
{
    return size.terms <= most.terms && size.expressions <= most.expressions &&
           size.values <= most.values;
}

static void refuse(struct decoder *d, struct pod_class *class, const char *fields, size_t limit,
                   const char *things)
{
    if (!class->refusal)
        class->refusal = arena_printf(d->arena, "%s: more than %zu %s, which is tenon's limit",
                                      fields, limit, things);
}

static void refuse_size(struct decoder *d, struct pod_class *class, const char *fields,
                        struct size size, struct size most)
{
    if (size.terms > most.terms)
        refuse(d, class, fields, most.terms, "terms");
    else if (size.expressions > most.expressions)
        refuse(d, class, fields, most.expressions, "expressions");
    else
        refuse(d, class, fields, most.values, "values");
}

static void limit_node_rules(struct decoder *d, struct pod_class *class)
{
    struct size size = {.terms = class->node_affinity.count + class->node_preferences.count};

    add_requirements(&size, class->node_selector);
    VEC_EACH(term, &class->node_affinity)
        add_requirements(&size, *term);
    VEC_EACH(preference, &class->node_preferences)
        add_requirements(&size, preference->term);
    if (is_within(size, NODE_RULES))
        return;
    refuse_size(d, class, "spec.nodeSelector and spec.affinity.nodeAffinity", size, NODE_RULES);
    class->node_selector = (struct requirements){0};
    class->node_affinity = (struct node_terms){0};
    class->node_preferences.count = 0;
}

/* Keeps the required anti-affinity terms that the limits allow, since those bind other pods.
 * Returns whether that is all of them. */
static bool keep_repellers(struct decoder *d, struct pod_class *class)
{
    VEC(struct pod_term) kept = {0};
    struct size size = {0};

    VEC_EACH(term, &class->pod_terms) {
        if (!term->anti || term->weight)
            continue;
        add_pod_term(&size, term);
        if (is_within(size, POD_RULES))
            vec_push_in(d->arena, &kept, *term);
    }
    class->pod_terms.items = kept.items;
    class->pod_terms.count = kept.count;
    return is_within(size, POD_RULES);
}

/* Returns whether all that concerns other pods is left. */
static bool limit_pod_rules(struct decoder *d, struct pod_class *class)
{
    struct size size = {.terms = class->spreads.count};

    VEC_EACH(spread, &class->spreads) {
        size.expressions += spread->match_label_keys.count;
        add_requirements(&size, spread->selector.requirements);
    }
    VEC_EACH(term, &class->pod_terms)
        add_pod_term(&size, term);
    if (is_within(size, POD_RULES))
        return true;
    refuse_size(d, class, "spec.affinity and spec.topologySpreadConstraints", size, POD_RULES);
    class->spreads.count = 0;
    return keep_repellers(d, class);
}

/* Returns whether they are left. */
static bool limit_disks(struct decoder *d, struct pod_class *class)
{
    size_t count = class->disks.count;

    VEC_EACH(disk, &class->disks)
        count += disk->monitors.count;
    if (count <= MOST_DISKS)
        return true;
    refuse(d, class, "spec.volumes", MOST_DISKS, "inline disks and monitors");
    class->disks.count = 0;
    return false;
}

/* Ports are cheap to compare, except those that differ only in their addresses. Past the limit
 * each is taken on every address. */
static void limit_addresses(struct decoder *d, struct pod_class *class)
{
    size_t addressed = 0;

    VEC_EACH(port, &class->host_ports)
        addressed += port->ip != NULL;
    if (addressed <= MOST_ADDRESSED_PORTS)
        return;
    refuse(d, class, "spec.containers[].ports", MOST_ADDRESSED_PORTS, "host ports with a hostIP");

    VEC(struct host_port) wide = {0};

    VEC_EACH(port, &class->host_ports)
        if (!wide.count || !host_ports_conflict(port, &vec_last(&wide)))
            vec_push_in(d->arena, &wide, (struct host_port){NULL, port->port, port->protocol});
    class->host_ports.items = wide.items;
    class->host_ports.count = wide.count;
}

static void repel_all_from_node(struct decoder *d, struct pod_class *class)
{
    struct pod_term *terms = ARENA_ARRAY(d->arena, struct pod_term, class->pod_terms.count + 1);

    for (uint32_t i = 0; i < class->pod_terms.count; i++)
        terms[i] = class->pod_terms.items[i];
    terms[class->pod_terms.count++] = (struct pod_term){.topology_key = KNOWN(LABEL_HOSTNAME),
                                                        .selector.present = true,
                                                        .namespace_selector.present = true,
                                                        .anti = true};
    class->pod_terms.items = terms;
}

void pod_class_limit(struct decoder *d, struct pod_class *class, bool bound)
{
    limit_node_rules(d, class);
    limit_addresses(d, class);

    bool whole_rules = limit_pod_rules(d, class);
    bool whole_disks = limit_disks(d, class);

    /* Nothing tells any longer which pods may join it. */
    if (bound && !(whole_rules && whole_disks))
        repel_all_from_node(d, class);
}
