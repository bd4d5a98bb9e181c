/* Instance types as DescribeInstanceTypes gives them. */
#pragma once

#include "catalog/ec2_class.h"

struct aws_type {
    struct ec2_spec spec; /* its price is the built-in one */
    bool on_demand;
    bool spot;
    bool ena;
    bool nested_virtualization;
    const char *placement_strategies; /* separated by spaces; NULL if unknown */
    VEC(int64_t) card_enis;           /* by network card */
};

/* What can be assumed of a built-in type. It borrows from `spec`. */
struct aws_type *aws_type_assume(const struct ec2_spec *spec, struct arena *arena);

/* `builtin`, which may be NULL, has what EC2 does not tell. Returns NULL for a type that cannot be
 * a node, or is not described well enough to size one. */
struct aws_type *aws_type_read(const struct json *item, const struct ec2_spec *builtin,
                               struct arena *arena);

/* `spec` is the class's, and `strategy` its placement group's or NULL. */
bool aws_type_suits(const struct aws_type *type, const struct ec2_class *class,
                    const struct json *spec, const char *strategy);
