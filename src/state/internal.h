/* What the files of the cache share.
 *
 * `shown` is all that most objects cost. A name has an amendment only while tenon knows more about
 * it than its watch has reported. */
#pragma once

#include "state/host_index.h"
#include "state/object_set.h"
#include "state/snapshot.h"
#include "state/state.h"

struct observer {
    state_observer_fn *observe;
    void *context;
};

struct change {
    enum kind kind;
    const struct object *before;
    const struct object *after;
};

struct state {
    struct interner *interner;
    struct gates gates;
    struct object_set shown[KIND_COUNT];
    struct object_set unbound; /* the shown pods that have no node and are not terminal */
    struct host_index hosts;
    struct table amendments[KIND_COUNT];
    VEC(struct feed *) feeds;
    struct pool_catalogs *pool_catalogs;

    VEC(struct observer) observers;
    VEC(struct change) changes; /* not yet announced */
    bool announcing;
};

/* Changes what readers see; NULL removes. The caller announces it once all is consistent. */
void state_show(struct state *state, enum kind kind, struct object_name name,
                const struct object *object);
void state_announce(struct state *state);

/* The watch's own picture of a name, beneath any amendment. Setting it needs an announcement. */
const struct object *overlay_reported(const struct state *state, enum kind kind,
                                      struct object_name name);
void overlay_report(struct state *state, enum kind kind, struct object_name name,
                    const struct object *object);

/* Makes `out` a new set: the watch's picture of the names that start with `prefix`. */
void overlay_collect_reported(const struct state *state, enum kind kind, const char *prefix,
                              struct object_set *out);

/* Drops what a finished list has overtaken; if it `rewound`, all that was learnt from replies. */
void overlay_after_list(struct state *state, enum kind kind, const char *prefix, bool rewound);
void overlay_done(struct state *state);

/* The version up to which the feed of this name has reported everything; 0 without one. */
uint64_t feed_position(const struct state *state, enum kind kind, const char *name);

typedef VEC(const struct host *) host_vec;

/* The hosts that plans and limits go by, in a snapshot's order. The caller frees the vector. */
host_vec state_counted_hosts(const struct state *state);

struct pool_catalogs *pool_catalogs_new(void);
void pool_catalogs_free(struct pool_catalogs *catalogs);

/* Hears of each change to what readers see. */
void pool_catalogs_note(struct pool_catalogs *catalogs, const struct object *before,
                        const struct object *after);
