/* Catalogs of EC2 instance types. */
#pragma once

#include "catalog/ec2_class.h"
#include "model/catalog.h"

#define LABEL_EC2_ZONE_ID "topology.k8s.aws/zone-id"
#define LABEL_EC2_TENANCY EC2_INSTANCE_LABEL_PREFIX "tenancy"
#define LABEL_EC2_RESERVATION_ID LABEL_RESERVATION_ID
#define LABEL_EC2_RESERVATION_TYPE EC2_GROUP "/capacity-reservation-type"
#define LABEL_EC2_RESERVATION_INTERRUPTIBLE EC2_GROUP "/capacity-reservation-interruptible"
#define LABEL_EC2_PLACEMENT_GROUP EC2_GROUP "/placement-group-id"
#define LABEL_EC2_PARTITION EC2_GROUP "/placement-group-partition"

#define DEFAULT_SPOT_DISCOUNT 0.6

struct ec2_zone {
    const char *name;
    const char *id; /* NULL if unknown: it differs between accounts */
};

/* Where every type is taken to be on offer, and at what price. */
struct ec2_market {
    const struct ec2_zone *zones; /* besides us-east-1a, b and c; they may repeat */
    uint32_t zone_count;
    double spot_discount; /* the share by which spot undercuts the on-demand price */
    bool dedicated;       /* offer dedicated tenancy too, at the same price */
    bool zones_only;      /* leave us-east-1a, b and c out, unless `zones` has them */
};

/* A share of a price, rounded so that it prints well. */
double ec2_price_share(double price, double share);

/* Offers the built-in table's types for a whole EC2NodeClass or, with NULL, AL2023's defaults.
 * `key` is the class's class_ref key. The caller gets the one reference, or NULL on an error, which
 * names the class's field. */
MUST_CHECK struct catalog *ec2_catalog_builtin(struct interner *interner, const char *key,
                                               const struct json *class_object,
                                               const struct ec2_market *market, struct error *err);
