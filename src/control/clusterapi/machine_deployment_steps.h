/* The steps of a MachineDeployment's pass. */
#pragma once

#include "control/clusterapi/machine_deployment_rollout.h"
#include "control/clusterapi/machine_set_children.h"
#include "control/clusterapi/machine_set_rules.h"
#include "control/clusterapi/machine_set_status.h"

struct deployment_pass {
    struct capi_pass *pass;
    const struct json *deployment;
    struct capi_objects sets;     /* oldest first */
    struct capi_objects *members; /* each set's Machines */
    const struct json *current;   /* the set that has the deployment's template, or NULL */

    /* An item for each of `sets`, and one more if the current set is to be created. */
    struct rollout rollout;
};

/* machine_deployment_sets.c: creates and edits the sets as the rollout has planned. */
void deployment_write_sets(struct deployment_pass *d);

/* Deletes emptied sets beyond the history that is kept. */
void deployment_prune_sets(struct deployment_pass *d);
