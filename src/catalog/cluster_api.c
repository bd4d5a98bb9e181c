/* Each member is one offering. Members that share a type's name are offerings of one type, which
 * promises the least that any of them has. */
#include "catalog/cluster_api.h"

#include "base/text.h"
#include "base/time.h"
#include "catalog/builder.h"
#include "catalog/member.h"
#include "codec/parts.h"
#include "model/names.h"

bool deployment_is_paused(const struct json *deployment)
{
    return json_is_true(json_at(deployment, "spec.paused")) ||
           json_get(json_at(deployment, "metadata.annotations"), "cluster.x-k8s.io/paused") ||
           json_at(deployment, "metadata.deletionTimestamp");
}

static bool selects(struct interner *interner, const struct json *class, const struct json *object,
                    bool *selected, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct decoder d = {interner, class, &scratch, &scratch};
    struct decoder other = {interner, object, &scratch, &scratch};
    const struct json *spec = json_get(class, "spec");
    struct selector selector = field_selector(&d, spec, "scalableResourceSelector");

    *selected = !json_get(spec, "scalableResourceSelector") ||
                selector_matches(
                    &selector, field_labels(&other, json_get(object, "metadata"), "labels", NULL));
    return decoder_check(&d, err);
}

static bool read_timeout(const struct json *class, const char *key, int64_t *out_ms,
                         struct error *err)
{
    const struct json *value = json_get(json_at(class, "metadata.annotations"), key);

    if (value && (!duration_parse(json_string_or(value, ""), out_ms, err) || *out_ms < SECOND_MS ||
                  *out_ms > 7 * DAY_MS))
        return error_set(err, ERROR_INVALID,
                         "annotation %s: must be a duration from 1s to 168h, such as 45m", key);
    return true;
}

bool class_settings_read(struct interner *interner, const struct json *class, int64_t *launch_ms,
                         int64_t *registration_ms, struct error *err)
{
    return read_timeout(class, ANNOTATION_LAUNCH_TIMEOUT, launch_ms, err) &&
           read_timeout(class, ANNOTATION_REGISTRATION_TIMEOUT, registration_ms, err) &&
           selects(interner, class, NULL, &(bool){false}, err);
}

bool deployment_is_member(struct interner *interner, const struct json *class,
                          const struct json *deployment)
{
    bool selected = false;
    struct error err;

    return json_get(json_at(deployment, "metadata.labels"), LABEL_MEMBER) &&
           selects(interner, class, deployment, &selected, &err) && selected;
}

static const struct node_group *group_new(struct catalog_builder *builder,
                                          const struct member *member,
                                          const struct member_shape *shape)
{
    struct node_group *group = ARENA_NEW(builder->arena, struct node_group);

    group->name = catalog_builder_atom(
        builder, json_string(json_get(shape->labels, LABEL_MACHINE_DEPLOYMENT)));
    group->taints = shape->taints;
    if (member->paused || member->rolling) {
        group->floor = member->paused ? "it is paused" : "it is rolling out";
    } else {
        group->removable = (uint32_t)MAX(shape->sizes.replicas - shape->sizes.min, 0);
        group->floor =
            arena_printf(builder->arena, "its minimum size is %d", (int)shape->sizes.min);
    }
    return group;
}

static struct offering offering_of(struct catalog_builder *builder, const struct member *member,
                                   const struct member_shape *shape)
{
    struct offering offering = {.price = shape->price, .group = group_new(builder, member, shape)};

    JSON_EACH(label, shape->labels)
        catalog_builder_label(builder, catalog_builder_key(builder, json_key(label)),
                              json_string(label));
    offering.labels = catalog_builder_take_labels(builder);
    if (!member->paused && !member->set_aside)
        offering.available = (uint32_t)MAX(shape->sizes.max - shape->sizes.replicas, 0);
    return offering;
}

/* The capacity, but no more than a real Node has had for pods. Devices are left as declared,
 * since their plugins report late. */
static struct resources allocatable_of(struct arena *arena, struct resources capacity,
                                       struct resources seen)
{
    const struct atom *const names[] = {KNOWN(RESOURCE_CPU), KNOWN(RESOURCE_MEMORY),
                                        KNOWN(RESOURCE_PODS), KNOWN(RESOURCE_STORAGE)};
    struct resource reserved[LENGTH(names)];

    for (size_t i = 0; i < LENGTH(names); i++) {
        int64_t real = resources_get(seen, names[i]);

        reserved[i] = (struct resource){
            names[i], real ? MAX(resources_get(capacity, names[i]) - real, 0) : 0};
    }
    return resources_subtract(arena, capacity, resources_make(arena, reserved, LENGTH(reserved)));
}

static struct resources least_of(struct arena *arena, struct resources a, struct resources b)
{
    return resources_subtract(arena, a, resources_subtract(arena, a, b));
}

static struct instance_type *type_for(struct catalog_builder *builder,
                                      const struct member_shape *shape)
{
    VEC_EACH(type, &builder->types)
        if (type->name == shape->type_name)
            return type;
    catalog_builder_label(builder, KNOWN(LABEL_INSTANCE_TYPE), shape->type_name->text);
    vec_push(&builder->types,
             (struct instance_type){shape->type_name, catalog_builder_take_labels(builder),
                                    shape->capacity, shape->capacity});
    return &vec_last(&builder->types);
}

static void add_offering(struct catalog_builder *builder, const struct member *member,
                         const struct member_shape *shape)
{
    struct arena *arena = builder->arena;
    struct instance_type *type = type_for(builder, shape);
    struct offering *offerings = ARENA_ARRAY(arena, struct offering, type->offerings.count + 1);

    for (uint32_t i = 0; i < type->offerings.count; i++)
        offerings[i] = type->offerings.items[i];
    offerings[type->offerings.count++] = offering_of(builder, member, shape);
    type->offerings.items = offerings;
    type->capacity = least_of(arena, type->capacity, shape->capacity);
    type->allocatable =
        least_of(arena, type->allocatable, allocatable_of(arena, shape->capacity, member->seen));
    if (shape->volume_driver) {
        builder->catalog->volume_driver = shape->volume_driver;
        if (!type->volume_limit || shape->volume_limit < type->volume_limit)
            type->volume_limit = shape->volume_limit;
    }
}

static bool add_member(struct catalog_builder *builder, const struct member *member,
                       struct ec2_specs prices, struct error *err)
{
    SCOPED_ARENA(scratch);
    const struct atom *driver = builder->catalog->volume_driver;
    struct member_shape shape;

    if (!member_describe(builder->interner, member, prices, builder->arena, &scratch, &shape, err))
        return false;
    if (driver && shape.volume_driver && shape.volume_driver != driver)
        return error_set(err, ERROR_INVALID,
                         "its csi-driver annotation must name %s, as the class's others do",
                         driver->text);
    add_offering(builder, member, &shape);
    return true;
}

struct catalog *members_catalog_new(struct interner *interner, const char *key,
                                    const struct members *members, struct ec2_specs prices,
                                    struct buf *problems)
{
    struct catalog_builder builder;
    struct error err;

    catalog_builder_init(&builder, interner, key);
    builder.catalog->group_key = catalog_builder_key(&builder, LABEL_MACHINE_DEPLOYMENT);

    /* A node whose MachineDeployment has changed or left the class has not drifted. */
    builder.catalog->provisional = true;
    VEC_EACH(member, members) {
        if (add_member(&builder, member, prices, &err))
            continue;
        buf_separate(problems, "; ");
        buf_printf(problems, "MachineDeployment %s is left out: %s",
                   json_string_or(json_at(member->deployment, "metadata.name"), ""), err.text);
    }
    return catalog_builder_finish(&builder);
}
