/* When an unhealthy Node is due for repair. */
#pragma once

#include "model/catalog.h"
#include "model/node.h"

struct ailment {
    const struct condition *condition; /* NULL if the Node is healthy */
    int64_t due_ms;                    /* when its toleration ends; NEVER_MS if it is healthy */
};

/* The condition that is due first under the catalog's rules. Without a catalog, or rules in it,
 * those of EC2 apply: Ready, and the conditions of EKS's node monitoring agent. */
struct ailment node_ailment(const struct node *node, const struct catalog *catalog);

/* Whether so many nodes are unhealthy that the fault is unlikely to be theirs: more than a fifth,
 * rounded up. */
bool repair_is_halted(uint32_t unhealthy, uint32_t nodes);
