/* The provider's requests, and what they have in common. */
#pragma once

#include "cloud/clusterapi/steward.h"
#include "kube/call.h"

struct capi_request {
    struct operation operation;
    struct capi_cloud *cloud;
    struct petition petition;
    const struct node_claim *claim; /* of a launch */
    const char *deployment;         /* its name, once it is known */
    struct list_link launching;
    struct operation *call;
    struct timer start;
    provider_reply_fn *done;
    void *context;
};

/* `start` runs on the loop's next turn, and `answered` when a steward has given its verdict. Both
 * are passed the request. */
struct capi_request *capi_request_new(struct capi_cloud *cloud, const struct instance_ref *ref,
                                      timer_fn *start, timer_fn *answered, provider_reply_fn *done,
                                      void *context);

/* These end the request. */
void capi_request_fail(struct capi_request *request, enum error_kind kind, const char *text);
void capi_request_defer(struct capi_request *request, const char *text); /* it is under way */
void capi_request_succeed(struct capi_request *request, const struct instance *instances,
                          uint32_t count);

/* Fails the request, unless the management cluster has been read and has the Cluster. */
MUST_CHECK bool capi_request_may_start(struct capi_request *request, const struct capi_view *view);

/* Replaces the request's call. */
void capi_request_call(struct capi_request *request, struct kube_cluster *cluster,
                       const struct kube_request *details, kube_reply_fn *done);

struct operation *capi_launch(struct capi_cloud *cloud, const struct node_claim *claim,
                              provider_reply_fn *done, void *context);
struct operation *capi_terminate(struct capi_cloud *cloud, const struct instance_ref *ref,
                                 provider_reply_fn *done, void *context);
struct operation *capi_get_instance(struct capi_cloud *cloud, const struct instance_ref *ref,
                                    provider_reply_fn *done, void *context);
struct operation *capi_list_instances(struct capi_cloud *cloud, provider_reply_fn *done,
                                      void *context);
