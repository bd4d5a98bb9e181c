/* How each AWS service is spoken to, and where it is. */
#pragma once

#include "cloud/aws/api/client.h"

enum aws_protocol {
    AWS_PROTOCOL_EC2,
    AWS_PROTOCOL_QUERY,
    AWS_PROTOCOL_JSON,
    AWS_PROTOCOL_REST,
};

struct aws_service_facts {
    const char *name;     /* in signatures, IAM actions and a profile's `services` section */
    const char *variable; /* that overrides its endpoint */
    enum aws_protocol protocol;
    const char *version;     /* of the API for forms, of the protocol for JSON */
    const char *target;      /* what precedes the action in X-Amz-Target */
    const char *token_reply; /* the page token's name in a reply, or NULL */
    const char *token_request;
};

extern const struct aws_service_facts AWS_SERVICES[AWS_SERVICE_COUNT];

/* "aws" for a region that is unknown or NULL. */
const char *aws_partition_of(const char *region);

/* The region that signs for, and serves, a client in `region`. */
const char *aws_service_region(enum aws_service service, const char *region);

struct aws_variant {
    bool fips;
    bool dual_stack;
};

/* "https://ec2.us-east-1.amazonaws.com" */
const char *aws_service_url(struct arena *arena, enum aws_service service, const char *region,
                            struct aws_variant variant);
