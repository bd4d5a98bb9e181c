#include "cloud/aws/launch/receipt.h"

#include <string.h>

#include "base/text.h"
#include "catalog/ec2_hash.h"
#include "cloud/aws/launch/shortlist.h"
#include "model/names.h"

struct fact {
    const char *key;
    const char *value; /* "" if the instance does not show it */
};

static const struct labels *with_facts(struct interner *interner, struct arena *arena,
                                       const struct labels *base, const struct fact *facts,
                                       size_t count)
{
    VEC(struct label) items = {0};

    if (base)
        VEC_EACH(label, base)
            vec_push_in(arena, &items, *label);
    for (size_t i = 0; i < count; i++)
        if (*facts[i].value)
            vec_push_in(arena, &items,
                        (struct label){atom_intern_in(&interner->atoms, arena, facts[i].key),
                                       atom_intern_in(&interner->atoms, arena, facts[i].value)});

    const struct labels *labels = labels_intern(interner, items.items, items.count);

    shared_give(arena, labels);
    return labels;
}

static const struct labels *offering_labels(const struct instance_type *type,
                                            const struct fact *facts, size_t count)
{
    VEC_EACH(offering, &type->offerings) {
        bool fits = true;

        for (size_t i = 0; i < count && fits; i++) {
            const char *value = labels_get_text(offering->labels, facts[i].key);

            fits = !value || !*facts[i].value || text_equal(value, facts[i].value);
        }
        if (fits)
            return offering->labels;
    }
    return NULL;
}

static const struct labels *instance_labels(struct interner *interner, struct arena *arena,
                                            const struct instance_type *type,
                                            const struct aws_instance *instance)
{
    const char *unreserved = instance->spot ? CAPACITY_SPOT : CAPACITY_ON_DEMAND;
    const struct fact facts[] = {
        {LABEL_INSTANCE_TYPE, instance->type},
        {LABEL_ZONE, instance->zone},
        {LABEL_CAPACITY_TYPE, *instance->reservation_id ? CAPACITY_RESERVED : unreserved},
        {LABEL_EC2_RESERVATION_ID, instance->reservation_id},
        {LABEL_EC2_TENANCY, instance->tenancy},
        {LABEL_EC2_PARTITION, text_equal(instance->partition, "0") ? "" : instance->partition},
    };
    const struct labels *known = NULL;

    if (type) {
        known = labels_merge(interner, type->labels, offering_labels(type, facts, LENGTH(facts)));
        shared_give(arena, known);
    }
    return with_facts(interner, arena, known, facts, LENGTH(facts));
}

/* That of the class which the instance was made from, so that an edit since is drift. Karpenter's
 * instances do not tell, and count as current. */
static struct stamp class_stamp(struct aws *aws, struct arena *arena, const struct aws_class *class,
                                const struct aws_instance *instance)
{
    const char *tag = instance->class_hash;
    const char *slash = strchr(tag, '/');
    struct spec_hash hash;

    if (slash)
        return (struct stamp){slash + 1, arena_strndup(arena, tag, (size_t)(slash - tag))};
    if (class && provider_class_hash(&aws->provider, class->object, arena, &hash))
        return spec_hash_wanted(&hash);
    return (struct stamp){"", ""};
}

static const struct labels *instance_annotations(struct interner *interner, struct arena *arena,
                                                 const struct aws_instance *instance,
                                                 struct stamp stamp)
{
    const struct fact facts[] = {
        {ANNOTATION_INSTANCE_PROFILE, instance->instance_profile},
        {ANNOTATION_EC2_CLASS_HASH, stamp.hash},
        {ANNOTATION_EC2_CLASS_HASH "-version", stamp.version},
    };

    return with_facts(interner, arena, NULL, facts, LENGTH(facts));
}

/* An instance has EFAs only if its claim or its class asked for them. */
static struct resources attached(struct arena *arena, struct resources resources,
                                 const struct node_class *class, const struct node_claim *claim)
{
    VEC(struct resource) kept = {0};

    VEC_EACH(resource, &resources)
        if (!text_equal(resource->name->text, ec2_resource_name(EC2_EFA)) ||
            resources_get(claim->requests, resource->name) ||
            json_first(json_at(class->json, "spec.networkInterfaces")))
            vec_push_in(arena, &kept, *resource);
    return (struct resources){kept.items, kept.count};
}

struct instance receipt_for(struct aws *aws, struct arena *arena, const struct aws_class *class,
                            const struct node_claim *claim, const struct aws_instance *instance)
{
    const struct atom *name = atom_intern_in(&aws->interner->atoms, arena, instance->type);
    const struct instance_type *type =
        class && class->catalog ? catalog_find(class->catalog, name) : NULL;
    struct instance receipt = {
        .ref = {arena_strdup(arena, claim->meta.name), arena_strdup(arena, claim->meta.uid),
                arena_strdup(arena, instance->provider_id)},
        .launched_ms = instance->launched_ms,
        .labels = instance_labels(aws->interner, arena, type, instance),
        .annotations = instance_annotations(aws->interner, arena, instance,
                                            class_stamp(aws, arena, class, instance)),
        .image_id = arena_strdup(arena, instance->image_id),
    };

    if (type) {
        object_retain(class->catalog);
        object_give(arena, class->catalog);
        receipt.capacity = attached(arena, type->capacity, class->object, claim);
        receipt.allocatable = attached(arena, type->allocatable, class->object, claim);
    }
    return receipt;
}
