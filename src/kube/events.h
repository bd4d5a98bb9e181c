/* Records Events, as far as it can without getting in the way.
 *
 * Repeats are counted and folded into one Event. Writes take only what the rate limit has to
 * spare, memory is bounded, and what does not fit or fails is dropped. */
#pragma once

#include "kube/cluster.h"
#include "kube/resource.h"

struct kube_recorder;

/* All is copied. */
struct kube_event {
    const struct kube_resource *resource; /* of the object concerned */
    const char *namespace;                /* NULL or "" for none */
    const char *name;
    const char *uid;
    bool warning;
    const char *reason;
    const char *message;
    int64_t quiet_ms; /* between writes for repeats of this event; 0 for two minutes */
};

/* `component` is the Events' source, such as "karpenter". */
struct kube_recorder *kube_recorder_new(struct kube_cluster *cluster, const char *component);
void kube_recorder_free(struct kube_recorder *recorder);

/* Accepts a NULL recorder. */
void kube_record(struct kube_recorder *recorder, const struct kube_event *event);
