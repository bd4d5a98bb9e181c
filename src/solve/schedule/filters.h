/* kube-scheduler's filter plugins, made ready for one pod. */
#pragma once

#include "solve/schedule/diagnosis.h"
#include "solve/schedule/spreads.h"
#include "solve/schedule/volume_filters.h"

enum outcome {
    OUTCOME_FITS,
    OUTCOME_RESOLVABLE, /* preemption might help */
    OUTCOME_UNRESOLVABLE,
};

struct filters;

/* They last as long as the attempt. */
struct filters *filters_new(const struct attempt *attempt, const struct services *services,
                            struct volume_filters *volumes);

/* What rules out every node at once, if it has a reason; `*plugins` gets its PLUGIN_BIT. With one,
 * nothing else may be asked. */
struct rejection filters_outright(const struct filters *filters, uint32_t *plugins);

/* The slots to try, in order: all, or those of the nodes that the pod names. The others' reason
 * goes to `diagnosis`. Here and below that may be NULL. */
const uint32_t *filters_slots(const struct filters *filters, uint32_t *count,
                              struct diagnosis *diagnosis);

/* A node must pass both with the pods that it holds room for and without them. */
enum outcome filters_check(struct filters *filters, uint32_t slot, struct diagnosis *diagnosis);

/* Whether it is quick to tell that the node would lack resources even without its pods of lower
 * priority, and that this would be the reason. */
bool filters_lack_room_anyway(struct filters *filters, uint32_t slot, struct diagnosis *diagnosis);
