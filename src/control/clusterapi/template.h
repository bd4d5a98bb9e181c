/* Objects made from a provider's template: machines, bootstrap configurations, remediations. */
#pragma once

#include "codec/json.h"

#define CLONED_FROM_NAME_ANNOTATION "cluster.x-k8s.io/cloned-from-name"
#define CLONED_FROM_KIND_ANNOTATION "cluster.x-k8s.io/cloned-from-groupkind"

struct template_use {
    const char *name;
    const char *cluster_name;
    const struct json *owner;       /* an entry for ownerReferences */
    const struct json *labels;      /* laid over the template's; may be NULL */
    const struct json *annotations; /* likewise */
};

/* The kind that a template of `kind` makes: AWSMachine for AWSMachineTemplate. */
const char *template_product_kind(struct arena *arena, const char *kind);

/* The object to create, in the template's namespace and API version. The caller frees it. */
struct json *template_clone(const struct json *template, const struct template_use *use);
