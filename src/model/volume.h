/* Storage objects, as far as they decide where a pod may run and when a node may go. */
#pragma once

#include "model/object.h"
#include "model/requirement.h"

enum access_mode {
    ACCESS_READ_WRITE_ONCE = 1 << 0,
    ACCESS_READ_ONLY_MANY = 1 << 1,
    ACCESS_READ_WRITE_MANY = 1 << 2,
    ACCESS_READ_WRITE_ONCE_POD = 1 << 3,
};

struct volume_claim {
    struct object meta;
    const char *volume_name;   /* NULL until it is bound */
    const char *storage_class; /* NULL if unset (the default class); "" for none */
    const char *selected_node; /* where its volume is being provisioned, or NULL */
    struct selector selector;
    int64_t bytes;
    unsigned modes; /* of enum access_mode */
    bool block;     /* volumeMode */
    bool lost;
};

struct volume {
    struct object meta;
    struct node_terms node_affinity; /* with the legacy zone and region labels folded in */
    const struct atom *driver;       /* its CSI driver, that of a migrated in-tree type too */

    /* What a claim is matched against; set only while it has not been bound. */
    bool available;
    const char *storage_class;
    const char *claim_namespace; /* of claimRef */
    const char *claim_name;      /* or NULL */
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
