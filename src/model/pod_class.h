/* The scheduling fields that pods have in common. Pods with equal fields share one class.
 *
 * What differs between replicas stays in the pod: labels, volume claims, and the node that a
 * DaemonSet's pod is pinned to. */
#pragma once

#include "model/requirement.h"
#include "model/resources.h"
#include "model/taint.h"

struct node_preference {
    struct requirements term;
    int32_t weight;
};

enum port_protocol {
    PROTOCOL_TCP,
    PROTOCOL_UDP,
    PROTOCOL_SCTP,
};

struct host_port {
    const struct atom *ip; /* NULL: every address */
    uint16_t port;
    enum port_protocol protocol;
};

struct atoms {
    const struct atom *const *items;
    uint32_t count;
};

/* A disk that a pod names itself, without a claim. */
struct inline_disk {
    const char *type;          /* its field, such as "iscsi" */
    const struct atom *handle; /* names it among those of its type */
    const struct atom *driver; /* whose attach limit it counts against, or NULL */
    struct atoms monitors;     /* a Ceph image's */
    bool shareable;            /* two pods of a node may use it, if both say so */
};

struct spread_constraint {
    const struct atom *topology_key;
    struct selector selector;
    struct atoms match_label_keys;
    int32_t max_skew;
    int32_t min_domains; /* 1 if unset */
    bool soft;           /* ScheduleAnyway */
    bool honor_affinity; /* nodeAffinityPolicy */
    bool honor_taints;   /* nodeTaintsPolicy */
};

/* A pod affinity or anti-affinity term. With no namespaces and no namespace selector, it looks
 * in the pod's own namespace. */
struct pod_term {
    const struct atom *topology_key;
    struct selector selector;
    struct atoms match_label_keys;
    struct atoms mismatch_label_keys;
    struct atoms namespaces;
    struct selector namespace_selector;
    int32_t weight; /* 0 for a required term */
    bool anti;
};

struct pod_class {
    struct shared shared;
    struct arena arena;
    const char *key;      /* the fields in a canonical form: equal exactly for equal classes */
    uint64_t fingerprint; /* of `key`: the same in every process */

    /* What the scheduler reserves: containers, sidecars, init containers, pod-level resources
     * and overhead combined, and one of `pods`. Zero amounts are left out. */
    struct resources requests;
    struct requirements node_selector;
    struct node_terms node_affinity;
    struct {
        const struct node_preference *items;
        uint32_t count;
    } node_preferences;
    struct tolerations tolerations;
    struct {
        const struct host_port *items;
        uint32_t count;
    } host_ports;
    struct {
        const struct spread_constraint *items;
        uint32_t count;
    } spreads;
    struct {
        const struct pod_term *items;
        uint32_t count;
    } pod_terms;
    struct {
        const struct inline_disk *items;
        uint32_t count;
    } disks;

    int32_t priority;
    bool critical; /* of priority class system-cluster-critical or system-node-critical */
    const struct atom *scheduler_name;

    /* NULL, or why tenon cannot place such pods, naming the field. */
    const char *refusal;
    const char *unplannable; /* the same, for pods that only the scheduler can place */
};

/* The one class equal to `draft`, with a new reference. It takes the draft's arena, which holds
 * all that the draft points to. `key` and `fingerprint` are filled in. */
RETURNS_NONNULL const struct pod_class *pod_class_intern_take(struct interner *interner,
                                                              struct pod_class *draft);

/* Frees a class that nobody holds; for its pool. */
void pod_class_destroy(void *class);

bool host_ports_conflict(const struct host_port *a, const struct host_port *b);
bool inline_disks_conflict(const struct inline_disk *a, const struct inline_disk *b);
