#include "catalog/ec2.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "catalog/builder.h"
#include "model/names.h"

#define LABEL_WINDOWS_BUILD "node.kubernetes.io/windows-build"
#define RESOURCE_PRIVATE_IPV4 "vpc.amazonaws.com/PrivateIPv4Address"
#define EBS_DRIVER "ebs.csi.aws.com"

struct maker {
    struct catalog_builder builder;
    struct arena scratch;
    const struct ec2_class *class;
    const struct atom *label_keys[EC2_LABEL_COUNT];
    const struct atom *windows_build_key;
    const struct atom *resource_names[EC2_RESOURCE_COUNT];
    const struct atom *private_ipv4_name;
    VEC(struct offering) offerings; /* every type's; prices are shares of the on-demand price */
};

static void declare_names(struct maker *maker)
{
    static const char *const unset_keys[] = {
        EC2_GROUP "/capacity-reservation-id",
        EC2_GROUP "/capacity-reservation-type",
        EC2_GROUP "/capacity-reservation-interruptible",
        EC2_GROUP "/placement-group-id",
        EC2_GROUP "/placement-group-partition",
    };
    struct catalog_builder *builder = &maker->builder;

    for (size_t i = 0; i < LENGTH(unset_keys); i++)
        catalog_builder_key(builder, unset_keys[i]);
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

static void offer(struct maker *maker, const struct ec2_zone *zone, const char *tenancy,
                  const char *capacity_type, double share)
{
    struct catalog_builder *builder = &maker->builder;

    catalog_builder_label(builder, KNOWN(LABEL_ZONE), zone->name);
    catalog_builder_label(builder, KNOWN(LABEL_CAPACITY_TYPE), capacity_type);
    catalog_builder_label(builder, catalog_builder_key(builder, LABEL_EC2_ZONE_ID), zone->id);
    catalog_builder_label(builder, catalog_builder_key(builder, LABEL_EC2_TENANCY), tenancy);
    catalog_builder_label(builder, catalog_builder_key(builder, LABEL_REGION),
                          region_of(&maker->scratch, zone->name));
    vec_push_in(&maker->scratch, &maker->offerings,
                (struct offering){catalog_builder_take_labels(builder), share, UNLIMITED});
}

static int by_name_then_id(const void *a, const void *b)
{
    const struct ec2_zone *first = a;
    const struct ec2_zone *second = b;
    int order = strcmp(first->name, second->name);

    if (order || !first->id || !second->id)
        return order ? order : COMPARE(!first->id, !second->id);
    return strcmp(first->id, second->id);
}

static void offer_zones(struct maker *maker, const struct ec2_market *market, const char *tenancy)
{
    static const char *const standard[] = {"us-east-1a", "us-east-1b", "us-east-1c"};
    VEC(struct ec2_zone) zones = {0};

    for (size_t i = 0; i < LENGTH(standard); i++)
        vec_push(&zones, (struct ec2_zone){standard[i]});
    for (size_t i = 0; i < market->zone_count; i++)
        vec_push(&zones, market->zones[i]);
    vec_sort(&zones, by_name_then_id);
    VEC_EACH(zone, &zones) {
        if (zone > zones.items && text_equal(zone[-1].name, zone->name))
            continue;
        offer(maker, zone, tenancy, CAPACITY_ON_DEMAND, 1);
        offer(maker, zone, tenancy, CAPACITY_SPOT, 1 - market->spot_discount);
    }
    vec_done(&zones);
}

static const struct labels *type_labels(struct maker *maker, const struct ec2_spec *spec)
{
    struct catalog_builder *builder = &maker->builder;
    const char *windows_build = maker->class->family->windows_build;

    for (int i = 0; i < EC2_LABEL_COUNT; i++)
        catalog_builder_label(builder, maker->label_keys[i], spec->labels[i]);
    catalog_builder_label(builder, KNOWN(LABEL_ARCH), spec->arch);
    catalog_builder_label(builder, KNOWN(LABEL_OS), windows_build ? "windows" : "linux");
    catalog_builder_label(builder, KNOWN(LABEL_INSTANCE_TYPE), spec->name);
    catalog_builder_label(builder, maker->windows_build_key, windows_build);
    return catalog_builder_take_labels(builder);
}

static struct resources type_resources(struct maker *maker, const struct ec2_spec *spec,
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

static bool suits_class(const struct ec2_class *class, const struct ec2_spec *spec)
{
    return spec->resources[EC2_EFA] >= class->efa_interfaces &&
           (!class->family->windows_build || text_equal(spec->arch, "amd64"));
}

double ec2_price_share(double price, double share)
{
    return round(share * price * 1e9) / 1e9;
}

static void add_type(struct maker *maker, const struct ec2_spec *spec)
{
    const struct labels *labels = type_labels(maker, spec);
    struct offering *offerings = arena_copy(maker->builder.arena, maker->offerings.items,
                                            maker->offerings.count, sizeof(*offerings));
    struct instance_type type = {
        .name = labels_get(labels, KNOWN(LABEL_INSTANCE_TYPE)),
        .labels = labels,
        .capacity = type_resources(maker, spec, ec2_capacity(maker->class, spec)),
        .allocatable = type_resources(maker, spec, ec2_allocatable(maker->class, spec)),
        .offerings = {offerings, maker->offerings.count},
        .volume_limit =
            spec->ebs_slots ? (uint32_t)MAX(spec->ebs_slots - maker->class->disks, 1) : 0,
    };

    for (size_t i = 0; i < type.offerings.count; i++)
        offerings[i].price = ec2_price_share(spec->price, offerings[i].price);
    vec_push(&maker->builder.types, type);
}

struct catalog *ec2_catalog_new(struct interner *interner, const char *key,
                                const struct ec2_class *class, struct ec2_specs specs,
                                const struct ec2_market *market)
{
    struct maker maker = {.class = class};

    catalog_builder_init(&maker.builder, interner, key);
    maker.builder.catalog->spot_prices_assumed = true;
    declare_names(&maker);
    offer_zones(&maker, market, "default");
    if (market->dedicated)
        offer_zones(&maker, market, "dedicated");
    VEC_EACH(spec, &specs)
        if (spec->price > 0 && suits_class(class, spec))
            add_type(&maker, spec);
    arena_done(&maker.scratch);
    return catalog_builder_finish(&maker.builder);
}

struct catalog *ec2_catalog_builtin(struct interner *interner, const char *key,
                                    const struct json *class_object,
                                    const struct ec2_market *market, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct ec2_class class;

    if (!ec2_class_read(class_object, &scratch, &class, err))
        return NULL;
    return ec2_catalog_new(interner, key, &class, ec2_specs_builtin(&scratch), market);
}
