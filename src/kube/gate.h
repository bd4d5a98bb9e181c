/* One Lease for the writes to several clusters. */
#pragma once

#include "kube/cluster.h"

/* From now on a write to `cluster` must also pass the gate of `leader`, which must outlive it. */
void kube_cluster_share_gate(struct kube_cluster *cluster, const struct kube_cluster *leader);
