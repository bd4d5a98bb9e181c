/* What every cached object has. Objects are immutable once decoded, and an update replaces
 * them. Only the loop's thread retains and releases; any thread may read what is held for it. */
#pragma once

#include "model/labels.h"

enum kind {
    KIND_POD,
    KIND_NODE,
    KIND_NODE_CLAIM,
    KIND_NODE_POOL,
    KIND_NODE_CLASS,
    KIND_CATALOG,
    KIND_DAEMON_SET,
    KIND_DISRUPTION_BUDGET,
    KIND_NAMESPACE,
    KIND_VOLUME_CLAIM,
    KIND_VOLUME,
    KIND_STORAGE_CLASS,
    KIND_CSI_NODE,
    KIND_VOLUME_ATTACHMENT,
    KIND_SERVICE, /* these four are a struct pod_set, and only the scheduler follows them */
    KIND_REPLICA_SET,
    KIND_REPLICATION_CONTROLLER,
    KIND_STATEFUL_SET,
    KIND_CSI_DRIVER,
    KIND_STORAGE_CAPACITY,
    KIND_NODE_OVERLAY,
    KIND_CAPACITY_BUFFER,
    KIND_POD_TEMPLATE, /* these four are a struct pod_template */
    KIND_SCALABLE_DEPLOYMENT,
    KIND_SCALABLE_REPLICA_SET,
    KIND_SCALABLE_STATEFUL_SET,
    KIND_COUNT,
};

#define KIND_BIT(kind) (UINT32_C(1) << (kind))

#define SCALABLE_KINDS                                                          \
    (KIND_BIT(KIND_SCALABLE_DEPLOYMENT) | KIND_BIT(KIND_SCALABLE_REPLICA_SET) | \
     KIND_BIT(KIND_SCALABLE_STATEFUL_SET))

/* The kinds that count only with the feature gate NodeOverlay, or CapacityBuffer. */
#define OVERLAY_KINDS KIND_BIT(KIND_NODE_OVERLAY)
#define BUFFER_KINDS (KIND_BIT(KIND_CAPACITY_BUFFER) | KIND_BIT(KIND_POD_TEMPLATE) | SCALABLE_KINDS)
#define GATED_KINDS (OVERLAY_KINDS | BUFFER_KINDS)

/* The first member, `meta`, of every kind's struct. */
struct object {
    uint32_t refs;
    enum kind kind;
    struct arena *arena;          /* holds the object; NULL for a pod, which is one small block */
    const struct atom *namespace; /* NULL if the kind has none */
    const char *name;
    const char *uid;             /* "" if it has none yet */
    uint64_t version;            /* resourceVersion; 0 if it has none */
    const struct labels *labels; /* never NULL */
    int64_t created_ms;
    int64_t deleted_ms; /* deletionTimestamp; 0 unless it is being deleted */
};

struct texts {
    const char *const *items;
    uint32_t count;
};

enum condition_status {
    CONDITION_UNKNOWN,
    CONDITION_TRUE,
    CONDITION_FALSE,
};

struct condition {
    const char *type;
    enum condition_status status;
    const char *reason;  /* never NULL */
    const char *message; /* never NULL */
    int64_t changed_ms;
    int64_t generation; /* observedGeneration */
};

struct conditions {
    const struct condition *items;
    uint32_t count;
};

const char *kind_name(enum kind kind);
bool kind_is_pod_set(enum kind kind);

/* A zeroed struct of that kind in an arena of its own, with one reference. */
void *object_new(enum kind kind);

/* A shallow copy with one reference and an arena of its own, to be changed before it is shared.
 * It keeps the original alive. */
void *object_derive(const void *object);

/* Both take any kind's struct, or NULL. */
void object_retain(const void *object);
void object_release(const void *object);

/* Passes the caller's reference to `arena`. */
void object_give(struct arena *arena, const void *object);

/* By namespace, then by name with numbers in order. */
int object_compare(const struct object *a, const struct object *b);

/* "namespace/name", or "name". */
const char *object_key(struct arena *arena, const struct object *object);

bool texts_contain(struct texts texts, const char *text);
const struct condition *conditions_find(struct conditions conditions, const char *type);
bool conditions_true(struct conditions conditions, const char *type);
const char *condition_status_name(enum condition_status status);
