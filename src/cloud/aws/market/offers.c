#include "cloud/aws/market/offers.h"

#include <string.h>

#include "base/text.h"
#include "catalog/ec2_maker.h"
#include "model/names.h"

/* A reservation is paid for already. What is left of the price ranks reservations by size. */
#define RESERVED_SHARE 1e-7
#define MAX_PARTITIONS 7

/* A way to buy, and the offerings' labels for it: one set for each tenancy and partition. */
struct way {
    struct ec2_terms terms;
    const char *only_type; /* a reservation's */
    VEC(const struct labels *) variants;
};

struct maker {
    struct ec2_maker common;
    const struct offers_request *request;
    const char *strategy;
    int partitions;
    bool generated; /* only a generated launch template can ask for a tenancy or reservation */
    VEC(struct way) ways;
    VEC(struct offering) offerings; /* of the type in hand */
};

const char *offers_memory_key(struct arena *arena, const char *type, const char *image_id)
{
    return arena_printf(arena, "%s/%s", type, image_id);
}

static void add_way(struct maker *maker, struct ec2_terms terms, const char *only_type)
{
    struct arena *scratch = &maker->common.scratch;
    struct way way = {terms, only_type};
    int tenancies = maker->generated && !terms.reservation_id ? 2 : 1;

    for (int tenancy = 0; tenancy < tenancies; tenancy++) {
        terms.dedicated = tenancy;
        for (terms.partition = MIN(maker->partitions, 1); terms.partition <= maker->partitions;
             terms.partition++)
            vec_push_in(scratch, &way.variants, ec2_maker_offering_labels(&maker->common, &terms));
    }
    vec_push_in(scratch, &maker->ways, way);
}

static void add_zone(struct maker *maker, struct ec2_zone zone)
{
    const struct offers_request *request = maker->request;

    VEC_EACH(way, &maker->ways)
        if (text_equal(way->terms.zone.name, zone.name))
            return;
    if (text_empty(zone.id))
        zone.id = NULL;
    add_way(maker, (struct ec2_terms){zone, CAPACITY_ON_DEMAND}, NULL);
    add_way(maker, (struct ec2_terms){zone, CAPACITY_SPOT}, NULL);
    if (!maker->generated || !request->options->reserved_capacity)
        return;
    VEC_EACH(reservation, &request->resolved->reservations) {
        struct ec2_terms terms = {zone, CAPACITY_RESERVED, .reservation_id = reservation->id,
                                  .reservation_type = reservation->type,
                                  .interruptible = reservation->interruptible};

        if (text_equal(reservation->zone, zone.name))
            add_way(maker, terms, reservation->instance_type);
    }
}

/* False if the type is not sold this way at all. */
static bool quote(const struct listings *listings, const struct aws_type *type,
                  const struct way *way, struct offering *out)
{
    const char *name = type->spec.name;
    const char *zone = way->terms.zone.name;
    double price = listings_on_demand_price(listings, type);

    if (way->only_type) {
        *out = (struct offering){NULL, price * RESERVED_SHARE, UNLIMITED};
        return text_equal(way->only_type, name);
    }
    if (!listings_offered(listings, name, zone))
        return false;
    if (text_equal(way->terms.capacity_type, CAPACITY_ON_DEMAND)) {
        *out = (struct offering){NULL, price, price > 0 ? UNLIMITED : 0};
        return type->on_demand;
    }

    double assumed = ec2_price_share(price, 1 - DEFAULT_SPOT_DISCOUNT);
    double spot = listings_known(listings, LISTING_SPOT) ? listings_spot_price(listings, name, zone)
                                                         : assumed;

    *out =
        spot > 0 ? (struct offering){NULL, spot, UNLIMITED} : (struct offering){NULL, assumed, 0};
    return type->spot;
}

static void gather_offerings(struct maker *maker, const struct aws_type *type)
{
    maker->offerings.count = 0;
    VEC_EACH(way, &maker->ways) {
        struct offering offering;

        if (!quote(maker->request->listings, type, way, &offering) ||
            (!offering.available && !maker->request->resolved))
            continue;
        VEC_EACH(labels, &way->variants) {
            offering.labels = *labels;
            vec_push_in(&maker->common.scratch, &maker->offerings, offering);
        }
    }
}

static void add_type(struct maker *maker, const struct aws_type *type)
{
    const struct offers_request *request = maker->request;
    struct ec2_spec spec = type->spec;

    if (!aws_type_suits(type, maker->common.class, json_get(request->class_object, "spec"),
                        maker->strategy))
        return;
    gather_offerings(maker, type);
    if (!maker->offerings.count)
        return;

    const struct labels *labels = ec2_maker_type_labels(&maker->common, &spec);
    const struct aws_image *image =
        request->resolved ? aws_image_for(request->resolved, labels) : NULL;

    if (request->resolved && !image)
        VEC_EACH(offering, &maker->offerings)
            offering->available = 0;
    if (image && request->seen_memory) {
        const int64_t *seen = map_get(
            request->seen_memory, offers_memory_key(&maker->common.scratch, spec.name, image->id));

        spec.seen_memory = seen ? *seen : 0;
    }
    ec2_maker_add(&maker->common, &spec, labels, maker->offerings.items, maker->offerings.count);
}

static void use_placement_group(struct maker *maker, const struct aws_placement_group *group)
{
    maker->common.placement_group = group->id;
    maker->strategy = group->strategy;
    if (maker->generated && text_equal(group->strategy, "partition") && group->partitions > 0)
        maker->partitions = (int)MIN(group->partitions, MAX_PARTITIONS);
}

struct catalog *offers_catalog_new(struct interner *interner, const struct offers_request *request,
                                   struct error *err)
{
    SCOPED_ARENA(scratch);
    struct maker maker = {.request = request};
    struct ec2_class class;

    if (!ec2_class_read(request->class_object, &scratch, &class, err))
        return NULL;
    class.memory_overhead = request->options->vm_memory_overhead_percent;
    class.reserved_enis = request->options->reserved_enis;
    ec2_maker_init(&maker.common, interner, request->key, &class);
    maker.generated = request->resolved && !request->resolved->launch_template_id;
    if (request->resolved && request->resolved->placement_group.id)
        use_placement_group(&maker, &request->resolved->placement_group);
    VEC_EACH(zone, &request->zones)
        add_zone(&maker, *zone);
    MAP_EACH(type, listings_types(request->listings))
        add_type(&maker, type->value);

    struct catalog *catalog = ec2_maker_finish(&maker.common);

    catalog->spot_prices_assumed = !listings_known(request->listings, LISTING_SPOT);
    catalog->provisional = !listings_known(request->listings, LISTING_TYPES);
    return catalog;
}
