/* The role that runs Cluster API's core controllers. */
#pragma once

#include "control/clusterapi/table.h"
#include "control/role.h"

struct clusterapi;

/* All but the election is borrowed. */
struct clusterapi_options {
    struct kube_cluster *cluster;
    struct interner *interner;
    struct metrics *metrics; /* may be NULL */
    struct capi_table table;
    const char *namespace;                   /* NULL for all */
    const char *watch_filter;                /* may be NULL */
    bool shadow;                             /* then there must be no election */
    const struct machine_keys *machine_keys; /* may be NULL */
    struct role_options role;
};

struct clusterapi *clusterapi_new(const struct clusterapi_options *options);
void clusterapi_free(struct clusterapi *self);
struct role *clusterapi_role(const struct clusterapi *self);

/* The CAPI_BITs that the role follows with this table. */
uint32_t clusterapi_kinds(struct capi_table table);
