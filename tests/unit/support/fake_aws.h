/* A scripted AWS on the fake platform: replies are set by action, and requests are recorded. */
#pragma once

#include "cloud/aws/api/client.h"
#include "support/fake_platform.h"

struct fake_aws_request {
    const char *action;      /* "DescribeCluster" for a GET of /clusters/NAME; else a GET's path */
    struct json *parameters; /* a form's are flat: {"Filter.1.Name": "a"}; see fake_aws_parameter */
    const char *key_id;      /* that signed it, or "" */
    int64_t at_ms;           /* monotonic */
};

/* Ends the exchange, now or later, with fake_aws_answer, fake_aws_refuse or fake_fail. */
typedef void fake_aws_fn(void *context, const struct fake_aws_request *request,
                         struct fake_exchange *exchange);

struct fake_aws {
    struct fake_platform *fake;
    struct arena arena;
    struct json *environment; /* at first: keys, us-west-2, an endpoint, no instance metadata */
    bool read_only;           /* shuts the client's gate */
    VEC(struct fake_aws_request *) requests;
    VEC(struct fake_aws_rule *) rules;
};

/* Becomes the platform's server. An action that has no reply fails the test. */
struct fake_aws *fake_aws_new(struct fake_platform *fake);
void fake_aws_free(struct fake_aws *aws);

/* To share the platform with another server: serves the exchange and returns true if it is AWS's.
 */
bool fake_aws_serve(struct fake_aws *aws, struct fake_exchange *exchange);

/* Options that take their environment from the fake, and a client that has them. */
struct aws_client_options fake_aws_options(struct fake_aws *aws);
struct aws_client *fake_aws_client(struct fake_aws *aws);

/* `body` is the reply as the client's caller will see it, in YAML or JSON. It is sent in the
 * service's protocol: "{subnetSet: [{subnetId: subnet-1}]}".
 *
 * Rules for one request are used first, in order; then the latest standing one. */
void fake_aws_always(struct fake_aws *aws, const char *action, const char *body);
void fake_aws_handle(struct fake_aws *aws, const char *action, fake_aws_fn *handle, void *context);
void fake_aws_always_refuse(struct fake_aws *aws, const char *action, int status, const char *code);
void fake_aws_once(struct fake_aws *aws, const char *action, const char *body);
void fake_aws_once_refuse(struct fake_aws *aws, const char *action, int status, const char *code);
void fake_aws_once_cut(struct fake_aws *aws, const char *action); /* the reply is lost */

/* For handlers. */
void fake_aws_answer(struct fake_exchange *exchange, const char *body);
void fake_aws_answer_json(struct fake_exchange *exchange, const struct json *body);
void fake_aws_refuse(struct fake_exchange *exchange, int status, const char *code,
                     const char *message);

size_t fake_aws_count(const struct fake_aws *aws, const char *action);

/* The action's request at `index`, from 0, or from the end if it is negative. It must exist. */
const struct fake_aws_request *fake_aws_request(const struct fake_aws *aws, const char *action,
                                                int index);

/* A parameter that is a string, or NULL. */
const char *fake_aws_parameter(const struct fake_aws_request *request, const char *key);
