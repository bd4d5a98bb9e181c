/* Within kube: how a call waits for its cluster's credentials and rate limit. */
#pragma once

#include "base/list.h"
#include "kube/cluster.h"
#include "kube/credentials.h"

/* In order of precedence. */
enum admission_class {
    ADMISSION_LEASE,  /* needs no token */
    ADMISSION_STREAM, /* an informer's, which must not wait behind a backlog of writes */
    ADMISSION_NORMAL,
    ADMISSION_SPARE,
};

struct ticket {
    struct list_link link;
    enum admission_class class;

    /* Has either an identity or an error. It must not call back into the client's user. */
    void (*admit)(struct ticket *ticket, const struct identity *identity, const struct error *err);
};

void admission_wait(struct kube_cluster *cluster, struct ticket *ticket);

/* Ends the wait, or the request that it led to. */
void admission_leave(struct kube_cluster *cluster, struct ticket *ticket);

struct credentials *kube_cluster_credentials(const struct kube_cluster *cluster);
const struct kube_cluster_options *kube_cluster_options(const struct kube_cluster *cluster);

/* Counts a finished request. `status` is 0 if none arrived. */
void kube_cluster_count(struct kube_cluster *cluster, const char *method, int status);
