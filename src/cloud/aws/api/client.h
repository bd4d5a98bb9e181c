/* Calls to AWS: credentials, signing, the wire protocols, retries and paging. Nothing blocks.
 *
 * Requests and replies are JSON values for every service. In the form-encoded ones (EC2, IAM, STS):
 *
 *   request  {"Filter": [{"Name": "a", "Value": ["x"]}]} is sent as
 * Filter.1.Name=a&Filter.1.Value.1=x. Keys are the wire names; IAM's and STS's lists get their
 * ".member". reply    The children of the root element (for IAM and STS, of ...Result), by element
 * name. An element of <item>s or <member>s is a list, and every leaf is a string.
 *
 * Operations follow the platform's rules. */
#pragma once

#include "base/log.h"
#include "codec/json.h"
#include "net/metrics.h"
#include "net/platform.h"

enum aws_service {
    AWS_EC2,
    AWS_IAM,
    AWS_STS,
    AWS_SSM,
    AWS_SQS,
    AWS_PRICING,
    AWS_EKS,
    AWS_SERVICE_COUNT,
};

struct aws_client_options {
    struct platform *platform;
    const struct log *log;

    /* Reads the environment, so that tests can supply their own. */
    const char *(*getenv)(void *context, const char *name);

    /* Optional. Asked just before a call leaves that `writes`, or whose action is not known to
     * only read; false gives ERROR_READ_ONLY. */
    bool (*may_write)(void *context);
    void *context;
    struct metrics *metrics; /* may be NULL */
};

struct aws_client;

/* Returns NULL if the settings are malformed. Credentials, and the region if only the instance
 * metadata knows it, are fetched when the first call needs them. */
MUST_CHECK struct aws_client *aws_client_new(const struct aws_client_options *options,
                                             struct error *err);

/* Accepts NULL. Free its operations first. */
void aws_client_free(struct aws_client *client);

/* Both are known once any call has had a reply from AWS; the region may be NULL before. */
const char *aws_client_region(const struct aws_client *client);
const char *aws_client_partition(const struct aws_client *client);

struct aws_request {
    enum aws_service service;
    const char *action;            /* "DescribeSubnets" */
    const struct json *parameters; /* may be NULL */
    const char *path;              /* for EKS, which is read with GET: "/clusters/NAME" */

    bool writes;
    bool once;          /* repeating it could do harm: do not retry after an unknown outcome */
    bool paged;         /* follow the service's page token to the end */
    int64_t timeout_ms; /* of one attempt; 0 for the default */
};

/* Lasts until the callback returns, even if that frees the operation. */
struct aws_reply {
    /* ERROR_DENIED names the IAM action. ERROR_NOT_FOUND, ERROR_EXISTS and ERROR_THROTTLED follow
     * the code; ERROR_INVALID is any other refusal. ERROR_UNKNOWN: some attempt may have taken
     * effect. ERROR_UNREACHABLE: none was sent, for want of credentials too. */
    struct error error;
    const char *code; /* AWS's, such as "DryRunOperation"; "" if there is none */

    const struct json *body; /* of this page; NULL on an error */
    bool last;               /* false while more pages follow */
};

/* Called for each page, until one is `last` or has an error. */
typedef void aws_reply_fn(void *context, const struct aws_reply *reply);

struct operation *aws_call(struct aws_client *client, const struct aws_request *request,
                           aws_reply_fn *done, void *context);

/* Leaves of a reply, which may be strings or, from the JSON services, numbers and booleans. */
int64_t aws_int(const struct json *value, int64_t fallback);
double aws_number(const struct json *value, double fallback);
bool aws_is_true(const struct json *value);

/* Adds an entry to an EC2 request's filters, and returns its list of values for more. */
struct json *aws_add_filter(struct json *parameters, const char *name, const char *value);

/* The value of a tag in an EC2 `tagSet` or an IAM `Tags` list, or NULL. */
const char *aws_tag(const struct json *tags, const char *key);
