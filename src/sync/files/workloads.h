/* A workload on its way to becoming pods. */
#pragma once

#include "model/volume.h"
#include "sync/files/manifest.h"

#define LABEL_TEMPLATE_HASH "pod-template-hash"

/* A claim that each replica gets, named prefix + pod + suffix. */
struct claim_template {
    const struct volume_claim *claim;
    const char *prefix;
    const char *suffix;
};

struct claim_templates {
    struct claim_template *items;
    uint32_t count;
    uint32_t capacity;
};

struct workload {
    const struct manifest *manifest;
    const struct pod *pod; /* without the volumes of `claims` */
    struct claim_templates claims;
    struct selector selector;
    int64_t missing; /* replicas */
    int64_t first_ordinal;
    int64_t ordinals;
    bool indexed; /* each replica has its ordinal as a label */

    /* What the input shows of a Deployment's revisions. */
    bool has_sets;
    const struct manifest *current_set;
    const struct pod *newest_pod;
};

/* Whether a ReplicaSet has its Deployment's present template. */
bool replica_set_is_current(const struct manifest *set, const struct manifest *deployment);

/* Turns a copy of the template into the pod that the controller would create. */
void workload_adopt(const struct workload *workload, struct json *pod);

/* The labels of one replica; a new reference. */
const struct labels *workload_replica_labels(struct interner *interner,
                                             const struct workload *workload, const char *name,
                                             int64_t ordinal);
