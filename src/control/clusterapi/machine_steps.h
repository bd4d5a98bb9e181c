/* What the files of the Machine controller share. */
#pragma once

#include "control/clusterapi/conditions.h"
#include "control/clusterapi/workload.h"
#include "net/pace.h"

/* A request to the workload cluster, and the pause after one that failed. */
struct node_call {
    struct machine_memory *memory;
    struct operation *operation;
    struct backoff backoff;
    int64_t retry_ms;
    char *problem;       /* of the latest request, or NULL */
    struct json *answer; /* the Node, if the latest request succeeded */
    bool absent;         /* the latest request found no such Node */
};

struct machine_memory {
    struct machines *machines;
    struct capi *capi;
    char *key;
    char *cluster_key;
    char *provider_id;
    char *node_name;

    struct node_call sync;
    uint64_t synced_version; /* of the Node, when it was last found to need nothing */
    uint64_t synced_marks;   /* a hash of what the Machine then asked of it */
    struct json *volumes;    /* its status.volumesAttached at that version */
    uint64_t volumes_version;
    int64_t blind_since_ms; /* since when Nodes cannot be seen, or 0 */

    struct node_call search;  /* for a Node that the cache lacks */
    struct node_call removal; /* cordons the Node, and later deletes it */
    int64_t removing_since_ms;
    struct machine_drain *drain;
};

/* One pass over one Machine. */
struct machine_pass {
    struct capi_pass *pass;
    struct json *machine; /* pass->object */
    struct machine_memory *memory;
    bool deleting;
    const struct json *set; /* the MachineSet that owns it, or NULL */

    bool has_bootstrap; /* whether it has a configRef */
    struct capi_found bootstrap;
    struct capi_found infrastructure;

    const char *provider_id;     /* "" until it is known */
    const struct control *nodes; /* NULL while they cannot be seen */
    const struct node *node;     /* or NULL */
    bool ambiguous;              /* several Nodes have its provider ID */

    bool draining; /* the workload cluster's pods and volumes are still needed */
    bool evicting; /* and so are the evictions that are queued */
    int64_t next_ms;
};

static inline void machine_run_at(struct machine_pass *m, int64_t at_ms)
{
    m->next_ms = MIN(m->next_ms, at_ms);
}

/* machine.c */

void machine_wake(void *memory);

/* machine_providers.c */

/* Finds both objects. False while either is not known yet. */
MUST_CHECK bool machine_resolve_providers(struct machine_pass *m);

/* Adopts them, copies their fields and mirrors their conditions. One that another object controls
 * counts as CAPI_FAILED from then on. */
void machine_follow_providers(struct machine_pass *m);

/* machine_node.c */

/* Finds the Node, records it, and keeps its labels, annotations and taints. */
void machine_follow_node(struct machine_pass *m);

/* For a Machine whose Node the cache lacks: whether the server agrees. If not, it is asked. */
bool machine_node_is_gone(struct machine_pass *m);

/* Sends a request about the Machine's Node, unless one is out, is not due, or is shadowed. */
void machine_call_node(struct machine_pass *m, struct node_call *call, enum kube_verb verb,
                       const struct json *body, const char *purpose);
void node_call_done(struct node_call *call);

/* Why the workload cluster's Nodes cannot be seen. */
const char *machine_blindness(const struct machine_pass *m);

/* machine_status.c */

bool machine_control_plane_is_up(const struct machine_pass *m);

/* The Node's conditions, the summaries and the phase. */
void machine_report(struct machine_pass *m);

/* machine_delete.c */

/* Takes the deletion's next step, and sets Deleting. */
void machine_delete(struct machine_pass *m);

/* machine_drain.c */

/* What a stage of the deletion waits for. */
struct machine_wait {
    const char *message; /* NULL if the stage is over */
    bool looking;        /* nothing is known to be in the way */
};

/* Both need `m->node`. */
struct machine_wait machine_drain_pods(struct machine_pass *m);
struct machine_wait machine_await_volumes(struct machine_pass *m);

/* Stops evicting, and lets go of the workload cluster's pods. */
void machine_drain_end(struct machine_memory *memory);

/* Does as much of that as the pass allows. */
void machine_drain_trim(struct machine_pass *m);
