/* Deletes the cluster's instance profiles that no class wants and no NodeClaim may have. */
#pragma once

#include "cloud/aws/class/inquiry.h"

/* The first member of an errand that ends with a sweep. */
struct sweep {
    struct errand errand;
    const char *prefix;
    const char *leaving; /* the name of the class that is being deleted, or NULL */
    bool optional;       /* a denial of the listing counts as success */
    struct json *unused; /* GetInstanceProfile's, once they are known to be the cluster's */
    struct json *names;
    struct json *cursor;
};

/* Ends the errand. With `leaving`, it looks only at that class's profiles. */
void sweep_run(struct sweep *sweep, const struct node_class *leaving);

/* A sweep of the whole cluster. The question is ignored. */
void ask_sweep(struct inquiry *inquiry);
