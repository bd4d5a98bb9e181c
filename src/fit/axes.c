#include "fit/axes.h"

#include "model/names.h"

void axes_init(struct axes *axes, struct arena *arena)
{
    *axes = (struct axes){0};
    axes_ensure(axes, arena, (struct axis){KNOWN(RESOURCE_PODS)});
    axes_ensure(axes, arena, (struct axis){KNOWN(RESOURCE_CPU)});
    axes_ensure(axes, arena, (struct axis){KNOWN(RESOURCE_MEMORY)});
}

int axes_find(const struct axes *axes, struct axis axis)
{
    for (uint32_t i = 0; i < axes->count; i++)
        if (axes->items[i].name == axis.name && axes->items[i].volumes == axis.volumes)
            return (int)i;
    return -1;
}

void axes_ensure(struct axes *axes, struct arena *arena, struct axis axis)
{
    if (axes_find(axes, axis) < 0)
        vec_push_in(arena, axes, axis);
}

int64_t *axes_vector(const struct axes *axes, struct arena *arena)
{
    return ARENA_ARRAY(arena, int64_t, axes->count);
}

void axes_add(const struct axes *axes, int64_t *vector, struct resources resources)
{
    VEC_EACH(resource, &resources) {
        int axis = axes_find(axes, (struct axis){resource->name});

        if (axis >= 0)
            vector[axis] = MIN(add_saturating(vector[axis], resource->amount), BOUNDLESS);
    }
}

int64_t *axes_room(const struct axes *axes, struct arena *arena, struct resources allocatable)
{
    int64_t *room = axes_vector(axes, arena);

    axes_add(axes, room, allocatable);
    for (uint32_t i = 0; i < axes->count; i++)
        if (axes->items[i].volumes)
            room[i] = BOUNDLESS;
    return room;
}

void axes_limit_volumes(const struct axes *axes, int64_t *room, const struct atom *driver,
                        int64_t limit)
{
    int axis = axes_find(axes, (struct axis){driver, .volumes = true});

    if (axis >= 0)
        room[axis] = limit;
}
