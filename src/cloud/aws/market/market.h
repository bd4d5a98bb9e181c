/* What EC2 sells: instance types, their zones and prices, and what has run out. It keeps each
 * class's `catalog`, and hands every new one to the provider's handler. */
#pragma once

#include "catalog/ec2.h"
#include "cloud/aws/context.h"
#include "cloud/offerings.h"

/* It calls AWS only once a class has been resolved, whether or not it is started. */
struct aws_market *aws_market_new(struct aws *aws);

/* Accepts NULL. */
void aws_market_free(struct aws_market *market);

/* Starting asks for the types and prices ahead of the first class. A standby keeps them too. */
void aws_market_start(struct aws_market *market);

/* Call it whenever `class->resolved` is set or replaced; it does little if nothing that a catalog
 * depends on has changed. The class must be in `aws->classes`. The first catalog may come later,
 * once EC2 has listed its types and zones or has failed to. Whoever removes a class releases its
 * `catalog`. */
void aws_market_class_resolved(struct aws_market *market, struct aws_class *class);

/* `key` is the class's `meta.name`. */
void aws_market_class_removed(struct aws_market *market, const char *key);

/* These set something aside for SHORTAGE_MS. Follow one or more with aws_market_publish. */
void aws_market_lacks_offering(struct aws_market *market, const char *type, const char *zone,
                               const char *capacity_type);
void aws_market_lacks_spot(struct aws_market *market);
void aws_market_lacks_reservation(struct aws_market *market, const char *id);
void aws_market_lacks_addresses(struct aws_market *market, const char *subnet_id);

/* An instance was launched into the reservation: it has one fewer, though EC2's count may lag.
 * Follow it with aws_market_publish. */
void aws_market_took_reservation(struct aws_market *market, const char *id);

/* Replaces the catalogs that the calls above have outdated, before it returns. */
void aws_market_publish(struct aws_market *market);

/* False while it is set aside. A zone with no usable subnet has no available offering. */
bool aws_market_subnet_usable(const struct aws_market *market, const char *subnet_id);

/* For provider_set_aside. */
void aws_market_interrupted(struct aws_market *market, const struct node_claim *claim);

/* For provider_node_seen: the node's memory replaces the estimate for its type and image. */
void aws_market_node_seen(struct aws_market *market, const struct node_claim *claim,
                          const struct node *node);
