/* Turns pods' spread constraints and affinity terms into counters, and finds which pods count
 * in which. Every pod must be introduced before any is matched. */
#pragma once

#include "fit/counter.h"
#include "fit/matcher.h"

/* Each selector that no label sets apart is tried on every pod. Once a namespace has brought so
 * many, its further pods with rules wait for a later solve. */
#define MOST_CROWDED_SELECTORS 256

struct counters {
    struct counter **items;
    uint32_t count;
    uint32_t capacity;
};

/* A preference that is a check. */
struct wish {
    struct check check;
    int32_t weight;
};

/* What pods of one class, namespace and label set have to do with topology. */
struct traits {
    VEC(struct check) checks; /* required; for pods of this solve alone */
    VEC(struct wish) wishes;
    struct counters feeds; /* those that such a pod counts in */
    bool has_rules;
    bool matched;
    bool overdrawn; /* its rules were not taken in: see MOST_CROWDED_SELECTORS */
};

struct topology {
    struct arena *arena;
    bool ignore_preferences;
    struct counters counters;
    VEC(struct scope *) scopes;

    struct map *traits;
    struct map *memo;
    struct map *crowding; /* by namespace */
    struct matcher_index matchers;
};

void topology_init(struct topology *topology, const struct snapshot *snapshot,
                   bool ignore_preferences, struct arena *arena);

/* A counter that no pod is matched to. */
struct counter *topology_add_counter(struct topology *topology, const struct atom *key);

/* Every pod's anti-affinity binds others; only a pod `to_place` needs its own rules. */
void topology_introduce(struct topology *topology, const struct pod *pod, bool to_place);

const struct traits *topology_traits(struct topology *topology, const struct pod *pod);
