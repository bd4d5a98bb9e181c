/* Drift replaces machines, so each check needs a described instance, and an answer that is fresh
 * and, if it changed without an edit, has been given twice. Where one is lacking, a later check may
 * still find drift, but nothing can rule it out. */
#include "cloud/aws/class/drift.h"

#include "base/text.h"
#include "catalog/ec2.h"
#include "catalog/ec2_hash.h"
#include "cloud/aws/class/entry.h"
#include "cloud/aws/launch/instances.h"
#include "model/names.h"

enum finding {
    SAME,
    DIFFERENT,
    UNSURE,
};

struct subject {
    const struct class_entry *entry;
    const struct aws_resolved *resolved;
    const struct node_claim *claim;
    const struct aws_instance *instance; /* may be NULL */
};

static enum finding check_image(const struct subject *subject)
{
    const struct catalog *catalog = subject->entry->class.catalog;
    const struct atom *name = labels_get(subject->claim->meta.labels, KNOWN(LABEL_INSTANCE_TYPE));
    const struct instance_type *type = catalog && name ? catalog_find(catalog, name) : NULL;
    const struct aws_image *image = type ? aws_image_for(subject->resolved, type->labels) : NULL;

    if (!image || text_empty(subject->claim->image_id))
        return UNSURE;
    return text_equal(image->id, subject->claim->image_id) ? SAME : DIFFERENT;
}

static enum finding check_security_groups(const struct subject *subject)
{
    const struct aws_instance *instance = subject->instance;

    if (!instance || !instance->security_groups.count)
        return UNSURE;
    if (instance->security_groups.count != subject->resolved->security_groups.count)
        return DIFFERENT;
    for (uint32_t i = 0; i < instance->security_groups.count; i++)
        if (!text_equal(instance->security_groups.items[i],
                        subject->resolved->security_groups.items[i]))
            return DIFFERENT;
    return SAME;
}

static enum finding check_subnet(const struct subject *subject)
{
    if (!subject->instance || text_empty(subject->instance->subnet_id))
        return UNSURE;
    VEC_EACH(subnet, &subject->resolved->subnets)
        if (text_equal(subnet->id, subject->instance->subnet_id))
            return SAME;
    return DIFFERENT;
}

/* An on-demand instance that EC2 has matched to an open reservation has not drifted. */
static enum finding check_reservation(const struct subject *subject)
{
    const struct aws_instance *instance = subject->instance;

    if (labels_get(subject->claim->meta.labels, KNOWN(LABEL_CAPACITY_TYPE)) !=
            KNOWN(CAPACITY_RESERVED) ||
        !subject->entry->aws->options.reserved_capacity)
        return SAME;
    if (!instance)
        return UNSURE;
    if (text_empty(instance->reservation_id) ||
        aws_reservation_find(subject->resolved, instance->reservation_id))
        return SAME;
    return platform_monotonic_ms(subject->entry->aws->platform) < subject->entry->reserved_doubt_ms
               ? UNSURE
               : DIFFERENT;
}

static enum finding check_placement_group(const struct subject *subject)
{
    const char *wanted = subject->resolved->placement_group.id;
    const char *id = labels_get_text(subject->claim->meta.labels, LABEL_EC2_PLACEMENT_GROUP);

    if (!text_empty(id) || !wanted)
        return text_equal(text_empty(id) ? NULL : id, wanted) ? SAME : DIFFERENT;
    if (!subject->instance)
        return UNSURE;
    return text_equal(subject->instance->placement_group_id, wanted) ? SAME : DIFFERENT;
}

static const struct check {
    const char *reason;
    enum finding (*run)(const struct subject *subject);
    enum part part;
    bool in_template; /* so that it is not the class's to say if the user brings the template */
} checks[] = {
    {"AMIDrift", check_image, PART_IMAGES},
    {"SecurityGroupDrift", check_security_groups, PART_SECURITY_GROUPS, true},
    {"SubnetDrift", check_subnet, PART_SUBNETS},
    {"CapacityReservationDrift", check_reservation, PART_RESERVATIONS, true},
    {"PlacementGroupDrift", check_placement_group, PART_PLACEMENT_GROUP, true},
};

struct spec_hash aws_class_hash(const struct aws *aws, const struct node_class *class,
                                struct arena *arena)
{
    return ec2_class_hash(class->json, aws->facts.ca_bundle, arena);
}

bool aws_drift(const struct aws *aws, const struct node_claim *claim, const char **reason)
{
    SCOPED_ARENA(arena);
    const struct class_entry *entry =
        class_entry_of(map_get(&aws->classes, claim->spec.class_ref.key));

    if (!entry)
        return false;

    struct spec_hash hash = aws_class_hash(aws, entry->class.object, &arena);
    struct subject subject = {entry, entry->class.resolved, claim,
                              aws_instances_cached(aws->instances, claim->provider_id)};
    bool sure = entry->current;

    if (spec_hash_drifted(&hash, claim->annotations))
        *reason = "NodeClassDrift";
    for (size_t i = 0; i < LENGTH(checks) && entry->current && !*reason; i++) {
        if (checks[i].in_template && subject.resolved->launch_template_id)
            continue;

        const struct inquiry *part = &entry->parts[checks[i].part];
        enum finding finding = part->fresh && !part->wavering ? checks[i].run(&subject) : UNSURE;

        if (finding == DIFFERENT)
            *reason = checks[i].reason;
        sure &= finding == SAME;
    }
    return sure || *reason;
}
