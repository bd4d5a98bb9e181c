/* What the page shows of Cluster API's Clusters and Machines, in either version. */
#pragma once

#include "base/map.h"
#include "kube/resource.h"

enum {
    MACHINES_KINDS = 2,
    MACHINES_VERSIONS = 2,
};

/* Clusters, then Machines; the newer version first. */
extern const struct kube_resource MACHINES_RESOURCES[MACHINES_KINDS][MACHINES_VERSIONS];

/* Zeroed, it is empty. */
struct machines {
    struct map summaries; /* JSON texts, by "Kind/namespace/name" */
};

void machines_done(struct machines *machines);

/* Both pass over objects of other kinds. */
void machines_note(struct machines *machines, const struct json *object);
void machines_forget(struct machines *machines, const struct json *object);

void machines_forget_kind(struct machines *machines, const char *kind);

/* Appends a JSON array, in the order of the keys. */
void machines_write(struct buf *out, const struct machines *machines);
