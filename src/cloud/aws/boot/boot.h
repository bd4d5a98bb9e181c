/* What an instance boots with: its launch template's data and its tags. Everything here is pure,
 * and equal inputs give equal bytes, so a template may be named by its content. */
#pragma once

#include "cloud/aws/resolved.h"
#include "codec/json.h"
#include "model/pool.h"

/* EC2's limit, before base64. */
#define AWS_USER_DATA_MAX_BYTES 16384

/* What differs between the templates of one claim. */
struct boot_variant {
    const char *image_id;      /* NULL leaves the image to the fleet's overrides */
    const char *capacity_type; /* CAPACITY_SPOT and so on */
    int64_t max_pods;          /* the type's pod capacity; 0 leaves it to the class or the image */
    int64_t efa_count;         /* the type's EFAs if the claim requests any, else 0 */
    const struct aws_reservation *reservation; /* for CAPACITY_RESERVED, else NULL */
    const char *tenancy;                       /* NULL for "default" */
    int64_t partition;                         /* of the class's placement group; 0 for any */
};

struct boot_input {
    const struct aws_cluster_facts *facts;
    const struct node_class *class;
    const struct aws_resolved *resolved;
    const struct node_claim *claim; /* NULL to validate the class */
    struct boot_variant variant;
    bool ignore_reservations; /* the ReservedCapacity gate is off: EC2 may use any open one */
};

/* The value of CreateLaunchTemplate's LaunchTemplateData, for the caller to free. Nothing in it
 * names the claim, so like claims share a template. Returns NULL on an error:
 *
 *   ERROR_INVALID    names the class's field
 *   ERROR_NOT_READY  a fact of the cluster that the family needs is not known yet */
MUST_CHECK struct json *boot_template_data(const struct boot_input *input, struct error *err);

/* Whether the error says that the user data is over AWS_USER_DATA_MAX_BYTES. */
bool boot_error_is_size_limit(const struct error *err);

/* The tags of everything that a class makes, as a list of {"Key", "Value"} in order of key, for
 * the caller to free. `pool` may be NULL. Returns NULL, with ERROR_INVALID, if spec.tags has a key
 * that is not the user's to set or is past one of EC2's limits. */
MUST_CHECK struct json *boot_tags(const char *cluster, const struct node_class *class,
                                  const char *pool, struct error *err);

/* Appends a tag to such a list. */
void boot_add_tag(struct json *tags, const char *key, const char *value);

/* Adds an entry with a copy of `tags` to the request's TagSpecification list. */
void boot_add_tag_specification(struct json *request, const char *resource_type,
                                const struct json *tags);
