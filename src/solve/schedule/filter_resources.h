/* The filter NodeResourcesFit. */
#pragma once

#include "solve/schedule/filters.h"

struct need {
    int64_t amount;
    const struct load *load;
    const struct load *firm; /* NULL until preemption asks */
    const char *reason;
};

struct resource_filter {
    const struct attempt *attempt;
    VEC(struct need) needs;
    VEC(const char *) unoffered; /* the reasons for those that no node has */
};

struct resource_filter resource_filter_make(const struct attempt *attempt);

/* With `firm`, as if the pods of lower priority were gone. */
enum outcome resource_filter_check(struct resource_filter *filter, uint32_t slot, bool firm,
                                   struct diagnosis *diagnosis);
