/* Says in words why a pod does not fit. Preferences are left out: they never keep a pod off. */
#pragma once

#include "fit/fit.h"

/* Appends what `misfit` means, without naming the node, so that equal causes read the same. */
void why_misfit(struct buf *out, const struct world *world, struct misfit misfit);

/* Appends the constraint that rules the pool out, and the nearest miss. Returns false, having
 * appended nothing, if the pool could launch a node for such a pod now. */
bool why_not_pool(struct buf *out, struct world *world, struct group *group, struct menu *menu);

/* The whole story: the existing nodes in brief, then each pool. */
const char *why_unschedulable(struct world *world, struct group *group, struct arena *arena);

/* `reason`, which is its group's, followed by the objects that tie this pod to a place. */
const char *why_with_volumes(struct world *world, const struct pod *pod, const char *reason,
                             struct arena *arena);

const char *why_gated(const struct pod *pod, struct arena *arena);
