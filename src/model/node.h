/* Nodes, and the NodeClaims that ask for them. */
#pragma once

#include "model/makeup.h"
#include "model/object.h"
#include "model/requirement.h"
#include "model/resources.h"
#include "model/taint.h"

struct node {
    struct object meta;
    const struct labels *annotations; /* only those of Karpenter, Cluster API and tenon */
    struct texts finalizers;
    const char *provider_id; /* "" if unset */
    struct taints taints;
    struct resources capacity;
    struct resources allocatable;
    struct conditions conditions; /* without messages */
    const struct makeup *makeup;  /* its images */
    bool cordoned;
};

struct class_ref {
    const char *group;
    const char *kind;
    const char *name;
    const char *key;    /* "group/kind/name": the class's and its catalog's cache name */
    struct label label; /* <group>/<lowercase kind>=<name> */
};

/* What a pool's template and a claim's spec have in common. */
struct claim_spec {
    struct class_ref class_ref;
    struct requirements requirements; /* deprecated label keys are given their current names */
    struct taints taints;
    struct taints startup_taints;
    int64_t expire_after_ms; /* NEVER_MS for Never */
    int64_t grace_period_ms; /* terminationGracePeriod; NEVER_MS if unset */
};

/* Room that a claim was launched for: `count` pods with this pod_seat_key. It is stored on the
 * claim, so that every later plan, after a restart too, can repeat a tight packing. */
struct seat {
    uint64_t key;
    uint32_t count;
};

struct seats {
    const struct seat *items;
    uint32_t count;
};

struct seat_vector {
    struct seat *items;
    uint32_t count;
    uint32_t capacity;
};

/* The item with this key, added if need be: in `arena` or, if that is NULL, on the heap. */
struct seat *seats_entry(struct seat_vector *seats, uint64_t key, struct arena *arena);

#define CONDITION_READY "Ready"
#define CONDITION_LAUNCHED "Launched"
#define CONDITION_REGISTERED "Registered"
#define CONDITION_INITIALIZED "Initialized"
#define CONDITION_CONSOLIDATABLE "Consolidatable"
#define CONDITION_DRIFTED "Drifted"
#define CONDITION_INSTANCE_TERMINATING "InstanceTerminating"
#define CONDITION_DISRUPTION_REASON "DisruptionReason"

struct node_claim {
    struct object meta;
    int64_t generation;
    const struct labels *annotations;
    struct texts finalizers;
    struct claim_spec spec;
    struct resources requests;
    struct seats seats;

    const char *provider_id; /* these three are "" if unset */
    const char *node_name;
    const char *image_id;
    struct resources capacity;
    struct resources allocatable;
    struct conditions conditions;
    int64_t last_pod_event_ms;
};

bool node_is_ready(const struct node *node);
bool node_is_registered(const struct node *node);
bool node_is_initialized(const struct node *node);
