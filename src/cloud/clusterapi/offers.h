/* Keeps each class's catalog in step with the management cluster, and the class's status. */
#pragma once

#include "cloud/clusterapi/cloud.h"

struct offers *offers_new(struct capi_cloud *cloud);
void offers_free(struct offers *offers);

void offers_put_class(struct offers *offers, const struct node_class *class);
void offers_remove_class(struct offers *offers, const char *key);

/* Looks at every class again. */
void offers_refresh(struct offers *offers);

struct offer {
    const struct catalog *catalog;  /* NULL until the management cluster has been read */
    struct error problem;           /* why the class may launch nothing; ERROR_NONE if it may */
    struct start_timeouts timeouts; /* the latest that were valid */
};

/* NULL if there is no such class. */
const struct offer *offers_find(const struct offers *offers, const char *key);

/* Stops selling the MachineDeployment for SHORTAGE_MS. */
void offers_set_aside(struct offers *offers, const char *deployment);

/* Notes what a Node of the claim's MachineDeployment really has for pods. */
void offers_learn(struct offers *offers, const struct node_claim *claim, const struct node *node);
