/* Requests to the API server.
 *
 * The caller owns a call and always frees it: before its callback, which cancels the callback
 * (a write may still take effect), or during or after it. The callback runs once, never from the
 * function that starts the call.
 *
 * A call waits for the rate limit, and is sent again only when that is known to be harmless:
 * after a 429, after a 401 with fresh credentials, or a few times for a read that failed. */
#pragma once

#include "kube/cluster.h"
#include "kube/resource.h"

enum kube_verb {
    KUBE_GET,
    KUBE_LIST,  /* in one reply: for narrow selectors. An informer reads large lists. */
    KUBE_WATCH, /* for informers */
    KUBE_CREATE,
    KUBE_UPDATE,
    KUBE_MERGE_PATCH,
    KUBE_STRATEGIC_PATCH, /* built-in kinds only */
    KUBE_JSON_PATCH,
    KUBE_DELETE,
};

enum kube_lane {
    KUBE_LANE_NORMAL,
    KUBE_LANE_SPARE, /* sent only while no normal call waits: Events */
    KUBE_LANE_LEASE, /* outside the rate limit and the leader's gate, on its own connection */
};

/* All but `resource` is copied. Members that do not apply are zero. */
struct kube_request {
    enum kube_verb verb;
    const struct kube_resource *resource;
    const char *namespace;   /* NULL or "" for none, or all */
    const char *name;        /* not for a list, nor for creating an object */
    const char *subresource; /* "status", "scale", ... */
    const struct json *body; /* the object, the patch, or DeleteOptions */

    /* Preconditions of an update, patch or delete. One that fails gives ERROR_CONFLICT.
     * The server ignores `uid` in a merge patch of a custom resource's status: send
     * `resource_version` too. */
    const char *uid;
    const char *resource_version;

    const char *label_selector;
    const char *field_selector;
    const char *query; /* further parameters, already escaped */
    enum kube_lane lane;
    int64_t timeout_ms;  /* of each attempt; 0 for 30 seconds */
    bool takes_protobuf; /* a stream's reader does, besides JSON */
};

/* Lasts until the callback returns, even if that frees the call.
 *
 *   ERROR_NONE         success
 *   ERROR_NOT_FOUND    404: the object, or with `unserved` its whole resource
 *   ERROR_EXISTS       409 on creation
 *   ERROR_CONFLICT     a precondition failed
 *   ERROR_GONE         410
 *   ERROR_INVALID      400, 422 and the like
 *   ERROR_DENIED       401, 403, or no credentials
 *   ERROR_THROTTLED    429, which for an eviction means that a disruption budget forbids it
 *   ERROR_READ_ONLY    the gate was shut; not sent
 *   ERROR_UNREACHABLE  not sent
 *   ERROR_UNKNOWN      cut off, timed out or 5xx: a write may have been applied, or may yet be */
struct kube_reply {
    struct error error;
    int status;                /* HTTP's, or 0 */
    const struct json *object; /* what the server answered: on an error a Status, or NULL */
    int64_t retry_after_ms;    /* 0 if the server named no delay */
    bool unserved;             /* the server has no such resource: a missing CRD */
};

static inline bool kube_reply_ok(const struct kube_reply *reply)
{
    return reply->error.kind == ERROR_NONE;
}

typedef void kube_reply_fn(void *context, const struct kube_reply *reply);

/* Free the result with operation_free or operation_clear. */
struct operation *kube_call(struct kube_cluster *cluster, const struct kube_request *request,
                            kube_reply_fn *done, void *context);

/* Evicts the pod of this UID. A refusal by a disruption budget is reported at once. */
struct operation *kube_evict(struct kube_cluster *cluster, const char *namespace, const char *name,
                             const char *uid, kube_reply_fn *done, void *context);

struct operation *kube_bind(struct kube_cluster *cluster, const char *namespace, const char *name,
                            const char *uid, const char *node, kube_reply_fn *done, void *context);

/* For informers: a list or watch whose successful body goes to `data` in pieces, of which the
 * first may be empty. `timeout_ms` limits silence. A stream that breaks is not sent again. */
struct operation *kube_stream(struct kube_cluster *cluster, const struct kube_request *request,
                              void (*data)(void *context, const char *bytes, size_t length),
                              kube_reply_fn *done, void *context);
