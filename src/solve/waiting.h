/* The pods that need a node now. */
#pragma once

#include "state/snapshot.h"

struct pod_vector {
    const struct pod **items;
    uint32_t count;
    uint32_t capacity;
};

/* The provisionable pods, and then those that must leave a node that is going away. */
struct pod_vector pods_waiting(const struct snapshot *snapshot, struct arena *arena);

/* Into object_compare order. */
void pods_sort(const struct pod **pods, uint32_t count);
