/* A pool may leave a custom label's value open while DaemonSets select on it. Its nodes then fall
 * into cells, each with its own DaemonSets: one for each value that they name, one for the rest. */
#pragma once

#include "fit/daemons.h"

struct cells {
    struct requirements *items;
    uint32_t count;
    uint32_t capacity;
};

/* Divides what `custom` allows. There is at least one cell. A key that would make too many is left
 * undivided, and its DaemonSets count for every value. */
struct cells cells_divide(struct requirements custom, const struct daemons *daemons,
                          struct arena *arena);

/* Whether a pod with this requirement may have a node of the cell. If several pods may, and their
 * requirements overlap, the cell has a value for all of them. */
bool cell_admits(const struct requirement *cell, const struct requirement *requirement);
