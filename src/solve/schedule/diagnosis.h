/* Why a pod fits nowhere: how many nodes gave each reason. */
#pragma once

#include "base/vec.h"

struct reason_count {
    const char *reason;
    uint32_t nodes;
};

/* Zeroed but for its arena, it is empty. */
struct diagnosis {
    struct arena *arena;
    VEC(struct reason_count) reasons; /* one text may have several entries */
    uint32_t plugins;                 /* the PLUGIN_BITs of those that gave them */
};

/* The reason must last as long as the diagnosis. A NULL diagnosis takes no note. */
void diagnosis_add(struct diagnosis *diagnosis, const char *reason, uint32_t nodes);

/* "0/3 nodes are available: 1 Too many pods, 2 Insufficient cpu." */
const char *diagnosis_message(struct diagnosis *diagnosis, uint32_t node_count,
                              struct arena *arena);

/* The same for one reason that holds whatever the node. */
const char *diagnosis_outright(const char *reason, uint32_t node_count, struct arena *arena);
