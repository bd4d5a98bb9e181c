/* NodePools and the node classes that they refer to. */
#pragma once

#include "model/disruption.h"
#include "model/node.h"
#include "model/pod_class.h"
#include "model/spec_hash.h"

struct json;

#define CONDITION_VALIDATION_SUCCEEDED "ValidationSucceeded"
#define CONDITION_NODE_CLASS_READY "NodeClassReady"
#define CONDITION_REGISTRATION_HEALTHY "NodeRegistrationHealthy"
#define CONDITION_DRIFT_HALTED "DriftHalted"

#define STATIC_CAPACITY_IS_OFF "spec.replicas needs the feature gate StaticCapacity, which is off"

/* Room that plans leave free on each node: the amount, or the share of allocatable. */
struct headroom {
    const struct atom *resource;
    int64_t amount;
    int32_t percent;
};

struct node_pool {
    struct object meta;
    int64_t generation;
    const struct labels *annotations;

    const struct json *template; /* spec.template as written, for claims and hashes */
    struct claim_spec spec;
    struct spec_hash hash; /* of the template */

    /* What each of its nodes carries: the template's labels, the pool's and the class's. */
    const struct labels *node_labels;
    struct resources limits; /* `nodes` among them */
    int32_t weight;
    bool is_static; /* it has spec.replicas */
    int64_t replicas;

    struct pool_disruption disruption;
    struct atoms default_keys; /* of the requirements that a pod's own selector may override */
    struct {
        const struct headroom *items;
        uint32_t count;
    } headroom;

    /* NULL, or why the pool may launch nothing, naming the field. */
    const char *invalid;

    /* Whether it may launch: its Ready condition; from a file, true unless it is invalid. */
    bool ready;
    bool edited; /* a file has replaced it, so its claims' conditions may not have caught up */
    struct conditions conditions;
    struct resources status_resources;
    int64_t class_generation; /* status.nodeClassObservedGeneration */
};

/* Any provider's class. `meta.name` is its class_ref key. */
struct node_class {
    struct object meta;
    const char *name; /* metadata.name */
    int64_t generation;
    struct conditions conditions;
    const struct json *json; /* the whole object, for its provider */
};

/* What is left of a node's `allocatable` after the pool's headroom. */
struct resources pool_less_headroom(const struct node_pool *pool, struct resources allocatable,
                                    struct arena *arena);
