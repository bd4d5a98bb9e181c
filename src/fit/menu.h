/* Every node that a pool could launch, cheapest first, with the room that each leaves for pods.
 * Sets of options are bitsets of `words` words. */
#pragma once

#include "base/bitset.h"
#include "fit/cells.h"
#include "model/catalog.h"
#include "model/pool.h"

/* In the order that providers try them. */
enum capacity_rank {
    RANK_RESERVED,
    RANK_SPOT,
    RANK_ON_DEMAND,
    RANK_COUNT,
};

struct option {
    const struct instance_type *type;
    const struct offering *offering;
    const struct requirements *cell;
    double price; /* with the per-node cost */
    enum capacity_rank rank;
    const int64_t *room;      /* after DaemonSets and headroom */
    const int64_t *sure_room; /* the least of any offering of its type */
    const int64_t *charge;    /* what it counts for against each of the pool's limits */
    int64_t *stock;           /* what is left of its reservation or group; NULL if unlimited */
};

/* What the menus of one solve share. */
struct menu_context {
    struct arena *arena;
    const struct axes *axes;
    const struct daemons *daemons;
    struct map *stocks;
    double node_cost;
    bool ignore_headroom;
    bool ignore_reservations; /* they count as used up */
};

struct menu {
    const struct menu_context *context;
    const struct node_pool *pool; /* NULL in the menu of a claim whose pool is gone */
    const struct claim_spec *spec;
    const struct labels *labels;
    const struct catalog *catalog;
    uint32_t index; /* among its world's menus */

    struct requirements firm;     /* on labels that the provider sets: every option meets them */
    struct requirements defaults; /* the same, but a pod may override them */
    struct requirements custom;   /* on labels that the claim has yet to choose */
    struct cells cells;

    VEC(struct option) options;
    uint32_t words;
    uint32_t rank_counts[RANK_COUNT];
    uint64_t **daemon_options; /* for each daemon, the options that it may run on */
    bool daemons_follow_offering;
    VEC(const struct node_group *) tainted; /* its options' groups that have taints */

    struct resources limits;
    int64_t *least_charge; /* of any option */
    int64_t *allowance;    /* what is left under each limit */
    struct map *columns;
};

struct menu *menu_of_pool(const struct menu_context *context, const struct node_pool *pool,
                          const struct catalog *catalog);

/* What a claim that has not launched may turn out to be. */
struct menu *menu_of_claim(const struct menu_context *context, const struct node_claim *claim,
                           const struct node_pool *pool, const struct catalog *catalog);

/* What is left of the offering's reservation or group, which all of a solve's menus share; NULL if
 * it is unlimited. */
int64_t *menu_stock(const struct menu_context *context, const struct instance_type *type,
                    const struct offering *offering);

/* The label's value on each option, NULL where it is absent. */
const struct atom *const *menu_column(const struct menu *menu, const struct atom *key);

/* Removes from `options` those that fail `requirement`. On a custom key that goes by their
 * cells. Returns whether any are left. */
bool menu_narrow(const struct menu *menu, uint64_t *options, const struct requirement *requirement);

/* How many of `requirements` the offering meets before one that it does not. */
uint32_t menu_offering_progress(const struct menu *menu, struct requirements requirements,
                                const struct instance_type *type, const struct offering *offering);

/* How many of `requirements`, from the first, some offering of the catalog meets together. */
uint32_t menu_requirements_met(const struct menu *menu, struct requirements requirements);

bool catalog_decides(const struct catalog *catalog, const struct atom *key);

/* Whether the name that a new node will be given, not yet known, meets `requirement`. */
bool new_name_meets(const struct requirement *requirement);
bool key_names_node(const struct atom *key);

/* taints_untolerated for a group's taints, of which the menu's startup taints do not count. */
const struct taint *menu_group_taint(const struct menu *menu, const struct node_group *group,
                                     struct tolerations tolerations, bool soft);

/* The first taint that keeps such a pod off, or NULL. With `soft`, PreferNoSchedule does too. */
const struct taint *taints_untolerated(struct taints taints, struct tolerations tolerations,
                                       bool soft);
