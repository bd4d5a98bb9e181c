/* What AWS lists for the region: instance types, their zones and their prices.
 *
 * Each list is read page by page, and replaces the last only once it is whole and plausible. */
#pragma once

#include "base/map.h"
#include "catalog/ec2.h"
#include "cloud/aws/api/client.h"
#include "cloud/aws/market/types.h"

enum listing_kind {
    LISTING_TYPES,
    LISTING_ZONES,
    LISTING_ON_DEMAND,
    LISTING_SPOT,
    LISTING_KIND_COUNT,
};

struct listings_options {
    struct platform *platform;
    struct aws_client *client;
    const struct log *log;
    bool isolated_vpc;

    /* An attempt to read a list has ended. `err` is NULL if the list has been replaced. */
    void (*attempted)(void *context, enum listing_kind kind, const struct error *err);
    void *context;
};

struct listings *listings_new(const struct listings_options *options);

/* Accepts NULL. Not from within `attempted`. */
void listings_free(struct listings *listings);

/* Reads the lists now and from time to time. Further calls do nothing. */
void listings_start(struct listings *listings);

/* Whether the first attempt has ended, or none is to be made. */
bool listings_settled(const struct listings *listings, enum listing_kind kind);

/* Whether AWS has ever given the list. */
bool listings_known(const struct listings *listings, enum listing_kind kind);

/* What follows is valid until the next `attempted`. */

/* Of struct aws_type, by name: EC2's, or else the built-in ones. */
const struct map *listings_types(const struct listings *listings);

/* True of everything while the zones are not known. */
bool listings_offered(const struct listings *listings, const char *type, const char *zone);

/* The zones in which anything is offered, by name. */
const struct ec2_zone *listings_zones(const struct listings *listings, struct arena *arena,
                                      uint32_t *count);

/* Both are 0 if there is no price. The first falls back on the built-in one. */
double listings_on_demand_price(const struct listings *listings, const struct aws_type *type);
double listings_spot_price(const struct listings *listings, const char *type, const char *zone);
