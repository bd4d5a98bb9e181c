#include "cloud/aws/market/listings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/pace.h"

#define FIRST_RETRY_MS (10 * SECOND_MS)
#define LAST_RETRY_MS (15 * MINUTE_MS)
#define PLACE_SIZE 160

/* One reading of a list. Values are in the arena. */
struct list {
    struct arena arena;
    struct map entries; /* by type, or by place() */
    struct map zones;   /* of their IDs, "" if not given */
};

struct price {
    double hourly;
    int64_t since_ms;
};

struct feed {
    struct listings *listings;
    enum listing_kind kind;
    struct list current;
    struct list draft;
    int query; /* of those that make up the list */
    struct operation *call;
    struct timer timer;
    struct backoff backoff;
    bool settled;
};

struct listings {
    struct listings_options options;
    struct list builtin;
    struct feed feeds[LISTING_KIND_COUNT];
    bool started;
    bool awaits_region;
};

struct place {
    char text[PLACE_SIZE];
};

static struct place place(const char *type, const char *zone)
{
    struct place key;

    snprintf(key.text, sizeof(key.text), "%s/%s", type, zone);
    return key;
}

static void list_done(struct list *list)
{
    map_done(&list->entries);
    map_done(&list->zones);
    arena_done(&list->arena);
    *list = (struct list){0};
}

static const char *text_at(const struct json *parent, const char *path)
{
    return json_string_or(json_at(parent, path), "");
}

static bool region_starts_with(const struct listings *listings, const char *prefix)
{
    const char *region = aws_client_region(listings->options.client);

    return region && text_starts_with(region, prefix);
}

static void note_zone(struct list *list, const char *zone, const char *id)
{
    if (*zone && label_value_is_valid(zone) && label_value_is_valid(id) &&
        !map_get(&list->zones, zone))
        map_put(&list->zones, zone, arena_strdup(&list->arena, id));
}

/* Of several, the latest stands. */
static void note_price(struct list *list, const char *key, struct price price)
{
    const struct price *held = map_get(&list->entries, key);

    if (price.hourly > 0 && isfinite(price.hourly) && (!held || held->since_ms < price.since_ms))
        map_put(&list->entries, key, arena_copy(&list->arena, &price, 1, sizeof(price)));
}

static void ask_types(const struct feed *feed, struct json *parameters)
{
    (void)feed;
    aws_add_filter(parameters, "supported-virtualization-type", "hvm");
    json_append(aws_add_filter(parameters, "processor-info.supported-architecture", "x86_64"),
                json_new_string("arm64"));
    json_set_int(parameters, "MaxResults", 100);
}

static void read_type(struct feed *feed, const struct json *item)
{
    const struct aws_type *builtin =
        map_get(&feed->listings->builtin.entries, text_at(item, "instanceType"));
    struct aws_type *type =
        aws_type_read(item, builtin ? &builtin->spec : NULL, &feed->draft.arena);

    if (type)
        map_put(&feed->draft.entries, type->spec.name, type);
}

static void ask_zones(const struct feed *feed, struct json *parameters)
{
    (void)feed;
    json_set_string(parameters, "LocationType", "availability-zone");
    json_set_int(parameters, "MaxResults", 1000);
}

static void read_zone(struct feed *feed, const struct json *item)
{
    const char *zone = text_at(item, "location");

    note_zone(&feed->draft, zone, "");

    void *known = map_get(&feed->draft.zones, zone);

    if (known)
        map_put(&feed->draft.entries, place(text_at(item, "instanceType"), zone).text, known);
}

/* The second query is for bare metal, which is listed under dedicated tenancy. */
static void ask_on_demand(const struct feed *feed, struct json *parameters)
{
    const char *const terms[][2] = {
        {"regionCode", aws_client_region(feed->listings->options.client)},
        {"operatingSystem", "Linux"},
        {"preInstalledSw", "NA"},
        {"capacitystatus", "Used"},
        {"marketoption", "OnDemand"},
        {"tenancy", feed->query ? "Dedicated" : "Shared"},
        {"productFamily", feed->query ? "Compute Instance (bare metal)" : "Compute Instance"},
    };

    json_set_string(parameters, "ServiceCode", "AmazonEC2");
    json_set_int(parameters, "MaxResults", 100);
    for (size_t i = 0; i < LENGTH(terms); i++) {
        struct json *filter =
            json_append(json_ensure_array(parameters, "Filters"), json_new_object());

        json_set_string(filter, "Type", "TERM_MATCH");
        json_set_string(filter, "Field", terms[i][0]);
        json_set_string(filter, "Value", terms[i][1]);
    }
}

/* Each product is JSON within a string. */
static void read_on_demand(struct feed *feed, const struct json *item)
{
    struct error err;
    const char *text = json_string_or(item, "");
    AUTO_JSON struct json *product = json_parse(text, strlen(text), &err);
    const char *type = text_at(product, "product.attributes.instanceType");
    const char *path =
        region_starts_with(feed->listings, "cn-") ? "pricePerUnit.CNY" : "pricePerUnit.USD";

    JSON_EACH(term, json_at(product, "terms.OnDemand"))
        JSON_EACH(dimension, json_get(term, "priceDimensions"))
            if (*type)
                note_price(&feed->draft, type,
                           (struct price){aws_number(json_at(dimension, path), 0)});
}

/* A history that starts now holds the prices in force. */
static void ask_spot(const struct feed *feed, struct json *parameters)
{
    struct json *products = json_ensure_array(parameters, "ProductDescription");

    json_append(products, json_new_string("Linux/UNIX"));
    json_append(products, json_new_string("Linux/UNIX (Amazon VPC)"));
    json_set_string(parameters, "StartTime",
                    time_format(platform_now_ms(feed->listings->options.platform)).text);
    json_set_int(parameters, "MaxResults", 1000);
}

static void read_spot(struct feed *feed, const struct json *item)
{
    struct error err;
    struct price price = {aws_number(json_get(item, "spotPrice"), 0)};
    const char *zone = text_at(item, "availabilityZone");

    if (!time_parse(text_at(item, "timestamp"), &price.since_ms, &err))
        return;
    note_zone(&feed->draft, zone, text_at(item, "availabilityZoneId"));
    note_price(&feed->draft, place(text_at(item, "instanceType"), zone).text, price);
}

static const struct source {
    enum aws_service service;
    int queries;
    const char *action;
    const char *items;
    int64_t period_ms;
    void (*ask)(const struct feed *feed, struct json *parameters);
    void (*read)(struct feed *feed, const struct json *item);
} SOURCES[LISTING_KIND_COUNT] = {
    [LISTING_TYPES] = {AWS_EC2, 1, "DescribeInstanceTypes", "instanceTypeSet", 12 * HOUR_MS,
                       ask_types, read_type},
    [LISTING_ZONES] = {AWS_EC2, 1, "DescribeInstanceTypeOfferings", "instanceTypeOfferingSet",
                       12 * HOUR_MS, ask_zones, read_zone},
    [LISTING_ON_DEMAND] = {AWS_PRICING, 2, "GetProducts", "PriceList", 12 * HOUR_MS, ask_on_demand,
                           read_on_demand},
    [LISTING_SPOT] = {AWS_EC2, 1, "DescribeSpotPriceHistory", "spotPriceHistorySet", HOUR_MS,
                      ask_spot, read_spot},
};

static void begin(void *context);

static void conclude(struct feed *feed, const struct error *err)
{
    struct listings *listings = feed->listings;
    const struct listings_options *options = &listings->options;
    const struct source *source = &SOURCES[feed->kind];

    feed->settled = true;
    feed->query = 0;
    if (err) {
        log_warn(options->log,
                 listings_known(listings, feed->kind)
                     ? "keeping the last list from AWS"
                     : "using built-in figures in place of a list from AWS",
                 "call", source->action, "error", err->text);
        list_done(&feed->draft);
        timer_after(&feed->timer, backoff_next_ms(&feed->backoff, &options->platform->rng));
    } else {
        list_done(&feed->current);
        feed->current = feed->draft;
        feed->draft = (struct list){0};
        feed->backoff.failures = 0;
        log_debug(options->log, "read a list from AWS", "call", source->action, "count",
                  LOG_VALUE("%u", map_count(&feed->current.entries)));
        timer_after(&feed->timer, source->period_ms);
    }
    if (listings->awaits_region) {
        listings->awaits_region = false;
        timer_after(&listings->feeds[LISTING_ON_DEMAND].timer, 0);
    }
    options->attempted(options->context, feed->kind, err);
}

static void on_page(void *context, const struct aws_reply *reply)
{
    struct feed *feed = context;
    const struct source *source = &SOURCES[feed->kind];
    struct error err = reply->error;

    JSON_EACH(item, json_get(reply->body, source->items))
        source->read(feed, item);
    if (!err.kind && !reply->last)
        return;
    operation_clear(&feed->call);
    if (!err.kind && ++feed->query < source->queries) {
        begin(feed);
        return;
    }
    if (!err.kind && !map_count(&feed->draft.entries))
        error_set(&err, ERROR_FAILED, "%s listed nothing", source->action);

    /* A list that was cut short would make the missing types' nodes drift. */
    if (!err.kind && map_count(&feed->draft.entries) < map_count(&feed->current.entries) / 2)
        error_set(&err, ERROR_FAILED, "%s listed under half of what it did before", source->action);
    conclude(feed, err.kind ? &err : NULL);
}

static bool lacks_pricing(const struct listings *listings)
{
    return listings->options.isolated_vpc || region_starts_with(listings, "us-gov");
}

static void begin(void *context)
{
    struct feed *feed = context;
    const struct listings *listings = feed->listings;
    const struct source *source = &SOURCES[feed->kind];
    AUTO_JSON struct json *parameters = json_new_object();
    struct aws_request request = {source->service, source->action, parameters, .paged = true};

    if (source->service == AWS_PRICING && lacks_pricing(listings))
        return;
    if (source->service == AWS_PRICING && !aws_client_region(listings->options.client)) {
        struct error err;

        error_set(&err, ERROR_UNREACHABLE, "the AWS region is not known");
        conclude(feed, &err);
        return;
    }
    source->ask(feed, parameters);
    feed->call = aws_call(listings->options.client, &request, on_page, feed);
}

struct listings *listings_new(const struct listings_options *options)
{
    struct listings *listings = NEW(struct listings);
    struct list *builtin = &listings->builtin;
    struct ec2_specs specs = ec2_specs_builtin(&builtin->arena);

    listings->options = *options;
    VEC_EACH(spec, &specs)
        map_put(&builtin->entries, spec->name, aws_type_assume(spec, &builtin->arena));
    for (enum listing_kind kind = 0; kind < LISTING_KIND_COUNT; kind++) {
        struct feed *feed = &listings->feeds[kind];

        *feed = (struct feed){listings, kind, .backoff = {FIRST_RETRY_MS, LAST_RETRY_MS}};
        timer_init(&feed->timer, options->platform, begin, feed);
    }
    return listings;
}

void listings_free(struct listings *listings)
{
    if (!listings)
        return;
    for (enum listing_kind kind = 0; kind < LISTING_KIND_COUNT; kind++) {
        struct feed *feed = &listings->feeds[kind];

        operation_free(feed->call);
        timer_stop(&feed->timer);
        list_done(&feed->current);
        list_done(&feed->draft);
    }
    list_done(&listings->builtin);
    free(listings);
}

void listings_start(struct listings *listings)
{
    if (listings->started)
        return;
    listings->started = true;

    /* Prices are asked for by region, which the client may learn only with its first call. */
    listings->awaits_region = !aws_client_region(listings->options.client);
    for (enum listing_kind kind = 0; kind < LISTING_KIND_COUNT; kind++)
        if (kind != LISTING_ON_DEMAND || !listings->awaits_region)
            timer_after(&listings->feeds[kind].timer, 0);
}

bool listings_settled(const struct listings *listings, enum listing_kind kind)
{
    return listings->feeds[kind].settled || (kind == LISTING_ON_DEMAND && lacks_pricing(listings));
}

static const struct map *entries(const struct listings *listings, enum listing_kind kind)
{
    return &listings->feeds[kind].current.entries;
}

bool listings_known(const struct listings *listings, enum listing_kind kind)
{
    return map_count(entries(listings, kind)) > 0;
}

const struct map *listings_types(const struct listings *listings)
{
    return listings_known(listings, LISTING_TYPES) ? entries(listings, LISTING_TYPES)
                                                   : &listings->builtin.entries;
}

bool listings_offered(const struct listings *listings, const char *type, const char *zone)
{
    return !listings_known(listings, LISTING_ZONES) ||
           map_get(entries(listings, LISTING_ZONES), place(type, zone).text);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct ec2_zone *)a)->name, ((const struct ec2_zone *)b)->name);
}

const struct ec2_zone *listings_zones(const struct listings *listings, struct arena *arena,
                                      uint32_t *count)
{
    VEC(struct ec2_zone) zones = {0};

    MAP_EACH(zone, &listings->feeds[LISTING_ZONES].current.zones) {
        const char *id = map_get(&listings->feeds[LISTING_SPOT].current.zones, zone->key);

        vec_push_in(arena, &zones, (struct ec2_zone){zone->key, text_empty(id) ? NULL : id});
    }
    vec_sort(&zones, by_name);
    *count = zones.count;
    return zones.items;
}

double listings_on_demand_price(const struct listings *listings, const struct aws_type *type)
{
    const struct price *price = map_get(entries(listings, LISTING_ON_DEMAND), type->spec.name);

    if (price)
        return price->hourly;

    /* A price in dollars would look like a bargain among those in yuan. */
    return region_starts_with(listings, "cn-") && listings_known(listings, LISTING_ON_DEMAND)
               ? 0
               : type->spec.price;
}

double listings_spot_price(const struct listings *listings, const char *type, const char *zone)
{
    const struct price *price = map_get(entries(listings, LISTING_SPOT), place(type, zone).text);

    return price ? price->hourly : 0;
}
