/* Counts of pods by topology domain, and the three rules that are checked against them. Counts
 * are kept up as pods are placed and taken back. */
#pragma once

#include "fit/site.h"

/* Counts by domain (see site_domain), open-addressed. A search has an entry for each pod that
 * keeps apart from others, so entries are not objects of their own as in a table. */
struct tally {
    const void **domains; /* `capacity` slots, NULL where empty, and then as many counts */
    uint32_t used;
    uint32_t capacity;
};

/* The nodes that a spread constraint looks at. */
struct scope {
    const struct atom *key;
    const struct pod_class *class;
    bool honor_affinity;
    bool honor_taints;
    struct atoms needed_keys; /* a node must have all the pod's topology keys of this kind */
    uint64_t *sites;          /* the real sites within it */
    struct tally nodes;       /* those that are not gone */
    uint64_t changes;
};

struct counter {
    uint32_t index;
    const struct atom *key;
    bool by_host;
    struct tally pods;
    int64_t *total; /* shared by the terms of one required affinity */

    bool checked;                      /* a pod of this solve has a rule on it */
    bool draws_to_host;                /* ... and that rule is an affinity by hostname */
    bool fed_by_guests;                /* a pod of this solve counts in it */
    uint64_t *daemons;                 /* those that count in it, or NULL */
    VEC(const struct atom *) occupied; /* see counter_occupy */

    /* For spread alone. */
    struct scope *scope;
    VEC(const struct atom *) openable; /* domains where a pool could launch a node for the pod */
    bool open;                         /* by host: a pool could launch one at all */
    int32_t universal_daemons; /* by host: how many of `daemons` run on every node that matters */
    int32_t patchy_count;      /* ... and on only some */
    uint64_t *patchy_daemons;
    struct {
        bool known;
        uint64_t scope_changes;
        int32_t least;
        int32_t domains;
    } floor;
};

enum check_kind {
    CHECK_SPREAD,
    CHECK_AFFINITY,
    CHECK_ANTI_AFFINITY,
    CHECK_REPELLED, /* by the anti-affinity of other pods */
};

struct check {
    enum check_kind kind;
    struct counter *counter;
    int32_t max_skew;
    int32_t min_domains;
    bool self; /* the pod itself counts in `counter` */
};

void tally_init(struct tally *tally, struct arena *arena);
int32_t tally_get(const struct tally *tally, const void *domain);

/* It counts no sites yet, and borrows from its arguments. */
struct scope scope_make(const struct pod_class *class, const struct spread_constraint *spread,
                        struct atoms needed_keys);

/* Appends all that decides which sites are within it, and their domains. */
void scope_add_to_memo(struct buf *key, const struct scope *scope);

/* For a planned site, every label that the scope asks about must be pinned. */
bool scope_includes(const struct scope *scope, const struct site *site);

/* The same by its policies for taints and node affinity alone. */
bool scope_admits(const struct scope *scope, const struct site *site);

/* Counts a real site in or out of the scope's domains. */
void scope_count_site(struct scope *scope, const struct site *site, int32_t change);

void counter_add(struct counter *counter, const void *domain, int32_t change);

/* Notes that a node could be launched in `domain`. Returns whether that is news. */
bool counter_open(struct counter *counter, const struct atom *domain, struct arena *arena);

/* Counts, once and for good, a DaemonSet pod that a new node may bring to `domain`. Returns whether
 * that is news. */
bool counter_occupy(struct counter *counter, const struct atom *domain, struct arena *arena);

static inline bool check_repels(const struct check *check)
{
    return check->kind == CHECK_ANTI_AFFINITY || check->kind == CHECK_REPELLED;
}

/* Whether a new node's DaemonSet pods are what is to satisfy this affinity. */
bool check_relies_on_daemons(const struct check *check);

/* Whether this spread leaves no room on a new node that has the counter's patchy daemons. */
bool check_shuns_daemons(const struct check *check);

/* The most pods of the counter, this one included, that the check allows on a new node. */
int32_t check_host_limit(const struct check *check);

/* The count that skew is measured from, given the least of those in `domains` domains. */
static inline int32_t skew_floor(int32_t least, int32_t domains, int32_t min_domains)
{
    return domains < min_domains ? 0 : least;
}

/* Whether a pod may join a domain of `count` pods. `self` is as in struct check. */
static inline bool skew_allows(int32_t count, bool self, int32_t floor, int32_t max_skew)
{
    return count + self - floor <= max_skew;
}

/* The first pod of a set with affinity for itself may go anywhere. */
static inline bool affinity_allows(int32_t count, bool self, int64_t total)
{
    return count > 0 || (self && !total);
}

bool check_passes(const struct check *check, const struct site *site);
