/* Storage objects, as far as they decide where a pod may run and when a node may go. */
#pragma once

#include "model/pod.h"
#include "model/requirement.h"

#define ANNOTATION_SELECTED_NODE "volume.kubernetes.io/selected-node"

enum access_mode {
    ACCESS_READ_WRITE_ONCE = 1 << 0,
    ACCESS_READ_ONLY_MANY = 1 << 1,
    ACCESS_READ_WRITE_MANY = 1 << 2,
    ACCESS_READ_WRITE_ONCE_POD = 1 << 3,
};

struct volume_claim {
    struct object meta;
    const char *volume_name;             /* NULL until it is bound */
    const char *storage_class;           /* NULL if unset (the default class); "" for none */
    const char *selected_node;           /* where its volume is being provisioned, or NULL */
    const char *owner_uid;               /* of its controller, or NULL */
    const struct atom *attributes_class; /* or NULL */
    struct selector selector;
    int64_t bytes;
    unsigned modes;      /* of enum access_mode */
    bool block;          /* volumeMode */
    bool bind_completed; /* the volume controller has confirmed `volume_name` */
    bool lost;
};

struct volume {
    struct object meta;
    struct node_terms stated_affinity; /* spec.nodeAffinity */
    struct requirements zones;       /* what its zone and region labels say, under their own keys */
    struct node_terms node_affinity; /* both together, with current keys for the labels */
    const struct atom *driver;       /* its CSI driver, that of a migrated in-tree type too */
    const char *handle; /* its driver's name for it; NULL if attach limits pass it over */

    /* What a claim is matched against. */
    bool available;
    const char *storage_class;
    const struct atom *attributes_class;
    const char *claim_namespace; /* of claimRef */
    const char *claim_name;      /* or NULL */
    const char *claim_uid;       /* or NULL */
    int64_t bytes;
    unsigned modes;
    bool block;
};

struct storage_class {
    struct object meta;
    const struct atom *driver; /* the provisioner, or its CSI successor; NULL for no-provisioner */
    struct node_terms allowed_topologies;
    bool waits_for_consumer;
    bool is_default;
};

struct volume_limit {
    const struct atom *driver;
    uint32_t count;
};

struct csi_node {
    struct object meta;
    struct {
        const struct volume_limit *items; /* the drivers that state one */
        uint32_t count;
    } limits;
};

struct volume_attachment {
    struct object meta;
    const struct atom *node_name;
    const char *volume_name; /* NULL for an inline volume */
};

struct csi_driver {
    struct object meta;
    bool reports_capacity; /* it makes volumes only where a CSIStorageCapacity has room */
};

struct storage_capacity {
    struct object meta;
    const char *storage_class;
    struct selector nodes;
    int64_t largest_bytes; /* the largest volume that can be made */
};

/* Whether the volume controller has finished binding it. */
bool volume_claim_is_bound(const struct volume_claim *claim);

/* Whether the volume's claimRef means this claim, and not an earlier one of its name. */
bool volume_is_set_aside_for(const struct volume *volume, const struct volume_claim *claim);

/* Whether the volume, wherever it is, could be bound to an unbound claim of that class. */
bool volume_serves(const struct volume *volume, const struct volume_claim *claim,
                   const char *class_name);

/* Whether `name`, among the pod's claims, has come before: a pod may mount a claim twice. */
bool pod_repeats_claim(const struct pod *pod, const char *const *name);

/* Whether it is one of the zone and region labels that tie a volume to nodes. */
bool label_places_volumes(const struct atom *key);

/* NULL if the driver states none. */
const struct volume_limit *csi_node_limit(const struct csi_node *node, const struct atom *driver);
