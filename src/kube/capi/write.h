/* Writes through the cache: when `done` runs, the cache shows what the server answered.
 *
 * Operations follow kube_call's rules. A creation or deletion whose outcome is unknown is repeated
 * until it is known. After a conflict the cache is refreshed, so another look is all it needs. */
#pragma once

#include "kube/call.h"
#include "kube/capi/cache.h"

/* Each object must be of a kind that the cache follows, or a Secret or ConfigMap. */

/* `object` has its name and namespace: see capi_random_name. */
struct operation *capi_write_create(struct capi_cache *cache, const struct json *object,
                                    kube_reply_fn *done, void *context);

/* A merge patch, on condition that `object`, as read from the cache, is still current.
 * `subresource` is NULL or "status". */
struct operation *capi_write_patch(struct capi_cache *cache, const struct json *object,
                                   const char *subresource, const struct json *patch,
                                   kube_reply_fn *done, void *context);

/* Deletes the object of this UID or, `if_unchanged`, only this version of it. It is a success if
 * the object has gone already. */
struct operation *capi_write_delete(struct capi_cache *cache, const struct json *object,
                                    bool if_unchanged, kube_reply_fn *done, void *context);

/* `prefix`, cut to fit 63 characters, and five random ones. */
const char *capi_random_name(struct platform *platform, struct arena *arena, const char *prefix);
