/* EC2's templates, fleets and instances behind a fake AWS. A client token runs once, and a new
 * instance is missing from descriptions for `lag_ms`. */
#pragma once

#include "base/map.h"
#include "support/fake_aws.h"

struct fake_instance {
    struct json *item; /* as DescribeInstances gives it */
    int64_t shows_ms;  /* monotonic */
    bool protected;    /* from termination */
};

struct fake_ec2 {
    struct fake_aws *aws;
    struct arena arena;
    VEC(struct fake_instance *) instances;
    struct json *templates; /* items, by name */
    struct map fleets;      /* by client token */

    /* The test's to set. */
    int64_t lag_ms;
    int64_t stagger_ms;   /* each instance of a fleet shows this much later than the next */
    int64_t fleet_most;   /* unless 0, a fleet runs short after this many instances */
    int64_t fleet_ms;     /* how long a fleet takes to reply */
    int lost_replies;     /* this many fleets run, but their replies are cut */
    struct json *lacking; /* error codes, by what "type/zone/capacity-type/subnet" contains */
};

struct fake_ec2 *fake_ec2_new(struct fake_aws *aws);
void fake_ec2_free(struct fake_ec2 *ec2);

/* `tags` is a YAML mapping. */
struct fake_instance *fake_ec2_add_instance(struct fake_ec2 *ec2, const char *tags);
void fake_ec2_add_template(struct fake_ec2 *ec2, const char *name, const char *tags);

const char *fake_instance_text(const struct fake_instance *instance, const char *path);
const char *fake_instance_tag(const struct fake_instance *instance, const char *key);
void fake_instance_set_state(struct fake_instance *instance, const char *state);

/* A request's parameter, by a formatted key; NULL if it has none. */
const char *fake_parameter(const struct fake_aws_request *request, const char *format, ...)
    PRINTF(2, 3);
