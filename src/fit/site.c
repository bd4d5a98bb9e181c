#include "fit/site.h"

#include <string.h>

#include "base/text.h"
#include "model/names.h"

#define FEW_PORTS 16

const struct atom label_undecided = ATOM_CONSTANT("(undecided)");

bool site_is_unlaunched(const struct site *site)
{
    return site->host && !site->host->node && text_empty(site->host->claim->provider_id);
}

static const struct atom *pinned_label(const struct site *site, const struct atom *key)
{
    key = label_canonical_key(key);
    VEC_EACH(pin, &site->pins)
        if (pin->key == key)
            return pin->value;
    if (!site->as_preferred)
        return &label_undecided;

    const struct requirement *custom = requirements_find(site->custom, key);

    if (custom)
        return custom->count && !custom->complement ? custom->items[0] : &label_undecided;
    return menu_column(site->backing->menu, key)[site->backing->support.items[0]];
}

/* A claim promises only what all its alternatives have. */
static const struct atom *promised_label(const struct site *site, const struct atom *key)
{
    const struct requirement *requirement =
        requirements_find(site->host->claim->spec.requirements, key);

    if (requirement && !requirement->complement &&
        requirement->count + requirement->may_be_absent == 1)
        return requirement->count ? requirement->items[0] : NULL;
    return !site->catalog || catalog_decides(site->catalog, key) ? &label_undecided : NULL;
}

const struct atom *site_label(const struct site *site, const struct atom *key)
{
    if (!site->host)
        return pinned_label(site, key);

    const struct atom *value = labels_get(site->labels, key);

    if (value || !site->host->claim)
        return value;

    /* A managed node gets the older twins of its labels, and tenon's own, as it starts. */
    key = label_canonical_key(key);
    if (key == KNOWN(LABEL_REGISTERED) || key == KNOWN(LABEL_INITIALIZED))
        return KNOWN(VALUE_TRUE);
    value = labels_get(site->labels, key);
    return value || !site_is_unlaunched(site) ? value : promised_label(site, key);
}

const void *site_domain(const struct site *site, const struct atom *key)
{
    if (key != KNOWN(LABEL_HOSTNAME))
        return key == KNOWN(LABEL_ZONE) && site->zone ? site->zone : site_label(site, key);

    const struct atom *name = site->hostname ? site->hostname : labels_get(site->labels, key);

    return name ? (const void *)name : site;
}

static bool name_meets(const struct site *site, const struct requirement *requirement)
{
    const struct node *node = site->host ? site->host->node : NULL;
    bool listed = false;

    if (!node)
        return new_name_meets(requirement);
    if (requirement->key == KNOWN(LABEL_HOSTNAME))
        return requirement_allows(requirement, labels_get(node->meta.labels, requirement->key));
    VEC_EACH(name, requirement)
        listed |= strcmp((*name)->text, node->meta.name) == 0;
    return listed != requirement->complement;
}

static bool site_meets(const struct site *site, const struct requirement *requirement)
{
    if (key_names_node(requirement->key))
        return name_meets(site, requirement);

    const struct atom *value = site_label(site, requirement->key);

    if (value != &label_undecided)
        return requirement_allows(requirement, value);
    if (!site->host)
        return false;

    const struct requirement *promise = requirements_find(site->host->claim->spec.requirements,
                                                          label_canonical_key(requirement->key));

    return promise && requirement_implies(promise, requirement);
}

const struct requirement *site_unmet(const struct site *site, struct requirements requirements)
{
    VEC_EACH(requirement, &requirements)
        if (!site_meets(site, requirement))
            return requirement;
    return NULL;
}

bool site_meets_terms(const struct site *site, const struct node_terms *terms)
{
    VEC_EACH(term, terms)
        if (!site_unmet(site, *term))
            return true;
    return !terms->present;
}

bool site_selected_by(const struct site *site, const struct pod_class *class)
{
    return !site_unmet(site, class->node_selector) && site_meets_terms(site, &class->node_affinity);
}

bool site_attracts_daemon(const struct site *site, const struct daemon *daemon)
{
    const struct pod_class *class = daemon->pod->class;

    return site_selected_by(site, class) &&
           !taints_untolerated(site->taints, class->tolerations, false);
}

static bool is_taken(const struct site *site, const struct host_port *port)
{
    VEC_EACH(taken, &site->ports)
        if (host_ports_conflict(port, *taken))
            return true;
    return false;
}

/* A media server may list thousands, so only equal numbers are compared. */
static const struct host_port *one_of_many_taken(const struct site *site,
                                                 const struct pod_class *class)
{
    uint64_t numbers[(UINT16_MAX + 1) / 64] = {0};

    VEC_EACH(taken, &site->ports)
        bitset_add(numbers, (*taken)->port);
    VEC_EACH(port, &class->host_ports)
        if (bitset_has(numbers, port->port) && is_taken(site, port))
            return port;
    return NULL;
}

const struct host_port *site_port_taken(const struct site *site, const struct pod_class *class)
{
    if (class->host_ports.count > FEW_PORTS && site->ports.count > FEW_PORTS)
        return one_of_many_taken(site, class);
    VEC_EACH(port, &class->host_ports)
        if (is_taken(site, port))
            return port;
    return NULL;
}
