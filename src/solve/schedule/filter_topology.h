/* The filters PodTopologySpread and InterPodAffinity. */
#pragma once

#include "solve/schedule/census.h"
#include "solve/schedule/spreads.h"

struct spread_rule {
    const struct census *census;
    int32_t max_skew;
    int32_t min_domains;
    bool self; /* the pod itself would count */
    bool open; /* a pool could add an empty domain */
};

struct spread_filter {
    struct spread_rule *items;
    uint32_t count;
    uint32_t capacity;
};

struct censuses {
    const struct census **items;
    uint32_t count;
    uint32_t capacity;
};

struct affinity_filter {
    struct censuses wanted;
    struct censuses avoided;
    struct censuses repellers; /* of pods with an anti-affinity for this one */
    bool self;                 /* the pod is one of those that it wants */
};

struct spread_filter spread_filter_make(const struct attempt *attempt,
                                        const struct services *services);
struct rejection spread_filter_check(const struct spread_filter *filter, uint32_t slot);

struct affinity_filter affinity_filter_make(const struct attempt *attempt);
struct rejection affinity_filter_check(const struct affinity_filter *filter, uint32_t slot);
