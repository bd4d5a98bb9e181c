/* The cache: the cluster's objects by kind and name, and the hosts that they make up.
 *
 * Readers see tenon's own unconfirmed writes (state/overlay.h) laid over what the server has said.
 * What they return is borrowed until the state next changes. Only the loop's thread uses it. */
#pragma once

#include "state/host.h"

struct state;

/* The interner must outlive the state and its snapshots. */
struct state *state_new(struct interner *interner);
void state_free(struct state *state);
struct interner *state_interner(const struct state *state);

/* Adds any kind's struct, or replaces the one of its name. The state takes a reference of its own.
 * For files and catalogs: a watch goes through state/feed.h. */
void state_put(struct state *state, const void *object);
void state_remove(struct state *state, enum kind kind, const struct atom *namespace,
                  const char *name);

/* The kind's struct, or NULL. `key` is as object_key gives it. */
const void *state_get(const struct state *state, enum kind kind, const struct atom *namespace,
                      const char *name);
const void *state_get_key(const struct state *state, enum kind kind, const char *key);

/* The same without unconfirmed writes: NULL while its creation is in flight, and not being deleted
 * until the server has said so. Whatever cannot be undone (a launch, a drain) must go by this. */
const void *state_get_confirmed(const struct state *state, enum kind kind,
                                const struct atom *namespace, const char *name);

uint32_t state_count(const struct state *state, enum kind kind);

/* The next object from `*cursor` (start at 0), or NULL. The state must not change meanwhile, and
 * starting a write changes it. The order is arbitrary, but the same for the same history. */
const void *state_next(const struct state *state, enum kind kind, uint32_t *cursor);

/* The same for the pods that have no node and are not terminal. */
const struct pod *state_next_unbound(const struct state *state, uint32_t *cursor);

#define STATE_EACH(type, item, state, kind)                                         \
    for (uint32_t item##_cursor = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (const type *item = state_next(state, kind, &item##_cursor); item;      \
             (item) = state_next(state, kind, &item##_cursor))

/* Called after each change to what state_get or state_get_confirmed returns, in order, with the
 * hosts up to date. `before` is NULL for a new object and `after` for one that has gone; an object
 * replaced by another of its name goes, then comes. An observer may change the state. */
typedef void state_observer_fn(void *context, enum kind kind, const void *before,
                               const void *after);

void state_observe(struct state *state, state_observer_fn *observe, void *context);

/* Removes the observers that have this context. Not from an observer. */
void state_forget(struct state *state, const void *context);

/* Hosts. A Node and a claim with one provider ID are one host. Of several Nodes with that ID the
 * claim joins the one that it names, else the oldest; the others are hosts of their own. */

const struct host *state_host_of_node(const struct state *state, const char *node_name);
const struct host *state_host_of_claim(const struct state *state, const char *claim_name);
const struct host *state_host_of_provider_id(const struct state *state, const char *provider_id);

/* How many Nodes have this provider ID. */
uint32_t state_count_nodes_with_id(const struct state *state, const char *provider_id);

/* As state_next. */
const struct host *state_next_host(const struct state *state, uint32_t *cursor);

/* `host` may be a snapshot's: it is looked up again, and ignored if it has gone. */
void state_condemn(struct state *state, const struct host *host, bool condemned);
void state_nominate(struct state *state, const struct host *host, struct seats seats,
                    int64_t until_ms);

/* Differs after either of those, of which observers do not hear. */
uint64_t state_marks_stamp(const struct state *state);

/* The capacity of a pool's hosts that are not leaving, those in flight too, with their number as
 * `nodes`. Like a snapshot, it leaves out a Node that may be a claim's which has not joined it. */
struct resources state_pool_usage(const struct state *state, const char *pool, struct arena *arena);
