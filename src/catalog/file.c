#include "catalog/file.h"

#include <math.h>

#include "base/text.h"
#include "catalog/builder.h"
#include "catalog/kwok.h"
#include "codec/parts.h"
#include "codec/yaml.h"
#include "model/names.h"

#define FILE_LIMIT (256 << 20)
#define MAX_PRICE 1e6
#define MAX_AMOUNT 1e12

struct reader {
    struct catalog_builder builder;
    struct decoder d;
    const struct catalog *builtin;
    const struct ec2_market *market;
};

/* A negative `fallback` makes the field required. */
static double read_number(struct decoder *d, const struct json *parent, const char *key,
                          double fallback, double max)
{
    const struct json *value = json_get(parent, key);
    double number = json_number_or(value, fallback);

    if (fallback < 0)
        field_require(d, parent, key);
    if (value_is(d, value, JSON_NUMBER) && !(number >= 0 && number <= max))
        field_malformed(d, parent, key, "must be between 0 and %.0f", max);
    return number >= 0 && number <= max ? number : 0;
}

static void gather(struct catalog_builder *builder, const char *key, const char *value)
{
    catalog_builder_label(builder, catalog_builder_key(builder, key), value);
}

static void gather_all(struct catalog_builder *builder, const struct labels *labels)
{
    VEC_EACH(label, labels)
        gather(builder, label->key->text, label->value->text);
}

/* Spot without a price of its own is assumed to cost the type's price less the discount. */
static double implied_price(struct reader *reader, const struct labels *labels, double price)
{
    if (labels_get(labels, KNOWN(LABEL_CAPACITY_TYPE)) != KNOWN(CAPACITY_SPOT))
        return price;
    reader->builder.catalog->spot_prices_assumed = true;
    return ec2_price_share(price, 1 - reader->market->spot_discount);
}

static struct offering read_offering(struct reader *reader, const struct json *json, double price)
{
    static const char *const types[] = {CAPACITY_ON_DEMAND, CAPACITY_SPOT, CAPACITY_RESERVED, NULL};
    struct decoder *d = &reader->d;
    const char *capacity_type = types[field_choice(d, json, "capacityType", types, 0)];
    struct offering offering = {.available = UNLIMITED};

    gather_all(&reader->builder, field_labels(d, json, "labels", NULL));
    gather(&reader->builder, LABEL_ZONE, field_required_string(d, json, "zone"));
    gather(&reader->builder, LABEL_CAPACITY_TYPE, capacity_type);
    offering.labels = catalog_builder_take_labels(&reader->builder);
    offering.price = json_type(json_get(json, "price")) == JSON_NULL
                         ? implied_price(reader, offering.labels, price)
                         : read_number(d, json, "price", -1, MAX_PRICE);
    if (text_equal(capacity_type, CAPACITY_RESERVED)) {
        field_require(d, json, "available");
        offering.available = (uint32_t)field_int_within(d, json, "available", 0, 0, INT32_MAX);
    } else if (json_get(json, "available")) {
        offering.available = 0;
        if (field_int(d, json, "available", 1))
            field_objection(d, json, "available", "only a reservation has a count other than 0");
    }
    return offering;
}

static void read_offerings(struct reader *reader, const struct json *json,
                           struct instance_type *type)
{
    struct catalog_builder *builder = &reader->builder;
    const struct json *listed = field_objects(&reader->d, json, "offerings");
    double price = read_number(&reader->d, json, "price", -1, MAX_PRICE);
    VEC(struct offering) offerings = {0};

    JSON_EACH(offering, listed)
        vec_push_in(builder->arena, &offerings, read_offering(reader, offering, price));
    for (uint32_t i = 0; !listed && i < reader->builtin->types.items->offerings.count; i++) {
        gather_all(builder, reader->builtin->types.items->offerings.items[i].labels);

        const struct labels *labels = catalog_builder_take_labels(builder);

        vec_push_in(builder->arena, &offerings,
                    (struct offering){labels, implied_price(reader, labels, price), UNLIMITED});
    }
    type->offerings.items = offerings.items;
    type->offerings.count = offerings.count;
}

static bool offerings_have(const struct instance_type *type, const struct atom *key)
{
    VEC_EACH(offering, &type->offerings)
        if (labels_get(offering->labels, key))
            return true;
    return false;
}

static void read_labels(struct reader *reader, const struct json *json,
                        const struct instance_type *known, struct instance_type *type)
{
    struct catalog_builder *builder = &reader->builder;

    if (!offerings_have(type, KNOWN(LABEL_ARCH)))
        gather(builder, LABEL_ARCH, "amd64");
    if (!offerings_have(type, KNOWN(LABEL_OS)))
        gather(builder, LABEL_OS, "linux");
    for (uint32_t i = 0; known && i < known->labels->count; i++)
        if (!offerings_have(type, known->labels->items[i].key))
            gather(builder, known->labels->items[i].key->text, known->labels->items[i].value->text);
    gather_all(builder, field_labels(&reader->d, json, "labels", NULL));
    gather(builder, LABEL_INSTANCE_TYPE, type->name->text);
    type->labels = catalog_builder_take_labels(builder);
    VEC_EACH(label, type->labels)
        if (offerings_have(type, label->key))
            field_objection(&reader->d, json, "labels", "%.320s is on the type and on an offering",
                            label->key->text);
}

static bool has_own_field(const struct atom *resource)
{
    return resource == KNOWN(RESOURCE_CPU) || resource == KNOWN(RESOURCE_MEMORY) ||
           resource == KNOWN(RESOURCE_PODS);
}

static void read_resources(struct reader *reader, const struct json *json,
                           const struct instance_type *known, struct instance_type *type)
{
    struct decoder *d = &reader->d;
    const struct resource main[] = {
        {KNOWN(RESOURCE_CPU), llround(read_number(d, json, "cpuMilli", -1, MAX_AMOUNT))},
        {KNOWN(RESOURCE_MEMORY),
         llround(read_number(d, json, "memoryMiB", -1, MAX_AMOUNT) * CATALOG_MIB)},
        {KNOWN(RESOURCE_PODS), llround(read_number(d, json, "pods", -1, MAX_AMOUNT))},
    };
    const struct instance_type *model = known ? known : reader->builtin->types.items;
    struct resources others = field_resources(d, json, "resources");
    struct resources capacity = field_resources(d, json, "capacity");
    VEC(struct resource) items = {0};

    for (size_t i = 0; i < LENGTH(main); i++)
        vec_push_in(d->scratch, &items, main[i]);
    VEC_EACH(resource, &others) {
        if (has_own_field(resource->name))
            field_objection(d, json, "resources", "%s has a field of its own",
                            resource->name->text);
        vec_push_in(d->scratch, &items, *resource);
    }
    VEC_EACH(resource, &model->allocatable)
        if (!json_get(json, "resources") && !has_own_field(resource->name) &&
            (known || resource->name == KNOWN(RESOURCE_STORAGE)))
            vec_push_in(d->scratch, &items, *resource);
    type->allocatable = resources_make(d->arena, items.items, items.count);
    type->capacity = resources_max(d->arena, type->allocatable,
                                   known && !capacity.count ? known->capacity : capacity);
}

static void read_type(struct reader *reader, const struct json *json)
{
    struct decoder *d = &reader->d;
    struct instance_type type = {decoder_atom(d, field_required_string(d, json, "name"))};
    const struct instance_type *known = catalog_find(reader->builtin, type.name);

    if (!type.name->length || !label_value_is_valid(type.name->text))
        field_objection(d, json, "name", "must be a valid label value");
    read_offerings(reader, json, &type);
    read_labels(reader, json, known, &type);
    read_resources(reader, json, known, &type);
    type.volume_limit = (uint32_t)field_int_within(
        d, json, "volumeLimit", known ? (int32_t)known->volume_limit : 0, 0, INT32_MAX);
    vec_push(&reader->builder.types, type);
}

struct catalog *catalog_file_read(struct interner *interner, const char *key,
                                  const struct json *file, const struct ec2_market *market,
                                  struct error *err)
{
    if (json_type(file) == JSON_ARRAY)
        return kwok_catalog_new(interner, key, file, err);

    SCOPED_ARENA(scratch);
    struct reader reader = {.builtin = ec2_catalog_builtin(interner, key, NULL, market, err),
                            .market = market};
    struct decoder *d = &reader.d;

    if (!reader.builtin)
        return NULL;
    catalog_builder_init(&reader.builder, interner, key);
    object_give(reader.builder.arena, reader.builtin); /* it holds the names that are borrowed */
    *d = (struct decoder){interner, file, reader.builder.arena, &scratch};
    VEC_EACH(label_key, &reader.builtin->label_keys)
        catalog_builder_key(&reader.builder, (*label_key)->text);
    reader.builder.catalog->volume_driver =
        decoder_atom(d, field_string(d, file, "volumeDriver", reader.builtin->volume_driver->text));
    field_require(d, file, "instanceTypes");
    JSON_EACH(type, field_objects(d, file, "instanceTypes"))
        read_type(&reader, type);
    return catalog_builder_finish_checked(&reader.builder, decoder_check(d, err), err);
}

static struct json *load(const char *path, bool kwok_only, struct error *err)
{
    SCOPED_BUF(text);
    struct interner interner;

    if (!buf_add_file(&text, path, FILE_LIMIT, err))
        return NULL;
    interner_init(&interner);

    struct json *file = yaml_parse(buf_text(&text), text.length, err);
    struct catalog *trial = NULL;

    if (file)
        trial = kwok_only ? kwok_catalog_new(&interner, "", file, err)
                          : catalog_file_read(&interner, "", file, &(struct ec2_market){0}, err);

    bool valid = trial != NULL;

    object_release(trial);
    interner_done(&interner);
    if (valid)
        return file;
    json_free(file);
    error_wrap(err, "%s", path);
    return NULL;
}

struct json *catalog_file_load(const char *path, struct error *err)
{
    return load(path, false, err);
}

struct json *kwok_types_load(const char *path, struct error *err)
{
    return load(path, true, err);
}

static const char *first_unknown(const struct json *object, struct texts known)
{
    JSON_EACH(member, object)
        if (*json_key(member) && !texts_contain(known, json_key(member)))
            return json_key(member);
    return NULL;
}

const char *catalog_file_unknown_field(const struct json *file)
{
    static const char *const of_file[] = {"instanceTypes", "volumeDriver"};
    static const char *const of_type[] = {"name",   "price",     "cpuMilli", "memoryMiB",
                                          "pods",   "resources", "capacity", "volumeLimit",
                                          "labels", "offerings"};
    static const char *const of_offering[] = {"zone", "capacityType", "price", "available",
                                              "labels"};
    const char *found = first_unknown(file, (struct texts){of_file, LENGTH(of_file)});

    JSON_EACH(type, json_get(file, "instanceTypes")) {
        if (!found)
            found = first_unknown(type, (struct texts){of_type, LENGTH(of_type)});
        JSON_EACH(offering, json_get(type, "offerings"))
            if (!found)
                found = first_unknown(offering, (struct texts){of_offering, LENGTH(of_offering)});
    }
    return found;
}
