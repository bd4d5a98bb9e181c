#include "catalog/ec2.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "catalog/ec2_maker.h"
#include "model/names.h"

struct maker {
    struct ec2_maker common;
    VEC(struct offering) offerings; /* every type's; prices are shares of the on-demand price */
};

static void offer(struct maker *maker, struct ec2_terms terms, double share)
{
    vec_push_in(
        &maker->common.scratch, &maker->offerings,
        (struct offering){ec2_maker_offering_labels(&maker->common, &terms), share, UNLIMITED});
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

static void offer_zones(struct maker *maker, const struct ec2_market *market, bool dedicated)
{
    static const char *const standard[] = {"us-east-1a", "us-east-1b", "us-east-1c"};
    VEC(struct ec2_zone) zones = {0};

    for (size_t i = 0; i < LENGTH(standard) && !market->zones_only; i++)
        vec_push(&zones, (struct ec2_zone){standard[i]});
    for (size_t i = 0; i < market->zone_count; i++)
        vec_push(&zones, market->zones[i]);
    vec_sort(&zones, by_name_then_id);
    VEC_EACH(zone, &zones) {
        if (zone > zones.items && text_equal(zone[-1].name, zone->name))
            continue;
        offer(maker, (struct ec2_terms){*zone, CAPACITY_ON_DEMAND, dedicated}, 1);
        offer(maker, (struct ec2_terms){*zone, CAPACITY_SPOT, dedicated},
              1 - market->spot_discount);
    }
    vec_done(&zones);
}

double ec2_price_share(double price, double share)
{
    return round(share * price * 1e9) / 1e9;
}

static void add_type(struct maker *maker, const struct ec2_spec *spec)
{
    SCOPED_ARENA(scratch);
    uint32_t count = maker->offerings.count;
    struct offering *offerings =
        arena_copy(&scratch, maker->offerings.items, count, sizeof(*offerings));

    for (uint32_t i = 0; i < count; i++)
        offerings[i].price = ec2_price_share(spec->price, offerings[i].price);
    ec2_maker_add(&maker->common, spec, ec2_maker_type_labels(&maker->common, spec), offerings,
                  count);
}

/* Offers each of `specs` that has a price and can run the class's system. */
static struct catalog *ec2_catalog_new(struct interner *interner, const char *key,
                                       const struct ec2_class *class, struct ec2_specs specs,
                                       const struct ec2_market *market)
{
    struct maker maker = {0};

    ec2_maker_init(&maker.common, interner, key, class);
    maker.common.builder.catalog->spot_prices_assumed = true;
    offer_zones(&maker, market, false);
    if (market->dedicated)
        offer_zones(&maker, market, true);
    VEC_EACH(spec, &specs)
        if (spec->price > 0 && ec2_suits_class(class, spec))
            add_type(&maker, spec);
    return ec2_maker_finish(&maker.common);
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
