/* Each class has a listed catalog, which is dear to make, and from it the published one, in which
 * shortages and reservations' counts show. Each is remade when a summary of its inputs changes. */
#include "cloud/aws/market/market.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/market/offers.h"
#include "model/names.h"

#define PRICE_PATIENCE_MS (20 * SECOND_MS) /* how long the first catalog waits for prices */
#define MEMORY_BATCH_MS SECOND_MS
#define ALL_SPOT "spot"

struct shelf {
    const struct catalog *listed; /* NULL if the class has never been readable */
    char *listed_from;
    char *published_from;
};

struct aws_market {
    struct aws *aws;
    struct listings *listings;
    struct map shelves; /* by class key */

    /* By choice_name, ALL_SPOT, or a subnet's or reservation's ID. */
    struct shortages shortages;

    /* Reservations launched into lately, and of int64_t, the most that each can have left. */
    struct shortages drawn_on;
    struct map ceilings;
    struct map seen_memory;

    uint64_t listed_version; /* these count the changes that concern every class */
    uint64_t shortage_version;
    int64_t impatient_ms; /* 0 until the listings are asked for */
    struct timer timer;
};

static int64_t now_ms(const struct aws_market *market)
{
    return platform_monotonic_ms(market->aws->platform);
}

static void wake_by(struct aws_market *market, int64_t at_ms)
{
    if (!timer_is_set(&market->timer) || at_ms < market->timer.at_ms)
        timer_at(&market->timer, at_ms);
}

static void put_number(struct map *map, const char *key, int64_t number)
{
    int64_t *value = NEW(int64_t);

    *value = number;
    free(map_put(map, key, value));
}

static const struct aws_reservation *find_reservation(const struct aws_class *class, const char *id)
{
    return class->resolved ? aws_reservation_find(class->resolved, id) : NULL;
}

static int64_t free_count(const struct aws_market *market,
                          const struct aws_reservation *reservation)
{
    const int64_t *ceiling = map_get(&market->ceilings, reservation->id);
    int64_t count = MIN(reservation->available, INT32_MAX);

    if (ceiling && shortages_has(&market->drawn_on, reservation->id))
        count = MIN(count, *ceiling);
    return MAX(count, 0);
}

static uint32_t usable_count(const struct aws_market *market,
                             const struct aws_reservation *reservation)
{
    if (!reservation || shortages_has(&market->shortages, reservation->id))
        return 0;
    if (text_equal(reservation->type, "capacity-block") && reservation->ends_ms &&
        platform_now_ms(market->aws->platform) >= reservation->ends_ms - BLOCK_CLOSING_MS)
        return 0;
    return (uint32_t)free_count(market, reservation);
}

struct stocktaking {
    const struct aws_market *market;
    const struct aws_class *class;
};

static bool has_usable_subnet(const struct stocktaking *stock, const char *zone)
{
    VEC_EACH(subnet, &stock->class->resolved->subnets)
        if (text_equal(subnet->zone, zone) && aws_market_subnet_usable(stock->market, subnet->id))
            return true;
    return false;
}

static uint32_t count_available(void *context, const struct choice *choice, const char *name)
{
    const struct stocktaking *stock = context;
    const struct shortages *shortages = &stock->market->shortages;
    const struct atom *capacity_type = choice_label(choice, KNOWN(LABEL_CAPACITY_TYPE));

    if (!choice->offering->available || shortages_has(shortages, name) ||
        (capacity_type == KNOWN(CAPACITY_SPOT) && shortages_has(shortages, ALL_SPOT)) ||
        !has_usable_subnet(stock, atom_text(choice_label(choice, KNOWN(LABEL_ZONE)))))
        return 0;
    if (capacity_type != KNOWN(CAPACITY_RESERVED))
        return choice->offering->available;

    const char *id = labels_get_text(choice->offering->labels, LABEL_EC2_RESERVATION_ID);

    return usable_count(stock->market, find_reservation(stock->class, id));
}

/* Keeps the summary, and tells whether it is a new one. */
static bool differs(char **held, struct buf *summary)
{
    if (text_equal(*held, buf_text(summary)))
        return false;
    free(*held);
    *held = xstrdup(buf_text(summary));
    return true;
}

static int by_zone(const void *a, const void *b)
{
    return strcmp(((const struct ec2_zone *)a)->name, ((const struct ec2_zone *)b)->name);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sorted, because subnets change places as their addresses are used. */
static void summarize_subnets(struct buf *out, const struct aws_resolved *resolved)
{
    VEC(const char *) ids = {0};

    VEC_EACH(subnet, &resolved->subnets)
        vec_push(&ids, subnet->id);
    vec_sort(&ids, by_text);
    VEC_EACH(id, &ids)
        buf_printf(out, " %s", *id);
    vec_done(&ids);
}

static void summarize_listing(struct buf *out, const struct aws_market *market,
                              const struct aws_class *class)
{
    const struct aws_resolved *resolved = class->resolved;
    const char *group = resolved->placement_group.id;

    buf_printf(out, "%" PRIu64 " %s %" PRId64 " %" PRId64 " %s", market->listed_version,
               class->object->meta.uid, class->object->generation, resolved->generation,
               group ? group : "");
    buf_printf(out, " %d", resolved->launch_template_id != NULL);
    summarize_subnets(out, resolved);
    VEC_EACH(image, &resolved->images)
        buf_printf(out, " %s", image->id ? image->id : "");
    VEC_EACH(reservation, &resolved->reservations)
        buf_printf(out, " %s", reservation->id);
}

static void relist(struct aws_market *market, const struct aws_class *class, struct shelf *shelf)
{
    struct aws *aws = market->aws;
    struct error err;
    VEC(struct ec2_zone) zones = {0};

    VEC_EACH(subnet, &class->resolved->subnets)
        vec_push(&zones, (struct ec2_zone){subnet->zone, subnet->zone_id});
    vec_sort(&zones, by_zone);

    struct offers_request request = {
        .listings = market->listings,
        .options = &aws->options,
        .key = class->object->meta.name,
        .class_object = class->object->json,
        .resolved = class->resolved,
        .zones = {zones.items, zones.count},
        .seen_memory = &market->seen_memory,
    };
    struct catalog *catalog = offers_catalog_new(aws->interner, &request, &err);

    vec_done(&zones);
    if (!catalog) {
        log_error(&aws->log, "cannot size a class's instance types", "EC2NodeClass",
                  class->object->name, "error", err.text);
        return;
    }
    object_release(shelf->listed);
    shelf->listed = catalog;
}

static void publish_class(struct aws_market *market, struct aws_class *class, struct shelf *shelf)
{
    SCOPED_BUF(summary);
    const struct provider *provider = &market->aws->provider;
    struct stocktaking stock = {market, class};

    summarize_listing(&summary, market, class);
    if (differs(&shelf->listed_from, &summary))
        relist(market, class, shelf);
    buf_printf(&summary, " %" PRIu64 " %d", market->shortage_version,
               class->resolved->subnets_in_doubt);
    VEC_EACH(reservation, &class->resolved->reservations)
        buf_printf(&summary, " %u", usable_count(market, reservation));
    if (!shelf->listed || (!differs(&shelf->published_from, &summary) && class->catalog))
        return;

    struct catalog *catalog = catalog_with_availability(shelf->listed, count_available, &stock);

    catalog->provisional |= class->resolved->subnets_in_doubt;
    object_release(class->catalog);
    class->catalog = catalog;
    provider->handler.catalog_changed(provider->context, class->catalog);
}

static bool may_publish(const struct aws_market *market)
{
    const struct listings *listings = market->listings;

    return listings_settled(listings, LISTING_TYPES) && listings_settled(listings, LISTING_ZONES) &&
           (now_ms(market) >= market->impatient_ms ||
            (listings_settled(listings, LISTING_ON_DEMAND) &&
             listings_settled(listings, LISTING_SPOT)));
}

static void expire(struct aws_market *market)
{
    uint32_t before = map_count(&market->shortages.until_ms);

    wake_by(market, shortages_expire(&market->shortages, now_ms(market)));
    wake_by(market, shortages_expire(&market->drawn_on, now_ms(market)));
    market->shortage_version += map_count(&market->shortages.until_ms) != before;
}

void aws_market_publish(struct aws_market *market)
{
    expire(market);
    if (market->impatient_ms > now_ms(market))
        wake_by(market, market->impatient_ms);
    if (!may_publish(market))
        return;
    MAP_EACH(entry, &market->shelves) {
        struct aws_class *class = map_get(&market->aws->classes, entry->key);

        if (class && class->resolved)
            publish_class(market, class, entry->value);
    }
}

static void on_timer(void *context)
{
    aws_market_publish(context);
}

static void on_listing(void *context, enum listing_kind kind, const struct error *err)
{
    struct aws_market *market = context;

    (void)kind;
    market->listed_version += !err;
    aws_market_publish(market);
}

struct aws_market *aws_market_new(struct aws *aws)
{
    struct aws_market *market = NEW(struct aws_market);

    market->aws = aws;
    market->listings = listings_new(&(struct listings_options){
        aws->platform, aws->client, &aws->log, aws->options.isolated_vpc, on_listing, market});
    timer_init(&market->timer, aws->platform, on_timer, market);
    return market;
}

static void shelf_free(void *value)
{
    struct shelf *shelf = value;

    if (!shelf)
        return;
    object_release(shelf->listed);
    free(shelf->listed_from);
    free(shelf->published_from);
    free(shelf);
}

void aws_market_free(struct aws_market *market)
{
    if (!market)
        return;
    timer_stop(&market->timer);
    listings_free(market->listings);
    map_done_with(&market->shelves, shelf_free);
    map_done_with(&market->ceilings, free);
    map_done_with(&market->seen_memory, free);
    shortages_done(&market->shortages);
    shortages_done(&market->drawn_on);
    free(market);
}

void aws_market_start(struct aws_market *market)
{
    if (!market->impatient_ms)
        market->impatient_ms = now_ms(market) + PRICE_PATIENCE_MS;
    listings_start(market->listings);
}

void aws_market_class_resolved(struct aws_market *market, struct aws_class *class)
{
    const char *key = class->object->meta.name;

    if (!map_get(&market->shelves, key))
        map_put(&market->shelves, key, NEW(struct shelf));
    aws_market_start(market);
    aws_market_publish(market);
}

void aws_market_class_removed(struct aws_market *market, const char *key)
{
    shelf_free(map_remove(&market->shelves, key));
}

/* NULL if the type is unknown. */
static const struct ec2_spec *aws_market_spec(const struct aws_market *market, const char *type)
{
    const struct aws_type *found = map_get(listings_types(market->listings), type);

    return found ? &found->spec : NULL;
}

static void set_aside(struct aws_market *market, const char *name)
{
    if (!shortages_has(&market->shortages, name)) {
        market->shortage_version++;
        log_debug(&market->aws->log, "setting aside what has run out", "name", name);
    }
    shortages_add(&market->shortages, name, now_ms(market));
}

void aws_market_lacks_offering(struct aws_market *market, const char *type, const char *zone,
                               const char *capacity_type)
{
    SCOPED_ARENA(arena);

    set_aside(market, offering_name(&arena, type, zone, capacity_type));
}

void aws_market_lacks_spot(struct aws_market *market)
{
    set_aside(market, ALL_SPOT);
}

void aws_market_lacks_reservation(struct aws_market *market, const char *id)
{
    set_aside(market, id);
}

void aws_market_lacks_addresses(struct aws_market *market, const char *subnet_id)
{
    set_aside(market, subnet_id);
}

bool aws_market_subnet_usable(const struct aws_market *market, const char *subnet_id)
{
    return !shortages_has(&market->shortages, subnet_id);
}

void aws_market_took_reservation(struct aws_market *market, const char *id)
{
    int64_t least = INT64_MAX;

    MAP_EACH(entry, &market->aws->classes) {
        const struct aws_reservation *reservation = find_reservation(entry->value, id);

        if (reservation)
            least = MIN(least, free_count(market, reservation));
    }
    put_number(&market->ceilings, id, least - 1);
    shortages_add(&market->drawn_on, id, now_ms(market));
}

void aws_market_interrupted(struct aws_market *market, const struct node_claim *claim)
{
    const struct aws_class *class = map_get(&market->aws->classes, claim->spec.class_ref.key);
    const char *reservation = labels_get_text(claim->meta.labels, LABEL_EC2_RESERVATION_ID);
    uint32_t before = map_count(&market->shortages.until_ms);

    if (reservation)
        set_aside(market, reservation);
    else if (class)
        shortages_add_interrupted(&market->shortages, class->catalog, claim, now_ms(market));
    market->shortage_version += map_count(&market->shortages.until_ms) != before;
    aws_market_publish(market);
}

void aws_market_node_seen(struct aws_market *market, const struct node_claim *claim,
                          const struct node *node)
{
    SCOPED_ARENA(arena);
    const char *type = atom_text(labels_get(claim->meta.labels, KNOWN(LABEL_INSTANCE_TYPE)));
    const struct ec2_spec *spec = aws_market_spec(market, type);
    int64_t memory = resources_get(node->capacity, KNOWN(RESOURCE_MEMORY));
    int64_t mib = memory >> 20;

    /* A Node reports its own capacity, and one that is far off must not spoil the type. */
    if (!spec || text_empty(claim->image_id) || mib > spec->memory_mib ||
        mib < spec->memory_mib / 2)
        return;

    const char *key = offers_memory_key(&arena, type, claim->image_id);
    const int64_t *least = map_get(&market->seen_memory, key);

    if (least && *least <= memory)
        return;
    put_number(&market->seen_memory, key, memory);
    market->listed_version++;
    wake_by(market, now_ms(market) + MEMORY_BATCH_MS);
}
