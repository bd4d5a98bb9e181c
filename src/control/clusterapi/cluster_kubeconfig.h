/* The kubeconfig Secret of a Cluster that has no control-plane provider. */
#pragma once

#include "base/list.h"
#include "control/clusterapi/pass.h"

/* Makes one key at a time, off the loop. */
struct kubeconfig_signer {
    struct capi *capi;
    struct list waiting;
    struct timer turn;
    bool busy;
};

void kubeconfig_signer_init(struct kubeconfig_signer *signer, struct capi *capi);
void kubeconfig_signer_done(struct kubeconfig_signer *signer);

/* Creates the Secret if it is absent, and returns when to look again. It uses the pass's memory,
 * which cluster_forget_kubeconfig frees. */
int64_t cluster_ensure_kubeconfig(struct capi_pass *pass, struct kubeconfig_signer *signer);
void cluster_forget_kubeconfig(void *memory);
