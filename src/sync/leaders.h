/* Finds the Leases that autoscalers hold: Karpenter's and tenon's, under whatever name. */
#pragma once

#include "kube/call.h"
#include "state/state.h"

#define DEFAULT_AUTOSCALER_LEASE "karpenter-leader-election"

/* Part of the identity of tenon's autoscaler, and of none of its other roles. */
#define AUTOSCALER_IDENTITY_MARK "_tenon-autoscaler-"

struct leader {
    const char *namespace; /* of its Lease */
    const char *name;
    const char *holder;
    int64_t renewed_ms; /* by the holder's clock; 0 if the Lease does not say */
    int64_t duration_ms;
    bool is_tenon;
};

struct leaders {
    struct leader *items;
    uint32_t count;
    uint32_t capacity;
};

/* Lists the Leases of every namespace but the kubelets'. It needs only the verb `list`. */
struct operation *leaders_list(struct kube_cluster *cluster, kube_reply_fn *done, void *context);

/* Those in the reply's `list` that an autoscaler holds, or held until it died. `state` is asked
 * about the holders' pods. The result lives in `arena`. */
struct leaders leaders_find(const struct json *list, const struct state *state,
                            struct arena *arena);

/* Whether a pod with this value of the label, which may be NULL, comes from Karpenter's chart. */
#define LABEL_APP_NAME "app.kubernetes.io/name"
bool app_is_karpenter(const char *app_name);

/* Going by the clocks, which may disagree. */
bool leader_has_expired(const struct leader *leader, int64_t now_ms);

/* "Karpenter" or "tenon". */
const char *leader_program(const struct leader *leader);
