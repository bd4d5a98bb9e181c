/* What a pod's volume claims ask of a node. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "model/volume.h"
#include "state/snapshot.h"

/* A claim that several pods use. */
struct shared_claim {
    const struct volume_claim *claim;
    const struct atom *driver; /* or NULL */
    bool awaits_zone;          /* the first pod to start decides where its volume is made */
    uint32_t users;
    VEC(const struct host *) hosts; /* that have it attached */
};

/* Pods that ask the same share one of these. */
struct storage_need {
    VEC(struct node_terms) places;    /* each must hold */
    VEC(const struct atom *) drivers; /* one entry per volume that is the pod's alone */
    VEC(const struct shared_claim *) shared;
    const char *refusal; /* NULL, or why no node will do, naming the object */
};

struct storage;

struct storage *storage_new(const struct snapshot *snapshot, struct arena *arena);
const struct storage_need *storage_need(struct storage *storage, const struct pod *pod);

/* The claim of that name in the pod's namespace, if other pods use it too; else NULL. */
const struct shared_claim *storage_shared(struct storage *storage, const struct pod *pod,
                                          const char *name);

/* How many volumes of `driver` the host's pods use. */
uint32_t storage_attached(struct storage *storage, const struct host *host,
                          const struct atom *driver);

/* Appends, for each claim that limits where the pod may run, the objects that set the limit. */
void storage_describe(struct buf *out, struct storage *storage, const struct pod *pod);
