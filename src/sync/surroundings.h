/* What a live cluster shows of its autoscaler, beyond what a plan is made from. */
#pragma once

#include "codec/json.h"

/* A zeroed one has seen nothing. */
struct surroundings {
    struct arena arena;
    const char *source;        /* of the credentials, such as "context dev" */
    const struct json *leases; /* the reply to leaders_list; NULL if that failed */
    const char *ca_pem;        /* the kubeconfig's, or NULL */

    /* The literal values in a pod from Karpenter's chart, by name; NULL if none is running. */
    struct map *karpenter_variables;

    uint32_t overlays;
    uint32_t buffers;
};

/* Takes what it wants from one of the cluster's objects. */
void surroundings_note(struct surroundings *surroundings, const struct json *object);

/* NULL if Karpenter's pod was not found, or gives the variable no value. */
const char *surroundings_variable(const struct surroundings *surroundings, const char *name);
void surroundings_done(struct surroundings *surroundings);
