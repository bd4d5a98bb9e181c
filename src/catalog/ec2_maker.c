#include "catalog/ec2_maker.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "model/names.h"

#define LABEL_WINDOWS_BUILD "node.kubernetes.io/windows-build"
#define RESOURCE_PRIVATE_IPV4 "vpc.amazonaws.com/PrivateIPv4Address"
#define EBS_DRIVER "ebs.csi.aws.com"

static void declare_names(struct ec2_maker *maker)
{
    static const char *const optional_keys[] = {LABEL_EC2_RESERVATION_ID,
                                                LABEL_EC2_RESERVATION_TYPE,
                                                LABEL_EC2_RESERVATION_INTERRUPTIBLE,
                                                LABEL_EC2_PLACEMENT_GROUP,
                                                LABEL_EC2_PARTITION,
                                                LABEL_EC2_ZONE_ID,
                                                LABEL_EC2_TENANCY,
                                                LABEL_REGION};
    struct catalog_builder *builder = &maker->builder;

    for (size_t i = 0; i < LENGTH(optional_keys); i++)
        catalog_builder_key(builder, optional_keys[i]);
    for (enum ec2_label i = 0; i < EC2_LABEL_COUNT; i++)
        maker->label_keys[i] = catalog_builder_key(
            builder,
            arena_printf(&maker->scratch, EC2_INSTANCE_LABEL_PREFIX "%s", ec2_label_suffix(i)));
    for (enum ec2_resource i = 0; i < EC2_RESOURCE_COUNT; i++)
        maker->resource_names[i] = catalog_builder_atom(builder, ec2_resource_name(i));
    maker->windows_build_key = catalog_builder_key(builder, LABEL_WINDOWS_BUILD);
    maker->private_ipv4_name = catalog_builder_atom(builder, RESOURCE_PRIVATE_IPV4);
    builder->catalog->volume_driver = catalog_builder_atom(builder, EBS_DRIVER);
}

/* us-west-2 for us-west-2a, and for the local zone us-west-2-lax-1a; NULL if there is no telling.
 */
static const char *region_of(struct arena *arena, const char *zone)
{
    size_t length = strcspn(zone, "0123456789");

    if (!zone[length])
        return NULL;
    while (isdigit((unsigned char)zone[length]))
        length++;
    return arena_strndup(arena, zone, length);
}

void ec2_maker_init(struct ec2_maker *maker, struct interner *interner, const char *key,
                    const struct ec2_class *class)
{
    *maker = (struct ec2_maker){.class = class};
    catalog_builder_init(&maker->builder, interner, key);
    declare_names(maker);
}

static void add_label(struct ec2_maker *maker, const char *key, const char *value)
{
    if (value)
        catalog_builder_label(&maker->builder, catalog_builder_key(&maker->builder, key), value);
}

const struct labels *ec2_maker_offering_labels(struct ec2_maker *maker,
                                               const struct ec2_terms *terms)
{
    add_label(maker, LABEL_ZONE, terms->zone.name);
    add_label(maker, LABEL_EC2_ZONE_ID, terms->zone.id);
    add_label(maker, LABEL_REGION, region_of(&maker->scratch, terms->zone.name));
    add_label(maker, LABEL_CAPACITY_TYPE, terms->capacity_type);
    add_label(maker, LABEL_EC2_TENANCY, terms->dedicated ? "dedicated" : "default");
    if (terms->partition)
        add_label(maker, LABEL_EC2_PARTITION,
                  arena_printf(&maker->scratch, "%d", terms->partition));
    if (terms->reservation_id) {
        add_label(maker, LABEL_EC2_RESERVATION_ID, terms->reservation_id);
        add_label(maker, LABEL_EC2_RESERVATION_TYPE, terms->reservation_type);
        add_label(maker, LABEL_EC2_RESERVATION_INTERRUPTIBLE,
                  terms->interruptible ? "true" : "false");
    }
    return catalog_builder_take_labels(&maker->builder);
}

const struct labels *ec2_maker_type_labels(struct ec2_maker *maker, const struct ec2_spec *spec)
{
    struct catalog_builder *builder = &maker->builder;
    const char *windows_build = maker->class->family->windows_build;

    for (int i = 0; i < EC2_LABEL_COUNT; i++)
        catalog_builder_label(builder, maker->label_keys[i], spec->labels[i]);
    catalog_builder_label(builder, KNOWN(LABEL_ARCH), spec->arch);
    catalog_builder_label(builder, KNOWN(LABEL_OS), windows_build ? "windows" : "linux");
    catalog_builder_label(builder, KNOWN(LABEL_INSTANCE_TYPE), spec->name);
    catalog_builder_label(builder, maker->windows_build_key, windows_build);
    add_label(maker, LABEL_EC2_PLACEMENT_GROUP, maker->placement_group);
    return catalog_builder_take_labels(builder);
}

static struct resources type_resources(struct ec2_maker *maker, const struct ec2_spec *spec,
                                       struct ec2_room room)
{
    struct resource items[5 + EC2_RESOURCE_COUNT] = {
        {KNOWN(RESOURCE_CPU), room.cpu_milli},
        {KNOWN(RESOURCE_STORAGE), room.storage},
        {KNOWN(RESOURCE_MEMORY), room.memory},
        {KNOWN(RESOURCE_PODS), room.pods},
    };
    size_t count = 4;

    for (int i = 0; i < EC2_RESOURCE_COUNT; i++) {
        bool listed = i == EC2_EFA && maker->class->efa_interfaces >= 0;
        int64_t amount = listed ? maker->class->efa_interfaces : spec->resources[i];

        if (amount)
            items[count++] = (struct resource){maker->resource_names[i], amount};
    }
    if (maker->class->family->windows_build)
        items[count++] = (struct resource){maker->private_ipv4_name, spec->ipv4_per_eni - 1};
    return resources_make(maker->builder.arena, items, count);
}

bool ec2_suits_class(const struct ec2_class *class, const struct ec2_spec *spec)
{
    return spec->resources[EC2_EFA] >= class->efa_interfaces &&
           (!class->family->windows_build || text_equal(spec->arch, "amd64"));
}

void ec2_maker_add(struct ec2_maker *maker, const struct ec2_spec *spec,
                   const struct labels *labels, const struct offering *offerings, uint32_t count)
{
    struct instance_type type = {
        .name = labels_get(labels, KNOWN(LABEL_INSTANCE_TYPE)),
        .labels = labels,
        .capacity = type_resources(maker, spec, ec2_capacity(maker->class, spec)),
        .allocatable = type_resources(maker, spec, ec2_allocatable(maker->class, spec)),
        .offerings = {arena_copy(maker->builder.arena, offerings, count, sizeof(*offerings)),
                      count},
        .volume_limit =
            spec->ebs_slots ? (uint32_t)MAX(spec->ebs_slots - maker->class->disks, 1) : 0,
    };

    vec_push(&maker->builder.types, type);
}

struct catalog *ec2_maker_finish(struct ec2_maker *maker)
{
    arena_done(&maker->scratch);
    return catalog_builder_finish(&maker->builder);
}
