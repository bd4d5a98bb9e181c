/* The labels and resources of EC2 instance types, for catalogs from the table or from the APIs. */
#pragma once

#include "catalog/builder.h"
#include "catalog/ec2.h"

struct ec2_maker {
    struct catalog_builder builder;
    struct arena scratch; /* until the maker finishes */
    const struct ec2_class *class;
    const char *placement_group; /* its ID, or NULL; the caller's to set */
    const struct atom *label_keys[EC2_LABEL_COUNT];
    const struct atom *windows_build_key;
    const struct atom *resource_names[EC2_RESOURCE_COUNT];
    const struct atom *private_ipv4_name;
};

/* One way to buy. */
struct ec2_terms {
    struct ec2_zone zone;
    const char *capacity_type;
    bool dedicated;
    int partition;              /* of a placement group, from 1; else 0 */
    const char *reservation_id; /* NULL leaves out the rest too */
    const char *reservation_type;
    bool interruptible;
};

/* Whether the type can run the class's system and has its EFA interfaces. */
bool ec2_suits_class(const struct ec2_class *class, const struct ec2_spec *spec);

void ec2_maker_init(struct ec2_maker *maker, struct interner *interner, const char *key,
                    const struct ec2_class *class);

/* The catalog holds both. */
const struct labels *ec2_maker_offering_labels(struct ec2_maker *maker,
                                               const struct ec2_terms *terms);
const struct labels *ec2_maker_type_labels(struct ec2_maker *maker, const struct ec2_spec *spec);

/* `labels` are the type's. The offerings are copied. */
void ec2_maker_add(struct ec2_maker *maker, const struct ec2_spec *spec,
                   const struct labels *labels, const struct offering *offerings, uint32_t count);

/* The caller gets the one reference. */
struct catalog *ec2_maker_finish(struct ec2_maker *maker);
