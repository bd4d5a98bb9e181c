/* Whole Pods and Nodes as JSON text, which the cache does not keep. They come by watches of their
 * own, which may run a little ahead of the cache or behind it. */
#pragma once

#include "kube/cluster.h"
#include "model/pod.h"

struct originals;

struct originals_wanted {
    bool pending_pods;
    bool all_pods;
    bool nodes;
};

struct originals *originals_new(struct kube_cluster *cluster, struct originals_wanted wanted);
void originals_free(struct originals *originals);

/* Both are NULL if absent, and last until control returns to the loop. */
const char *originals_pod(const struct originals *originals, const struct pod *pod);
const char *originals_node(const struct originals *originals, const char *name);

/* Calls `done` once the pod is here, at least as new, and the nodes are too if any are followed;
 * or else after a short wait. The pod and the names must outlive the operation. */
struct operation *originals_await(struct originals *originals, const struct pod *pod,
                                  struct texts node_names, void (*done)(void *context),
                                  void *context);
