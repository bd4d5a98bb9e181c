/* HTTP extenders: other people's servers, which filter and score nodes, review preemptions and
 * bind.
 *
 * Every function accepts NULL for no extenders. Operations follow the rules of net/platform.h: the
 * caller frees them, arguments are copied, and what a callback is given lasts until it returns,
 * even if it frees the operation. The state may have changed by then. */
#pragma once

#include "kube/cluster.h"
#include "solve/schedule/placer.h"

struct extenders;
struct scheduler_config;

/* Sets `*out` to NULL if none is configured. Otherwise it reads their certificates, and follows the
 * whole Pods and Nodes that they must be sent. `config` must outlive it. */
MUST_CHECK bool extenders_new(struct kube_cluster *cluster, const struct scheduler_config *config,
                              struct extenders **out, struct error *err);

/* Free its operations first. */
void extenders_free(struct extenders *extenders);

/* Whether any of them filters or scores, reviews preemptions, or binds, for this pod. */
bool extenders_advise_on(const struct extenders *extenders, const struct pod *pod);
bool extenders_preempt_for(const struct extenders *extenders, const struct pod *pod);
bool extenders_bind_for(const struct extenders *extenders, const struct pod *pod);

/* An entry for each node that was asked about, for a placement_request. `err` is NULL unless an
 * extender that is not ignorable failed to filter, which is a SchedulerError. */
typedef void extenders_advice_fn(void *context, const struct node_advice *advice, uint32_t count,
                                 const struct error *err);

/* For a pod that they advise on. Filters the nodes by each extender in turn, then has all score
 * those that are left. */
struct operation *extenders_advise(struct extenders *extenders, const struct pod *pod,
                                   struct texts node_names, extenders_advice_fn *done,
                                   void *context);

/* The candidates that all accept, with the victims that they chose; there may be none. */
typedef void extenders_preemptions_fn(void *context, const struct preemptions *preemptions,
                                      const struct error *err);

/* An extender may name as a victim any pod of lower priority that `state` has on the node. */
struct operation *extenders_preempt(struct extenders *extenders, struct state *state,
                                    const struct pod *pod, const struct preemptions *candidates,
                                    extenders_preemptions_fn *done, void *context);

/* `err` is NULL on success. As with kube_call, ERROR_UNKNOWN means that the pod may be bound, and
 * ERROR_READ_ONLY that the write gate was shut. */
typedef void extenders_bound_fn(void *context, const struct error *err);

/* In place of kube_bind, if extenders_bind_for. */
struct operation *extenders_bind(struct extenders *extenders, const struct pod *pod,
                                 const char *node_name, extenders_bound_fn *done, void *context);
