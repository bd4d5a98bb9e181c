/* Whether a claim is no longer what its pool would launch. The provider has reasons of its own. */
#pragma once

#include "model/catalog.h"
#include "model/pool.h"
#include "state/host.h"

#define DRIFT_POOL "NodePoolDrifted"
#define DRIFT_REQUIREMENTS "RequirementsDrifted"
#define DRIFT_INSTANCE_TYPE "InstanceTypeNotFound"
#define DRIFT_ROTATION "RotationDue"

struct drift_case {
    const struct host *host;
    const struct node_pool *pool;
    const struct catalog *catalog; /* of the pool's class, or NULL */
    bool catalog_is_complete;      /* it is the provider's: what it lacks is no longer offered */
    int64_t now_ms;
};

/* The first of the reasons above that applies, or NULL. Nothing drifts that has no launched claim,
 * or whose pool is missing or invalid. */
const char *claim_drift(const struct drift_case *subject);

/* When it is to be rotated ahead of its expiry, or NEVER_MS. */
int64_t claim_rotation_ms(const struct node_claim *claim, const struct node_pool *pool);
