/* The steps of a pass over a Cluster, and what they hand each other. */
#pragma once

#include "control/clusterapi/conditions.h"

#define CLUSTER_FINALIZER "cluster." CAPI_GROUP

/* The object behind spec.infrastructureRef or spec.controlPlaneRef. */
struct cluster_provider {
    const char *field;
    bool referenced;
    struct capi_found found;
    bool foreign;      /* another Cluster owns it: it is neither read, changed nor deleted */
    const char *fault; /* why it cannot be used, unless it is only missing; or NULL */
};

/* The object, if fields may be read from it. */
static inline const struct json *provider_usable(const struct cluster_provider *provider)
{
    return provider->fault ? NULL : provider->found.object;
}

static inline bool provider_missing(const struct cluster_provider *provider)
{
    return provider->referenced && provider->found.outcome == CAPI_MISSING;
}

struct cluster_family {
    struct cluster_provider infrastructure;
    struct cluster_provider control_plane;

    /* By the Cluster's name, whoever owns them. */
    struct capi_objects pools;
    struct capi_objects deployments;
    struct capi_objects sets;
    struct capi_objects workers;
    struct capi_objects control_plane_machines;
};

/* Whether an object's spec.controlPlaneEndpoint has both a host and a port. */
bool cluster_has_endpoint(const struct json *object);

/* Owns both providers' objects, copies their fields and mirrors their conditions. Sets `fault`. */
void cluster_follow_providers(struct capi_pass *pass, struct cluster_family *family);

/* Writes the replica counters. */
void cluster_count(struct capi_pass *pass, const struct cluster_family *family);

/* Writes the conditions that sum up Machines and their owners. Returns when they may change. */
int64_t cluster_survey(struct capi_pass *pass, const struct cluster_family *family);

/* Takes the next step of a deletion, and writes Deleting. */
void cluster_dismantle(struct capi_pass *pass, const struct cluster_family *family);

/* For a message: "heading: Machine a, Machine b and 3 more", or "" if there are none. */
const char *cluster_name_some(struct arena *arena, const char *heading,
                              struct capi_objects objects);
