/* One decision about one pod, as the placer's parts share it. */
#pragma once

#include "solve/schedule/picture.h"
#include "solve/schedule/placer.h"

/* What a filter says of a node, or of all nodes at once. Zeroed, it accepts. */
struct rejection {
    const char *reason; /* in kube-scheduler's words; it lasts as long as the attempt */
    const char *also;   /* a second reason, or NULL */
    bool unresolvable;  /* preemption would not help */
};

/* What the autoscaler's plan asks of a decision. Zeroed, it asks nothing. */
struct guidance {
    const struct node_info *first; /* taken without scoring if the pod fits there */

    /* Why the pod may not use a node that the filters accept. May be NULL. */
    struct rejection (*bars)(void *context, const struct node_info *info);

    /* Whether to use a node only if no other will do. May be NULL. */
    bool (*shuns)(void *context, const struct node_info *info);

    /* The values of a required spread's key that a new node for the pod could have. Those that no
     * node has count as empty domains. May be NULL. */
    struct atoms (*openable)(void *context, const struct spread_constraint *spread);
    void *context;
};

struct attempt {
    struct picture *picture;
    const struct pod *pod;
    const struct profile *profile;
    int64_t now_ms;
    struct arena *arena; /* ends with the decision */
    struct guidance guidance;
};

/* The slots of the nodes that have passed the filters. */
struct feasible {
    uint32_t *items;
    uint32_t count;
};
