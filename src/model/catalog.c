#include "model/catalog.h"

#include <string.h>

#include "base/vec.h"
#include "model/names.h"

static int compare_name_to_type(const void *name, const void *type)
{
    return atom_compare(name, ((const struct instance_type *)type)->name);
}

const struct instance_type *catalog_find(const struct catalog *catalog, const struct atom *name)
{
    if (!catalog || !catalog->types.count || !name)
        return NULL;
    return bsearch(name, catalog->types.items, catalog->types.count, sizeof(struct instance_type),
                   compare_name_to_type);
}

/* How many of the offering's labels the node has; -1 if it was bought otherwise. A node may lack
 * the lesser labels, such as the zone ID. */
static int agreement(const struct offering *offering, const struct labels *node_labels)
{
    int agreeing = 0;

    VEC_EACH(label, offering->labels) {
        const struct atom *value = labels_get(node_labels, label->key);

        if (value == label->value)
            agreeing++;
        else if (value || label->key == KNOWN(LABEL_ZONE) ||
                 label->key == KNOWN(LABEL_CAPACITY_TYPE))
            return -1;
    }
    return agreeing;
}

double instance_type_price(const struct instance_type *type, const struct atom *capacity_type)
{
    double lowest = -1;

    for (uint32_t i = 0; i < type->offerings.count; i++) {
        const struct offering *offering = &type->offerings.items[i];

        if (labels_get(offering->labels, KNOWN(LABEL_CAPACITY_TYPE)) == capacity_type &&
            (lowest < 0 || offering->price < lowest))
            lowest = offering->price;
    }
    return lowest;
}

const struct offering *instance_type_offering(const struct instance_type *type,
                                              const struct labels *node_labels)
{
    const struct offering *best = NULL;
    int most = -1;

    VEC_EACH(offering, &type->offerings) {
        int agreeing = agreement(offering, node_labels);

        if (agreeing > most) {
            most = agreeing;
            best = offering;
        }
    }
    return best;
}

const struct node_group *catalog_group_of(const struct catalog *catalog,
                                          const struct labels *node_labels)
{
    if (!catalog || !catalog->group_key)
        return NULL;

    const struct atom *name = labels_get(node_labels, catalog->group_key);

    VEC_EACH(type, &catalog->types)
        VEC_EACH(offering, &type->offerings)
            if (offering->group->name == name)
                return offering->group;
    if (name)
        return NULL;

    /* Another autoscaler launched it. */
    const struct instance_type *type =
        catalog_find(catalog, labels_get(node_labels, KNOWN(LABEL_INSTANCE_TYPE)));
    const struct offering *offering = type ? instance_type_offering(type, node_labels) : NULL;

    return offering ? offering->group : NULL;
}

const struct atom *label_canonical_key(const struct atom *key)
{
    static const struct {
        struct atom alias;
        const struct atom *current;
    } aliases[] = {
        {ATOM_CONSTANT("beta.kubernetes.io/arch"), KNOWN(LABEL_ARCH)},
        {ATOM_CONSTANT("beta.kubernetes.io/os"), KNOWN(LABEL_OS)},
        {ATOM_CONSTANT("beta.kubernetes.io/instance-type"), KNOWN(LABEL_INSTANCE_TYPE)},
        {ATOM_CONSTANT("failure-domain.beta.kubernetes.io/region"), KNOWN(LABEL_REGION)},
        {ATOM_CONSTANT("failure-domain.beta.kubernetes.io/zone"), KNOWN(LABEL_ZONE)},
        {ATOM_CONSTANT("topology.ebs.csi.aws.com/zone"), KNOWN(LABEL_ZONE)},
    };

    for (size_t i = 0; i < LENGTH(aliases); i++)
        if (key->length == aliases[i].alias.length && strcmp(key->text, aliases[i].alias.text) == 0)
            return aliases[i].current;
    return key;
}
