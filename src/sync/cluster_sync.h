/* Keeps the state in step with a live cluster: an informer for each chosen kind.
 *
 * An object that cannot be decoded is logged once and does not vanish. Where it can, a cautious
 * stand-in takes its place: a pod that must not be disrupted, a budget that blocks its namespace,
 * a cordoned Node. Otherwise its last readable version stays, and the view is not current. */
#pragma once

#include "kube/cluster.h"
#include "kube/resource.h"
#include "state/state.h"

struct cluster_sync;

#define ALL_KINDS (KIND_BIT(KIND_COUNT) - 1)

/* Both must outlive it. It follows nothing at first. */
struct cluster_sync *cluster_sync_new(struct kube_cluster *cluster, struct state *state);
void cluster_sync_free(struct cluster_sync *sync);

struct kube_cluster *cluster_sync_cluster(const struct cluster_sync *sync);
struct state *cluster_sync_state(const struct cluster_sync *sync);

/* Starts to follow each of these KIND_BITs that it does not yet. Node classes and catalogs have no
 * one resource, and are passed over. */
void cluster_sync_follow(struct cluster_sync *sync, uint32_t kinds);

/* For a command that only looks, before it follows anything. Pools count as Ready, any custom kind
 * may be missing, and the classes of providers other than AWS may be forbidden. */
void cluster_sync_only_look(struct cluster_sync *sync);

/* From now on, cluster_sync_follow passes over these KIND_BITs too. */
void cluster_sync_withhold(struct cluster_sync *sync, uint32_t kinds);

/* Follows a kind that it does not yet, but only the objects that a field selector picks. */
void cluster_sync_follow_some(struct cluster_sync *sync, enum kind kind, const char *fields);

/* Follows a kind of node class. If it is `optional`, a missing CRD counts as no objects. */
void cluster_sync_follow_class(struct cluster_sync *sync, const struct kube_resource *resource,
                               bool optional);

/* Calls `synced` once, from the loop, when all that it follows has been listed. */
void cluster_sync_on_synced(struct cluster_sync *sync, void (*synced)(void *context),
                            void *context);

/* Cancels the calls of `synced` that have this context. */
void cluster_sync_forget(struct cluster_sync *sync, const void *context);

/* Whether all that it follows has been listed once. */
bool cluster_sync_synced(const struct cluster_sync *sync);

/* Whether the followed ones among `kinds` are listed, watched, recently heard from and all
 * readable. Ask before deleting anything because of what the state holds or lacks. */
bool cluster_sync_current(const struct cluster_sync *sync, uint32_t kinds);

/* The failure of some informer that has not recovered, which says what to do; or NULL. */
const struct error *cluster_sync_error(const struct cluster_sync *sync);

/* NULL for node classes and catalogs. */
const struct kube_resource *kind_resource(enum kind kind);

/* Where a cached object lives. NULL for a catalog, or a class that is not followed. */
const struct kube_resource *cluster_sync_resource(const struct cluster_sync *sync,
                                                  const void *object);
