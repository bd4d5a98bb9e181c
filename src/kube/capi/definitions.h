/* What the cache needs to know of CRDs. Their schemas are not kept. */
#pragma once

#include "kube/capi/fields.h"
#include "kube/informer.h"

struct capi_definition {
    const char *group;
    const char *kind;
    const char *plural;
    bool namespaced;
    const char *stored_version;

    /* The highest served version that its newest contract label lists; NULL if there is none. */
    const char *contract_version;
    enum capi_version contract;
};

struct capi_definitions;

struct capi_definitions_handler {
    void (*changed)(void *context, const char *group, const char *kind);
    void (*listed)(void *context);
};

struct capi_definitions *capi_definitions_new(struct kube_cluster *cluster,
                                              const struct capi_definitions_handler *handler,
                                              void *context);
void capi_definitions_free(struct capi_definitions *definitions);
const struct kube_informer *capi_definitions_informer(const struct capi_definitions *definitions);

/* Valid until control returns to the loop. NULL if absent. */
const struct capi_definition *capi_definition(const struct capi_definitions *definitions,
                                              const char *group, const char *kind);
