/* Where each controller's pods run, for keeping its replicas on more than one node and zone. */
#pragma once

#include "fit/world.h"

struct site_list {
    struct site **items;
    uint32_t count;
    uint32_t capacity;
};

/* The real sites that have pods of each controller whose pods the world may place. */
struct replica_index {
    struct map *sites;
};

struct replica_index replicas_index(const struct world *world);

/* Whether the pod has a controller whose replicas are worth spreading. */
bool replicas_matter(const struct pod *pod);

/* Each site once; some may be gone. */
const struct site_list *replicas_sites(const struct replica_index *index,
                                       const struct owner *owner);
