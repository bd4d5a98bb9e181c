/* Where each controller's pods run, for keeping its replicas on more than one node and zone. */
#pragma once

#include "fit/world.h"

struct site_list {
    struct site **items;
    uint32_t count;
    uint32_t capacity;
};

/* The sites that have pods of each controller whose pods the world may place. */
struct replica_index {
    struct arena *arena;
    struct map *sites;
};

struct replica_index replicas_index(const struct world *world);

/* Whether the pod has a controller whose replicas are worth spreading. */
bool replicas_matter(const struct pod *pod);

/* Notes that the pod has been put on `site`. */
void replicas_add(struct replica_index *index, const struct pod *pod, struct site *site);

/* Whether a controller's pods are on none, one or several sites, and zones. */
struct footprint {
    const struct site *site; /* one that has its pods */
    const struct atom *zone; /* one that it is certain to be in */
    bool many_sites;
    bool many_zones;
};

void footprint_add(struct footprint *footprint, const struct site *site);

/* With `with_gone`, sites that are leaving count too. */
struct footprint replicas_footprint(const struct replica_index *index, const struct owner *owner,
                                    bool with_gone);
