/* What one node class can launch: instance types, where they are offered and at what price. */
#pragma once

#include "model/object.h"
#include "model/resources.h"
#include "model/taint.h"

#define UNLIMITED UINT32_MAX

/* Offerings with one value of this label share their `available`. */
#define LABEL_RESERVATION_ID "karpenter.k8s.aws/capacity-reservation-id"

/* A set of like machines that grows and shrinks as one, such as a MachineDeployment. */
struct node_group {
    const struct atom *name; /* its nodes' value for the catalog's `group_key` */
    struct taints taints;    /* that its nodes have, whatever their pool */
    uint32_t removable;      /* how many nodes it may lose */
    const char *floor;       /* why no more: "its minimum size is 2" */
};

/* One way to buy a type. */
struct offering {
    /* Zone and capacity type, and whatever else differs between a type's offerings: zone ID,
     * reservation ID, operating system. Types share these sets. */
    const struct labels *labels;
    double price;       /* dollars per hour */
    uint32_t available; /* UNLIMITED, what a reservation or group has left, or 0 if set aside */
    const struct node_group *group; /* NULL unless the catalog has a `group_key` */
};

struct instance_type {
    const struct atom *name;
    const struct labels *labels; /* its name among them; no key that an offering has */
    struct resources capacity;
    struct resources allocatable;
    struct {
        const struct offering *items;
        uint32_t count;
    } offerings;
    uint32_t volume_limit; /* volumes that `volume_driver` can attach; 0 if unknown */

    struct resources overlaid; /* the part of `capacity` that NodeOverlays have set */
    bool repriced;             /* one has set the price of an offering */
};

/* A Node whose condition has had this status for this long is beyond waiting for. */
struct repair_rule {
    const char *condition;
    enum condition_status status;
    int64_t toleration_ms;
};

struct repair_rules {
    const struct repair_rule *items;
    uint32_t count;
};

/* `meta.name` is the class_ref key. A provider replaces the catalog when anything changes. */
struct catalog {
    struct object meta;
    struct {
        const struct instance_type *items; /* by name */
        uint32_t count;
    } types;

    /* Every label key that the provider decides, even if no type here has it. A pool cannot give
     * such a label a value of its own choosing. */
    struct {
        const struct atom *const *items;
        uint32_t count;
    } label_keys;

    /* NULL, or the label that tells its offerings apart, each of which is then one group. */
    const struct atom *group_key;
    const struct atom *volume_driver; /* a CSI driver, or NULL */
    bool spot_prices_assumed;
    bool
        provisional; /* it stands in for the cloud's list: a type that it lacks may still be sold */
    struct repair_rules repair_rules; /* empty for the usual ones: see model/repair.h */
    const char *pool;                 /* NULL, or the pool whose NodeOverlays it includes */
};

const struct instance_type *catalog_find(const struct catalog *catalog, const struct atom *name);

/* The offering of `type` that a node with these labels was bought as, or NULL. */
const struct offering *instance_type_offering(const struct instance_type *type,
                                              const struct labels *node_labels);

/* The group of a node with these labels, or NULL. Accepts a NULL catalog. */
const struct node_group *catalog_group_of(const struct catalog *catalog,
                                          const struct labels *node_labels);

/* The lowest price of an offering of that capacity type; negative if there is none. */
double instance_type_price(const struct instance_type *type, const struct atom *capacity_type);

/* The current name of a deprecated or driver-specific node label that always has the same value
 * (beta.kubernetes.io/arch, topology.ebs.csi.aws.com/zone, ...); else `key` itself. */
const struct atom *label_canonical_key(const struct atom *key);
