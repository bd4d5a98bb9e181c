/* Pods that are interchangeable in one solve, and what they demand of a node. */
#pragma once

#include "fit/choice.h"
#include "fit/storage.h"
#include "fit/topology.h"

struct world;

/* A new node that would suit a pod, with the labels that its topology rules look at decided. */
struct way {
    const struct choice *choice;
    uint32_t term;        /* earlier node affinity terms are tried first */
    struct site stand_in; /* has the choice's pins and nothing else, for check_passes */
};

/* A group's constraints with some of its preferences given up. */
struct demand {
    const struct group *group;
    VEC(struct check) checks;
    const struct requirements *node_preference; /* or NULL */
    bool avoids_soft_taints;

    /* Made on first use. */
    const uint64_t *sites;
    struct choices choices;
    VEC(struct way) ways;
    bool has_choices;
    bool has_ways;
};

struct group {
    uint32_t index;
    const struct pod *sample;
    const struct traits *traits;
    const struct storage_need *storage;
    const int64_t *need;              /* on any node */
    const int64_t *need_alone;        /* on one that has none of its shared volumes yet */
    const char *refusal;              /* NULL, or why such a pod is not placed at all */
    struct node_terms added_affinity; /* by its scheduler's profile */

    const struct group *original;    /* itself, unless it comes from group_confined */
    struct requirements confinement; /* asked of its node, beyond what the pod asks */

    /* Made on first use. */
    VEC(struct demand) demands;
};

/* The group of a pod that the world was made for. */
struct group *group_of(struct world *world, const struct pod *pod);

/* Such pods, kept to the nodes whose label `key` is `value` or, with `away`, is not. */
struct group *group_confined(struct world *world, const struct group *group, const struct atom *key,
                             const struct atom *value, bool away);

/* Its demands, from all preferences kept to none. */
uint32_t group_levels(struct world *world, struct group *group);
struct demand *group_demand(struct world *world, struct group *group, uint32_t level);
struct demand *group_least_demand(struct world *world, struct group *group);
