/* What a class's selectors, and the cluster, have turned out to mean in the account. */
#pragma once

#include "base/time.h"
#include "base/vec.h"
#include "model/object.h"
#include "model/requirement.h"

/* Each is NULL until it is known. */
struct aws_cluster_facts {
    const char *name;
    const char *endpoint;
    const char *ca_bundle; /* base64 */
    const char *version;   /* "1.34" */
    const char *service_cidr;
    const char *dns_ip;
    bool ipv6;
};

struct aws_subnet {
    const char *id;
    const char *zone;
    const char *zone_id;
    int64_t free_addresses;
};

struct aws_image {
    const char *id;
    const char *name;
    bool deprecated;
    struct requirements requirements; /* on the labels of the instance types that it suits */
};

/* EC2 starts to reclaim a capacity block half an hour before its end. */
#define BLOCK_CLOSING_MS (40 * MINUTE_MS)

struct aws_reservation {
    const char *id;
    const char *instance_type;
    const char *zone;
    const char *type; /* "default" or "capacity-block" */
    int64_t available;
    int64_t ends_ms; /* 0 if it does not */
    bool interruptible;
};

struct aws_placement_group {
    const char *id; /* NULL if the class has none */
    const char *name;
    const char *strategy;
    int64_t partitions;
};

/* It is replaced whole, so do not keep a pointer to it across a callback. */
struct aws_resolved {
    struct arena arena;
    int64_t generation; /* of the class that it was resolved for */
    VEC(struct aws_subnet) subnets;
    bool subnets_in_doubt;             /* EC2 has yet to confirm them, so a zone may be missing */
    VEC(const char *) security_groups; /* IDs, sorted */
    VEC(struct aws_image) images;      /* the preferred first */
    VEC(struct aws_reservation) reservations;
    struct aws_placement_group placement_group;
    const char *instance_profile;

    /* The user's own, from the annotation tenon.sh/launch-template; else NULL. */
    const char *launch_template_id;
    const char *launch_template_version;
};

/* NULL if the class does not select it. */
const struct aws_reservation *aws_reservation_find(const struct aws_resolved *resolved,
                                                   const char *id);

/* The first image that suits an instance type with these labels, or NULL. */
const struct aws_image *aws_image_for(const struct aws_resolved *resolved,
                                      const struct labels *type_labels);
