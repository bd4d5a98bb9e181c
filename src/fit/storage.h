/* What a pod's volume claims ask of a node. */
#pragma once

#include "base/map.h"
#include "model/volume.h"
#include "state/snapshot.h"

/* Pods that ask the same share one of these. */
struct storage_need {
    VEC(struct node_terms) places;    /* each must hold */
    VEC(const struct atom *) drivers; /* one entry per volume */
    const char *refusal;              /* NULL, or why no node will do, naming the object */
};

struct storage;

struct storage *storage_new(const struct snapshot *snapshot, struct arena *arena);
const struct storage_need *storage_need(struct storage *storage, const struct pod *pod);

/* How many volumes of `driver` the host's pods use. */
uint32_t storage_attached(struct storage *storage, const struct host *host,
                          const struct atom *driver);
