/* Which changes to the cluster may help a pod that was rejected. A needless try costs a little
 * time and a missed one five minutes, so a doubt counts as a yes. */
#pragma once

#include "model/profile.h"
#include "state/state.h"

#define ANY_PLUGIN (PLUGIN_BIT(PLUGIN_COUNT) - 1)

/* Borrows from the change, and from the state. */
struct hint {
    uint32_t plugins;  /* the PLUGIN_BITs of those that may now answer otherwise; often 0 */
    const char *event; /* as in metrics, such as "NodeAdd" */

    const struct node *node;    /* if set, the only one that has more room */
    const struct pod *left;     /* no longer counts where it did */
    const struct pod *arrived;  /* counts where it did not */
    const struct object *claim; /* a PersistentVolumeClaim, which concerns only its pods */
};

/* For what an observer of the state is told. */
struct hint hint_of_change(const struct state *state, enum kind kind, const void *before,
                           const void *after);

/* For room that was kept for a pod without a node, and no longer is. */
struct hint hint_of_release(const struct pod *pod);

/* Those of the plugins that `rejected` the pod which may now accept it. */
uint32_t hint_helps(const struct hint *hint, const struct pod *pod, const struct profile *profile,
                    uint32_t rejected);
