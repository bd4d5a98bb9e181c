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

    /* For a recorder of events.k8s.io, which needs the first two. */
    const char *controller; /* such as a scheduler's name */
    const char *action;     /* such as "Binding" */
    struct {
        const char *namespace, *name, *uid;
    } related; /* a second object of the same resource, if it has a name */
};

/* `component` is the Events' source, such as "karpenter". */
struct kube_recorder *kube_recorder_new(struct kube_cluster *cluster, const char *component);

/* Writes events.k8s.io/v1, as from this `host`. It is made for an Event for each pod: it holds tens
 * of thousands, and writes several at a time, as fast as the cluster's rate limit allows. */
struct kube_recorder *kube_recorder_new_bulk(struct kube_cluster *cluster, const char *host);
void kube_recorder_free(struct kube_recorder *recorder);

/* Accepts a NULL recorder. */
void kube_record(struct kube_recorder *recorder, const struct kube_event *event);
