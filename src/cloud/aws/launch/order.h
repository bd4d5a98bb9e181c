/* One CreateFleet request, for a claim or its batch. An order keeps all that it was made from, so
 * it can be sent again unchanged whatever has happened to the class since. */
#pragma once

#include "cloud/aws/launch/shortlist.h"
#include "cloud/aws/launch/subnets.h"
#include "cloud/aws/launch/templates.h"

struct order_template {
    const struct json *data; /* NULL for the user's own */
    const char *name;        /* once prepared */
};

/* One of the fleet's overrides. */
struct offer {
    struct choice choice;
    const char *zone;
    const char *subnet_id;
    const char *image_id;
    uint32_t template; /* its index */
};

struct order {
    struct arena arena;
    struct aws *aws;
    struct subnet_ledger *ledger;
    const struct node_class *class;
    const struct node_claim *claim; /* NULL for a dry run */
    struct launch_batch batch;      /* zeroed if it is for the claim alone */
    const char *class_hash;         /* for TAG_CLASS_HASH, or NULL */
    const char *instance_profile;   /* NULL with the user's own template */
    const char *capacity_type;
    struct aws_reservation reservation; /* its `id` is NULL unless the order is reserved */
    const char *own_template_id;        /* or NULL */
    const char *own_template_version;
    const struct json *tags; /* of the pool and class */
    VEC(struct order_template) templates;
    VEC(struct offer) offers;     /* the cheapest first */
    VEC(const char *) subnet_ids; /* in each of which it holds `addresses` */
    int64_t addresses;
};

/* The best that the class's catalog has for the claim, or with NULL one offering to dry-run.
 * With a `batch` it is for all of the members. Returns NULL on an error: ERROR_NO_CAPACITY, or one
 * of boot_template_data. */
MUST_CHECK struct order *order_new(struct aws *aws, struct subnet_ledger *ledger,
                                   const struct aws_class *class, const struct node_claim *claim,
                                   const struct launch_batch *batch, struct leaning leaning,
                                   struct error *err);

/* Accepts NULL. Free its operations first. */
void order_free(struct order *order);

/* How many instances it asks for. */
uint32_t order_size(const struct order *order);

/* Replies once all of its templates exist. */
struct operation *order_prepare(struct order *order, aws_template_fn *done, void *context);

/* Whether EC2's error code says that a template is missing. If so, and the order's are generated,
 * they are forgotten, so that the next preparation makes them again. */
bool order_lost_templates(const struct order *order, const char *code);

/* The rest need a prepared order, and return values for the caller to free. */

/* How a request names one of its templates. */
struct json *order_template_reference(const struct order *order, uint32_t template);

/* CreateFleet's parameters, less ClientToken and DryRun. */
struct json *order_fleet_request(const struct order *order);
