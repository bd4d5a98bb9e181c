/* One conjunction of what a pod asks of a new node, and the options that meet it. Pods that ask
 * the same share a choice, so the work is done once. */
#pragma once

#include "fit/menu.h"

struct world;

struct choice_spec {
    struct requirements own;   /* its selector and one affinity term; these override defaults */
    struct requirements other; /* from its volumes and preferences */
    struct tolerations tolerations;
    bool avoids_soft_taints;
    const uint64_t *banned_daemons;       /* or NULL */
    VEC(const uint64_t *) wanted_daemons; /* one of each set must run there */
};

/* A choice in one pool. */
struct choice_match {
    const uint64_t *options;          /* NULL if none suits */
    const uint64_t *labelled;         /* those with the right labels, whatever their daemons */
    struct requirements requirements; /* for the claim: the pool's, narrowed or overridden */
    struct requirements custom;       /* those of them on custom keys */
};

struct choice {
    uint32_t index;
    struct choice_spec spec;
    const struct choice *unpinned; /* itself, unless it has pins */
    VEC(struct label) pins;
    struct choice_match *matches; /* by menu */
};

struct choices {
    const struct choice **items;
    uint32_t count;
    uint32_t capacity;
};

const struct choice *choice_for(struct world *world, const struct choice_spec *spec);

/* `choice` with these labels fixed; a NULL value fixes a label as absent. */
const struct choice *choice_pin(struct world *world, const struct choice *choice,
                                const struct label *pins, uint32_t count);

/* `choice` pinned to each combination of values that its options have for `keys`. */
const struct choices *choice_variants(struct world *world, const struct choice *choice,
                                      struct atoms keys);

/* The pool's requirements that stay in force for a pod whose own are `own`. */
struct requirements menu_requirements_for(const struct menu *menu, struct requirements own,
                                          struct arena *arena);

/* Whether a pod's `own` requirement, which may be NULL, replaces a pool's default. A list of values
 * does. Another operator does so only if it excludes the default. */
bool requirement_overrides(const struct requirement *own, const struct requirement *by_default);
