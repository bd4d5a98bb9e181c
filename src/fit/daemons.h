/* The DaemonSet pods that a node will get. */
#pragma once

#include "base/map.h"
#include "fit/axes.h"
#include "state/snapshot.h"

struct daemon {
    const struct pod *pod; /* the template, which decides where it runs */

    /* The template's or, where admission has raised them, those of its newest pod. */
    struct resources requests;
    const int64_t *need;
    int32_t priority; /* likewise */
};

struct daemons {
    const struct daemon *items;
    uint32_t count;
    struct map *by_owner;
};

struct daemons daemons_collect(const struct snapshot *snapshot, const struct axes *axes,
                               struct arena *arena);

/* The daemon that `pod` is an instance of, or NULL. */
const struct daemon *daemons_find(const struct daemons *daemons, const struct pod *pod);
