/* Carries out the ledger's plans: one pass at a time for each MachineDeployment, on what the server
 * says rather than on the cache, and for all the wishes that have gathered. */
#pragma once

#include "cloud/clusterapi/cloud.h"
#include "cloud/clusterapi/ledger.h"

/* Its owner withdraws it by removing the link and stopping the timer. */
struct petition {
    struct wish wish;
    struct list_link link;
    struct timer answered; /* the owner's; it fires when the wish has its verdict */
};

void steward_submit(struct capi_cloud *cloud, const char *deployment, struct petition *petition);

/* Ends every pass. No petition may be waiting. */
void stewards_done(struct capi_cloud *cloud);
