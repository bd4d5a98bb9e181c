/* Keeps pods' status.nominatedNodeName as steering wants it, a few writes at a time.
 *
 * A nomination and the annotation that marks it as tenon's go in one write, which holds only if
 * the pod is unchanged. So the scheduler's own nomination is never overwritten. */
#pragma once

#include "control/controller.h"

/* The controller's key that must call nominator_run. No object has this name. */
#define NOMINATOR_KEY ":nominator"

struct nominator;

struct nominator *nominator_new(struct controller *controller);
void nominator_free(struct nominator *nominator);

/* Nominates the pod, and does so again if the scheduler clears that, until nominator_let_go. */
void nominator_assign(struct nominator *nominator, const struct pod *pod, const char *node);

/* The nodes are opening: shortly, a nomination that the scheduler clears will stay cleared. */
void nominator_let_go(struct nominator *nominator);

/* Hears of a pod's change. It adopts nominations that an earlier process made. */
void nominator_observe(struct nominator *nominator, const struct pod *before,
                       const struct pod *after);

/* Starts the writes that are due, and withdraws stale nominations. Returns its next deadline. */
int64_t nominator_run(struct nominator *nominator);

/* When it last had to write; NEVER_MS while it still has to. */
int64_t nominator_idle_since(const struct nominator *nominator);

/* One write, as writer_patch. A NULL `node` withdraws. */
struct operation *nomination_write(struct writer *writer, const struct pod *pod, const char *node,
                                   kube_reply_fn *done, void *context);
