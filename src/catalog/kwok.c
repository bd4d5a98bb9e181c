/* The default types are written out as a file would have them, so that one reader serves both. */
#include "catalog/kwok.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/time.h"
#include "catalog/builder.h"
#include "codec/parts.h"
#include "model/names.h"

#define KWOK_LABEL_PREFIX KWOK_GROUP "/instance-"
#define MAX_OFFERINGS 10000 /* of one type */
#define DEFAULT_PODS 110
#define SPOT_SHARE 0.7

static void require(struct json *offering, const char *key, const char *value)
{
    struct json *entry =
        json_append(json_ensure_array(offering, "Requirements"), json_new_object());

    json_set_string(entry, "key", key);
    json_append(json_ensure_array(entry, "values"), json_new_string(value));
}

static void add_default_offerings(struct json *type, double price)
{
    static const char *const zones[] = {"test-zone-a", "test-zone-b", "test-zone-c", "test-zone-d"};

    for (size_t i = 0; i < 2 * LENGTH(zones); i++) {
        struct json *offering =
            json_append(json_ensure_array(type, "offerings"), json_new_object());

        json_set_number(offering, "Price", i % 2 ? price * SPOT_SHARE : price);
        require(offering, LABEL_ZONE, zones[i / 2]);
        require(offering, LABEL_CAPACITY_TYPE, i % 2 ? CAPACITY_SPOT : CAPACITY_ON_DEMAND);
    }
}

static struct json *default_type(char family, int cpus, int gib, const char *arch, const char *os)
{
    SCOPED_ARENA(scratch);
    struct json *type = json_new_object();
    struct json *resources = json_ensure_object(type, "resources");

    json_set_string(type, "name", arena_printf(&scratch, "%c-%dx-%s-%s", family, cpus, arch, os));
    json_set_string(type, "architecture", arch);
    json_append(json_ensure_array(type, "operatingSystems"), json_new_string(os));
    json_set_int(resources, RESOURCE_CPU, cpus);
    json_set_string(resources, RESOURCE_MEMORY, arena_printf(&scratch, "%dGi", gib));
    json_set_int(resources, RESOURCE_PODS, MIN(cpus * 16, 1024));
    json_set_string(resources, RESOURCE_STORAGE, "20Gi");
    add_default_offerings(type, 0.025 * cpus + 0.001 * gib * 0x1p30 / 1e9);
    return type;
}

static struct json *default_types(void)
{
    static const int sizes[] = {1, 2, 4, 8, 16, 32, 48, 64, 96, 128, 192, 256};
    static const char families[] = {'c', 's', 'm'}; /* 2, 4 and 8 GiB for each CPU */
    struct json *types = json_new_array();

    for (size_t size = 0; size < LENGTH(sizes); size++)
        for (size_t family = 0; family < LENGTH(families); family++)
            for (int variant = 0; variant < 4; variant++)
                json_append(types,
                            default_type(families[family], sizes[size], sizes[size] * (2 << family),
                                         variant & 1 ? "arm64" : "amd64",
                                         variant & 2 ? "windows" : "linux"));
    return types;
}

/* Files in use spell keys either way, since Go's reader ignores case. */
static const struct json *member(const struct json *object, const char *key)
{
    JSON_EACH(value, object)
        if (strcasecmp(json_key(value), key) == 0)
            return value;
    return NULL;
}

static bool is_list_of_strings(const struct json *list)
{
    JSON_EACH(item, list)
        if (!json_string(item))
            return false;
    return json_type(list) == JSON_ARRAY && json_first(list);
}

struct offering_list {
    VEC(struct offering) made;
};

/* Multiplies the offerings from `first` on by the values that one label may have. */
static bool vary(struct catalog_builder *builder, struct offering_list *list, uint32_t first,
                 const char *key_text, const struct json *values, struct error *err)
{
    if (!is_list_of_strings(values))
        return error_set(err, ERROR_INVALID, "%s: expected a list of strings", key_text);

    const struct atom *key = catalog_builder_key(builder, key_text);
    uint32_t end = list->made.count;

    for (uint32_t i = first; i < end; i++) {
        const struct offering base = list->made.items[i];

        JSON_EACH(value, values) {
            struct offering offering = base;

            VEC_EACH(label, base.labels)
                catalog_builder_label(builder, label->key, label->value->text);
            catalog_builder_label(builder, key, json_string(value));
            offering.labels = catalog_builder_take_labels(builder);
            if (value == json_first(values))
                list->made.items[i] = offering;
            else
                vec_push_in(builder->arena, &list->made, offering);
            if (list->made.count > MAX_OFFERINGS)
                return error_set(err, ERROR_INVALID, "more than %d offerings", MAX_OFFERINGS);
        }
    }
    return true;
}

static bool read_offering(struct catalog_builder *builder, const struct json *json,
                          struct offering_list *list, struct error *err)
{
    struct offering offering = {labels_none(), json_number_or(member(json, "Price"), -1),
                                UNLIMITED};
    int64_t capacity = json_int_or(member(json, "ReservationCapacity"), 0);
    uint32_t first = list->made.count;

    if (offering.price < 0 || !isfinite(offering.price))
        return error_set(err, ERROR_INVALID, "Price: expected a number, not below 0");
    vec_push_in(builder->arena, &list->made, offering);
    JSON_EACH(requirement, member(json, "Requirements")) {
        const char *key = json_string(member(requirement, "key"));

        if (!key || !text_equal(json_string_or(member(requirement, "operator"), "In"), "In"))
            return error_set(err, ERROR_INVALID, "Requirements: each needs a key and operator In");
        if (!vary(builder, list, first, key, member(requirement, "values"), err))
            return error_wrap(err, "Requirements");
    }
    for (uint32_t i = first; i < list->made.count; i++) {
        struct offering *made = &list->made.items[i];
        const struct atom *capacity_type = labels_get(made->labels, KNOWN(LABEL_CAPACITY_TYPE));

        if (!capacity_type || !labels_get(made->labels, KNOWN(LABEL_ZONE)))
            return error_set(err, ERROR_INVALID,
                             "Requirements: " LABEL_ZONE " and " LABEL_CAPACITY_TYPE " are needed");
        if (capacity_type == KNOWN(CAPACITY_RESERVED))
            made->available = (uint32_t)MIN(MAX(capacity, 0), INT32_MAX);
    }
    return true;
}

static bool read_offerings(struct catalog_builder *builder, const struct json *json,
                           struct instance_type *type, struct error *err)
{
    struct offering_list list = {0};

    JSON_EACH(offering, member(json, "offerings"))
        if (!read_offering(builder, offering, &list, err))
            return error_wrap(err, "offerings");
    if (!vary(builder, &list, 0, LABEL_OS, member(json, "operatingSystems"), err))
        return error_wrap(err, "operatingSystems");
    type->offerings.items = list.made.items;
    type->offerings.count = list.made.count;
    return true;
}

static bool read_resources(struct catalog_builder *builder, const struct json *json,
                           struct instance_type *type, struct error *err)
{
    static const struct resource reserved[] = {{KNOWN(RESOURCE_CPU), 100},
                                               {KNOWN(RESOURCE_MEMORY), 10 << 20}};
    VEC(struct resource) items = {0};

    if (json_type(json) != JSON_OBJECT)
        return error_set(err, ERROR_INVALID, "resources: expected a mapping");
    JSON_EACH(value, json) {
        struct resource item = {catalog_builder_atom(builder, json_key(value))};
        quantity_milli milli = 0;

        if (!quantity_read(value, &milli, err))
            return error_wrap(err, "resources.%s", json_key(value));
        item.amount = quantity_round(milli, item.name);
        vec_push_in(builder->arena, &items, item);
    }
    if (!json_get(json, RESOURCE_PODS))
        vec_push_in(builder->arena, &items, (struct resource){KNOWN(RESOURCE_PODS), DEFAULT_PODS});
    type->capacity = resources_make(builder->arena, items.items, items.count);
    type->allocatable = resources_subtract(builder->arena, type->capacity,
                                           (struct resources){reserved, LENGTH(reserved)});
    return true;
}

/* The size of a type named as in EC2, such as m5.2xlarge; else NULL. */
static const char *ec2_size(const char *name)
{
    static const char *const sizes[] = {"nano", "micro", "small", "medium", "large", "metal"};
    const char *size = name + strcspn(name, ".-");

    if (*size++ != '.')
        return NULL;
    if (texts_contain((struct texts){sizes, LENGTH(sizes)}, size))
        return size;
    return text_equal(size + strspn(size, "0123456789"), "xlarge") ? size : NULL;
}

static void add_label(struct catalog_builder *builder, const char *key, const char *value)
{
    catalog_builder_label(builder, catalog_builder_key(builder, key), value);
}

static const struct labels *type_labels(struct catalog_builder *builder, const char *name,
                                        const char *arch, struct resources capacity)
{
    const struct atom *cpu = KNOWN(RESOURCE_CPU);
    const struct atom *memory = KNOWN(RESOURCE_MEMORY);
    struct quantity_text cpus = quantity_format(cpu, resources_get(capacity, cpu));
    size_t family_length = strcspn(name, ".-");

    add_label(builder, LABEL_INSTANCE_TYPE, name);
    add_label(builder, LABEL_ARCH, arch);
    add_label(builder, KWOK_LABEL_PREFIX "cpu", cpus.text);
    add_label(builder, KWOK_LABEL_PREFIX "memory",
              quantity_format(memory, resources_get(capacity, memory)).text);
    add_label(builder, KWOK_LABEL_PREFIX "size", ec2_size(name) ? ec2_size(name) : cpus.text);
    add_label(builder, KWOK_LABEL_PREFIX "family",
              arena_strndup(builder->arena, name, name[family_length] ? family_length : 1));
    return catalog_builder_take_labels(builder);
}

static bool read_type(struct catalog_builder *builder, const struct json *json, struct error *err)
{
    const char *name = json_string(member(json, "name"));
    const char *arch = json_string(member(json, "architecture"));
    struct instance_type type = {0};

    if (text_empty(name) || text_empty(arch))
        return error_set(err, ERROR_INVALID, "line %d: a type needs a name and an architecture",
                         json_line(json));
    if (!read_resources(builder, member(json, "resources"), &type, err) ||
        !read_offerings(builder, json, &type, err))
        return error_wrap(err, "line %d: type %s", json_line(json), name);
    type.labels = type_labels(builder, name, arch, type.capacity);
    type.name = labels_get(type.labels, KNOWN(LABEL_INSTANCE_TYPE));
    vec_push(&builder->types, type);
    return true;
}

static bool read_types(struct catalog_builder *builder, const struct json *types, struct error *err)
{
    if (json_type(types) != JSON_ARRAY)
        return error_set(err, ERROR_INVALID, "expected a list of instance types");
    JSON_EACH(type, types)
        if (!read_type(builder, type, err))
            return false;
    return true;
}

struct catalog *kwok_catalog_new(struct interner *interner, const char *key,
                                 const struct json *types, struct error *err)
{
    static const struct repair_rule repairs[] = {
        {"Ready", CONDITION_FALSE, 10 * MINUTE_MS},
        {"Ready", CONDITION_UNKNOWN, 10 * MINUTE_MS},
    };
    AUTO_JSON struct json *defaults = types ? NULL : default_types();
    struct catalog_builder builder;

    catalog_builder_init(&builder, interner, key);
    builder.catalog->repair_rules = (struct repair_rules){repairs, LENGTH(repairs)};

    bool valid = read_types(&builder, types ? types : defaults, err);

    return catalog_builder_finish_checked(&builder, valid, err);
}
