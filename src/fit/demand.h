/* Which real nodes, and which new ones, have the labels and taints that a demand asks for. Each
 * answer is worked out once. */
#pragma once

#include "fit/group.h"

/* A set of the world's real sites. */
const uint64_t *demand_sites(struct world *world, struct demand *demand);

/* Fills in demand->choices: one for each combination of the pod's and its volumes' terms. */
void demand_list_choices(struct world *world, struct demand *demand);

/* Fills in demand->ways. */
void demand_list_ways(struct world *world, struct demand *demand);

/* Whether the pod's own constraints keep it within `scope`, wherever it goes. */
bool group_within_scope(const struct group *group, const struct scope *scope);

/* One of a's host ports that conflicts with one of b's, or NULL. */
const struct host_port *port_clash(const struct pod_class *a, const struct pod_class *b);
