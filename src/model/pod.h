/* Pods, and the objects that speak of them. */
#pragma once

#include "model/disruption.h"
#include "model/makeup.h"
#include "model/object.h"
#include "model/pod_class.h"

enum owner_kind {
    OWNER_OTHER,
    OWNER_REPLICA_SET,
    OWNER_STATEFUL_SET,
    OWNER_DAEMON_SET,
    OWNER_JOB,
    OWNER_NODE,            /* a mirror pod */
    OWNER_CAPACITY_BUFFER, /* a pod that exists only in a solve: see solve/buffers.h */
};

/* A pod's controller, interned. It is in the pod's namespace. */
struct owner {
    struct shared shared;
    enum owner_kind kind;
    const struct atom *kind_name;
    const struct atom *name;
    const struct atom *uid;
};

enum pod_phase {
    POD_PENDING,
    POD_RUNNING,
    POD_SUCCEEDED,
    POD_FAILED,
    POD_UNKNOWN,
};

/* The reason of a PodScheduled condition whose status is False. */
enum pod_verdict {
    VERDICT_NONE, /* there is no such condition, or it has another reason */
    VERDICT_UNSCHEDULABLE,
    VERDICT_SCHEDULER_ERROR,
    VERDICT_SCHEDULING_GATED,
};

/* What most pods lack, and so take no room for. */
struct pod_extras {
    const struct atom *nominated_node; /* status.nominatedNodeName */
    const struct atom *gate;           /* its first scheduling gate, or NULL */
    struct texts volume_claims;        /* PVC names, those of ephemeral volumes too */
    struct texts resource_claims;      /* the names of its DRA claims or their templates */
    int64_t protected_for_ms;          /* do-not-disrupt: 0, a duration or NEVER_MS */
    uint64_t verdict_hash;             /* hash_text of the verdict's message */
    uint32_t ephemeral_claims;         /* how many of `volume_claims`, the first, it must own */
    int32_t deletion_cost;
    int32_t surge_seconds; /* how long tenon.sh/surge waits; 0 without it */
};

/* Eight bytes more here are over a megabyte in the largest cluster. */
struct pod {
    struct object meta;
    const struct pod_class *class;
    const struct makeup *makeup;
    const struct pod_extras *extras; /* never NULL */
    const struct owner *owner;       /* NULL for a bare pod */
    const struct atom *node_name;    /* NULL until it is bound */
    const struct atom *target_node;  /* the node that a DaemonSet's pod is pinned to */
    int64_t started_ms;              /* status.startTime */
    int64_t grace_period_ms;         /* terminationGracePeriodSeconds */
    enum pod_phase phase : 4;
    enum pod_verdict verdict : 4;
    bool ready;
    bool unschedulable;   /* the scheduler has tried and failed; or, from a file, it has no node */
    bool released;        /* from its ReplicaSet, by a surge: its successor exists already */
    bool nomination_ours; /* tenon, not the scheduler, set `nominated_node` */
    bool controlled;      /* `owner` is marked as its controller */
    bool never_preempts;  /* preemptionPolicy Never */
    bool preempted;       /* DisruptionTarget is True, for PreemptionByScheduler */
};

struct daemon_set {
    struct object meta;
    const struct pod *pod; /* as the controller would make it, with the tolerations that it adds */
};

/* A Service, ReplicaSet, ReplicationController or StatefulSet. Its own labels are not kept. */
struct pod_set {
    struct object meta;
    struct selector selector;
};

struct disruption_budget {
    struct object meta;
    struct selector selector;
    struct texts disrupted_pods; /* names of those that `disruptions_allowed` has paid for */
    int32_t disruptions_allowed;
    bool blocks_all;     /* maxUnavailable 0 or 0%, or minAvailable 100% */
    bool guards_one_pod; /* it expects one pod, and is content with that one */
    bool allows_unready; /* unhealthyPodEvictionPolicy AlwaysAllow */

    /* A manifest has no status, so what it allows has to be worked out from its spec. */
    bool lacks_status;
    bool limits_unavailable; /* `limit` is maxUnavailable, not minAvailable */
    struct portion limit;
};

/* Returns a new reference. */
const struct owner *owner_intern(struct interner *interner, enum owner_kind kind,
                                 const char *kind_name, const char *name, const char *uid);

/* Frees an owner that nobody holds; for its pool. */
void owner_destroy(void *owner);

/* Copies `draft` and its texts into one heap block with one reference, which holds the draft's
 * shared values anew. */
RETURNS_NONNULL struct pod *pod_pack(const struct pod *draft);

/* Frees what pod_pack made; for object_release. */
void pod_destroy(struct pod *pod);

bool pod_is_terminal(const struct pod *pod);
bool pod_is_active(const struct pod *pod);
bool pod_is_daemon(const struct pod *pod);
bool pod_is_mirror(const struct pod *pod);
bool pod_is_buffer(const struct pod *pod);

/* Whether it waits for a node that tenon could launch. */
bool pod_awaits_node(const struct pod *pod);

/* Whether, besides, the scheduler has found none for it. */
bool pod_is_provisionable(const struct pod *pod);

/* Whether it, or its successor, would need another node if its own went away. */
bool pod_is_reschedulable(const struct pod *pod);

/* Not if it tolerates the disruption taint: it would come straight back. */
bool pod_leaves_in_drain(const struct pod *pod);

/* When its do-not-disrupt annotation lapses: 0 without one, NEVER_MS if it does not. */
int64_t pod_protected_until(const struct pod *pod);
bool pod_is_evictable(const struct pod *pod, int64_t now_ms);
bool pod_holds_up_drain(const struct pod *pod, int64_t now_ms);

bool disruption_budget_covers(const struct disruption_budget *budget, const struct pod *pod);

/* Names the pods that can stand in for this one: those of its class and controller. The same
 * in every process, and for the pod's successor. */
uint64_t pod_seat_key(const struct pod *pod);
