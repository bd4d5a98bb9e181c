/* A snapshot made ready for placing pods: its nodes as sites, its pools as menus, its pods as
 * groups and topology counts. Placements change it, and can be taken back.
 *
 * A world lives in an arena and borrows from its snapshot. It does no I/O and reads no clock. */
#pragma once

#include "fit/group.h"
#include "model/profile.h"

/* Zeroed options are the defaults. */
struct fit_options {
    bool ignore_preferences;     /* PREFERENCE_POLICY=Ignore */
    bool min_values_best_effort; /* MIN_VALUES_POLICY=BestEffort */
    bool ignore_headroom;
    double node_cost;         /* dollars per hour that each node costs beyond its price */
    struct profiles profiles; /* of tenon's own scheduler, for their addedAffinity */
    bool static_pools;        /* static pools launch, and no others */
};

/* A pool that may not launch. */
struct idle_pool {
    const struct node_pool *pool;
    const char *reason;
};

struct world {
    const struct snapshot *snapshot;
    struct fit_options options;
    struct arena *arena;

    struct axes axes;
    struct daemons daemons;
    struct menu_context menu_context;
    VEC(struct menu *) menus; /* by falling weight, then by falling name */
    VEC(struct idle_pool) idle_pools;
    struct taints soft_taints; /* the pools' PreferNoSchedule taints */
    VEC(struct site *) sites;  /* the real ones: initialized first, then by name */
    struct storage *storage;
    struct topology topology;
    VEC(struct group *) groups;

    struct map *groups_by_key;
    struct map *memo;
    struct map *sharers; /* see sharing.c */
    struct buf scratch_key;
    int64_t *scratch_need;
    uint32_t choice_count;
    uint64_t choice_weight; /* their size, in requirements */
};

/* `pods` are all that may be placed in this world: pending ones, and ones that may move. Each
 * one's group is stored in `groups`, which has room for `count`. */
struct world *world_new(const struct snapshot *snapshot, const struct fit_options *options,
                        const struct pod *const *pods, uint32_t count, struct group **groups,
                        struct arena *arena);

/* Takes a real site, with its pods and its share of its pool's limits, out of the world or
 * puts it back. It must have no guests. */
void world_set_gone(struct world *world, struct site *site, bool gone);

/* The flexibility below which a node may not be launched. */
enum flexibility world_least_flexibility(const struct world *world);
