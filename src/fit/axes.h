/* Resources as short dense vectors, over just the axes that matter to one solve. */
#pragma once

#include "base/vec.h"
#include "model/resources.h"

/* Room on an axis without a limit. Sums of real requests stay far below it. */
#define BOUNDLESS (INT64_MAX / 4)

enum {
    AXIS_PODS,
    AXIS_CPU,
    AXIS_MEMORY,
};

struct axis {
    const struct atom *name; /* NULL stands for all resources that no node or type has */
    bool volumes;            /* counts the volumes of the CSI driver `name` */
};

struct axes {
    struct axis *items;
    uint32_t count;
    uint32_t capacity;
};

void axes_init(struct axes *axes, struct arena *arena);

/* The axis's index, or -1. */
int axes_find(const struct axes *axes, struct axis axis);
void axes_ensure(struct axes *axes, struct arena *arena, struct axis axis);

int64_t *axes_vector(const struct axes *axes, struct arena *arena);

/* Adds the resources that have an axis to `vector`. */
void axes_add(const struct axes *axes, int64_t *vector, struct resources resources);

/* A node's room: `allocatable`, and no limit on volumes. */
int64_t *axes_room(const struct axes *axes, struct arena *arena, struct resources allocatable);
void axes_limit_volumes(const struct axes *axes, int64_t *room, const struct atom *driver,
                        int64_t limit);

static inline bool vector_within(const int64_t *need, const int64_t *room, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (need[i] > room[i])
            return false;
    return true;
}

/* vector += times * other */
static inline void vector_add(int64_t *vector, const int64_t *other, int64_t times, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        vector[i] = add_saturating(vector[i], multiply_saturating(other[i], times));
}
