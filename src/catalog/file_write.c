#include "catalog/file.h"
#include "codec/encode.h"
#include "model/names.h"

static struct json *encode_offering(const struct offering *offering, double implied_price)
{
    struct json *json = json_new_object();
    struct json *labels = labels_encode(offering->labels);

    json_set(json, "zone", json_detach(labels, json_get(labels, LABEL_ZONE)));
    json_set(json, "capacityType", json_detach(labels, json_get(labels, LABEL_CAPACITY_TYPE)));
    if (offering->price != implied_price)
        json_set_number(json, "price", offering->price);
    if (offering->available != UNLIMITED)
        json_set_int(json, "available", offering->available);
    if (json_first(labels))
        json_set(json, "labels", labels);
    else
        json_free(labels);
    return json;
}

static double list_price(const struct instance_type *type)
{
    double price = instance_type_price(type, KNOWN(CAPACITY_ON_DEMAND));

    VEC_EACH(offering, &type->offerings)
        if (price < 0)
            price = offering->price;
    return MAX(price, 0);
}

static struct json *encode_type(const struct catalog *catalog, const struct instance_type *type,
                                double spot_discount)
{
    struct json *json = json_new_object();
    double price = list_price(type);
    double spot_price =
        catalog->spot_prices_assumed ? ec2_price_share(price, 1 - spot_discount) : -1;
    int64_t memory = resources_get(type->allocatable, KNOWN(RESOURCE_MEMORY));

    json_set_string(json, "name", type->name->text);
    json_set_number(json, "price", price);
    json_set_int(json, "cpuMilli", resources_get(type->allocatable, KNOWN(RESOURCE_CPU)));
    json_set_number(json, "memoryMiB", (double)memory / CATALOG_MIB);
    json_set_int(json, "pods", resources_get(type->allocatable, KNOWN(RESOURCE_PODS)));

    struct json *others = json_set(json, "resources", resources_encode(type->allocatable));

    json_remove(others, RESOURCE_CPU);
    json_remove(others, RESOURCE_MEMORY);
    json_remove(others, RESOURCE_PODS);
    json_set(json, "capacity", resources_encode(type->capacity));
    json_set_int(json, "volumeLimit", type->volume_limit);
    json_remove(json_set(json, "labels", labels_encode(type->labels)), LABEL_INSTANCE_TYPE);

    struct json *offerings = json_ensure_array(json, "offerings");

    VEC_EACH(offering, &type->offerings) {
        bool spot =
            labels_get(offering->labels, KNOWN(LABEL_CAPACITY_TYPE)) == KNOWN(CAPACITY_SPOT);

        json_append(offerings, encode_offering(offering, spot ? spot_price : price));
    }
    return json;
}

struct json *catalog_file_encode(const struct catalog *catalog, double spot_discount)
{
    struct json *json = json_new_object();
    struct json *types = json_ensure_array(json, "instanceTypes");

    VEC_EACH(type, &catalog->types)
        json_append(types, encode_type(catalog, type, spot_discount));
    if (catalog->volume_driver)
        json_set_string(json, "volumeDriver", catalog->volume_driver->text);
    return json;
}
