/* Storage objects, as far as they decide where a pod may run and when a node may go. */
#pragma once

#include "model/object.h"
#include "model/requirement.h"

struct volume_claim {
    struct object meta;
    const char *volume_name;   /* NULL until it is bound */
    const char *storage_class; /* NULL if unset (the default class); "" for none */
    const char *selected_node; /* where its volume is being provisioned, or NULL */
    bool lost;
    bool single_pod; /* ReadWriteOncePod */
};

struct volume {
    struct object meta;
    struct node_terms node_affinity; /* with the legacy zone and region labels folded in */
    const struct atom *driver;       /* its CSI driver, that of a migrated in-tree type too */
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
