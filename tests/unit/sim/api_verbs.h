/* The model API server's writes that are built on the store's: patches, eviction and binding. */
#pragma once

#include "sim/api_store.h"

/* A merge patch or, if `strategic`, one that merges conditions, owners and finalizers as lists. */
struct api_result api_patch(struct api_store *store, struct api_key key, const struct json *patch,
                            bool strategic, enum api_scope scope);

/* Budgets are believed as their status stands; one without observedGeneration is up to date. An
 * eviction that spends one lists its pod in status.disruptedPods. */
struct api_result api_evict(struct api_store *store, struct api_key pod,
                            const struct json *eviction);
struct api_result api_bind(struct api_store *store, struct api_key pod, const struct json *binding);
